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

double float_extremum(Op op, double x, double y) {
  if (std::isnan(x)) return x;
  if (std::isnan(y)) return y;
  const bool x_is_less = x == y ? std::signbit(x) : x < y;
  return x_is_less == (op == Op::kMin) ? x : y;
}

double float_op(Op op, double x, double y) {
  switch (op) {
    case Op::kNeg:
      return -x;
    case Op::kAbs:
      return std::abs(x);
    case Op::kSign:
      return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
    case Op::kFloor:
      return std::floor(x);
    case Op::kCeil:
      return std::ceil(x);
    case Op::kTrunc:
      return std::trunc(x);
    case Op::kRoundEven:
      return std::nearbyint(x);
    case Op::kRoundAway:
      return std::round(x);
    case Op::kSqrt:
      return std::sqrt(x);
    case Op::kRsqrt:
      return 1 / std::sqrt(x);
    case Op::kCbrt:
      return std::cbrt(x);
    case Op::kExp:
      return std::exp(x);
    case Op::kExp2:
      return std::exp2(x);
    case Op::kExpm1:
      return std::expm1(x);
    case Op::kLog:
      return std::log(x);
    case Op::kLog2:
      return std::log2(x);
    case Op::kLog10:
      return std::log10(x);
    case Op::kLog1p:
      return std::log1p(x);
    case Op::kSin:
      return std::sin(x);
    case Op::kCos:
      return std::cos(x);
    case Op::kTan:
      return std::tan(x);
    case Op::kAsin:
      return std::asin(x);
    case Op::kAcos:
      return std::acos(x);
    case Op::kAtan:
      return std::atan(x);
    case Op::kSinh:
      return std::sinh(x);
    case Op::kCosh:
      return std::cosh(x);
    case Op::kTanh:
      return std::tanh(x);
    case Op::kAsinh:
      return std::asinh(x);
    case Op::kAcosh:
      return std::acosh(x);
    case Op::kAtanh:
      return std::atanh(x);
    case Op::kErf:
      return std::erf(x);
    case Op::kErfc:
      return std::erfc(x);
    case Op::kLogistic:
      return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
    case Op::kLgamma:
      return log_gamma(x);
    case Op::kAdd:
      return x + y;
    case Op::kSub:
      return x - y;
    case Op::kMul:
      return x * y;
    case Op::kDiv:
      return x / y;
    case Op::kRem:
      return std::fmod(x, y);
    case Op::kPow:
      return std::pow(x, y);
    case Op::kAtan2:
      return std::atan2(x, y);
    case Op::kMax:
    case Op::kMin:
      return float_extremum(op, x, y);
    default:
      std::abort();
  }
}

std::partial_ordering compare(Scalar x, Scalar y) {
  if (is_float(x.dtype())) return x.to_double() <=> y.to_double();
  return is_signed(x.dtype()) ? x.to_int() <=> y.to_int() : x.bits() <=> y.bits();
}

uint64_t quotient(Scalar x, Scalar y) {
  if (y.bits() == 0) return ~uint64_t{0};
  if (!is_signed(x.dtype())) return x.bits() / y.bits();
  return y.to_int() == -1 ? -x.bits() : x.to_int() / y.to_int();
}

// Bools too. The caller keeps the bits that the dtype has.
uint64_t integer_op(Op op, Scalar x, Scalar y) {
  const uint64_t a = x.bits();
  const uint64_t b = y.bits();
  const uint64_t width = 8 * byte_width(x.dtype());
  const bool negative = is_signed(x.dtype()) && x.to_int() < 0;
  switch (op) {
    case Op::kNeg:
      return -a;
    case Op::kAbs:
      return negative ? -a : a;
    case Op::kSign:
      return negative ? ~uint64_t{0} : std::min<uint64_t>(a, 1);
    case Op::kNot:
      return x.dtype() == kBool ? a ^ 1 : ~a;
    case Op::kPopcount:
      return std::popcount(a);
    case Op::kCountLeadingZeros:
      return width - std::bit_width(a);
    case Op::kAdd:
      return a + b;
    case Op::kSub:
      return a - b;
    case Op::kMul:
      return a * b;
    case Op::kDiv:
      return quotient(x, y);
    case Op::kRem:
      return a - quotient(x, y) * b;
    case Op::kMax:
      return compare(x, y) > 0 ? a : b;
    case Op::kMin:
      return compare(x, y) < 0 ? a : b;
    case Op::kAnd:
      return a & b;
    case Op::kOr:
      return a | b;
    case Op::kXor:
      return a ^ b;
    case Op::kShiftLeft:
      return b < width ? a << b : 0;
    case Op::kShiftRightLogical:
      return b < width ? a >> b : 0;
    case Op::kShiftRightArithmetic:
      return static_cast<int64_t>(a << (64 - width)) >> (64 - width + std::min(b, width - 1));
    default:
      std::abort();
  }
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
  const Scalar x = operands.front();
  const Scalar y = operands.back();
  switch (op) {
    case Op::kConvert:
      return x.to(result_dtype);
    case Op::kBitcast:
    case Op::kBarrier:
      return Scalar::from_bits(result_dtype, x.bits());
    case Op::kSelect:
      return x.bits() != 0 ? operands[1] : y;
    case Op::kFma:
      return fused_multiply_add(operands);
    case Op::kEq:
      return compare(x, y) == 0;
    case Op::kNe:
      return compare(x, y) != 0;
    case Op::kLt:
      return compare(x, y) < 0;
    case Op::kLe:
      return compare(x, y) <= 0;
    case Op::kGt:
      return compare(x, y) > 0;
    case Op::kGe:
      return compare(x, y) >= 0;
    default:
      if (is_float(result_dtype)) return Scalar(float_op(op, x.to_double(), y.to_double())).to(result_dtype);
      return Scalar::from_bits(result_dtype, integer_op(op, x, y));
  }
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
