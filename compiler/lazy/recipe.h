#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "lazuli/ir/builder.h"
#include "lazuli/ir/strided.h"

namespace lazuli::lazy {

// A closed graph that an op holds, such as a loop's body or a loaded program. Equal graphs have the same
// body, so its address stands for it in a cache key.
struct Body {
  ir::GraphPtr graph;
};
using BodyPtr = std::shared_ptr<const Body>;

// Costs a pass over the graph, so keep the result.
BodyPtr intern(ir::GraphPtr graph);

// What was recorded of an op, as its recipe sees it.
struct Inputs {
  ir::Builder& builder;
  const ir::Handles& operands;
  std::span<const int64_t> attributes;
  std::span<const ir::Index> sizes;
  std::span<const BodyPtr> bodies;
  DType dtype;       // Of the result, where record() was given it.
  const char* name;  // Of the recipe, for the messages of its checks.
  ir::Example example = ir::no_example;
};

// The shape that was recorded as the op's sizes.
inline ir::Shape recorded_shape(const Inputs& in) { return {in.sizes.begin(), in.sizes.end()}; }

// How a recorded op becomes IR. It runs only when a graph is compiled, so it may be slow and build many
// nodes. Each recipe is a constant with static storage.
//
// Any of `sizes`, and any dim of an operand, may be symbolic even though it was a number when recorded. Dims
// that were equal are the same expression, and a dim that was 0 or 1 is that constant. A recipe that needs a
// constant and finds a symbol calls builder.fail(); the graph is then compiled for its exact sizes.
struct Recipe {
  const char* name;
  ir::Handle (*build)(const Inputs&) = nullptr;
  ir::Handles (*build_several)(const Inputs&) = nullptr;  // In place of `build`, for record_several().
  bool checks = false;   // Its IR may hold a check, which fails the evaluation.
  bool is_free = false;  // It is mere index arithmetic, like a view or arange: stored only when asked for.
  int weight = 1;        // Roughly the IR nodes that it builds, where they are many.
  uint32_t hash = hash_of(name);

  ir::Handles build_results(const Inputs& in) const {
    return build != nullptr ? ir::Handles{build(in)} : build_several(in);
  }
  // The builder's error, under this name.
  std::string message_of(const ir::Builder& builder) const;

  static constexpr uint32_t hash_of(const char* text) {
    uint32_t hash = 0;
    for (; *text != '\0'; ++text) hash = hash * 31 + *text;
    return hash;
  }
};

}  // namespace lazuli::lazy
