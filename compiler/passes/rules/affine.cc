#include "lazuli/compiler/passes/rules/affine.h"

#include <algorithm>

#include "lazuli/compiler/passes/rules/match.h"
#include "lazuli/ir/literal.h"

namespace lazuli::passes {
namespace {

using namespace ir;

// Values and sizes stay within this, so that no arithmetic on forms overflows.
constexpr int64_t kLimit = int64_t{1} << 28;

Affine uniform(int64_t value, const Shape& shape) { return {value, shape, Ints(shape.size(), 0)}; }

std::optional<Affine> of_literal(const Array& literal, const Shape& shape) {
  const auto element = [&](int64_t i) {
    return std::clamp(saturated_int(element_of(literal, i)), -2 * kLimit, 2 * kLimit);
  };
  const int64_t count = literal.element_count();
  if (count == 0) return std::nullopt;
  Affine form = uniform(element(0), shape);
  // Each block of the trailing dims must repeat the one before it, raised by the stride.
  int64_t block = 1;
  for (int64_t d = std::ssize(shape) - 1; d >= 0; block *= literal.sizes[d--]) {
    if (literal.sizes[d] > 1) form.strides[d] = element(block) - form.base;
    for (int64_t i = block; i < block * literal.sizes[d]; ++i) {
      if (element(i) != element(i - block) + form.strides[d]) return std::nullopt;
    }
  }
  return form;
}

std::optional<Affine> of_view(const Node& node, const Affine& x) {
  Affine form = uniform(x.base, node.type().shape);
  switch (node.op()) {
    case Op::kExpand:
      std::ranges::copy_backward(x.strides, form.strides.end());
      return form;
    case Op::kTranspose:
      for (size_t d = 0; d < x.strides.size(); ++d) form.strides[d] = x.strides[node.ints(Attr::kDims)[d]];
      return form;
    case Op::kReshape:
      if (without_unit_dims(x.shape) != without_unit_dims(form.shape)) return std::nullopt;
      for (size_t d = 0, from = 0; d < form.shape.size(); ++d) {
        if (form.shape[d] == 1) continue;
        while (x.shape[from] == 1) ++from;
        form.strides[d] = x.strides[from++];
      }
      return form;
    case Op::kSlice:
      for (size_t d = 0; d < x.strides.size(); ++d) {
        const Index& start = node.indices(Attr::kStarts)[d];
        const int64_t step = node.ints(Attr::kSteps)[d];
        if (!start.is_constant() || start.constant() > kLimit || step > kLimit) return std::nullopt;
        form.base += start.constant() * x.strides[d];
        form.strides[d] = step * x.strides[d];
      }
      return form;
    case Op::kReverse:
      form.strides = x.strides;
      for (const int64_t d : node.ints(Attr::kDims)) {
        form.base += (x.shape[d].constant() - 1) * x.strides[d];
        form.strides[d] = -x.strides[d];
      }
      return form;
    default:
      return std::nullopt;
  }
}

std::optional<Affine> of_arithmetic(const Node& node, const Affine& x, const Affine& y) {
  const Affine zero = uniform(0, node.type().shape);
  switch (node.op()) {
    case Op::kConvert:
      return x;
    case Op::kNeg:
      return add_scaled(zero, x, -1);
    case Op::kAdd:
    case Op::kSub:
      return add_scaled(x, y, node.op() == Op::kAdd ? 1 : -1);
    case Op::kMul:
      if (x.low() == x.high()) return add_scaled(zero, y, x.base);
      if (y.low() == y.high()) return add_scaled(zero, x, y.base);
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

// Refuses a form that wraps in its dtype or passes the limits.
std::optional<Affine> checked(Affine form, DType dtype) {
  for (size_t d = 0; d < form.shape.size(); ++d) {
    const Dim& size = form.shape[d];
    if (size == 0) return std::nullopt;
    if (size == 1) form.strides[d] = 0;
    if (form.strides[d] == 0) continue;
    if (!size.is_constant() || size.constant() > kLimit || std::abs(form.strides[d]) > kLimit)
      return std::nullopt;
  }
  const int64_t lowest = std::max(saturated_int(Scalar::lowest(dtype)), -kLimit);
  const int64_t highest = std::min(saturated_int(Scalar::highest(dtype)), kLimit);
  if (form.low() < lowest || form.high() > highest) return std::nullopt;
  return form;
}

}  // namespace

int64_t Affine::low() const {
  int64_t value = base;
  for (size_t d = 0; d < shape.size(); ++d)
    value += std::min<int64_t>(strides[d], 0) * (shape[d].constant() - 1);
  return value;
}

int64_t Affine::high() const {
  int64_t value = base;
  for (size_t d = 0; d < shape.size(); ++d)
    value += std::max<int64_t>(strides[d], 0) * (shape[d].constant() - 1);
  return value;
}

Affine add_scaled(const Affine& a, const Affine& b, int64_t factor) {
  Affine sum = a.shape.empty() ? uniform(a.base, b.shape) : a;
  sum.base += factor * b.base;
  for (size_t d = 0; d < b.strides.size(); ++d) sum.strides[d] += factor * b.strides[d];
  return sum;
}

std::optional<Affine> affine_form(const Node& node, absl::FunctionRef<const Affine*(const Value&)> form_of) {
  const Type& type = node.type();
  if (!is_integer(type.dtype)) return std::nullopt;
  std::optional<Affine> form;
  if (node.op() == Op::kConstant) {
    form = of_literal(node.literal(), type.shape);
  } else if (node.op() == Op::kIota) {
    form = uniform(0, type.shape);
    form->strides[node.integer(Attr::kDim)] = 1;
  } else if (!node.operands().empty()) {
    const Affine* x = form_of(node.operands().front());
    const Affine* y = form_of(node.operands().back());
    if (x == nullptr || y == nullptr) return std::nullopt;
    form = info(node.op()).kind == OpKind::kView ? of_view(node, *x) : of_arithmetic(node, *x, *y);
  }
  return form ? checked(*std::move(form), type.dtype) : std::nullopt;
}

}  // namespace lazuli::passes
