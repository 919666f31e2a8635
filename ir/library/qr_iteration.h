// The shifted QR iteration, which makes a matrix of two diagonals diagonal by plane rotations.
#pragma once

#include "lazuli/ir/builder.h"

namespace lazuli::ir::matrices {

// Its elements are f64, and near 1 at most.
struct Band {
  Handle diagonal;   // A column of n.
  Handle couplings;  // A column of n + 1: element i joins i - 1 and i, and the two outermost are 0.
  Handles bases;     // Matrices, whose first n rows turn as the band's rows or columns do.
};

// In both results the diagonal is unsorted. It is NaN for a band that is not finite.

// Of a symmetric tridiagonal matrix, with one basis.
Band diagonalize_symmetric(const Band& band);
// Of an upper bidiagonal matrix, with a left and a right basis. The diagonal has either sign.
Band diagonalize_bidiagonal(const Band& band);

}  // namespace lazuli::ir::matrices
