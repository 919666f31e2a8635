// Changes to a stage's loops that keep its meaning and simplify its indices.
#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// Splits a loop in two where its variable is divided by a factor of its extent.
void split_at_divisions(Exprs& exprs, Stage& stage);

// Whether the index moves through both loops as through one.
bool walks_as_one(const Exprs& exprs, const Index& index, const Loop& outer, const Loop& inner);

// Merges neighbouring loops that every index walks as one: those of the stage from `first` on.
void merge_loops(Exprs& exprs, Stage& stage, size_t first);
void merge_reduction_loops(Exprs& exprs, Stage& stage);

// Makes one loop of loops `first` and `first + 1`, whatever divisions that takes. False if they must stay.
bool join_loops(Exprs& exprs, Stage& stage, size_t first);

// Where a guard changes its answer along one loop.
struct Edge {
  ExprRef guard;
  size_t loop;
  Index position;
  bool holds_after;
};
// Nothing unless the guard depends on just one of the loops, which can be cut.
std::optional<Edge> edge_of(const Exprs& exprs, std::span<const Loop> loops, ExprRef guard);

// Cuts the stage into boxes at those edges of its guards that no data moves, so that they fold away. Each
// piece has the stage's loops, over a part of their range.
std::vector<Stage> partition(Exprs& exprs, const Stage& stage);

// Whether the bounds of another loop depend on this one, so that it must advance one step at a time.
bool shapes_other_loops(const Exprs& exprs, const Stage& stage, const Loop& loop);

// The steps of the longest reduction, or 1.
double longest_reduction(const Exprs& exprs, const Stage& stage);
// The loads that a reduction repeats.
ExprList streamed_loads(ExprRef reduction);

// Whether each operand is used often enough for arithmetic, rather than memory, to set the pace.
bool is_contraction(const ExprList& loads, const std::vector<Loop>& kept);

// Replaces `loop` by a block of it, and returns the loop over `count` blocks. Those past its end are empty.
Loop cut_loop(Exprs& exprs, Loop& loop, const Index& size, const Index& count, Rewriter& rewriter);

// A block size near `wanted`: a multiple of `unit` that divides `extent`, if there is one.
int64_t block_size(const Index& extent, int64_t wanted, int64_t unit);

}  // namespace lazuli::plan
