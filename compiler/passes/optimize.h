#pragma once

#include <absl/status/statusor.h>

#include "lazuli/ir/graph.h"

namespace lazuli::passes {

// All the graph passes, in order. The signature stays, and nested graphs are optimized too. `has_fma` says
// whether the CPU has the instruction.
absl::StatusOr<ir::GraphPtr> optimize(const ir::Graph& graph, bool has_fma = true);

}  // namespace lazuli::passes
