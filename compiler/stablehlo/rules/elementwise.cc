#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <cmath>

#include "lazuli/compiler/stablehlo/rule.h"
#include "lazuli/ir/library/bits.h"
#include "lazuli/ir/library/sorting.h"
#include "lazuli/ir/library/special.h"

namespace lazuli::stablehlo {
namespace {

using enum ir::Op;

// The operands with one shape. CHLO's broadcast_* ops expand them to it, and select and clamp take scalars.
Handles aligned(Call& call) {
  Handles xs = call.operands();
  if (call.rule().name.starts_with("chlo.broadcast_")) {
    const Ints& dims = call.integers("broadcast_dimensions");
    const size_t lower = xs[0].rank() < xs[1].rank() ? 0 : 1;
    if (!dims.empty()) xs[lower] = broadcast_in_dim(xs[lower], xs[1 - lower].shape(), dims);
    return broadcast_all(xs);
  }
  if (xs.size() != 3) return call.alike(0, call.size());
  for (Handle& x : xs) {
    if (x.rank() > 0) x = call.translator().conform(x, call[1].shape());
  }
  return xs;
}

Results primitive(Call& call) {
  const Handles xs = aligned(call);
  return Handles{ir::elementwise(call.rule().op, {xs.begin(), xs.end()})};
}

template <Handle (*Function)(const Handle&)>
Results unary(Call& call) {
  return Handles{Function(call[0])};
}

template <Handle (*Function)(const Handle&, const Handle&)>
Results binary(Call& call) {
  const Handles xs = aligned(call);
  return Handles{Function(xs[0], xs[1])};
}

Handle itself(const Handle& x) { return x; }
Handle zero_like(const Handle& x) { return x.builder().full(0, x.type()); }
Handle square(const Handle& x) { return x * x; }
Handle is_finite(const Handle& x) { return lt(abs(x), INFINITY); }
Handle is_inf(const Handle& x) { return eq(abs(x), INFINITY); }
Handle is_pos_inf(const Handle& x) { return eq(x, INFINITY); }
Handle is_neg_inf(const Handle& x) { return eq(x, -INFINITY); }
Handle power(const Handle& x, const Handle& y) { return is_float(x.dtype()) ? pow(x, y) : integer_pow(x, y); }

Results compare(Call& call) {
  constexpr std::pair<std::string_view, ir::Op> kDirections[] = {{"EQ", kEq}, {"NE", kNe}, {"LT", kLt},
                                                                 {"LE", kLe}, {"GT", kGt}, {"GE", kGe}};
  Handles xs = aligned(call);
  if (call.text("compare_type") == "TOTALORDER") {
    for (Handle& x : xs) x = ir::ordered_bits({.values = x, .order = ir::FloatOrder::kTotal});
  }
  for (const auto& [name, op] : kDirections) {
    if (name == call.text("comparison_direction")) return Handles{ir::elementwise(op, {xs[0], xs[1]})};
  }
  return invalid("the direction must be EQ, NE, LT, LE, GT or GE, but is '%s'",
                 call.text("comparison_direction"));
}

Results clamp(Call& call) {
  const Handles xs = aligned(call);
  return Handles{minimum(maximum(xs[1], xs[0]), xs[2])};
}

Results convert(Call& call) { return Handles{ir::convert(call[0], call.result_type().dtype)}; }

Results bitcast_convert(Call& call) { return Handles{bitcast_resizing(call[0], call.result_type().dtype)}; }

Results reduce_precision(Call& call) {
  if (!call.has("format")) {
    return Handles{
        ir::reduce_precision(call[0], call.integer("exponent_bits"), call.integer("mantissa_bits"))};
  }
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(absl::StripPrefix(call.text("format"), "e"), 'm');
  int64_t exponent_bits = 0;
  int64_t mantissa_bits = 0;
  if (!absl::SimpleAtoi(parts.first, &exponent_bits) || !absl::SimpleAtoi(parts.second, &mantissa_bits)) {
    return invalid("the format must be like e5m10, but is '%s'", call.text("format"));
  }
  return Handles{ir::reduce_precision(call[0], exponent_bits, mantissa_bits)};
}

Results constant_like(Call& call) {
  const std::optional<double>& real = attribute_or_empty(call.op().attributes, "value").real;
  return Handles{call.builder().full(real ? Scalar(*real) : Scalar(call.integer("value")), call[0].type())};
}

constexpr Rule as_primitive(std::string_view name, ir::Op op, int arity) {
  return {name, primitive, arity, 0, op};
}

constexpr Rule kElementwiseRules[] = {
    as_primitive("abs", kAbs, 1),
    as_primitive("cbrt", kCbrt, 1),
    as_primitive("ceil", kCeil, 1),
    as_primitive("cosine", kCos, 1),
    as_primitive("count_leading_zeros", kCountLeadingZeros, 1),
    as_primitive("exponential", kExp, 1),
    as_primitive("exponential_minus_one", kExpm1, 1),
    as_primitive("floor", kFloor, 1),
    as_primitive("log", kLog, 1),
    as_primitive("log_plus_one", kLog1p, 1),
    as_primitive("logistic", kLogistic, 1),
    as_primitive("negate", kNeg, 1),
    as_primitive("not", kNot, 1),
    as_primitive("popcnt", kPopcount, 1),
    as_primitive("round_nearest_afz", kRoundAway, 1),
    as_primitive("round_nearest_even", kRoundEven, 1),
    as_primitive("rsqrt", kRsqrt, 1),
    as_primitive("sign", kSign, 1),
    as_primitive("sine", kSin, 1),
    as_primitive("sqrt", kSqrt, 1),
    as_primitive("tan", kTan, 1),
    as_primitive("tanh", kTanh, 1),
    as_primitive("chlo.acos", kAcos, 1),
    as_primitive("chlo.acosh", kAcosh, 1),
    as_primitive("chlo.asin", kAsin, 1),
    as_primitive("chlo.asinh", kAsinh, 1),
    as_primitive("chlo.atan", kAtan, 1),
    as_primitive("chlo.atanh", kAtanh, 1),
    as_primitive("chlo.cosh", kCosh, 1),
    as_primitive("chlo.erf", kErf, 1),
    as_primitive("chlo.erfc", kErfc, 1),
    as_primitive("chlo.lgamma", kLgamma, 1),
    as_primitive("chlo.sinh", kSinh, 1),
    as_primitive("chlo.tan", kTan, 1),
    as_primitive("add", kAdd, 2),
    as_primitive("and", kAnd, 2),
    as_primitive("atan2", kAtan2, 2),
    as_primitive("divide", kDiv, 2),
    as_primitive("maximum", kMax, 2),
    as_primitive("minimum", kMin, 2),
    as_primitive("multiply", kMul, 2),
    as_primitive("or", kOr, 2),
    as_primitive("remainder", kRem, 2),
    as_primitive("shift_left", kShiftLeft, 2),
    as_primitive("shift_right_arithmetic", kShiftRightArithmetic, 2),
    as_primitive("shift_right_logical", kShiftRightLogical, 2),
    as_primitive("subtract", kSub, 2),
    as_primitive("xor", kXor, 2),
    as_primitive("select", kSelect, 3),
    {"compare", compare, 2},
    {"power", binary<power>, 2},
    as_primitive("chlo.broadcast_add", kAdd, 2),
    as_primitive("chlo.broadcast_and", kAnd, 2),
    as_primitive("chlo.broadcast_atan2", kAtan2, 2),
    as_primitive("chlo.broadcast_divide", kDiv, 2),
    as_primitive("chlo.broadcast_maximum", kMax, 2),
    as_primitive("chlo.broadcast_minimum", kMin, 2),
    as_primitive("chlo.broadcast_multiply", kMul, 2),
    as_primitive("chlo.broadcast_or", kOr, 2),
    as_primitive("chlo.broadcast_remainder", kRem, 2),
    as_primitive("chlo.broadcast_shift_left", kShiftLeft, 2),
    as_primitive("chlo.broadcast_shift_right_arithmetic", kShiftRightArithmetic, 2),
    as_primitive("chlo.broadcast_shift_right_logical", kShiftRightLogical, 2),
    as_primitive("chlo.broadcast_subtract", kSub, 2),
    as_primitive("chlo.broadcast_xor", kXor, 2),
    as_primitive("chlo.broadcast_select", kSelect, 3),
    {"chlo.broadcast_compare", compare, 2},
    {"chlo.broadcast_power", binary<power>, 2},
    {"bitcast_convert", bitcast_convert, 1},
    {"clamp", clamp, 3},
    {"convert", convert, 1},
    {"reduce_precision", reduce_precision, 1},
    {"imag", unary<zero_like>, 1},
    {"real", unary<itself>, 1},
    {"is_finite", unary<is_finite>, 1},
    {"chlo.conj", unary<itself>, 1},
    {"chlo.constant_like", constant_like, 1},
    {"chlo.is_inf", unary<is_inf>, 1},
    {"chlo.is_neg_inf", unary<is_neg_inf>, 1},
    {"chlo.is_pos_inf", unary<is_pos_inf>, 1},
    {"chlo.square", unary<square>, 1},
    {"chlo.bessel_i1e", unary<ir::bessel_i1e>, 1},
    {"chlo.digamma", unary<ir::digamma>, 1},
    {"chlo.erf_inv", unary<ir::erf_inv>, 1},
    {"chlo.mulhi", binary<ir::multiply_high>, 2},
    {"chlo.next_after", binary<ir::next_after>, 2},
    {"chlo.polygamma", binary<ir::polygamma>, 2},
    {"chlo.zeta", binary<ir::zeta>, 2},
    {"chlo.broadcast_next_after", binary<ir::next_after>, 2},
    {"chlo.broadcast_polygamma", binary<ir::polygamma>, 2},
    {"chlo.broadcast_zeta", binary<ir::zeta>, 2},
};

}  // namespace

std::span<const Rule> elementwise_rules() { return kElementwiseRules; }

}  // namespace lazuli::stablehlo
