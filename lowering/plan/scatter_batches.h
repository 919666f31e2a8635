// A scatter of single elements computes its addresses and values in vectors, a batch at a time, and only
// applies them one by one.
#pragma once

#include "lazuli/lowering/plan/plan.h"
#include "lazuli/lowering/plan/schedule.h"

namespace lazuli::plan {

// `loop` is the stage's innermost one.
bool gains_from_batches(const Exprs& exprs, const Stage& stage, const Schedule& schedule, const Loop& loop);

// Appends the loops that run `loop` of a stage whose other loops are bound.
void scatter_in_batches(Workspace& workspace, const Stage& stage, const Loop& loop, Statements& out);

}  // namespace lazuli::plan
