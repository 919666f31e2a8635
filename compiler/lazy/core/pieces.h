// Compile time follows a graph's size, and a graph that a host loop recorded repeats itself. Such a graph is
// evaluated in pieces that are mostly alike, so that only a few of them are compiled:
//
//   stack({loss(0), loss(1), ... loss(999)})  ->  {loss(0) ... loss(7)}, {loss(8) ... loss(15)}, ...
#pragma once

#include <vector>

#include "lazuli/compiler/lazy/core/walk.h"

namespace lazuli::lazy {

// The roots of each piece but the last, in order. None if the graph is small, or if cutting it would spare
// little code or store much data.
std::vector<NodeRefs> find_pieces(const Walk& walk);

}  // namespace lazuli::lazy
