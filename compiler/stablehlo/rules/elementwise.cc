#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <cmath>

#include "lazuli/compiler/stablehlo/rule.h"
#include "lazuli/ir/library/bits.h"
#include "lazuli/ir/library/sorting.h"
#include "lazuli/ir/library/special.h"
#include "lazuli/ir/lists.h"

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
  const Attribute& value = attribute_or_empty(call.op().attributes, "value");
  if (!value.real && value.integers.size() != 1) return invalid("its value must be a number");
  return Handles{
      call.builder().full(value.real ? Scalar(*value.real) : Scalar(value.integers[0]), call[0].type())};
}

// The ops that are one primitive, under each of the names in its row.
std::vector<Rule> primitive_rules() {
  std::vector<Rule> rules;
  const auto add_rules = [&](ir::Op op, const char* names) {
    for (const absl::string_view name : absl::StrSplit(names, ' ', absl::SkipEmpty())) {
      rules.push_back({{name.data(), name.size()}, primitive, ir::info(op).arity, 0, op});
    }
  };
#define LAZULI_PRIMITIVE(op, name, function, arity, dtypes, cost, stablehlo) add_rules(op, stablehlo);
#include "lazuli/ir/elementwise_table.h"
  return rules;
}

constexpr Rule kFormulaRules[] = {
    {"compare", compare, 2},
    {"power", binary<power>, 2},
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

std::span<const Rule> elementwise_rules() {
  static const auto& rules =
      *new auto(ir::concatenated(primitive_rules(), {std::begin(kFormulaRules), std::end(kFormulaRules)}));
  return rules;
}

}  // namespace lazuli::stablehlo
