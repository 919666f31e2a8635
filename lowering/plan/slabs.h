// Stages that share their outer loops run on one slab of their buffers at a time, while it is in cache.
#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// Whether a load stays in the slab of a row-major buffer that the stage's first `depth` loops select.
bool stays_in_slab(const Workspace& workspace, const Stage& stage, int depth, ExprRef load);

// What the stages need of a block of the last shared loop.
struct SlabNeeds {
  int64_t least_rows = 1;    // Fewer would lose the reuse of a contraction's operand.
  double bytes_per_row = 0;  // Of all that the stages write, and of the slabs they read.
};

// Nothing if the stages would lose by sharing `depth` loops.
std::optional<SlabNeeds> slab_needs(const Workspace& workspace, std::span<const Stage> stages, int depth);

}  // namespace lazuli::plan
