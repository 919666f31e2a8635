// Elementwise functions of one tensor.
#include <cmath>
#include <numbers>

#include "lazuli/compiler/lazy/ops/pointwise.h"

namespace lazuli {

using namespace lazy;
using ir::Op;

namespace {

// Integers are whole already.
template <Op kOp>
Tensor rounded(const char* name, const Tensor& x) {
  return pointwise(name, kNumbers, {x},
                   [](In a) { return is_float(a.dtype()) ? ir::elementwise(kOp, {a}) : a; });
}

// The float just below infinity.
double largest_finite(DType dtype) {
  return Scalar::from_bits(dtype, Scalar::highest(dtype).bits() - 1).to_double();
}

}  // namespace

Tensor Tensor::negative() const { return neg(); }
Tensor Tensor::bitwise_not() const { return unary<Op::kNot>("bitwise_not", kBits, *this); }
Tensor Tensor::floor() const { return rounded<Op::kFloor>("floor", *this); }
Tensor Tensor::ceil() const { return rounded<Op::kCeil>("ceil", *this); }
Tensor Tensor::trunc() const { return rounded<Op::kTrunc>("trunc", *this); }
Tensor Tensor::round() const { return rounded<Op::kRoundEven>("round", *this); }
Tensor Tensor::sigmoid() const { return unary<Op::kLogistic>("sigmoid", kToFloat, *this); }
Tensor Tensor::square() const { return pow(2); }
Tensor Tensor::deg2rad() const { return mul(std::numbers::pi / 180); }
Tensor Tensor::rad2deg() const { return mul(180 / std::numbers::pi); }
Tensor Tensor::arcsin() const { return asin(); }
Tensor Tensor::arccos() const { return acos(); }
Tensor Tensor::arctan() const { return atan(); }
Tensor Tensor::sgn() const { return sign(); }

// Unlike the primitive, it gives 0 for NaN.
Tensor Tensor::sign() const {
  return pointwise("sign", kAnyDType, {*this},
                   [](In x) { return ir::select(ir::lt(x, 0), -1, ir::convert(ir::gt(x, 0), x.dtype())); });
}

Tensor Tensor::reciprocal() const {
  return pointwise("reciprocal", kToFloat, {*this}, [](In x) { return 1 / x; });
}

Tensor Tensor::frac() const {
  return pointwise("frac", kFloats, {*this}, [](In x) { return x - ir::trunc(x); });
}

Tensor Tensor::round(int64_t decimals) const {
  if (decimals == 0) return round();
  require_float("round", *this);
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  if (decimals < 0) {
    return pointwise("round", kFloats, {*this, scale},
                     [](In x, In by) { return ir::round_even(x / by) * by; });
  }
  return pointwise("round", kFloats, {*this, scale}, [](In x, In by) { return ir::round_even(x * by) / by; });
}

Tensor Tensor::relu() const {
  // A select is cheaper than the max primitive, and keeps NaN too.
  return pointwise("relu", kNumbers, {*this}, [](In x) {
    return ir::with_gradient(ir::select(ir::lt(x, 0), 0, x), {x},
                             [](In y, In g) { return Handles{ir::select(ir::le(y, 0), 0, g)}; });
  });
}

Tensor Tensor::sinc() const {
  return pointwise("sinc", kToFloat, {*this}, [](In x) {
    const Handle angle = ir::with_gradient_where(x, ir::ne(x, 0)) * std::numbers::pi;
    return ir::select(ir::eq(x, 0), 1, ir::sin(angle) / angle);
  });
}

Tensor Tensor::logit(std::optional<double> eps) const {
  const Tensor p = eps ? clamp(*eps, 1 - *eps) : *this;
  return pointwise("logit", kToFloat, {p}, [](In x) {
    return ir::with_slope(ir::log(x / (1 - x)), x, [&](In) { return 1 / (x * (1 - x)); });
  });
}

Tensor Tensor::nan_to_num(std::optional<double> nan, std::optional<double> posinf,
                          std::optional<double> neginf) const {
  if (!is_floating_point()) return clone();
  const double largest = largest_finite(dtype());
  return pointwise("nan_to_num", kFloats,
                   {*this, nan.value_or(0), posinf.value_or(largest), neginf.value_or(-largest)},
                   [](In x, In for_nan, In high, In low) {
                     const Handle finite = ir::select(is_infinite(x), ir::select(ir::gt(x, 0), high, low), x);
                     return ir::select(is_nan(x), for_nan, finite);
                   });
}

Tensor Tensor::logical_not() const {
  return pointwise("logical_not", kPredicate, {*this}, [](In x) { return ir::eq(x, 0); });
}

Tensor Tensor::isnan() const {
  return pointwise("isnan", kPredicate, {*this}, [](In x) { return is_nan(x); });
}

Tensor Tensor::isinf() const {
  return pointwise("isinf", kPredicate, {*this}, [](In x) { return is_infinite(x); });
}

Tensor Tensor::isposinf() const { return eq(kInfinity); }
Tensor Tensor::isneginf() const { return eq(-kInfinity); }

Tensor Tensor::isfinite() const {
  return pointwise("isfinite", kPredicate, {*this}, [](In x) { return ~(is_infinite(x) | is_nan(x)); });
}

Tensor Tensor::signbit() const {
  return pointwise("signbit", kPredicate, {*this}, [](In x) { return has_sign_bit(x); });
}

}  // namespace lazuli
