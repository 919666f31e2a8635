#pragma once

#include <absl/container/flat_hash_set.h>

#include <span>

#include "lazuli/compiler/lazy/recipe.h"
#include "lazuli/ir/autodiff.h"
#include "lazuli/ir/rewrite.h"

namespace lazuli::lazy {

// Builds a recipe's IR, and then its gradient. What that uses of the forward nodes merges with the op's own,
// if both end up in one graph.
class GradientIr {
 public:
  GradientIr(const Recipe& recipe, const Inputs& in, std::span<const bool> wanted);

  const ir::Handles& results() const { return results_; }
  // Whether the first result varies with the wanted operands.
  bool is_differentiable() const;

  // For each operand, its gradient plus its entry in `sums`. If the op's one `result` is given, it is read
  // instead of being computed again.
  ir::Gradients pull_back(const ir::Gradient& result, const ir::Gradients& given, const ir::Gradients& sums);

  // What those gradients are computed from.
  bool reads_operand(size_t i) const { return read_.contains(leaves_[i].value()); }
  bool reads_result() const { return reads_result_; }

 private:
  ir::Handle add_leaf(const ir::Handle& value);
  void remove_leaves(ir::Gradients& gradients);

  ir::Builder& builder_;
  Ints wanted_;
  ir::Handles leaves_;  // The operands first.
  ir::Handles inputs_;  // The wanted ones.
  ir::Handles results_;
  ir::ValueMap replaced_;
  absl::flat_hash_set<ir::Value> read_;
  bool reads_result_ = false;
};

}  // namespace lazuli::lazy
