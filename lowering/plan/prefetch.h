#pragma once

#include "lazuli/lowering/plan/panels.h"

namespace lazuli::plan {

// Hardware cannot foresee an address that data names. This adds hints for the gathered and scattered rows of
// later turns, where their buffer outgrows a core's caches.
void prefetch_indexed_rows(Workspace& workspace, Statements& body);

// The stretches of memory, such as the rows of a matrix, within which data picks the elements. Only those
// that `loop` moves, and that the loops `inside` it leave in place and mostly touch.
std::vector<Footprint> indexed_stretches(const Workspace& workspace, const Stage& stage, const Loop& loop,
                                         std::span<const Loop> inside);

}  // namespace lazuli::plan
