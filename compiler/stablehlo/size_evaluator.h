#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "lazuli/ir/node.h"

namespace lazuli::stablehlo {

// Evaluates small integer tensors at compile time, as expressions of the symbols. An element that depends on
// data is a variable, so that `(start + 4) - start` is still 4.
class SizeEvaluator {
 public:
  // In row-major order; nothing unless the value is a small tensor of integers or bools.
  std::optional<ir::Shape> elements(const ir::Value& value);

  // Whether the expression is free of variables.
  static bool is_known(const ir::Index& index);

 private:
  std::optional<ir::Shape> evaluate(const ir::Node& node);
  std::optional<ir::Index> evaluate_floor_division(const ir::Node& select);
  // What `evaluate` found, or else variables.
  ir::Shape lookup(const ir::Value& value);

  absl::flat_hash_map<ir::Value, ir::Shape> elements_;
  absl::flat_hash_map<const ir::Node*, ir::NodePtr> visited_;  // Owning, so that no address is used again.
  int64_t variable_count_ = 0;
};

}  // namespace lazuli::stablehlo
