#include <cmath>
#include <limits>

#include "lazuli/compiler/passes/rules/rules.h"
#include "lazuli/ir/library/elements.h"

namespace lazuli::passes {

using namespace ir;

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The c for which `x op c` is x, for every x. Adding +0 is not one for floats: it changes -0.
std::optional<Scalar> right_identity(Op op, DType dtype) {
  switch (op) {
    case Op::kAdd:
      return Scalar(-0.0).to(dtype);
    case Op::kSub:
    case Op::kOr:
    case Op::kXor:
    case Op::kShiftLeft:
    case Op::kShiftRightLogical:
    case Op::kShiftRightArithmetic:
      return Scalar(0).to(dtype);
    case Op::kMul:
    case Op::kDiv:
    case Op::kPow:
      return Scalar(1).to(dtype);
    case Op::kAnd:
      return Scalar(-1).to(dtype);
    case Op::kMax:
      return Scalar::lowest(dtype);
    case Op::kMin:
      return Scalar::highest(dtype);
    default:
      return std::nullopt;
  }
}

// Whether `x op constant` is the constant, for every x.
bool absorbs(Op op, Scalar constant) {
  if (is_float(constant.dtype())) return false;
  if (op == Op::kOr) return constant == Scalar(-1).to(constant.dtype());
  return (op == Op::kAnd || op == Op::kMul) && constant.bits() == 0;
}

// Only a power of two has one.
std::optional<Scalar> exact_reciprocal(Scalar value) {
  int exponent = 0;
  if (!is_float(value.dtype()) || std::abs(std::frexp(value.to_double(), &exponent)) != 0.5)
    return std::nullopt;
  const Scalar reciprocal = Scalar(1 / value.to_double()).to(value.dtype());
  if (reciprocal.to_double() * value.to_double() != 1) return std::nullopt;
  return reciprocal;
}

Handles simplify_binary(const Match& match) {
  for (const int side : {1, 0}) {
    if (side == 0 && !is_commutative(match.op())) break;
    const std::optional<Scalar> constant = uniform_constant(match.node().operand(side));
    if (!constant) continue;
    const Handle x = match.operand(1 - side);
    if (constant == right_identity(match.op(), x.dtype())) return {match.spread(x)};
    if (absorbs(match.op(), *constant) && !match.facts().can_fail(x.value())) {
      return {match.spread(match.operand(side))};
    }
    if (match.op() != Op::kDiv) continue;
    if (const std::optional<Scalar> reciprocal = exact_reciprocal(*constant)) return {x * *reciprocal};
  }
  return {};
}

Handles simplify_select(const Match& match) {
  const Node& node = match.node();
  if (const std::optional<Scalar> condition = uniform_constant(node.operand(0))) {
    const int taken = condition->bits() != 0 ? 1 : 2;
    if (!match.facts().can_fail(node.operand(3 - taken))) return {match.spread(match.operand(taken))};
  }
  if (node.operand(1) == node.operand(2) && !match.facts().can_fail(node.operand(0))) {
    return {match.spread(match.operand(1))};
  }
  return {};
}

// Whether `to` holds every value of `from`.
bool is_lossless(DType from, DType to) {
  if (from == kBool) return true;
  if (is_float(from) != is_float(to) || (is_signed(from) && !is_signed(to))) return false;
  return byte_width(to) > byte_width(from);
}

// The half whose sign a node changes in f32, which needs neither the widening nor a rounding.
std::optional<ir::Value> half_under_sign_change(const Node& node) {
  if (node.op() != Op::kAbs && node.op() != Op::kNeg) return std::nullopt;
  const Node& widening = *node.operand(0).node;
  if (widening.op() != Op::kConvert || widening.type().dtype != kFloat32) return std::nullopt;
  return is_half(widening.operand(0).dtype()) ? std::optional(widening.operand(0)) : std::nullopt;
}

Handles simplify_unary(const Match& match) {
  const Handle x = match.operand(0);
  const Node& inner = *x.value().node;
  const bool changes_dtype = match.op() == Op::kConvert || match.op() == Op::kBitcast;
  if (changes_dtype && x.dtype() == match.type().dtype) return {x};
  const std::optional<ir::Value> half = half_under_sign_change(inner);
  if (match.op() == Op::kConvert && half && half->dtype() == match.type().dtype)
    return {ir::elementwise(inner.op(), {match.handle(*half)})};
  if (inner.op() != match.op()) return {};
  const Handle source = match.handle(inner.operand(0));
  if (match.op() == Op::kNeg || match.op() == Op::kNot) return {source};
  if (match.op() == Op::kBitcast) return {match.remake({source})};
  if (match.op() == Op::kConvert && is_lossless(source.dtype(), x.dtype())) return {match.remake({source})};
  return {};
}

// The result of comparing any number from `low` to `high` with 0, if it is the same for all.
std::optional<bool> compare_range(Op op, int64_t low, int64_t high) {
  const bool if_below = op == Op::kLt || op == Op::kLe || op == Op::kNe;
  const bool if_equal = op == Op::kLe || op == Op::kGe || op == Op::kEq;
  const bool if_above = op == Op::kGt || op == Op::kGe || op == Op::kNe;
  const auto occurs = [&](bool result) {
    return (low < 0 && if_below == result) || (low <= 0 && high >= 0 && if_equal == result) ||
           (high > 0 && if_above == result);
  };
  if (occurs(true) && occurs(false)) return std::nullopt;
  return occurs(true);
}

// Larger exponents would round too often.
std::optional<Handle> simple_power(const Handle& x, double exponent) {
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == 4) return (x * x) * (x * x);
  if (exponent == -1) return 1 / x;
  if (exponent == -2) return (1 / x) * (1 / x);
  // Unlike a root, these powers are positive at -0 and at -infinity.
  if (exponent == 0.5) return select(eq(x, -kInfinity), kInfinity, abs(sqrt(x)));
  if (exponent == -0.5) return select(eq(x, -kInfinity), 0, abs(rsqrt(x)));
  return std::nullopt;
}

}  // namespace

