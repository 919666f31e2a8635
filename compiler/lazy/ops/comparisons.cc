// Elementwise comparisons, logic, bit ops and choices.
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/pointwise.h"

namespace lazuli {

using namespace lazy;
using ir::Op;

namespace {

template <Op kOp>
Tensor logical(const char* name, const Tensor& x, const Operand& y) {
  return pointwise(name, kPredicate, {x, y}, [](In a, In b) {
    return ir::elementwise(kOp, {ir::convert(a, kBool), ir::convert(b, kBool)});
  });
}

// A bound that does not fit an integer dtype must not wrap into it.
Operand bound_for(const char* op, const Tensor& x, const Operand& bound) {
  if (bound.tensor() != nullptr || !is_integer(x.dtype()) || !is_integer(bound.dtype())) return bound;
  const bool is_negative = is_signed(bound.dtype()) && bound.scalar().to_int() < 0;
  if (is_negative && is_unsigned(x.dtype())) {
    fail("%s: the bound %s does not fit in %s", op, bound.scalar().to_string(), name_of(x.dtype()));
  }
  return fitted(op, bound.scalar(), x.dtype());
}

Handle number_or(In x, In fallback) { return ir::select(is_nan(x), fallback, x); }

constexpr Recipe kWhere{.name = "where", .build = [](const Inputs& in) {
                          return ir::select(ir::convert(in.operands[0], kBool),
                                            ir::convert(in.operands[1], in.dtype),
                                            ir::convert(in.operands[2], in.dtype));
                        }};

Tensor selected(const char* op, DType dtype, const Tensor& condition, const Operand& a, const Operand& b) {
  Sizes shape = condition.sym_sizes().copy();
  broadcast_into(op, shape, a.sizes());
  broadcast_into(op, shape, b.sizes());
  const auto converted = [&](const Operand& x) -> Operand {
    return x.tensor() != nullptr ? x : fitted(op, x.scalar(), dtype);
  };
  return record(kWhere, dtype, shape, {.operands = {condition, converted(a), converted(b)}});
}

}  // namespace

Tensor Tensor::eq(TensorOrScalar other) const { return binary<Op::kEq>("eq", kPredicate, *this, other); }
Tensor Tensor::ne(TensorOrScalar other) const { return binary<Op::kNe>("ne", kPredicate, *this, other); }
Tensor Tensor::lt(TensorOrScalar other) const { return binary<Op::kLt>("lt", kPredicate, *this, other); }
Tensor Tensor::le(TensorOrScalar other) const { return binary<Op::kLe>("le", kPredicate, *this, other); }
Tensor Tensor::gt(TensorOrScalar other) const { return binary<Op::kGt>("gt", kPredicate, *this, other); }
Tensor Tensor::ge(TensorOrScalar other) const { return binary<Op::kGe>("ge", kPredicate, *this, other); }
Tensor Tensor::not_equal(TensorOrScalar other) const { return ne(other); }
Tensor Tensor::less(TensorOrScalar other) const { return lt(other); }
Tensor Tensor::less_equal(TensorOrScalar other) const { return le(other); }
Tensor Tensor::greater(TensorOrScalar other) const { return gt(other); }
Tensor Tensor::greater_equal(TensorOrScalar other) const { return ge(other); }

Tensor Tensor::logical_and(TensorOrScalar other) const {
  return logical<Op::kAnd>("logical_and", *this, other);
}
Tensor Tensor::logical_or(TensorOrScalar other) const { return logical<Op::kOr>("logical_or", *this, other); }
Tensor Tensor::logical_xor(TensorOrScalar other) const {
  return logical<Op::kXor>("logical_xor", *this, other);
}

Tensor Tensor::bitwise_and(TensorOrScalar other) const {
  return binary<Op::kAnd>("bitwise_and", kBits, *this, other);
}
Tensor Tensor::bitwise_or(TensorOrScalar other) const {
  return binary<Op::kOr>("bitwise_or", kBits, *this, other);
}
Tensor Tensor::bitwise_xor(TensorOrScalar other) const {
  return binary<Op::kXor>("bitwise_xor", kBits, *this, other);
}

Tensor Tensor::bitwise_left_shift(TensorOrScalar other) const {
  return binary<Op::kShiftLeft>("bitwise_left_shift", kIntegers, *this, other);
}

Tensor Tensor::bitwise_right_shift(TensorOrScalar other) const {
  return pointwise("bitwise_right_shift", kIntegers, {*this, other}, [](In x, In count) {
    return is_signed(x.dtype()) ? ir::shift_right_arithmetic(x, count) : ir::shift_right_logical(x, count);
  });
}

Tensor Tensor::maximum(const Tensor& other) const {
  return binary<Op::kMax>("maximum", kAnyDType, *this, other);
}
Tensor Tensor::minimum(const Tensor& other) const {
  return binary<Op::kMin>("minimum", kAnyDType, *this, other);
}
Tensor Tensor::max(const Tensor& other) const { return maximum(other); }
Tensor Tensor::min(const Tensor& other) const { return minimum(other); }

Tensor Tensor::fmax(const Tensor& other) const {
  return pointwise("fmax", kAnyDType, {*this, other},
                   [](In a, In b) { return ir::maximum(number_or(a, b), number_or(b, a)); });
}

Tensor Tensor::fmin(const Tensor& other) const {
  return pointwise("fmin", kAnyDType, {*this, other},
                   [](In a, In b) { return ir::minimum(number_or(a, b), number_or(b, a)); });
}

// As in libtorch, an element that equals a bound has no gradient if that is a number, and half if it is a
// tensor.
Tensor Tensor::clamp_min(TensorOrScalar other) const {
  if (other.tensor() != nullptr) return binary<Op::kMax>("clamp_min", kNumbers, *this, other);
  return pointwise("clamp_min", kNumbers, {*this, bound_for("clamp_min", *this, other)}, [](In x, In least) {
    return ir::maximum(ir::with_gradient_where(x, ir::gt(x, least)), least);
  });
}

Tensor Tensor::clamp_max(TensorOrScalar other) const {
  if (other.tensor() != nullptr) return binary<Op::kMin>("clamp_max", kNumbers, *this, other);
  return pointwise("clamp_max", kNumbers, {*this, bound_for("clamp_max", *this, other)}, [](In x, In most) {
    return ir::minimum(ir::with_gradient_where(x, ir::lt(x, most)), most);
  });
}

Tensor Tensor::clamp(std::optional<TensorOrScalar> low, std::optional<TensorOrScalar> high) const {
  if (!low && !high) fail("clamp: it needs a lower bound, an upper bound or both");
  if (!high) return clamp_min(*low);
  if (!low) return clamp_max(*high);
  const Operand operands[] = {*this, bound_for("clamp", *this, *low), bound_for("clamp", *this, *high)};
  if (low->tensor() == nullptr && high->tensor() == nullptr)
    return pointwise("clamp", kNumbers, operands,
                     [](In x, In least, In most) { return clamp_to_constants(x, least, most); });
  return pointwise("clamp", kNumbers, operands,
                   [](In x, In least, In most) { return ir::clamp(x, least, most); });
}

Tensor Tensor::clip(std::optional<TensorOrScalar> low, std::optional<TensorOrScalar> high) const {
  return clamp(low, high);
}

Tensor Tensor::heaviside(TensorOrScalar other) const {
  return pointwise("heaviside", kAnyDType, {*this, other}, [](In x, In at_zero) {
    return ir::select(ir::eq(x, 0), at_zero, ir::convert(ir::gt(x, 0), x.dtype()));
  });
}

Tensor where(const Tensor& condition, TensorOrScalar if_true, TensorOrScalar if_false) {
  if (condition.dtype() != kUInt8) require_mask("where", condition);
  return selected("where", common_dtype("where", {if_true, if_false}), condition, if_true, if_false);
}

Tensor Tensor::where(const Tensor& condition, TensorOrScalar other) const {
  return lazuli::where(condition, *this, other);
}

Tensor Tensor::masked_fill(const Tensor& mask, TensorOrScalar value) const {
  require_mask("masked_fill", mask);
  return selected("masked_fill", dtype(), mask, fill_value("masked_fill", value, dtype()), *this);
}

Tensor Tensor::isclose(const Tensor& other, double rtol, double atol, bool equal_nan) const {
  require_same_dtype("isclose", *this, other);
  if (rtol < 0 || atol < 0) fail("isclose: the tolerances %g and %g must not be negative", rtol, atol);
  const Tensor near =
      pointwise("isclose", kPredicate, {*this, other, rtol, atol}, [](In a, In b, In ratio, In margin) {
        const Handle error = ir::abs(a - b);
        return ir::le(error, margin + ir::abs(ratio * b)) & ~is_infinite(error);
      });
  const Tensor close = near | eq(other);
  return equal_nan ? close | (isnan() & other.isnan()) : close;
}

bool Tensor::allclose(const Tensor& other, double rtol, double atol, bool equal_nan) const {
  return isclose(other, rtol, atol, equal_nan).all().item<bool>();
}

bool Tensor::equal(const Tensor& other) const {
  return sym_sizes() == other.sym_sizes() && eq(other).all().item<bool>();
}

Tensor isin(const Tensor& elements, const Tensor& set) {
  return elements.unsqueeze(-1).eq(set.flatten()).any(-1);
}

}  // namespace lazuli
