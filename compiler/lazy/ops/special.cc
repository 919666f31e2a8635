#include "lazuli/compiler/lazy/special.h"

#include <numbers>

#include "lazuli/compiler/lazy/ops/pointwise.h"
#include "lazuli/ir/library/bits.h"
#include "lazuli/ir/library/special.h"

namespace lazuli {

using namespace lazy;

namespace {

constexpr double kRootOfTwoPi = std::numbers::sqrt2 / std::numbers::inv_sqrtpi;

// x * logarithm, but 0 where x is, even if the logarithm is infinite.
Handle weighted_log(In x, In y, In logarithm) {
  const Handle product = ir::select(ir::eq(x, 0) & ~is_nan(y), 0, x * logarithm);
  return ir::with_gradient(product, {x, logarithm}, [&](In, In g) {
    return Handles{ir::select(ir::eq(x, 0) & ~ir::gt(logarithm, -kInfinity), 0, g * logarithm), g * x};
  });
}

Handle normal_probability(In x) { return ir::erfc(x * (-std::numbers::sqrt2 / 2)) * 0.5; }

// The normal quantile of a p below 1/2: Abramowitz and Stegun's 26.2.23, and two Halley steps.
Handle lower_quantile(In p) {
  const Handle t = ir::sqrt(-2 * ir::log(p));
  Handle y =
      (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) - t;
  for (int pass = 0; pass < 2; ++pass) {
    const Handle step = (normal_probability(y) - p) / (ir::exp(-0.5 * y * y) / kRootOfTwoPi);
    y = y - step / (1 + 0.5 * y * step);
  }
  return y;
}

// XLA's zeta is NaN at the poles of odd order, where libtorch's is infinite.
Handle is_pole(In q) { return ir::le(q, 0) & ir::eq(q, ir::floor(q)); }

// It steps in the result's own dtype, so halves are not widened.
constexpr Recipe kNextafter{.name = "nextafter", .build = [](const Inputs& in) {
                              const Handles x = ir::broadcast_all({ir::convert(in.operands[0], in.dtype),
                                                                   ir::convert(in.operands[1], in.dtype)});
                              return ir::with_gradient_of(ir::next_after(x[0], x[1]), [&] { return x[0]; });
                            }};

}  // namespace

Tensor Tensor::erfinv() const {
  return pointwise("erfinv", kToFloat, {*this}, [](In x) { return ir::erf_inv(x); });
}

Tensor Tensor::digamma() const {
  return pointwise("digamma", kToFloat, {*this}, [](In x) {
    const Handle at_zero = ir::select(has_sign_bit(x), kInfinity, x.builder().scalar(-kInfinity, x.dtype()));
    return ir::select(ir::eq(x, 0), at_zero, ir::digamma(x));
  });
}

Tensor Tensor::polygamma(int64_t n) const {
  if (n < 0) fail("polygamma: the order must not be negative, but is %d", n);
  if (n == 0) return digamma();
  return pointwise("polygamma", kToFloat, {*this, n}, [](In x, In order) {
    return ir::select(is_pole(x), (order % 2 - 0.5) * kInfinity,
                      ir::polygamma(ir::broadcast_to(order, x.shape()), x));
  });
}

Tensor Tensor::i0() const {
  return pointwise("i0", kToFloat, {*this}, [](In x) {
    const Handle growth = ir::exp(ir::abs(x));
    // The product rule would cancel near 0.
    return ir::with_slope(ir::bessel_i0e(x) * growth, x, [&](In) { return ir::bessel_i1e(x) * growth; });
  });
}

Tensor special_i1(const Tensor& x) {
  return pointwise("i1", kToFloat, {x}, [](In a) { return ir::bessel_i1e(a) * ir::exp(ir::abs(a)); });
}

Tensor special_i0e(const Tensor& x) {
  return pointwise("i0e", kToFloat, {x}, [](In a) { return ir::bessel_i0e(a); });
}

Tensor special_i1e(const Tensor& x) {
  return pointwise("i1e", kToFloat, {x}, [](In a) { return ir::bessel_i1e(a); });
}

Tensor special_zeta(TensorOrScalar s, TensorOrScalar q) {
  return pointwise("zeta", kToFloat, {s, q}, [](In a, In b) {
    const Handles both = ir::broadcast_all({a, b});
    return ir::select(is_pole(both[1]) & ir::gt(both[0], 1), kInfinity, ir::zeta(both[0], both[1]));
  });
}

Tensor special_ndtr(const Tensor& x) {
  return pointwise("ndtr", kToFloat, {x}, [](In a) { return normal_probability(a); });
}

Tensor special_ndtri(const Tensor& x) {
  return pointwise("ndtri", kToFloat, {x}, [](In probability) {
    const Handle p = ir::convert(probability, kFloat64);
    // 2p - 1 loses the digits of a small p.
    const Handle y = ir::select(ir::gt(p, 0) & ir::lt(p, 0.25), lower_quantile(p),
                                ir::erf_inv(p * 2 - 1) * std::numbers::sqrt2);
    return ir::with_slope(y, p, [](In result) { return ir::exp(0.5 * result * result) * kRootOfTwoPi; });
  });
}

Tensor special_entr(const Tensor& x) {
  return pointwise("entr", kToFloat, {x}, [](In p) {
    const Handle entropy = ir::select(ir::lt(p, 0), -kInfinity, weighted_log(p, p, -ir::log(p)));
    return ir::with_slope(entropy, p, [&](In) { return -1 - ir::log(p); });
  });
}

Tensor Tensor::xlogy(TensorOrScalar other) const {
  return pointwise("xlogy", kToFloat, {*this, other},
                   [](In x, In y) { return weighted_log(x, y, ir::log(y)); });
}

Tensor special_xlog1py(TensorOrScalar x, TensorOrScalar y) {
  return pointwise("xlog1py", kToFloat, {x, y}, [](In a, In b) { return weighted_log(a, b, ir::log1p(b)); });
}

Tensor Tensor::logaddexp(const Tensor& other) const {
  return pointwise("logaddexp", kFloats, {*this, other}, [](In a, In b) {
    return ir::with_gradient(log_add_exp(a, b), {a, b}, [&](In, In g) {
      return Handles{g * ir::logistic(a - b), g * ir::logistic(b - a)};
    });
  });
}

Tensor Tensor::nextafter(TensorOrScalar other) const {
  return record_pointwise(kNextafter, kFloats, {*this, other});
}

}  // namespace lazuli
