// Turns the numbers that changed between runs of one structure into expressions over a few symbols.
//
// From the samples (3, 128, 64) and (4, 192, 64), say a length, an offset and a stride, come the expressions
// (s0, 64 * s0 - 64, 64). Such relations let shapes agree and in-place updates be proven safe. They are
// guesses, so each run checks them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lazuli/compiler/lazy/core/structure.h"

namespace lazuli::lazy {

class Generalization {
 public:
  // Serves all the samples. Numbers that are equal in each get the same expression.
  Generalization(std::span<const Numbers> samples, const Roles& roles);

  std::span<const ir::Index> expressions() const { return expressions_; }
  // Sorted by name, as a graph has them.
  std::span<const ir::Index> symbols() const { return symbols_; }
  // Whether a dim or stride is symbolic, and not just offsets.
  bool has_symbolic_extent() const { return has_symbolic_extent_; }

  // Finds the symbols' values, if the numbers obey the expressions. Their bounds are not checked.
  bool bind(const Numbers& numbers, Ints& values) const;
  std::optional<int64_t> evaluate(const ir::Index& index, const Ints& values) const;

 private:
  static constexpr int32_t kConstant = -1;

  std::vector<ir::Index> expressions_;
  std::vector<int32_t> first_equal_;  // For each number, the first that has its expression, or kConstant.
  std::vector<ir::Index> symbols_;
  std::vector<int32_t> symbol_slots_;  // The number that gives each symbol.
  bool has_symbolic_extent_ = false;
};

}  // namespace lazuli::lazy
