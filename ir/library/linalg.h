// Dense linear algebra on the last two dims; the dims before them are a batch. Each routine takes O(n^3)
// steps, for large matrices mostly in products, in code of a fixed size. f16 and bf16 compute in f32.
#pragma once

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

// x with its last two dims swapped.
Handle matrix_transpose(const Handle& x);

struct CholeskyFactor {
  Handle lower;  // Zero above the diagonal; it holds NaN if the matrix is not positive definite.
  Handle info;   // An i32 for each matrix: 0, or the order of the first minor that is not positive.
};

// L with L * L^T = a. Only a's lower triangle is read.
CholeskyFactor cholesky(const Handle& a);

struct LuFactors {
  Handle packed;       // U, and below the diagonal L, whose own diagonal is 1.
  Handle pivots;       // i32[..., min(m, n)]: step k swapped row k with this one, counted from 0.
  Handle permutation;  // i32[..., m]: row i of L * U is this row of a.
  Handle info;         // An i32 for each matrix: 0, or the first zero on U's diagonal, counted from 1.
};

// The LU factors of m-by-n matrices, with partial pivoting.
LuFactors lu(const Handle& a);
// Of square matrices: U's diagonal, negated where rows were swapped, so that its product is the determinant.
Handle signed_pivots(const LuFactors& factors);

struct TriangularSystem {
  bool left_side = true;  // op(a) * x = b; otherwise x * op(a) = b.
  bool lower = true;      // The triangle of a that is read.
  bool transpose = false;
  bool unit_diagonal = false;  // The diagonal is taken as 1 and not read.
};

// Solves for x. The batch dims of a and b are equal.
Handle triangular_solve(const Handle& a, const Handle& b, TriangularSystem system = {});

// x with a * x = b, for matrices b of the same batch dims.
Handle solve(const LuFactors& a, const Handle& b);
Handle solve(const Handle& a, const Handle& b);

}  // namespace lazuli::ir
