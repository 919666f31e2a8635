#include <algorithm>
#include <cstring>

#include "lazuli/compiler/passes/rules/rules.h"
#include "lazuli/ir/bodies.h"
#include "lazuli/ir/interpreter.h"
#include "lazuli/ir/literal.h"
#include "lazuli/ir/rewrite.h"

namespace lazuli::passes {

using namespace ir;

namespace {

// Enough for lists of starts and sizes. Anything larger is faster computed by the compiled code.
constexpr int64_t kMaxFoldedElements = 256;

bool is_small(const Type& type) { return type.element_count().upper_bound() <= kMaxFoldedElements; }

bool is_small_constant(const Value& value) {
  return before_expand(value).node->op() == Op::kConstant && is_small(value.type());
}

bool is_worth_folding(const Type& type) {
  return is_small(type) && (!is_float(type.dtype) || type.element_count() == 1);
}

}  // namespace

Handles shrink_uniform_literal(const Match& match) {
  if (match.op() != Op::kConstant || match.type().rank() == 0) return {};
  const Array& literal = match.node().literal();
  if (literal.element_count() == 0) return {};
  const std::byte* bytes = literal.buffer.data();
  const int width = byte_width(literal.dtype);
  if (std::memcmp(bytes, bytes + width, literal.byte_count() - width) != 0) return {};
  return {match.builder().full(element_of(literal), match.type())};
}

Values evaluate_small_constants(const NodePtr& node) {
  const OpKind kind = info(node->op()).kind;
  if (kind == OpKind::kSource || kind == OpKind::kControl || node->op() == Op::kExpand) return {};
  if (!std::ranges::all_of(node->operands(), is_small_constant)) return {};
  if (!std::ranges::all_of(node->types(), is_worth_folding)) return {};

  const absl::StatusOr<GraphPtr> graph = make_body({}, results_of(node));
  if (!graph.ok() || !(*graph)->symbols().empty()) return {};
  const absl::StatusOr<std::vector<Array>> arrays = interpret(**graph, {});
  if (!arrays.ok()) return {};
  Builder builder;
  Values constants;
  for (const Array& array : *arrays) constants.push_back(builder.constant(array).value());
  return constants;
}

Handles fold_constants(const Match& match) {
  if (match.op() == Op::kSize && match.node().index(Attr::kValue).is_constant()) {
    return {match.builder().scalar(match.node().index(Attr::kValue).constant(), kInt64)};
  }
  Handles constants;
  for (const Value& value : evaluate_small_constants(match.shared_node()))
    constants.push_back(match.handle(value));
  return constants;
}

Handles drop_gradient_mark(const Match& match) {
  if (!is_gradient_mark(match.op())) return {};
  Handles values;
  for (int64_t i = 0; i < std::ssize(match.node().types()); ++i) values.push_back(match.operand(i));
  return values;
}

Handles resolve_control(const Match& match) {
  const Node& node = match.node();
  if (match.op() == Op::kCheck && uniform_constant(node.operand(1)) == Scalar(false))
    return {match.operand(0)};
  if (match.op() != Op::kCase) return {};
  const std::optional<Scalar> selector = uniform_constant(node.operand(0));
  if (!selector) return {};
  // As unsigned, a negative selector is out of range too.
  const size_t taken = std::min<size_t>(selector->to_int(), node.bodies().size() - 1);
  const absl::StatusOr<Values> results = replay(*node.bodies()[taken], node.operands().subspan(1), keep_node);
  if (!results.ok()) return {};
  Handles handles;
  for (const Value& result : *results) handles.push_back(match.handle(result));
  return handles;
}

}  // namespace lazuli::passes
