#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "lazuli/compiler/passes/passes.h"
#include "lazuli/ir/bodies.h"
#include "lazuli/ir/rewrite.h"
#include "lazuli/runtime/status.h"

namespace lazuli::passes {
namespace {

using namespace ir;

using Mask = std::vector<bool>;

// What stays of a loop or case.
struct Needs {
  Mask parameters;
  Mask results;
};

Values masked(const Values& values, const Mask& mask) {
  Values kept;
  for (size_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) kept.push_back(values[i]);
  }
  return kept;
}

// Marks the parameters that the wanted outputs need. If `feeds_back`, a parameter needs the output of its
// number.
void mark_parameters(const Graph& body, const Mask& wanted, bool feeds_back, Mask& parameters) {
  std::vector<const Node*> pending;
  absl::flat_hash_set<const Node*> seen;
  const auto need = [&](const Value& value) {
    if (seen.insert(value.node.get()).second) pending.push_back(value.node.get());
  };
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) need(body.outputs()[i].value);
  }
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    for (const Value& operand : node.operands()) need(operand);
    if (node.op() != Op::kParameter) continue;
    const int64_t number = node.integer(Attr::kNumber);
    parameters[number] = true;
    if (feeds_back) need(body.outputs()[number].value);
  }
}

Needs needs_of(const Node& node, Mask used) {
  if (node.op() == Op::kWhile) {
    mark_parameters(loop_condition(node), {true}, /*feeds_back=*/false, used);
    mark_parameters(loop_body(node), Mask(used), /*feeds_back=*/true, used);
    return {used, used};
  }
  Mask parameters(node.operands().size() - 1);
  for (const GraphPtr& branch : node.bodies())
    mark_parameters(*branch, used, /*feeds_back=*/false, parameters);
  return {parameters, used};
}

// The operands before those that the bodies get: a case's selector.
int64_t first_argument(const Node& node) { return node.op() == Op::kCase ? 1 : 0; }

// Walks from the outputs up, so that what only a pruned operand reads is unused too.
absl::flat_hash_map<const Node*, Needs> find_needs(const Graph& graph) {
  absl::flat_hash_map<const Node*, Needs> needs;
  absl::flat_hash_set<Value> live;
  for (const Output& output : graph.outputs()) live.insert(output.value);
  for (auto it = graph.nodes().rbegin(); it != graph.nodes().rend(); ++it) {
    const Node& node = **it;
    Mask used;
    for (const Value& result : results_of(*it)) used.push_back(live.contains(result));
    if (std::find(used.begin(), used.end(), true) == used.end()) continue;
    const bool prunes = node.op() == Op::kWhile || node.op() == Op::kCase;
    const Needs* kept = prunes ? &(needs[&node] = needs_of(node, used)) : nullptr;
    for (int64_t i = 0; i < std::ssize(node.operands()); ++i) {
      const int64_t parameter = i - first_argument(node);
      if (kept == nullptr || parameter < 0 || kept->parameters[parameter]) live.insert(node.operand(i));
    }
  }
  return needs;
}

absl::StatusOr<GraphPtr> prune_body(const Graph& body, const Mask& parameters, const Mask& outputs) {
  Values arguments = parameter_values(body);
  LAZULI_ASSIGN_OR_RETURN(const Values kept, parameters_like(masked(arguments, parameters)));
  // The other arguments stay as they are: no kept output reads them.
  for (size_t i = 0, next = 0; i < arguments.size(); ++i) {
    if (parameters[i]) arguments[i] = kept[next++];
  }
  LAZULI_ASSIGN_OR_RETURN(const Values results, replay(body, arguments, keep_node));
  return make_body(kept, masked(results, outputs));
}

absl::StatusOr<Values> prune(const NodePtr& node, const Values& operands, const Needs& needs) {
  Bodies bodies = node->bodies();
  for (size_t i = 0; i < bodies.size(); ++i) {
    const bool is_condition = node->op() == Op::kWhile && i == 0;
    LAZULI_ASSIGN_OR_RETURN(
        bodies[i], prune_body(*bodies[i], needs.parameters, is_condition ? Mask{true} : needs.results));
  }
  Mask kept_operands = needs.parameters;
  kept_operands.insert(kept_operands.begin(), first_argument(*node), true);
  LAZULI_ASSIGN_OR_RETURN(const Values kept,
                          make_control(node->op(), masked(operands, kept_operands), bodies));
  // The old results stand in for those that nothing live reads.
  Values results = results_of(node);
  for (size_t i = 0, next = 0; i < results.size(); ++i) {
    if (needs.results[i]) results[i] = kept[next++];
  }
  return results;
}

}  // namespace

absl::StatusOr<GraphPtr> prune_control_flow(const Graph& graph) {
  const absl::flat_hash_map<const Node*, Needs> needs = find_needs(graph);
  return rewrite(graph, [&](const NodePtr& node, Values operands) {
    const auto found = needs.find(node.get());
    return found == needs.end() ? keep_node(node, std::move(operands)) : prune(node, operands, found->second);
  });
}

}  // namespace lazuli::passes
