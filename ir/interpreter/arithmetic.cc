#include "lazuli/ir/interpreter/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <compare>
#include <cstdlib>

namespace lazuli::ir {
namespace {

// std::lgamma writes a global variable.
double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double logistic_of(double x) { return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x)); }

std::partial_ordering compare(Scalar x, Scalar y) {
  if (is_float(x.dtype())) return x.to_double() <=> y.to_double();
  return is_signed(x.dtype()) ? x.to_int() <=> y.to_int() : x.bits() <=> y.bits();
}

uint64_t quotient(Scalar x, Scalar y) {
  if (y.bits() == 0) return ~uint64_t{0};
  if (!is_signed(x.dtype())) return x.bits() / y.bits();
  return y.to_int() == -1 ? -x.bits() : x.to_int() / y.to_int();
}

Scalar extremum(Op op, Scalar x, Scalar y) {
  if (std::isnan(x.to_double())) return x;
  if (std::isnan(y.to_double())) return y;
  const bool x_is_less = compare(x, y) == 0 ? std::signbit(x.to_double()) : compare(x, y) < 0;
  return x_is_less == (op == Op::kMin) ? x : y;
}

Scalar fused_multiply_add(std::span<const Scalar> operands) {
  const double a = operands[0].to_double();
  const double b = operands[1].to_double();
  const double c = operands[2].to_double();
  if (operands[0].dtype() == kFloat64) return std::fma(a, b, c);
  return Scalar(std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c))).to(kFloat32);
}

}  // namespace

Scalar apply_elementwise(Op op, std::span<const Scalar> operands, DType result_dtype) {
  using enum ElementwiseOp;
  const Scalar x = operands.front();
  const Scalar y = operands.back();
  // Floats compute on a and b, integers and bools on the bits i and j. Both results are cut to the dtype.
  const bool floats = is_float(result_dtype);
  const double a = x.to_double();
  const double b = y.to_double();
  const uint64_t i = x.bits();
  const uint64_t j = y.bits();
  const uint64_t width = bit_width(x.dtype());
  const auto real = [&](double value) { return Scalar(value).to(result_dtype); };
  const auto whole = [&](uint64_t bits) { return Scalar::from_bits(result_dtype, bits); };
  switch (as_elementwise(op)) {
    case kConvert:
      return x.to(result_dtype);
    case kBitcast:
    case kBarrier:
      return whole(i);
    case kNeg:
      return floats ? real(-a) : whole(-i);
    case kAbs:
      return floats ? real(std::abs(a)) : whole(a < 0 ? -i : i);
    case kSign:
      return real(a == 0 || std::isnan(a) ? a : std::copysign(1.0, a));
    case kNot:
      return whole(x.dtype() == kBool ? i ^ 1 : ~i);
    case kPopcount:
      return whole(std::popcount(i));
    case kCountLeadingZeros:
      return whole(width - std::bit_width(i));
    case kFloor:
      return real(std::floor(a));
    case kCeil:
      return real(std::ceil(a));
    case kTrunc:
      return real(std::trunc(a));
    case kRoundEven:
      return real(std::nearbyint(a));
    case kRoundAway:
      return real(std::round(a));
    case kSqrt:
      return real(std::sqrt(a));
    case kRsqrt:
      return real(1 / std::sqrt(a));
    case kCbrt:
      return real(std::cbrt(a));
    case kExp:
      return real(std::exp(a));
    case kExp2:
      return real(std::exp2(a));
    case kExpm1:
      return real(std::expm1(a));
    case kLog:
      return real(std::log(a));
    case kLog2:
      return real(std::log2(a));
    case kLog10:
      return real(std::log10(a));
    case kLog1p:
      return real(std::log1p(a));
    case kSin:
      return real(std::sin(a));
    case kCos:
      return real(std::cos(a));
    case kTan:
      return real(std::tan(a));
    case kAsin:
      return real(std::asin(a));
    case kAcos:
      return real(std::acos(a));
    case kAtan:
      return real(std::atan(a));
    case kSinh:
      return real(std::sinh(a));
    case kCosh:
      return real(std::cosh(a));
    case kTanh:
      return real(std::tanh(a));
    case kAsinh:
      return real(std::asinh(a));
    case kAcosh:
      return real(std::acosh(a));
    case kAtanh:
      return real(std::atanh(a));
    case kLogistic:
      return real(logistic_of(a));
    case kErf:
      return real(std::erf(a));
    case kErfc:
      return real(std::erfc(a));
    case kLgamma:
      return real(log_gamma(a));
    case kAdd:
      return floats ? real(a + b) : whole(i + j);
    case kSub:
      return floats ? real(a - b) : whole(i - j);
    case kMul:
      return floats ? real(a * b) : whole(i * j);
    case kDiv:
      return floats ? real(a / b) : whole(quotient(x, y));
    case kRem:
      return floats ? real(std::fmod(a, b)) : whole(i - quotient(x, y) * j);
    case kPow:
      return real(std::pow(a, b));
    case kAtan2:
      return real(std::atan2(a, b));
    case kMax:
    case kMin:
      return extremum(op, x, y).to(result_dtype);
    case kAnd:
      return whole(i & j);
    case kOr:
      return whole(i | j);
    case kXor:
      return whole(i ^ j);
    case kShiftLeft:
      return whole(j < width ? i << j : 0);
    case kShiftRightLogical:
      return whole(j < width ? i >> j : 0);
    case kShiftRightArithmetic:
      return whole(static_cast<int64_t>(i << (64 - width)) >> (64 - width + std::min(j, width - 1)));
    case kEq:
      return compare(x, y) == 0;
    case kNe:
      return compare(x, y) != 0;
    case kLt:
      return compare(x, y) < 0;
    case kLe:
      return compare(x, y) <= 0;
    case kGt:
      return compare(x, y) > 0;
    case kGe:
      return compare(x, y) >= 0;
    case kSelect:
      return i != 0 ? operands[1] : y;
    case kFma:
      return fused_multiply_add(operands);
  }
  std::abort();
}

Scalar identity_of(Combiner combiner, DType dtype) {
  switch (combiner) {
    case Combiner::kMul:
      return Scalar(1).to(dtype);
    case Combiner::kAnd:
      return Scalar(-1).to(dtype);
    case Combiner::kMax:
    case Combiner::kArgMax:
      return Scalar::lowest(dtype);
    case Combiner::kMin:
    case Combiner::kArgMin:
      return Scalar::highest(dtype);
    default:
      return Scalar(0).to(dtype);
  }
}

}  // namespace lazuli::ir
