// Changes to a stage's loops that keep its meaning and simplify its indices.
#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// Splits a loop in two where its variable is divided by a factor of its extent.
void split_at_divisions(Exprs& exprs, Stage& stage);

// Merges neighbouring loops that every index walks as one: those of the stage from `first` on.
void merge_loops(Exprs& exprs, Stage& stage, size_t first);
void merge_reduction_loops(Exprs& exprs, Stage& stage);

// Cuts the stage into boxes at the edges of its guards, so that these fold away. Each piece has the
// stage's loops, over a part of their range.
std::vector<Stage> partition(Exprs& exprs, const Stage& stage);

// Whether the bounds of another loop depend on this one, so that it must advance one step at a time.
bool shapes_other_loops(const Exprs& exprs, const Stage& stage, const Loop& loop);

// The loads that a reduction repeats.
ExprList streamed_loads(ExprRef reduction);

// A block size near `wanted`: a multiple of `unit` that divides `extent`, if there is one.
int64_t block_size(const Index& extent, int64_t wanted, int64_t unit);

}  // namespace lazuli::plan
