// Elementwise special functions of floats. docs/stablehlo.md gives their measured errors.
#pragma once

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

Handle erf_inv(const Handle& x);
Handle digamma(const Handle& x);
// The n-th derivative of digamma. n has x's dtype, and gives NaN unless it is a natural number.
Handle polygamma(const Handle& n, const Handle& x);
// Hurwitz's zeta function: the sum of (q + k)^-s over all natural k.
Handle zeta(const Handle& s, const Handle& q);
// The modified Bessel functions of the first kind, times exp(-|x|).
Handle bessel_i0e(const Handle& x);
Handle bessel_i1e(const Handle& x);

}  // namespace lazuli::ir
