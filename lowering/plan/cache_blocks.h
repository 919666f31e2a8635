#pragma once

#include "lazuli/lowering/plan/schedule.h"

namespace lazuli::plan {

// The most iterations that a task takes of each loop that was cut.
using Extents = absl::flat_hash_map<VariableId, Index>;

// Whether the work on the results is long enough to run short of registers beside a tile of them.
bool has_long_epilogue(const Exprs& exprs, const Stage& stage, ExprRef reduction);

// Whether block_for_cache can cut the stage's reductions.
bool can_block_for_cache(const Exprs& exprs, const Stage& stage);

// Parts a task's stage into one that leaves its reduction's results in scratch and one that finishes them.
// The first adds up blocks, if the whole would outgrow the cache or walk down more rows than the hardware can
// follow. Gives nothing if the stage is best left whole.
std::vector<Stage> block_for_cache(Workspace& workspace, const Stage& stage, const Schedule& schedule,
                                   const Extents& extents);

}  // namespace lazuli::plan
