#include "lazuli/ir/ops/nesting.h"

#include <absl/container/flat_hash_set.h>

#include "lazuli/ir/bodies.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/rewrite.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {
namespace {

// The nodes that belong in the body, in post-order and without parameters.
std::vector<NodePtr> inner_nodes(const Builder::Trace& trace) {
  absl::flat_hash_set<const Node*> made;
  for (const NodePtr& node : trace.nodes) made.insert(node.get());
  return post_order(values_of(trace.results), [&](const Node& node) {
    return node.op() != Op::kParameter && (node.operands().empty() || made.contains(&node));
  });
}

absl::StatusOr<GraphPtr> body_of(const Builder::Trace& trace, const Handles& captures) {
  const Values inputs = values_of(concatenated(trace.arguments, captures));
  LAZULI_ASSIGN_OR_RETURN(const Values parameters, parameters_like(inputs));
  ValueMap replaced;
  for (size_t i = 0; i < inputs.size(); ++i) replaced[inputs[i]] = parameters[i];
  LAZULI_RETURN_IF_ERROR(rewrite_nodes(inner_nodes(trace), replaced, keep_node));
  Values outputs;
  for (const Value& result : values_of(trace.results)) outputs.push_back(replaced.at(result));
  return make_body(parameters, outputs);
}

}  // namespace

std::vector<Type> types_of(const Handles& handles) {
  std::vector<Type> types;
  for (const Handle& handle : handles) types.push_back(handle.type());
  return types;
}

Values values_of(const Handles& handles) {
  Values values;
  for (const Handle& handle : handles) values.push_back(handle.value());
  return values;
}

Handles captures_of(Builder& builder, std::span<const Builder::Trace> traces) {
  Handles captures;
  if (!builder.status().ok()) return captures;
  absl::flat_hash_set<Value> captured;
  for (const Builder::Trace& trace : traces) {
    absl::flat_hash_set<const Node*> inside;
    const auto use = [&](const Value& value) {
      if (!inside.contains(value.node.get()) && captured.insert(value).second)
        captures.emplace_back(&builder, value);
    };
    for (const Handle& argument : trace.arguments) inside.insert(argument.value().node.get());
    for (const NodePtr& node : inner_nodes(trace)) {
      for (const Value& operand : node->operands()) use(operand);
      inside.insert(node.get());
    }
    for (const Handle& result : trace.results) use(result.value());
  }
  return captures;
}

GraphPtr close_trace(Builder& builder, const Builder::Trace& trace, const Handles& captures, Site site) {
  if (!builder.status().ok()) return nullptr;
  absl::StatusOr<GraphPtr> body = body_of(trace, captures);
  if (body.ok()) return *std::move(body);
  builder.fail(body.status(), site);
  return nullptr;
}

}  // namespace lazuli::ir
