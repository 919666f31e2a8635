#pragma once

#include "lazuli/lowering/plan/plan.h"
#include "lazuli/lowering/plan/schedule.h"

namespace lazuli::plan {

// Appends the loops of the reductions in a tile's expressions; the copies of one reduction share their
// loops. The result rewrites those expressions to use what the loops leave in registers.
Rewriter lower_reductions(Exprs& exprs, const Schedule& schedule, std::span<const ExprRef> roots,
                          Statements& out);

}  // namespace lazuli::plan
