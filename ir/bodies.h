// Reads and makes the nested graphs of loops and cases.
#pragma once

#include <absl/status/statusor.h>

#include "lazuli/ir/graph.h"

namespace lazuli::ir {

inline const Graph& loop_condition(const Node& loop) { return *loop.bodies()[0]; }
inline const Graph& loop_body(const Node& loop) { return *loop.bodies()[1]; }

// Whether the loop's body returns this part of its state as it got it.
bool is_unchanged(const Node& loop, int64_t position);

// Whether running it may end in a failed check, at any depth.
bool holds_check(const Node& node);
bool holds_check(const Graph& graph);

Values parameter_values(const Graph& graph);

// Parameters with the types of `values`, numbered from `first`.
absl::StatusOr<Values> parameters_like(const Values& values, int64_t first = 0);
absl::StatusOr<GraphPtr> make_body(const Values& parameters, const Values& outputs);
// The results of a new loop or case.
absl::StatusOr<Values> make_control(Op op, Values operands, Bodies bodies);

}  // namespace lazuli::ir
