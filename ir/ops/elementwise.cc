#include <algorithm>

#include "lazuli/ir/format.h"
#include "lazuli/ir/ops.h"

namespace lazuli::ir {
namespace {

bool is_plain(const Dim& dim) {
  return dim.is_constant() || (dim.as_atom() != nullptr && dim.as_atom()->is_leaf());
}

// Two symbols, or a symbol and a constant, never match. For other expressions the node decides.
bool may_match(const Dim& a, const Dim& b) {
  return is_plain(a) && is_plain(b) ? a == b : is_equal(a, b) != Truth::kNo;
}

absl::StatusOr<Shape> common_shape(const Handles& xs) {
  Shape common;
  for (const Handle& x : xs) {
    LAZULI_ASSIGN_OR_RETURN(common, broadcast_shapes(common, x.shape()));
  }
  return common;
}

// Keeps x's own spelling of each dim that does not grow.
Handle grow_to(const Handle& x, Shape shape, Site site) {
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (x.shape()[d] != 1) shape[shape.size() - x.rank() + d] = x.shape()[d];
  }
  return broadcast_to(x, std::move(shape), site);
}

// The first handle among the operands, if there is one.
const Handle* first_handle(std::span<const Operand> operands) {
  const auto found = std::ranges::find_if(operands, [](const Operand& operand) { return !operand.number; });
  return found == operands.end() ? nullptr : &found->handle;
}

}  // namespace

Handle Operand::beside(const Handle& other) const {
  if (!number) return handle;
  Builder& builder = other.builder();
  const bool truncates = is_float(number->dtype()) && !is_float(other.dtype()) &&
                         number->to(other.dtype()).to_double() != number->to_double();
  if (truncates) {
    return builder.fail(invalid("the number %s is no value of %s; convert the other operand first",
                                number->to_string(), other.dtype()),
                        site);
  }
  return builder.scalar(*number, other.dtype(), site);
}

absl::StatusOr<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  Shape common = a;
  if (b.size() > a.size()) common.insert(common.begin(), b.size() - a.size(), 1);
  for (size_t d = 0; d < b.size(); ++d) {
    Dim& merged = common[common.size() - b.size() + d];
    if (merged == 1) {
      merged = b[d];
    } else if (b[d] != 1 && !may_match(merged, b[d])) {
      return invalid("the shapes %s and %s do not broadcast: %s is neither %s nor 1", a, b, b[d], merged);
    }
  }
  return common;
}

Handles broadcast_all(const Handles& xs, Site site) {
  const absl::StatusOr<Shape> shape = common_shape(xs);
  if (!shape.ok()) return Handles(xs.size(), xs[0].builder().fail(shape.status(), site));
  Handles results;
  for (const Handle& x : xs) results.push_back(grow_to(x, *shape, site));
  return results;
}

Handle elementwise(Op op, const std::vector<Operand>& operands, Site site) {
  const Handle* any = first_handle(operands);
  if (any == nullptr) return {};
  Builder& builder = any->builder();
  const Handle* data = first_handle(std::span(operands).subspan(op == Op::kSelect ? 1 : 0));
  Handles handles;
  for (const Operand& operand : operands) {
    if (data != nullptr) {
      handles.push_back(operand.beside(*data));
    } else {
      handles.push_back(operand.number ? builder.scalar(*operand.number, operand.number->dtype(), site)
                                       : operand.handle);
    }
  }
  const absl::StatusOr<Shape> shape = common_shape(handles);
  if (!shape.ok()) return builder.fail(in_op(op, shape.status()), site);
  for (Handle& handle : handles) {
    if (handle.rank() > 0) handle = grow_to(handle, *shape, site);
  }
  return builder.add(op, handles, {}, site);
}

Handle convert(const Handle& x, DType dtype, Site site) {
  return x.dtype() == dtype ? x : x.builder().add(Op::kConvert, {x}, {dtype}, site);
}

Handle bitcast(const Handle& x, DType dtype, Site site) {
  return x.dtype() == dtype ? x : x.builder().add(Op::kBitcast, {x}, {dtype}, site);
}

