#pragma once

#include <string_view>

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// The nodes that get a buffer, each with the reason. All others are computed where they are read.
using StoredNodes = absl::flat_hash_map<const ir::Node*, std::string_view>;

StoredNodes choose_stored_nodes(const ir::Graph& graph);

// The value that has the same bytes as this one, past reshapes and checks.
ir::Value same_bytes(ir::Value value);

}  // namespace lazuli::plan
