// What each combiner means, as expressions.
#pragma once

#include "lazuli/lowering/plan/expr.h"

namespace lazuli::plan {

// Of a reduce, scan or scatter node.
Fold fold_of(const ir::Node& node);

// The values to start from, for a known combiner.
ExprList identities(Exprs& exprs, const Fold& fold, DType dtype, DType position_dtype);

// Folds in `values`, which come after all that is in `accumulated`.
ExprList accumulate(Exprs& exprs, const Fold& fold, const ExprList& accumulated, const ExprList& values);

// Joins two partial results, whose elements may have been interleaved.
ExprList merge(Exprs& exprs, const Fold& fold, const ExprList& a, const ExprList& b);

}  // namespace lazuli::plan
