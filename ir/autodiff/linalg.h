// Marks the results of library/linalg.h with gradients in closed form, which spare running their loops
// backward. The formulas are those of M. Giles, "Collected matrix derivative results" (2008), and of I.
// Murray, "Differentiation of the Cholesky decomposition" (2016).
#pragma once

#include "lazuli/ir/library/linalg.h"

namespace lazuli::ir {

// The gradient is symmetric, as `a` stands for a symmetric matrix.
Handle with_cholesky_gradient(const Handle& lower, const Handle& a);
Handle with_solve_gradient(const Handle& x, const Handle& a, const Handle& b);
Handle with_triangular_solve_gradient(const Handle& x, const Handle& a, const Handle& b,
                                      TriangularSystem system);
// For factors, along the last dim, of which only the product is used: a's determinant.
Handle with_determinant_gradient(const Handle& factors, const Handle& a);

}  // namespace lazuli::ir
