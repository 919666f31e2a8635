// Moves between lanes.
#pragma once

#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {

// `count` lanes of a and b side by side, from `first` on.
ExprRef take_lanes(Exprs& exprs, ExprRef a, ExprRef b, int width, int first, int count);
// One vector of parts of `width` lanes, whose count is a power of 2.
ExprRef side_by_side(Exprs& exprs, ExprList parts, int width);

// Lane l of the result is lane source(l).second of sources[source(l).first].
ExprRef collect_lanes(Exprs& exprs, const ExprList& sources, int width,
                      absl::FunctionRef<std::pair<int, int>(int)> source);

// Turns strided loads into dense ones and shuffles, where that is cheaper than loading lane by lane.
// The result rewrites the expressions that were given.
Rewriter densify_loads(Exprs& exprs, std::span<const ExprRef> roots);

// The same for stores that together fill a stretch of memory.
std::vector<Write> densify_stores(Exprs& exprs, const std::vector<Write>& writes);

// Folds the `width` lanes of each row, and puts row r's result in lane r.
ExprList fold_lanes(Exprs& exprs, const Fold& fold, std::vector<ExprList> rows, int width);

// Each lane becomes the fold of the lanes up to it.
ExprList scan_lanes(Exprs& exprs, const Fold& fold, ExprList values, int width);

}  // namespace lazuli::plan