Handles apply_identities(const Match& match) {
  const OpInfo& row = info(match.op());
  if (row.kind != OpKind::kElementwise) return {};
  if (match.op() == Op::kSelect) return simplify_select(match);
  if (row.arity == 1) return simplify_unary(match);
  return row.arity == 2 ? simplify_binary(match) : Handles();
}

Handles decide_by_range(const Match& match) {
  const Op op = match.op();
  const bool compares = is_comparison(op);
  if (!compares && op != Op::kMax && op != Op::kMin) return {};
  const Affine* a = match.facts().affine(match.node().operand(0));
  const Affine* b = match.facts().affine(match.node().operand(1));
  if (a == nullptr || b == nullptr) return {};
  const Affine difference = add_scaled(*a, *b, -1);
  if (compares) {
    const std::optional<bool> result = compare_range(op, difference.low(), difference.high());
    return result ? Handles{match.builder().full(*result, match.type())} : Handles();
  }
  if (difference.low() < 0 && difference.high() > 0) return {};
  const bool first_is_larger = difference.low() >= 0;
  return {match.spread(match.operand(first_is_larger == (op == Op::kMax) ? 0 : 1))};
}

Handles expand_power(const Match& match) {
  if (match.op() != Op::kPow) return {};
  const Handle base = match.operand(0);
  const DType dtype = base.dtype();
  if (uniform_constant(base.value()) == Scalar(2).to(dtype)) return {match.spread(exp2(match.operand(1)))};
  const std::optional<Scalar> exponent = uniform_constant(match.node().operand(1));
  if (!exponent) return {};
  if (exponent->to_double() == 0 && !match.facts().can_fail(base.value())) {
    return {match.builder().full(1, match.type())};
  }
  const std::optional<Handle> power = simple_power(widened(base), exponent->to_double());
  return power ? Handles{convert(*power, dtype)} : Handles();
}

}  // namespace lazuli::passes
