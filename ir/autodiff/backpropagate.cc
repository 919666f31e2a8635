// Applies the rules to the nodes, from the outputs back to the inputs.
#include <algorithm>
#include <ranges>

#include "lazuli/ir/autodiff/rules.h"
#include "lazuli/ir/format.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops/nesting.h"

namespace lazuli::ir {
namespace {

using autodiff::ActiveValues;

void apply_rule(autodiff::Step& step) {
  switch (info(step.node().op()).kind) {
    case OpKind::kSource:
      return;
    case OpKind::kElementwise:
      return pull_back_elementwise(step);
    case OpKind::kView:
      return pull_back_view(step);
    case OpKind::kUpdate:
      return pull_back_update(step);
    case OpKind::kIndexing:
      return pull_back_indexing(step);
    case OpKind::kReduction:
      return pull_back_reduction(step);
    case OpKind::kControl:
      return pull_back_control(step);
  }
}

// The nodes that the outputs need, down to the leaves.
std::vector<NodePtr> nodes_above(const Handles& outputs, const absl::flat_hash_set<Value>& leaves) {
  absl::flat_hash_map<const Node*, size_t> leaf_counts;
  for (const Value& leaf : leaves) ++leaf_counts[leaf.node.get()];
  return post_order(values_of(outputs), [&](const Node& node) {
    const auto found = leaf_counts.find(&node);
    return found == leaf_counts.end() || found->second < node.types().size();
  });
}

absl::Status check_gradients(const Handles& outputs, const Gradients& gradients) {
  if (outputs.size() != gradients.size())
    return invalid("backpropagate: there are %d outputs but %d gradients", outputs.size(), gradients.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!gradients[i] || gradients[i]->rank() == outputs[i].rank()) continue;
    return invalid("backpropagate: output %d is %s, but its gradient is %s", i, outputs[i].type(),
                   gradients[i]->type());
  }
  return absl::OkStatus();
}

}  // namespace

Gradients backpropagate(const Handles& outputs, const Gradients& output_gradients, const Handles& inputs,
                        const Handles& constants) {
  if (outputs.empty()) return Gradients(inputs.size());
  Builder& builder = outputs[0].builder();
  if (const absl::Status status = check_gradients(outputs, output_gradients); !status.ok())
    builder.fail(status);
  if (!builder.status().ok()) return Gradients(inputs.size());

  const Values all_leaves = values_of(concatenated(inputs, constants));
  const absl::flat_hash_set<Value> leaves(all_leaves.begin(), all_leaves.end());
  const std::vector<NodePtr> nodes = nodes_above(outputs, leaves);
  const ActiveValues active(values_of(inputs), nodes);
  autodiff::Sums sums;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Value& output = outputs[i].value();
    if (output_gradients[i] && active.contains(output)) sums.add(output, *output_gradients[i]);
  }
  for (const NodePtr& node : std::views::reverse(nodes)) {
    if (!builder.status().ok()) break;
    Gradients gradients;
    for (const Value& result : results_of(node))
      gradients.push_back(leaves.contains(result) ? std::nullopt : sums.take(result));
    if (std::ranges::none_of(gradients, &Gradient::has_value)) continue;
    autodiff::Step step(builder, node, std::move(gradients), active, sums);
    apply_rule(step);
  }
  Gradients gradients;
  for (const Handle& input : inputs) gradients.push_back(sums.take(input.value()));
  return gradients;
}

bool is_differentiable(const Handle& output, const Handles& inputs, const Handles& constants) {
  if (!output.valid()) return false;
  const Values leaves = values_of(concatenated(inputs, constants));
  return ActiveValues(values_of(inputs), nodes_above({output}, {leaves.begin(), leaves.end()}))
      .contains(output.value());
}

absl::StatusOr<GraphPtr> vjp(const Graph& graph, const Ints& wanted) {
  Builder builder;
  builder.keep_gradient_rules();
  Handles parameters;
  for (const Parameter& parameter : graph.parameters()) {
    const Shape& size = parameter.value.node->indices(Attr::kSize);
    parameters.push_back(size.empty() ? builder.parameter(parameter.value.type(), parameter.name)
                                      : builder.size_parameter(size[0], parameter.value.dtype()));
  }
  Handles inputs;
  for (const int64_t number : wanted) {
    if (number < 0 || number >= std::ssize(parameters) || !is_float(parameters[number].dtype()))
      return invalid("vjp: the graph has no float parameter %d", number);
    if (std::ranges::count(wanted, number) > 1) return invalid("vjp: parameter %d is named twice", number);
    inputs.push_back(parameters[number]);
  }
  const Handles outputs = autodiff::inline_body(builder, graph, parameters);
  Gradients given;
  for (const Handle& output : outputs)
    given.push_back(is_float(output.dtype()) ? Gradient(builder.parameter(output.type())) : std::nullopt);

  const Gradients gradients = backpropagate(outputs, given, inputs);
  LAZULI_RETURN_IF_ERROR(builder.cause());
  return builder.build(concatenated(outputs, autodiff::or_zeros(gradients, inputs)));
}

}  // namespace lazuli::ir
