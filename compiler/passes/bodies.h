// What the passes on loops and cases share.
#pragma once

#include <absl/status/statusor.h>

#include <vector>

#include "lazuli/ir/graph.h"

namespace lazuli::passes {

inline const ir::Graph& loop_condition(const ir::Node& loop) { return *loop.bodies()[0]; }
inline const ir::Graph& loop_body(const ir::Node& loop) { return *loop.bodies()[1]; }

// Whether the loop's body returns this part of its state as it got it.
bool is_unchanged(const ir::Node& loop, int64_t position);

ir::Values parameter_values(const ir::Graph& graph);

// Parameters with the types of `values`, numbered from `first`.
absl::StatusOr<ir::Values> parameters_like(const ir::Values& values, int64_t first = 0);
absl::StatusOr<ir::GraphPtr> make_body(const ir::Values& parameters, const ir::Values& outputs);
// The results of a new loop or case.
absl::StatusOr<ir::Values> make_control(ir::Op op, ir::Values operands, ir::Bodies bodies);

}  // namespace lazuli::passes
