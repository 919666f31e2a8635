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

Tensor Tensor::abs() const { return unary<Op::kAbs>("abs", kNumbers, *this); }
Tensor Tensor::neg() const { return unary<Op::kNeg>("neg", kNumbers, *this); }
Tensor Tensor::negative() const { return neg(); }
Tensor Tensor::bitwise_not() const { return unary<Op::kNot>("bitwise_not", kBits, *this); }
Tensor Tensor::floor() const { return rounded<Op::kFloor>("floor", *this); }
Tensor Tensor::ceil() const { return rounded<Op::kCeil>("ceil", *this); }
Tensor Tensor::trunc() const { return rounded<Op::kTrunc>("trunc", *this); }
Tensor Tensor::round() const { return rounded<Op::kRoundEven>("round", *this); }
Tensor Tensor::sqrt() const { return unary<Op::kSqrt>("sqrt", kToFloat, *this); }
Tensor Tensor::rsqrt() const { return unary<Op::kRsqrt>("rsqrt", kToFloat, *this); }
Tensor Tensor::exp() const { return unary<Op::kExp>("exp", kToFloat, *this); }
Tensor Tensor::exp2() const { return unary<Op::kExp2>("exp2", kToFloat, *this); }
Tensor Tensor::expm1() const { return unary<Op::kExpm1>("expm1", kToFloat, *this); }
Tensor Tensor::log() const { return unary<Op::kLog>("log", kToFloat, *this); }
Tensor Tensor::log2() const { return unary<Op::kLog2>("log2", kToFloat, *this); }
Tensor Tensor::log10() const { return unary<Op::kLog10>("log10", kToFloat, *this); }
Tensor Tensor::log1p() const { return unary<Op::kLog1p>("log1p", kToFloat, *this); }
Tensor Tensor::sin() const { return unary<Op::kSin>("sin", kToFloat, *this); }
Tensor Tensor::cos() const { return unary<Op::kCos>("cos", kToFloat, *this); }
Tensor Tensor::tan() const { return unary<Op::kTan>("tan", kToFloat, *this); }
Tensor Tensor::asin() const { return unary<Op::kAsin>("asin", kToFloat, *this); }
Tensor Tensor::acos() const { return unary<Op::kAcos>("acos", kToFloat, *this); }
Tensor Tensor::atan() const { return unary<Op::kAtan>("atan", kToFloat, *this); }
Tensor Tensor::sinh() const { return unary<Op::kSinh>("sinh", kToFloat, *this); }
Tensor Tensor::cosh() const { return unary<Op::kCosh>("cosh", kToFloat, *this); }
Tensor Tensor::tanh() const { return unary<Op::kTanh>("tanh", kToFloat, *this); }
Tensor Tensor::asinh() const { return unary<Op::kAsinh>("asinh", kToFloat, *this); }
Tensor Tensor::acosh() const { return unary<Op::kAcosh>("acosh", kToFloat, *this); }
Tensor Tensor::atanh() const { return unary<Op::kAtanh>("atanh", kToFloat, *this); }
Tensor Tensor::sigmoid() const { return unary<Op::kLogistic>("sigmoid", kToFloat, *this); }
Tensor Tensor::erf() const { return unary<Op::kErf>("erf", kToFloat, *this); }
Tensor Tensor::erfc() const { return unary<Op::kErfc>("erfc", kToFloat, *this); }
Tensor Tensor::lgamma() const { return unary<Op::kLgamma>("lgamma", kToFloat, *this); }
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
  return pointwise("logit", kToFloat, {p}, [](In x) { return ir::log(x / (1 - x)); });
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
