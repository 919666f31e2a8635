#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <vector>

#include "lazuli/ir/graph.h"

namespace lazuli::ir {

// The reference meaning of a graph: slow and obvious. It changes no argument. A failed check gives an
// OutOfRange error. A result may share its buffer with an argument or with another result.
absl::StatusOr<std::vector<Array>> interpret(const Graph& graph, std::span<const Array> arguments);
// The same with the values of the graph's symbols given, in their order.
absl::StatusOr<std::vector<Array>> interpret(const Graph& graph, std::span<const Array> arguments,
                                             std::span<const int64_t> symbols);

}  // namespace lazuli::ir
