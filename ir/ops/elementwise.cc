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
