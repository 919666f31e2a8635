// The passes that optimize() runs. Each changes one graph and leaves its nested graphs to the caller.
#pragma once

#include <absl/status/statusor.h>

#include "lazuli/ir/graph.h"

namespace lazuli::passes {

// Merges equal nodes and applies the rules of rules/rules.h.
absl::StatusOr<ir::GraphPtr> simplify(const ir::Graph& graph);

// Readers of loop state that the body never changes read its initial value instead.
absl::StatusOr<ir::GraphPtr> forward_unchanged_state(const ir::Graph& graph);
// Copies the constant operands of loops and cases into their bodies, where they can fold.
absl::StatusOr<ir::GraphPtr> sink_constants(const ir::Graph& graph);
// Computes before a loop what depends only on its unchanged state.
absl::StatusOr<ir::GraphPtr> hoist_invariants(const ir::Graph& graph);
// Removes the state of loops, and the operands and results of cases, that nothing needs.
absl::StatusOr<ir::GraphPtr> prune_control_flow(const ir::Graph& graph);
// Copies out the trips of short elementwise loops on large state, if constants decide their number.
absl::StatusOr<ir::GraphPtr> unroll_loops(const ir::Graph& graph);

// A maximum or minimum is taken from the argmax or argmin of the same values, if there is one.
absl::StatusOr<ir::GraphPtr> share_extrema(const ir::Graph& graph);

// Merges a product that has one use into that use: a sum becomes a dot, and an addition an fma.
absl::StatusOr<ir::GraphPtr> contract_products(const ir::Graph& graph);
// The same for sums alone.
absl::StatusOr<ir::GraphPtr> form_dots(const ir::Graph& graph);

}  // namespace lazuli::passes
