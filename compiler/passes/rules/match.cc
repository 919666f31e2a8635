#include "lazuli/compiler/passes/rules/match.h"

#include <algorithm>

#include "lazuli/ir/bodies.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/literal.h"

namespace lazuli::passes {

using namespace ir;

void Facts::add(const Node& node) {
  const bool inherits = std::ranges::any_of(node.operands(), [&](const Value& x) { return can_fail(x); });
  nodes_[&node] = {inherits || holds_check(node),
                   affine_form(node, [&](const Value& x) { return affine(x); })};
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
  return contains(kOps, op);
}

Value before_expand(const Value& value) {
  return value.node->op() == Op::kExpand ? value.node->operand(0) : value;
}

std::optional<Scalar> uniform_constant(const Value& value) {
  const NodePtr source = before_expand(value).node;
  if (source->op() != Op::kConstant || source->type().rank() != 0) return std::nullopt;
  return element_of(source->literal());
}

Shape without_unit_dims(const Shape& shape) {
  Shape rest;
  std::ranges::remove_copy(shape, std::back_inserter(rest), Dim(1));
  return rest;
}

}  // namespace lazuli::passes
