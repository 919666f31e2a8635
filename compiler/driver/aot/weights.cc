#include "lazuli/compiler/driver/export.h"
#include "lazuli/ir/builder.h"
#include "lazuli/ir/rewrite.h"
#include "lazuli/runtime/status.h"

namespace lazuli {
namespace {

// Checks the weights as a call would. A scalar stands for each other argument, so errors give true positions.
absl::StatusOr<ir::SymbolMap> sizes_given_by(const ir::Graph& graph,
                                             const std::map<int64_t, Array>& weights) {
  ir::Builder builder;
  LAZULI_ASSIGN_OR_RETURN(const Array placeholder, Array::allocate(kBool, {}));
  std::vector<ir::Parameter> parameters;
  std::vector<Array> arguments;
  for (const ir::Parameter& parameter : graph.parameters()) {
    const ir::Handle scalar = builder.parameter({kBool, {}});
    const auto weight = weights.find(std::ssize(parameters));
    parameters.push_back({weight != weights.end() ? parameter.value : scalar.value(), parameter.name});
    arguments.push_back(weight != weights.end() ? weight->second : placeholder);
  }
  LAZULI_ASSIGN_OR_RETURN(const ir::GraphPtr signature, ir::Graph::make(parameters, {}));
  LAZULI_ASSIGN_OR_RETURN(const Ints values, ir::bind_symbols(*signature, arguments));
  ir::SymbolMap sizes;
  for (size_t i = 0; i < values.size(); ++i) sizes[signature->symbols()[i].as_atom()->name] = values[i];
  return sizes;
}

absl::StatusOr<ir::NodePtr> renumbered(const ir::Node& parameter, int64_t number) {
  std::vector<ir::Attribute> attributes(parameter.attributes().begin(), parameter.attributes().end());
  attributes.front() = number;
  return ir::Node::make(ir::Op::kParameter, {}, std::move(attributes));
}

}  // namespace

absl::StatusOr<ir::GraphPtr> with_weights(const ir::Graph& graph, const std::map<int64_t, Array>& weights) {
  for (const auto& [position, weight] : weights) {
    if (position < 0 || position >= std::ssize(graph.parameters()))
      return invalid("a weight is given for argument %d, but the graph takes %d", position,
                     graph.parameters().size());
  }
  LAZULI_ASSIGN_OR_RETURN(const ir::SymbolMap sizes, sizes_given_by(graph, weights));
  LAZULI_ASSIGN_OR_RETURN(const ir::GraphPtr sized, ir::substitute_symbols(graph, sizes));

  std::vector<ir::Parameter> parameters;
  ir::Values arguments;
  for (const ir::Parameter& parameter : sized->parameters()) {
    const auto weight = weights.find(std::ssize(arguments));
    const bool is_weight = weight != weights.end();
    LAZULI_ASSIGN_OR_RETURN(const ir::NodePtr node,
                            is_weight ? ir::Node::make(ir::Op::kConstant, {}, {weight->second})
                                      : renumbered(*parameter.value.node, std::ssize(parameters)));
    arguments.push_back({node});
    if (!is_weight) parameters.push_back({{node}, parameter.name, parameter.donated, parameter.next_value});
  }
  LAZULI_ASSIGN_OR_RETURN(const ir::Values results, ir::replay(*sized, arguments, ir::keep_node));
  std::vector<ir::Output> outputs;
  for (size_t i = 0; i < results.size(); ++i) outputs.push_back({results[i], sized->outputs()[i].name});
  return ir::Graph::make(std::move(parameters), std::move(outputs));
}

}  // namespace lazuli
