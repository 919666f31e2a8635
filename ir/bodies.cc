#include "lazuli/ir/bodies.h"

#include <algorithm>

#include "lazuli/runtime/status.h"

namespace lazuli::ir {

bool is_unchanged(const Node& loop, int64_t position) {
  const Graph& body = loop_body(loop);
  return body.outputs()[position].value == body.parameters()[position].value;
}

bool holds_check(const Node& node) {
  if (node.op() != Op::kWhile && node.op() != Op::kCase) return node.op() == Op::kCheck;
  return std::ranges::any_of(node.bodies(), [](const GraphPtr& body) { return holds_check(*body); });
}

bool holds_check(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const NodePtr& node) { return holds_check(*node); });
}

Values parameter_values(const Graph& graph) {
  Values values;
  for (const Parameter& parameter : graph.parameters()) values.push_back(parameter.value);
  return values;
}

absl::StatusOr<Values> parameters_like(const Values& values, int64_t first) {
  Values parameters;
  for (const Value& value : values) {
    const int64_t number = first + std::ssize(parameters);
    LAZULI_ASSIGN_OR_RETURN(NodePtr node,
                            Node::make(Op::kParameter, {}, {number, value.dtype(), value.shape(), Shape()}));
    parameters.push_back({std::move(node)});
  }
  return parameters;
}

absl::StatusOr<GraphPtr> make_body(const Values& parameters, const Values& outputs) {
  std::vector<Parameter> unnamed_parameters;
  for (const Value& value : parameters) unnamed_parameters.push_back({value});
  std::vector<Output> unnamed_outputs;
  for (const Value& value : outputs) unnamed_outputs.push_back({value});
  return Graph::make(std::move(unnamed_parameters), std::move(unnamed_outputs));
}

absl::StatusOr<Values> make_control(Op op, Values operands, Bodies bodies) {
  LAZULI_ASSIGN_OR_RETURN(const NodePtr node, Node::make(op, std::move(operands), {std::move(bodies)}));
  return results_of(node);
}

}  // namespace lazuli::ir
