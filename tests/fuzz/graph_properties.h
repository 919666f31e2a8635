#pragma once

#include "lazuli/ir/graph.h"

namespace lazuli::fuzz {

// Throws unless the graph comes back alike from its text and from its bytes, and can be optimized. A small
// graph must also give results of the same types before and after that, and the same values unless it has
// floats.
void check_graph(const ir::Graph& graph);

}  // namespace lazuli::fuzz
