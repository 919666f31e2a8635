#include "lazuli/ir/rewrite.h"

#include <algorithm>

#include "lazuli/runtime/status.h"

namespace lazuli::ir {

absl::StatusOr<Values> keep_node(const NodePtr& node, Values operands) {
  if (std::ranges::equal(operands, node->operands())) return results_of(node);
  LAZULI_ASSIGN_OR_RETURN(const NodePtr clone, node->clone(std::move(operands)));
  return results_of(clone);
}

absl::Status rewrite_nodes(std::span<const NodePtr> nodes, ValueMap& replaced, NodeRewrite rewrite_node) {
  for (const NodePtr& node : nodes) {
    Values operands;
    for (const Value& operand : node->operands()) {
      const auto found = replaced.find(operand);
      operands.push_back(found == replaced.end() ? operand : found->second);
    }
    LAZULI_ASSIGN_OR_RETURN(Values results, rewrite_node(node, std::move(operands)));
    if (results.size() != node->types().size())
      return absl::InternalError("a rewrite changed the number of results");
    for (int i = 0; i < std::ssize(results); ++i) replaced[Value{node, i}] = std::move(results[i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<Values> replay(const Graph& graph, std::span<const Value> arguments,
                              NodeRewrite rewrite_node) {
  if (arguments.size() != graph.parameters().size())
    return absl::InternalError("a replay has the wrong number of arguments");
  ValueMap replaced;
  for (size_t i = 0; i < arguments.size(); ++i) replaced[graph.parameters()[i].value] = arguments[i];
  LAZULI_RETURN_IF_ERROR(rewrite_nodes(graph.nodes().subspan(arguments.size()), replaced, rewrite_node));
  Values outputs;
  for (const Output& output : graph.outputs()) outputs.push_back(replaced.at(output.value));
  return outputs;
}

absl::StatusOr<GraphPtr> rewrite(const Graph& graph, NodeRewrite rewrite_node) {
  ValueMap replaced;
  LAZULI_RETURN_IF_ERROR(rewrite_nodes(graph.nodes(), replaced, rewrite_node));
  std::vector<Parameter> parameters(graph.parameters().begin(), graph.parameters().end());
  for (Parameter& parameter : parameters) parameter.value = replaced.at(parameter.value);
  std::vector<Output> outputs(graph.outputs().begin(), graph.outputs().end());
  for (Output& output : outputs) output.value = replaced.at(output.value);
  return Graph::make(std::move(parameters), std::move(outputs));
}

absl::StatusOr<Values> substitute_symbols(const NodePtr& node, Values operands, const SymbolMap& symbols) {
  if (symbols.empty() || node->op() == Op::kConstant) return keep_node(node, std::move(operands));
  std::vector<Attribute> attributes(node->attributes().begin(), node->attributes().end());
  for (Attribute& attribute : attributes) {
    if (auto* index = std::get_if<Index>(&attribute)) *index = substitute_symbols(*index, symbols);
    if (auto* shape = std::get_if<Shape>(&attribute)) {
      for (Index& index : *shape) index = substitute_symbols(index, symbols);
    }
    if (auto* bodies = std::get_if<Bodies>(&attribute)) {
      for (GraphPtr& body : *bodies) {
        if (body->symbols().empty()) continue;
        LAZULI_ASSIGN_OR_RETURN(body, substitute_symbols(*body, symbols));
      }
    }
  }
  LAZULI_ASSIGN_OR_RETURN(const NodePtr made,
                          Node::make(node->op(), std::move(operands), std::move(attributes)));
  return results_of(made);
}

absl::StatusOr<GraphPtr> substitute_symbols(const Graph& graph, const SymbolMap& symbols) {
  return rewrite(graph, [&](const NodePtr& node, Values operands) {
    return substitute_symbols(node, std::move(operands), symbols);
  });
}

}  // namespace lazuli::ir
