// QR, eigenvalue and singular value decompositions, and tridiagonal systems, on the last two dims; the dims
// before them are a batch. Each is a loop whose code does not grow with the matrix.
#pragma once

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

// As LAPACK keeps them. Q is the product of the reflections I - scales[k] * v * v^T.
struct QrFactors {
  Handle packed;  // R, and below the diagonal each v, whose own entry on the diagonal is 1.
  Handle scales;  // [..., min(m, n)]
};

QrFactors qr(const Handle& a);
// The first columns of Q, as many as `packed` has. It has no more columns than rows.
Handle householder_product(const QrFactors& factors);

struct Eigensystem {
  Handle values;   // They rise.
  Handle vectors;  // As columns, each with its largest element positive.
};

// Of symmetric matrices, of which only the lower triangle is read.
Eigensystem symmetric_eigensystem(const Handle& a);

// a = left * diagonal(values) * right
struct SingularFactors {
  Handle left;
  Handle values;  // [..., min(m, n)], falling.
  Handle right;
};

// With `full`, both factors are square.
SingularFactors svd(const Handle& a, bool full);

// Solves a * x = b with partial pivoting. Row i of a holds below[i], diagonal[i] and above[i] around its
// diagonal. A singular matrix gives infinities or NaN.
Handle tridiagonal_solve(const Handle& below, const Handle& diagonal, const Handle& above, const Handle& b);

}  // namespace lazuli::ir
