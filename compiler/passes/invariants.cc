// The passes on values that do not change while a loop or case runs.
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "lazuli/compiler/passes/passes.h"
#include "lazuli/compiler/passes/rules/match.h"
#include "lazuli/ir/bodies.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/rewrite.h"
#include "lazuli/runtime/status.h"

namespace lazuli::passes {
namespace {

using namespace ir;

// Such a value reads no parameter and takes no memory, so a body can make it for itself.
bool is_free_constant(const Value& value) {
  return uniform_constant(value) || value.node->op() == Op::kIota || value.node->op() == Op::kSize;
}

// The body with the nodes in `replaced` swapped, and with more parameters and outputs.
absl::StatusOr<GraphPtr> edit_body(const Graph& body, const ValueMap& replaced, const Values& more_parameters,
                                   const Values& more_outputs) {
  ValueMap results;
  LAZULI_RETURN_IF_ERROR(rewrite_nodes(body.nodes(), results, [&](const NodePtr& node, Values operands) {
    if (!replaced.contains(Value{node})) return keep_node(node, std::move(operands));
    Values swapped = results_of(node);
    for (Value& value : swapped) value = replaced.at(value);
    return absl::StatusOr<Values>(std::move(swapped));
  }));
  Values outputs;
  // A parameter that is passed on stays so, or a loop's state would no longer count as unchanged.
  for (const Output& output : body.outputs()) {
    outputs.push_back(output.value.node->op() == Op::kParameter ? output.value : results.at(output.value));
  }
  return make_body(concatenated(parameter_values(body), more_parameters),
                   concatenated(outputs, more_outputs));
}

absl::StatusOr<Values> sink_into(const NodePtr& node, Values operands) {
  const bool is_loop = node->op() == Op::kWhile;
  if (!is_loop && node->op() != Op::kCase) return keep_node(node, std::move(operands));
  Bodies bodies = node->bodies();
  for (GraphPtr& body : bodies) {
    ValueMap constants;
    for (int64_t i = 0; i < std::ssize(body->parameters()); ++i) {
      const Value& parameter = body->parameters()[i].value;
      const Value& operand = operands[is_loop ? i : i + 1];
      const bool is_fixed = !is_loop || is_unchanged(*node, i);
      if (is_fixed && is_free_constant(operand) && operand.type() == parameter.type())
        constants[parameter] = operand;
    }
    if (constants.empty()) continue;
    LAZULI_ASSIGN_OR_RETURN(body, edit_body(*body, constants, {}, {}));
  }
  return make_control(node->op(), std::move(operands), std::move(bodies));
}

// Finds the nodes of a loop's body that depend only on unchanged state, and those worth storing before it.
class Invariants {
 public:
  explicit Invariants(const Node& loop) {
    for (const NodePtr& node : loop_body(loop).nodes()) {
      if (node->op() == Op::kParameter) {
        if (!is_unchanged(loop, node->integer(Attr::kNumber))) continue;
        invariant_.insert(node.get());
        dense_.insert(node.get());
      } else if (can_move(*node)) {
        add(node);
      }
    }
  }

  const std::vector<NodePtr>& nodes() const { return nodes_; }
  const Values& worth_storing() const { return worth_storing_; }

 private:
  // A loop may run no step, so nothing that can fail or hang moves.
  bool can_move(const Node& node) const {
    return info(node.op()).kind != OpKind::kControl &&
           std::ranges::all_of(node.operands(),
                               [&](const Value& x) { return invariant_.contains(x.node.get()); });
  }

  void add(const NodePtr& node) {
    invariant_.insert(node.get());
    nodes_.push_back(node);
    if (!is_dense(*node)) return;
    dense_.insert(node.get());
    const OpKind kind = info(node->op()).kind;
    if (kind == OpKind::kSource || kind == OpKind::kView) return;
    for (Value& result : results_of(node)) worth_storing_.push_back(std::move(result));
  }

  // Whether storing the node takes no more memory than what it is cheaply computed from. The body is better
  // off reading a broadcast's source, or narrow weights, than their results.
  bool is_dense(const Node& node) const {
    const OpKind kind = info(node.op()).kind;
    if (kind == OpKind::kSource) return node.op() == Op::kConstant;
    if (kind != OpKind::kView && kind != OpKind::kElementwise) return true;
    if (node.type().rank() == 0) return true;
    if (node.op() == Op::kExpand || node.op() == Op::kWindows || node.op() == Op::kAsStrided) return false;
    return std::ranges::any_of(node.operands(), [&](const Value& x) {
      const bool is_as_large = x.type().rank() > 0 && byte_width(x.dtype()) >= byte_width(node.type().dtype);
      return is_as_large && dense_.contains(x.node.get());
    });
  }

  absl::flat_hash_set<const Node*> invariant_;
  absl::flat_hash_set<const Node*> dense_;
  std::vector<NodePtr> nodes_;
  Values worth_storing_;
};

// Every hoisted value becomes state. Pruning later removes those that only other hoisted values read.
absl::StatusOr<Values> hoist_from(const NodePtr& loop, Values state) {
  if (loop->op() != Op::kWhile) return keep_node(loop, std::move(state));
  const Invariants invariants(*loop);
  const Values& hoisted = invariants.worth_storing();
  if (hoisted.empty()) return keep_node(loop, std::move(state));

  const Graph& body = loop_body(*loop);
  const int64_t state_count = std::ssize(state);
  ValueMap outside;
  for (int64_t i = 0; i < state_count; ++i) outside[body.parameters()[i].value] = state[i];
  LAZULI_RETURN_IF_ERROR(rewrite_nodes(invariants.nodes(), outside, keep_node));

  LAZULI_ASSIGN_OR_RETURN(const Values added, parameters_like(hoisted, state_count));
  ValueMap inside;
  for (size_t i = 0; i < hoisted.size(); ++i) {
    state.push_back(outside.at(hoisted[i]));
    inside[hoisted[i]] = added[i];
  }
  LAZULI_ASSIGN_OR_RETURN(const GraphPtr new_condition, edit_body(loop_condition(*loop), {}, added, {}));
  LAZULI_ASSIGN_OR_RETURN(const GraphPtr new_body, edit_body(body, inside, added, added));
  LAZULI_ASSIGN_OR_RETURN(Values results,
                          make_control(Op::kWhile, std::move(state), {new_condition, new_body}));
  results.resize(state_count);
  return results;
}

}  // namespace

absl::StatusOr<GraphPtr> forward_unchanged_state(const Graph& graph) {
  return rewrite(graph, [](const NodePtr& node, Values operands) -> absl::StatusOr<Values> {
    if (node->op() != Op::kWhile) return keep_node(node, std::move(operands));
    LAZULI_ASSIGN_OR_RETURN(Values results, keep_node(node, operands));
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      if (is_unchanged(*node, i)) results[i] = operands[i];
    }
    return results;
  });
}

absl::StatusOr<GraphPtr> sink_constants(const Graph& graph) { return rewrite(graph, sink_into); }

absl::StatusOr<GraphPtr> hoist_invariants(const Graph& graph) { return rewrite(graph, hoist_from); }

}  // namespace lazuli::passes
