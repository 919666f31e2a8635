// In each rule, g is the gradient of the result y.
#include <numbers>

#include "lazuli/ir/autodiff/rules.h"
#include "lazuli/ir/library/special.h"

namespace lazuli::ir::autodiff {
namespace {

// A tie is split evenly.
Handle share_of_extreme(const Handle& g, const Handle& is_tied, const Handle& loses) {
  return select(is_tied, g * 0.5, select(loses, 0, g));
}

// Where the formulas would give 0 * infinity, the power is constant in that operand.
Handle of_base(const Handle& g, const Handle& base, const Handle& exponent) {
  return select(eq(exponent, 0), 0, g * (exponent * pow(base, exponent - 1)));
}

Handle of_exponent(const Handle& g, const Handle& base, const Handle& exponent, const Handle& y) {
  return select(eq(base, 0) & ge(exponent, 0), 0, g * (y * log(base)));
}

Handle of_angle(const Handle& g, const Handle& numerator, const Handle& a, const Handle& b) {
  const Handle square = a * a + b * b;
  return g * numerator / select(eq(square, 0), 1, square);
}

// The gradient of operand i.
Gradient gradient_of(Step& step, int64_t i) {
  using enum ElementwiseOp;
  using std::numbers::inv_sqrtpi;
  using std::numbers::ln10;
  using std::numbers::ln2;
  const Handle g = step.gradient();
  const Handle y = step.result();
  const Handle x = step.operand(i);
  const Handle other = step.operand(i == 0 && step.node().operands().size() > 1 ? 1 : 0);
  switch (as_elementwise(step.node().op())) {
    case kConvert:
    case kBitcast:
      if (is_float(x.dtype()) && (step.node().op() == Op::kConvert || x.dtype() == y.dtype())) return g;
      step.refuse("the bits of a float have no gradient");
      return std::nullopt;
    case kBarrier:
    case kAdd:
      return g;
    case kSub:
      return i == 0 ? g : -g;
    case kNeg:
      return -g;
    case kAbs:
      return g * sign(x);
    case kSign:
    case kFloor:
    case kCeil:
    case kTrunc:
    case kRoundEven:
    case kRoundAway:
      return std::nullopt;
    case kSqrt:
      return g * 0.5 / y;
    case kRsqrt:
      return g * -0.5 * y * y * y;
    case kCbrt:
      return g / (3 * y * y);
    case kExp:
      return g * y;
    case kExp2:
      return g * y * ln2;
    case kExpm1:
      return g * exp(x);
    case kLog:
      return g / x;
    case kLog2:
      return g / (x * ln2);
    case kLog10:
      return g / (x * ln10);
    case kLog1p:
      return g / (x + 1);
    case kSin:
      return g * cos(x);
    case kCos:
      return -g * sin(x);
    case kTan:
      return g * (1 + y * y);
    case kAsin:
      return g * rsqrt((1 - x) * (1 + x));
    case kAcos:
      return -g * rsqrt((1 - x) * (1 + x));
    case kAtan:
      return g / (1 + x * x);
    case kSinh:
      return g * cosh(x);
    case kCosh:
      return g * sinh(x);
    case kTanh:
      return g * (1 - y * y);
    case kAsinh:
      return g * rsqrt(x * x + 1);
    case kAcosh:
      return g * rsqrt((x - 1) * (x + 1));
    case kAtanh:
      return g / ((1 - x) * (1 + x));
    case kLogistic:
      return g * (y * (1 - y));
    case kErf:
      return g * (2 * inv_sqrtpi) * exp(-x * x);
    case kErfc:
      return g * (-2 * inv_sqrtpi) * exp(-x * x);
    case kLgamma:
      return g * digamma(x);
    case kMul:
      return g * other;
    case kDiv:
      return i == 0 ? g / other : -g * (y / x);
    case kRem:
      return i == 0 ? g : -g * trunc(other / x);
    case kPow:
      return i == 0 ? of_base(g, x, other) : of_exponent(g, other, x, y);
    case kAtan2:
      return of_angle(g, i == 0 ? other : -other, x, other);
    case kMax:
      return share_of_extreme(g, eq(x, other), lt(x, other));
    case kMin:
      return share_of_extreme(g, eq(x, other), gt(x, other));
    case kSelect:
      return i == 1 ? select(step.operand(0), g, 0) : select(step.operand(0), 0, g);
    case kFma:
      return i == 2 ? g : g * other;
    case kNot:
    case kPopcount:
    case kCountLeadingZeros:
    case kAnd:
    case kOr:
    case kXor:
    case kShiftLeft:
    case kShiftRightLogical:
    case kShiftRightArithmetic:
    case kEq:
    case kNe:
    case kLt:
    case kLe:
    case kGt:
    case kGe:
      break;
  }
  step.refuse("it has no gradient");
  return std::nullopt;
}

}  // namespace

void pull_back_elementwise(Step& step) {
  for (int64_t i = 0; i < std::ssize(step.node().operands()); ++i) {
    if (step.wants(i)) step.give(i, gradient_of(step, i));
  }
}

}  // namespace lazuli::ir::autodiff