Handle neg(const Handle& x, Site site) { return elementwise(Op::kNeg, {x}, site); }
Handle abs(const Handle& x, Site site) { return elementwise(Op::kAbs, {x}, site); }
Handle sign(const Handle& x, Site site) { return elementwise(Op::kSign, {x}, site); }
Handle bitwise_not(const Handle& x, Site site) { return elementwise(Op::kNot, {x}, site); }
Handle popcount(const Handle& x, Site site) { return elementwise(Op::kPopcount, {x}, site); }
Handle count_leading_zeros(const Handle& x, Site site) {
  return elementwise(Op::kCountLeadingZeros, {x}, site);
}
Handle floor(const Handle& x, Site site) { return elementwise(Op::kFloor, {x}, site); }
Handle ceil(const Handle& x, Site site) { return elementwise(Op::kCeil, {x}, site); }
Handle trunc(const Handle& x, Site site) { return elementwise(Op::kTrunc, {x}, site); }
Handle round_even(const Handle& x, Site site) { return elementwise(Op::kRoundEven, {x}, site); }
Handle round_away(const Handle& x, Site site) { return elementwise(Op::kRoundAway, {x}, site); }
Handle sqrt(const Handle& x, Site site) { return elementwise(Op::kSqrt, {x}, site); }
Handle rsqrt(const Handle& x, Site site) { return elementwise(Op::kRsqrt, {x}, site); }
Handle cbrt(const Handle& x, Site site) { return elementwise(Op::kCbrt, {x}, site); }
Handle exp(const Handle& x, Site site) { return elementwise(Op::kExp, {x}, site); }
Handle exp2(const Handle& x, Site site) { return elementwise(Op::kExp2, {x}, site); }
Handle expm1(const Handle& x, Site site) { return elementwise(Op::kExpm1, {x}, site); }
Handle log(const Handle& x, Site site) { return elementwise(Op::kLog, {x}, site); }
Handle log2(const Handle& x, Site site) { return elementwise(Op::kLog2, {x}, site); }
Handle log10(const Handle& x, Site site) { return elementwise(Op::kLog10, {x}, site); }
Handle log1p(const Handle& x, Site site) { return elementwise(Op::kLog1p, {x}, site); }
Handle sin(const Handle& x, Site site) { return elementwise(Op::kSin, {x}, site); }
Handle cos(const Handle& x, Site site) { return elementwise(Op::kCos, {x}, site); }
Handle tan(const Handle& x, Site site) { return elementwise(Op::kTan, {x}, site); }
Handle asin(const Handle& x, Site site) { return elementwise(Op::kAsin, {x}, site); }
Handle acos(const Handle& x, Site site) { return elementwise(Op::kAcos, {x}, site); }
Handle atan(const Handle& x, Site site) { return elementwise(Op::kAtan, {x}, site); }
Handle sinh(const Handle& x, Site site) { return elementwise(Op::kSinh, {x}, site); }
Handle cosh(const Handle& x, Site site) { return elementwise(Op::kCosh, {x}, site); }
Handle tanh(const Handle& x, Site site) { return elementwise(Op::kTanh, {x}, site); }
Handle asinh(const Handle& x, Site site) { return elementwise(Op::kAsinh, {x}, site); }
Handle acosh(const Handle& x, Site site) { return elementwise(Op::kAcosh, {x}, site); }
Handle atanh(const Handle& x, Site site) { return elementwise(Op::kAtanh, {x}, site); }
Handle logistic(const Handle& x, Site site) { return elementwise(Op::kLogistic, {x}, site); }
Handle erf(const Handle& x, Site site) { return elementwise(Op::kErf, {x}, site); }
Handle erfc(const Handle& x, Site site) { return elementwise(Op::kErfc, {x}, site); }
Handle lgamma(const Handle& x, Site site) { return elementwise(Op::kLgamma, {x}, site); }
Handle barrier(const Handle& x, Site site) { return elementwise(Op::kBarrier, {x}, site); }

Handle add(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kAdd, {a, b}, site); }
Handle sub(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kSub, {a, b}, site); }
Handle mul(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kMul, {a, b}, site); }
Handle div(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kDiv, {a, b}, site); }
Handle rem(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kRem, {a, b}, site); }
Handle pow(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kPow, {a, b}, site); }
Handle atan2(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kAtan2, {a, b}, site); }
Handle maximum(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kMax, {a, b}, site); }
Handle minimum(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kMin, {a, b}, site); }
Handle bitwise_and(const Operand& a, const Operand& b, Site site) {
  return elementwise(Op::kAnd, {a, b}, site);
}
Handle bitwise_or(const Operand& a, const Operand& b, Site site) {
  return elementwise(Op::kOr, {a, b}, site);
}
Handle bitwise_xor(const Operand& a, const Operand& b, Site site) {
  return elementwise(Op::kXor, {a, b}, site);
}
Handle shift_left(const Operand& a, const Operand& b, Site site) {
  return elementwise(Op::kShiftLeft, {a, b}, site);
}
Handle shift_right_logical(const Operand& a, const Operand& b, Site site) {
  return elementwise(Op::kShiftRightLogical, {a, b}, site);
}
Handle shift_right_arithmetic(const Operand& a, const Operand& b, Site site) {
  return elementwise(Op::kShiftRightArithmetic, {a, b}, site);
}
Handle eq(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kEq, {a, b}, site); }
Handle ne(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kNe, {a, b}, site); }
Handle lt(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kLt, {a, b}, site); }
Handle le(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kLe, {a, b}, site); }
Handle gt(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kGt, {a, b}, site); }
Handle ge(const Operand& a, const Operand& b, Site site) { return elementwise(Op::kGe, {a, b}, site); }

Handle select(const Handle& condition, const Operand& if_true, const Operand& if_false, Site site) {
  return elementwise(Op::kSelect, {condition, if_true, if_false}, site);
}

Handle fma(const Operand& a, const Operand& b, const Operand& c, Site site) {
  return elementwise(Op::kFma, {a, b, c}, site);
}

Handle clamp(const Handle& x, const Operand& low, const Operand& high, Site site) {
  return minimum(maximum(x, low, site), high, site);
}

Handle operator-(const Operand& x) { return neg(x.handle, x.site); }
Handle operator~(const Operand& x) { return bitwise_not(x.handle, x.site); }
Handle operator+(const Operand& a, const Operand& b) { return add(a, b, a.site); }
Handle operator-(const Operand& a, const Operand& b) { return sub(a, b, a.site); }
Handle operator*(const Operand& a, const Operand& b) { return mul(a, b, a.site); }
Handle operator/(const Operand& a, const Operand& b) { return div(a, b, a.site); }
Handle operator%(const Operand& a, const Operand& b) { return rem(a, b, a.site); }
Handle operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b, a.site); }
Handle operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b, a.site); }
Handle operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b, a.site); }

}  // namespace lazuli::ir
