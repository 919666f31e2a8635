#include "lazuli/compiler/lazy/special.h"

#include <numbers>

#include "lazuli/compiler/lazy/ops/pointwise.h"
#include "lazuli/ir/library/bits.h"
#include "lazuli/ir/library/special.h"

namespace lazuli {

using namespace lazy;

namespace {

// x * logarithm, but 0 where x is, even if the logarithm is infinite.
Handle weighted_log(In x, In y, In logarithm) {
  const Handle product = ir::select(ir::eq(x, 0) & ~is_nan(y), 0, x * logarithm);
  return ir::with_gradient(product, {x, logarithm}, [&](In, In g) {
    return Handles{ir::select(ir::eq(x, 0) & ~ir::gt(logarithm, -kInfinity), 0, g * logarithm), g * x};
  });
}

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
  return pointwise("polygamma", kToFloat, {*this, n},
                   [](In x, In order) { return ir::polygamma(ir::broadcast_to(order, x.shape()), x); });
}

Tensor Tensor::i0() const {
  return pointwise("i0", kToFloat, {*this}, [](In x) { return ir::bessel_i0e(x) * ir::exp(ir::abs(x)); });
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
    return ir::zeta(both[0], both[1]);
  });
}

Tensor special_ndtr(const Tensor& x) {
  return pointwise("ndtr", kToFloat, {x},
                   [](In a) { return ir::erfc(a * (-std::numbers::sqrt2 / 2)) * 0.5; });
}

// In f64, since 2p - 1 would lose a small f32 probability.
Tensor special_ndtri(const Tensor& x) {
  return pointwise("ndtri", kToFloat, {x},
                   [](In p) { return ir::erf_inv(ir::convert(p, kFloat64) * 2 - 1) * std::numbers::sqrt2; });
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
