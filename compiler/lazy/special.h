// Special functions, under both of libtorch's names: special::name and special_name.
#pragma once

#include "lazuli/compiler/lazy/functions.h"

namespace lazuli {

Tensor special_i0e(const Tensor& x);
Tensor special_i1(const Tensor& x);
Tensor special_i1e(const Tensor& x);
Tensor special_entr(const Tensor& x);
Tensor special_ndtr(const Tensor& x);
Tensor special_ndtri(const Tensor& x);
Tensor special_xlog1py(TensorOrScalar x, TensorOrScalar y);
Tensor special_zeta(TensorOrScalar s, TensorOrScalar q);
inline Tensor special_expit(const Tensor& x) { return x.sigmoid(); }
inline Tensor special_gammaln(const Tensor& x) { return x.lgamma(); }
inline Tensor special_psi(const Tensor& x) { return x.digamma(); }

namespace special {

using lazuli::digamma;
using lazuli::erf;
using lazuli::erfc;
using lazuli::erfinv;
using lazuli::exp2;
using lazuli::expm1;
using lazuli::i0;
using lazuli::log1p;
using lazuli::log_softmax;
using lazuli::logit;
using lazuli::logsumexp;
using lazuli::polygamma;
using lazuli::round;
using lazuli::sinc;
using lazuli::softmax;
using lazuli::xlogy;

inline constexpr auto& entr = special_entr;
inline constexpr auto& expit = special_expit;
inline constexpr auto& gammaln = special_gammaln;
inline constexpr auto& i0e = special_i0e;
inline constexpr auto& i1 = special_i1;
inline constexpr auto& i1e = special_i1e;
inline constexpr auto& ndtr = special_ndtr;
inline constexpr auto& ndtri = special_ndtri;
inline constexpr auto& psi = special_psi;
inline constexpr auto& xlog1py = special_xlog1py;
inline constexpr auto& zeta = special_zeta;

}  // namespace special
}  // namespace lazuli
