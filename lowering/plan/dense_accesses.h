#pragma once

#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {

// Turns strided loads into dense ones and shuffles, where that is cheaper than loading lane by lane.
// The result rewrites the expressions that were given.
Rewriter densify_loads(Exprs& exprs, std::span<const ExprRef> roots);

// The same for stores that together fill a stretch of memory.
std::vector<Write> densify_stores(Exprs& exprs, const std::vector<Write>& writes);

}  // namespace lazuli::plan
