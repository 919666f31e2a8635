// A walked graph as plain data: its structure, and beside it the numbers that may change from step to step.
// The two are the cache key, and IR is built from them alone, so nothing that matters can be missing from the
// key.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <vector>

#include "lazuli/compiler/lazy/core/walk.h"
#include "lazuli/ir/strided.h"

namespace lazuli::lazy {

// One node. Its words are its operands' positions and its attributes; its numbers are its sizes and its
// shape.
struct Step {
  enum Flag : uint8_t { kNone, kDonated, kShared };

  const Recipe* recipe;  // Null for a parameter.
  uint32_t operand_count;
  uint32_t attribute_count;
  uint32_t size_count;
  uint32_t body_count;
  uint32_t rank;
  uint16_t unused = 0;  // Leaves no padding, so that steps can be hashed and compared as bytes.
  DType dtype;
  Flag flag;
};

struct Structure {
  std::vector<Step> steps;
  std::vector<int64_t> words;
  std::vector<BodyPtr> bodies;
  std::vector<uint32_t> outputs;

  friend bool operator==(const Structure& a, const Structure& b);
};

uint64_t hash_of(const Structure& structure);

// Sizes as Size::constant() gives them.
using Numbers = std::vector<int64_t>;

// Replaces all but the structure's outputs.
void encode(const Walk& walk, Structure& structure, Numbers& numbers);

// What a number is for, by rising weight.
enum class Role : uint8_t {
  kReadOffset,
  kOther,   // The offset of a write, or a size of some op's own.
  kExtent,  // A dim or a stride, which means something special when it is 0 or 1.
};
using Roles = std::vector<Role>;

Roles find_roles(const Structure& structure);

// The graph, with these expressions for the numbers. Its parameters are the steps that have no recipe, and
// then one for each of `symbols`.
absl::StatusOr<ir::GraphPtr> build_graph(const Structure& structure, std::span<const ir::Index> numbers,
                                         std::span<const ir::Index> symbols = {},
                                         ir::Example example = ir::no_example);

// The expression of each number by itself.
std::vector<ir::Index> exact_expressions(const Numbers& numbers);

}  // namespace lazuli::lazy
