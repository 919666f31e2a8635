// Graphs as files: versioned protobuf behind a magic prefix, with a checksum.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "lazuli/ir/graph.h"

namespace lazuli::ir {

// Fails on a graph of 2 GiB or more, which protobuf cannot hold.
absl::StatusOr<std::string> to_bytes(const Graph& graph);
// Gives back a graph with the same key and names. Every node is validated again.
absl::StatusOr<GraphPtr> from_bytes(std::string_view bytes);
// Whether the bytes start as to_bytes starts them.
bool is_saved_graph(std::string_view bytes);

}  // namespace lazuli::ir
