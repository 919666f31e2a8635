// Marks the results of library/linalg.h and decompositions.h with gradients in closed form, which spare
// running their loops backward. The formulas are those of M. Giles, "Collected matrix derivative results"
// (2008), and of I. Murray, "Differentiation of the Cholesky decomposition" (2016).
#pragma once

#include "lazuli/ir/library/decompositions.h"
#include "lazuli/ir/library/linalg.h"

namespace lazuli::ir {

// The gradient is symmetric, as `a` stands for a symmetric matrix.
Handle with_cholesky_gradient(const Handle& lower, const Handle& a);
Handle with_solve_gradient(const Handle& x, const Handle& a, const Handle& b);
Handle with_triangular_solve_gradient(const Handle& x, const Handle& a, const Handle& b,
                                      TriangularSystem system);
// At a singular matrix the gradient is finite, and its own gradient is NaN.
Handle with_determinant_gradient(const Handle& determinant, const Handle& a);
Handle with_log_determinant_gradient(const Handle& logarithm, const Handle& a);
// In these three, the factor on the left has a's shape.
Handle with_basis_gradient(const Handle& q, const Handle& a);
Eigensystem with_eigh_gradient(const Eigensystem& factors, const Handle& a);
SingularFactors with_svd_gradient(const SingularFactors& factors, const Handle& a);

}  // namespace lazuli::ir
