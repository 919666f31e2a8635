// Moves between lanes.
#pragma once

#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {

// Shuffles within groups of this many bytes are the cheap ones.
inline constexpr int kGroupBytes = 16;
inline constexpr int kGroup = kGroupBytes / 4;  // In lanes of f32.

std::vector<int> mask_of(int width, absl::FunctionRef<int(int lane)> source);

// `count` lanes of a and b side by side, from `first` on.
ExprRef take_lanes(Exprs& exprs, ExprRef a, ExprRef b, int width, int first, int count);
// One vector of parts of `width` lanes, whose count is a power of 2.
ExprRef side_by_side(Exprs& exprs, ExprList parts, int width);

// Lane l of the result is lane source(l).second of sources[source(l).first].
ExprRef collect_lanes(Exprs& exprs, const ExprList& sources, int width,
                      absl::FunctionRef<std::pair<int, int>(int)> source);

// Folds the `width` lanes of each row, and puts row r's result in lane r.
ExprList fold_lanes(Exprs& exprs, const Fold& fold, std::vector<ExprList> rows, int width);

// Each lane becomes the fold of the lanes up to it.
ExprList scan_lanes(Exprs& exprs, const Fold& fold, ExprList values, int width);

}  // namespace lazuli::plan
