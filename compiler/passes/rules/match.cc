#include "lazuli/compiler/passes/rules/match.h"

#include <algorithm>

namespace lazuli::passes {

using namespace ir;

namespace {

bool has_check(const Node& node) {
  if (info(node.op()).kind != OpKind::kControl) return false;
  if (node.op() == Op::kCheck) return true;
  return std::ranges::any_of(node.bodies(), [](const GraphPtr& body) {
    return std::ranges::any_of(body->nodes(), [](const NodePtr& inner) { return has_check(*inner); });
  });
}

}  // namespace

void Facts::add(const Node& node) {
  const bool inherits = std::ranges::any_of(node.operands(), [&](const Value& x) { return can_fail(x); });
  nodes_[&node] = {inherits || has_check(node), affine_form(node, [&](const Value& x) { return affine(x); })};
}

const Affine* Facts::affine(const Value& value) const {
  const std::optional<Affine>& form = nodes_.at(value.node.get()).affine;
  return form ? &*form : nullptr;
}

Handle Match::remake(const Handles& operands) const {
  return builder_.add(op(), operands, {node_->attributes().begin(), node_->attributes().end()});
}

Handle Match::spread(const Handle& x) const { return x.rank() == 0 ? broadcast_to(x, type().shape) : x; }

bool is_commutative(Op op) {
  constexpr Op kOps[] = {Op::kAdd, Op::kMul, Op::kMax, Op::kMin, Op::kAnd,
                         Op::kOr,  Op::kXor, Op::kEq,  Op::kNe};
  return std::ranges::find(kOps, op) != std::end(kOps);
}

Value before_expand(const Value& value) {
  return value.node->op() == Op::kExpand ? value.node->operand(0) : value;
}

std::optional<Scalar> uniform_constant(const Value& value) {
  const NodePtr source = before_expand(value).node;
  if (source->op() != Op::kConstant || source->type().rank() != 0) return std::nullopt;
  return element_of(source->literal(), 0);
}

Scalar element_of(const Array& literal, int64_t position) {
  return Scalar::load(literal.dtype, literal.buffer.data() + position * byte_width(literal.dtype));
}

int64_t saturated_int(Scalar value) {
  return value.dtype() == kUInt64 ? std::min<uint64_t>(value.bits(), INT64_MAX) : value.to_int();
}

Shape without_unit_dims(const Shape& shape) {
  Shape rest;
  std::ranges::remove_copy(shape, std::back_inserter(rest), Dim(1));
  return rest;
}

}  // namespace lazuli::passes
