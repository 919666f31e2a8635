#pragma once

#include <absl/status/statusor.h>

#include "lazuli/ir/graph.h"

namespace lazuli::passes {

// All the graph passes, in order. The signature stays, and nested graphs are optimized too.
absl::StatusOr<ir::GraphPtr> optimize(const ir::Graph& graph);

}  // namespace lazuli::passes
