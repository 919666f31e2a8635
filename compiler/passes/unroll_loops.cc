// A loop stores its whole state after every trip. Unrolled, a short elementwise loop fuses with its
// neighbors, and its state stays in registers.
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "lazuli/compiler/passes/passes.h"
#include "lazuli/compiler/passes/rules/rules.h"
#include "lazuli/ir/bodies.h"
#include "lazuli/ir/rewrite.h"
#include "lazuli/runtime/status.h"

namespace lazuli::passes {
namespace {

using namespace ir;

// A little more than the planner fuses into one stage, as constants and scalars count here too.
constexpr size_t kMaxUnrolledNodes = 400;
// Storing less state than this costs too little to be worth the longer code.
constexpr int64_t kMinStateElements = 512;

// Whether the loop changes large state, and each of its elements only from those at the same position.
bool would_fuse(const Node& loop) {
  absl::flat_hash_set<const Node*> carried;
  const auto is_carried = [&](const Value& value) { return carried.contains(value.node.get()); };
  for (const NodePtr& node : loop_body(loop).nodes()) {
    const OpKind kind = info(node->op()).kind;
    if (kind != OpKind::kSource && kind != OpKind::kElementwise && kind != OpKind::kView) return false;
    if (node->op() == Op::kParameter) {
      const bool is_large = node->type().element_count().upper_bound() >= kMinStateElements;
      if (is_large && !is_unchanged(loop, node->integer(Attr::kNumber))) carried.insert(node.get());
    } else if (std::ranges::any_of(node->operands(), is_carried)) {
      if (kind == OpKind::kView && node->op() != Op::kReshape) return false;
      carried.insert(node.get());
    }
  }
  return !carried.empty();
}

// Folding as the trips are copied keeps a counter, and so the condition, constant.
absl::StatusOr<Values> copy_and_fold(const NodePtr& node, Values operands) {
  LAZULI_ASSIGN_OR_RETURN(Values results, keep_node(node, std::move(operands)));
  Values constants = evaluate_small_constants(results.front().node);
  return constants.empty() ? std::move(results) : std::move(constants);
}

// The final state, or nothing if the number of trips is unknown or too large.
absl::StatusOr<Values> copy_trips(const Node& loop, Values state) {
  const size_t nodes_per_trip = std::max<size_t>(loop_body(loop).nodes().size() - state.size(), 1);
  for (size_t nodes = 0; nodes <= kMaxUnrolledNodes; nodes += nodes_per_trip) {
    // Equal symbolic dims can be spelled differently, and the state's readers rely on the loop's spelling.
    if (!std::ranges::equal(state, loop.types(), {}, &Value::type)) break;
    LAZULI_ASSIGN_OR_RETURN(const Values condition, replay(loop_condition(loop), state, copy_and_fold));
    const std::optional<Scalar> goes_on = uniform_constant(condition.front());
    if (!goes_on) break;
    if (*goes_on == Scalar(false)) return state;
    LAZULI_ASSIGN_OR_RETURN(state, replay(loop_body(loop), state, copy_and_fold));
  }
  return Values();
}

}  // namespace

absl::StatusOr<GraphPtr> unroll_loops(const Graph& graph) {
  return rewrite(graph, [](const NodePtr& node, Values operands) -> absl::StatusOr<Values> {
    if (node->op() == Op::kWhile && would_fuse(*node)) {
      LAZULI_ASSIGN_OR_RETURN(Values results, copy_trips(*node, operands));
      if (!results.empty()) return results;
    }
    return keep_node(node, std::move(operands));
  });
}

}  // namespace lazuli::passes
