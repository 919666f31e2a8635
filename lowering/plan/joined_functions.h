#pragma once

#include "lazuli/lowering/plan/expr.h"
#include "lazuli/lowering/plan/target.h"

namespace lazuli::plan {

// A math function is a long chain of dependent instructions, and a core sees too few ahead to overlap
// several. This applies equal functions to their vectors side by side, so that the chains take turns.
ExprList join_functions(Exprs& exprs, const Target& target, std::span<const ExprRef> roots);

}  // namespace lazuli::plan
