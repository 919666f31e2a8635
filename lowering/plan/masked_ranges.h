// Masks that compare a position with a number known only at run time, as in `where(i > k, f(x), x)`. Shapes
// are static inside a loop, so this is how programs work on a part that shrinks or grows.
#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// The buffer whose elements `write` passes on unchanged on one side of such a mask, or -1.
BufferId buffer_kept_by_mask(Exprs& exprs, const Stage& stage, const Write& write);

// The stage in pieces, the main one first. They leave out the points that would store what is there already
// and the terms that would add nothing, and run no reduction whose result the mask drops.
std::vector<Stage> skip_masked_ranges(Workspace& workspace, Stage stage);

}  // namespace lazuli::plan
