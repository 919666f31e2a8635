#include "lazuli/compiler/passes/optimize.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "lazuli/compiler/passes/passes.h"
#include "lazuli/ir/rewrite.h"
#include "lazuli/runtime/status.h"

namespace lazuli::passes {
namespace {

using namespace ir;

using Pass = absl::StatusOr<GraphPtr> (*)(const Graph&);
enum class Order : uint8_t { kBodiesFirst, kBodiesLast };

struct Step {
  Pass pass;
  Order order = Order::kBodiesFirst;
};

constexpr Step kControlFlowSteps[] = {
    {forward_unchanged_state},
    {sink_constants, Order::kBodiesLast},
    {simplify},
    {hoist_invariants},
    {prune_control_flow, Order::kBodiesLast},  // An unused result leaves values inside unused,
    {prune_control_flow},                      // and an unused operand leaves values outside unused.
    {unroll_loops},
    {simplify},
};

// Runs a step on a graph and on those nested in it, once for each.
class NestedRun {
 public:
  explicit NestedRun(Step step) : step_(step) {}

  absl::StatusOr<GraphPtr> run(const Graph& graph) {
    if (graph.depth() == 1) return step_.pass(graph);
    if (step_.order == Order::kBodiesFirst) {
      LAZULI_ASSIGN_OR_RETURN(const GraphPtr inside_done, run_on_bodies(graph));
      return step_.pass(*inside_done);
    }
    LAZULI_ASSIGN_OR_RETURN(const GraphPtr outside_done, step_.pass(graph));
    return run_on_bodies(*outside_done);
  }

 private:
  absl::StatusOr<GraphPtr> run_on_bodies(const Graph& graph) {
    return rewrite(graph, [&](const NodePtr& node, Values operands) -> absl::StatusOr<Values> {
      const auto* bodies =
          node->attributes().empty() ? nullptr : std::get_if<Bodies>(&node->attributes().back());
      if (bodies == nullptr || bodies->empty()) return keep_node(node, std::move(operands));
      std::vector<Attribute> attributes(node->attributes().begin(), node->attributes().end());
      for (GraphPtr& body : std::get<Bodies>(attributes.back())) {
        LAZULI_ASSIGN_OR_RETURN(body, run_once(body));
      }
      LAZULI_ASSIGN_OR_RETURN(const NodePtr made,
                              Node::make(node->op(), std::move(operands), std::move(attributes)));
      return results_of(made);
    });
  }

  absl::StatusOr<GraphPtr> run_once(const GraphPtr& body) {
    if (const auto found = done_.find(body); found != done_.end()) return found->second;
    LAZULI_ASSIGN_OR_RETURN(const GraphPtr result, run(*body));
    return done_[body] = result;
  }

  Step step_;
  absl::flat_hash_map<GraphPtr, GraphPtr> done_;
};

bool has_control_flow(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes(), [](const NodePtr& node) { return node->op() == Op::kWhile || node->op() == Op::kCase; });
}

}  // namespace

absl::StatusOr<GraphPtr> optimize(const Graph& graph, bool has_fma) {
  LAZULI_ASSIGN_OR_RETURN(GraphPtr result, NestedRun({simplify}).run(graph));
  if (has_control_flow(*result)) {
    for (const Step& step : kControlFlowSteps) {
      LAZULI_ASSIGN_OR_RETURN(result, NestedRun(step).run(*result));
    }
  }
  LAZULI_ASSIGN_OR_RETURN(result, NestedRun({share_extrema}).run(*result));
  // Last, because it counts uses, which are final only after equal nodes have merged.
  return NestedRun({has_fma ? contract_products : form_dots}).run(*result);
}

}  // namespace lazuli::passes
