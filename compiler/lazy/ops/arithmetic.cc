// Elementwise arithmetic, with a scalar on either side.
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/pointwise.h"
#include "lazuli/ir/library/bits.h"

namespace lazuli {

using namespace lazy;
using ir::Op;

namespace {

// A factor such as alpha may not raise the result's kind, and must fit an integer result.
void check_factor(const char* op, Scalar factor, ArrayRef<Operand> operands) {
  const DType dtype = common_dtype(op, operands);
  if (is_float(dtype)) return;
  if (is_float(factor.dtype()))
    fail("%s: the factor %s is a float, but the operands are not", op, factor.to_string());
  fitted(op, factor, dtype);
}

void refuse_bool_subtraction(const Operand& a, const Operand& b) {
  if (a.dtype() == kBool || b.dtype() == kBool) fail("sub: bools cannot be subtracted; use logical_xor or ~");
}

Tensor difference(const Operand& a, const Operand& b) {
  refuse_bool_subtraction(a, b);
  return binary<Op::kSub>("sub", kNumbers, a, b);
}

Tensor true_quotient(const Operand& a, const Operand& b) { return binary<Op::kDiv>("div", kToFloat, a, b); }

// Whether a remainder that has the dividend's sign differs from one that has the divisor's.
Handle signs_differ(In remainder, In divisor) {
  return ir::ne(remainder, 0) & ir::ne(ir::lt(remainder, 0), ir::lt(divisor, 0));
}

Handle truncated_quotient(In a, In b) { return is_float(a.dtype()) ? ir::trunc(a / b) : a / b; }

Handle floored_quotient(In a, In b) {
  const Handle remainder = a % b;
  const Handle excess = ir::convert(signs_differ(remainder, b), a.dtype());
  if (!is_float(a.dtype())) return a / b - excess;
  // floor(a / b) would be too large wherever the division rounds up to a whole number.
  const Handle whole = ir::round_even((a - remainder) / b - excess);
  const Handle signed_zero = ir::select(has_sign_bit(a / b), -0.0, a.builder().scalar(0, a.dtype()));
  return ir::stop_gradient(ir::select(ir::eq(b, 0), a / b, ir::select(ir::eq(whole, 0), signed_zero, whole)));
}

Handle floored_remainder(In a, In b) {
  const Handle remainder = a % b;
  return ir::select(signs_differ(remainder, b), remainder + b, remainder);
}

Handle truncated_remainder(In a, In b) { return a % b; }

// The ops for which an integer divisor of 0 is an error.
enum class Division : uint8_t { kTruncated, kFloored, kRemainder, kFmod };

struct DivisionInfo {
  const char* name;
  Handle (*formula)(In, In);
};
constexpr DivisionInfo kDivisions[] = {{"div", truncated_quotient},
                                       {"floor_divide", floored_quotient},
                                       {"remainder", floored_remainder},
                                       {"fmod", truncated_remainder}};

template <Division kDivision>
Tensor divide_whole(const Operand& a, const Operand& b) {
  static constexpr DivisionInfo kInfo = kDivisions[static_cast<int>(kDivision)];
  static constexpr Recipe kChecked = checking(kInfo.name, [](const Inputs& in) {
    const Handles x = formula_operands(in);
    return kInfo.formula(x[0], fail_if_any(in, x[1], ir::eq(x[1], 0), "integer division by zero"));
  });
  const DType dtype = common_dtype(kInfo.name, {a, b});
  if (is_integer(dtype)) {
    if (b.tensor() != nullptr) return record_pointwise(kChecked, kNumbers, {a, b});
    if (b.scalar().to(dtype).bits() == 0) fail("%s: integer division by zero", kInfo.name);
  }
  return pointwise(kInfo.name, kNumbers, {a, b}, [](In x, In y) { return kInfo.formula(x, y); });
}

constexpr int64_t kLeastConstantExponent = -2;
constexpr int64_t kGreatestConstantExponent = 4;

Handle power_by_products(In x, int64_t exponent) {
  if (exponent < 0) {
    // The chain rule would pass through twice the power, which overflows long before the slope does.
    return ir::with_slope(1 / power_by_products(x, -exponent), x, [&](In y) { return y / x * exponent; });
  }
  if (exponent == 0) return x.builder().full(1, x.type());
  if (exponent == 1) return x;
  const Handle root = power_by_products(x, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * x;
}

constexpr Recipe kSmallPower{.name = "pow", .build = [](const Inputs& in) {
                               const Handle x = widened(ir::convert(in.operands[0], in.dtype));
                               return ir::convert(power_by_products(x, in.attributes[0]), in.dtype);
                             }};

Tensor power(const Operand& base, const Operand& exponent) {
  return pointwise("pow", kNumbers, {base, exponent},
                   [](In x, In y) { return is_float(x.dtype()) ? ir::pow(x, y) : ir::integer_pow(x, y); });
}

}  // namespace

Tensor Tensor::add(TensorOrScalar other) const { return binary<Op::kAdd>("add", kAnyDType, *this, other); }
Tensor Tensor::sub(TensorOrScalar other) const { return difference(*this, other); }
Tensor Tensor::subtract(TensorOrScalar other) const { return sub(other); }
Tensor Tensor::multiply(TensorOrScalar other) const { return mul(other); }
Tensor Tensor::divide(TensorOrScalar other) const { return div(other); }
Tensor Tensor::true_divide(TensorOrScalar other) const { return div(other); }
Tensor Tensor::floor_divide(TensorOrScalar other) const {
  return divide_whole<Division::kFloored>(*this, other);
}
Tensor Tensor::remainder(TensorOrScalar other) const {
  return divide_whole<Division::kRemainder>(*this, other);
}
Tensor Tensor::fmod(TensorOrScalar other) const { return divide_whole<Division::kFmod>(*this, other); }

Tensor operator-(Scalar a, const Tensor& b) { return difference(a, b); }
Tensor operator/(Scalar a, const Tensor& b) { return true_quotient(a, b); }
Tensor remainder(Scalar a, const Tensor& b) { return divide_whole<Division::kRemainder>(a, b); }
Tensor pow(Scalar base, const Tensor& exponent) { return power(base, exponent); }

Tensor Tensor::add(TensorOrScalar other, Scalar alpha) const {
  check_factor("add", alpha, {*this, other});
  return pointwise("add", kAnyDType, {*this, other, alpha},
                   [](In a, In b, In factor) { return a + b * factor; });
}

Tensor Tensor::sub(TensorOrScalar other, Scalar alpha) const {
  refuse_bool_subtraction(*this, other);
  check_factor("sub", alpha, {*this, other});
  return pointwise("sub", kNumbers, {*this, other, alpha},
                   [](In a, In b, In factor) { return a - b * factor; });
}

Tensor rsub(const Tensor& x, TensorOrScalar other, Scalar alpha) {
  check_factor("rsub", alpha, {x, other});
  return difference(other, x * alpha);
}

Tensor Tensor::div(TensorOrScalar other, std::optional<std::string_view> rounding_mode) const {
  if (!rounding_mode) return true_quotient(*this, other);
  const bool floors = choose("div", "the rounding mode", *rounding_mode, {"trunc", "floor"}) == 1;
  return floors ? floor_divide(other) : divide_whole<Division::kTruncated>(*this, other);
}

Tensor Tensor::pow(TensorOrScalar other) const {
  if (other.tensor() != nullptr) return power(*this, other);
  const DType result = common_dtype("pow", {*this, other});
  const double exponent = other.scalar().to_double();
  if (exponent < 0 && !is_float(result)) fail("pow: an integer has no negative power such as %g", exponent);
  if (exponent == 0.5) return sqrt();
  if (exponent == -0.5) return rsqrt();
  const int64_t whole = other.scalar().to_int();
  if (static_cast<double>(whole) != exponent || whole < kLeastConstantExponent ||
      whole > kGreatestConstantExponent) {
    return power(*this, other);
  }
  return record(kSmallPower, result, sym_sizes(), {.operands = {*this}, .attributes = {whole}});
}

Tensor Tensor::hypot(TensorOrScalar other) const {
  return pointwise("hypot", kFloats, {*this, other}, [](In a, In b) {
    // Scaling by the larger side keeps the squares from overflowing.
    const Handle larger = ir::maximum(ir::abs(a), ir::abs(b));
    const Handle ratio = ir::select(ir::eq(larger, 0), 0, ir::minimum(ir::abs(a), ir::abs(b)) / larger);
    const Handle length =
        ir::select(is_infinite(a) | is_infinite(b), kInfinity, larger * ir::sqrt(1 + ratio * ratio));
    return ir::with_gradient(length, {a, b}, [&](In y, In g) {
      const Handle divisor = ir::select(ir::eq(y, 0), 1, y);
      return Handles{g * (a / divisor), g * (b / divisor)};
    });
  });
}

Tensor Tensor::copysign(TensorOrScalar other) const {
  return pointwise("copysign", kToFloat, {*this, other},
                   [](In a, In b) { return ir::select(has_sign_bit(b), -ir::abs(a), ir::abs(a)); });
}

Tensor Tensor::lerp(const Tensor& end, TensorOrScalar weight) const {
  require_float("lerp", *this);
  require_same_dtype("lerp", *this, end);
  return pointwise("lerp", kFloats, {*this, end, weight}, [](In from, In to, In share) {
    // Starting from the nearer end makes both ends exact.
    const Handle near_start = ir::lt(ir::abs(share), 0.5);
    return ir::select(near_start, from, to) + ir::select(near_start, share, share - 1) * (to - from);
  });
}

Tensor Tensor::addcmul(const Tensor& a, const Tensor& b, Scalar value) const {
  const DType common = common_dtype("addcmul", {*this, a, b});
  const Scalar factor = is_float(common) ? value : fitted("addcmul", value, common);
  return pointwise("addcmul", kNumbers, {*this, a, b, factor},
                   [](In x, In p, In q, In scale) { return x + scale * p * q; });
}

Tensor Tensor::addcdiv(const Tensor& a, const Tensor& b, Scalar value) const {
  if (!a.is_floating_point()) require_float("addcdiv", b);
  return pointwise("addcdiv", kFloats, {*this, a, b, value},
                   [](In x, In p, In q, In scale) { return x + scale * p / q; });
}

}  // namespace lazuli
