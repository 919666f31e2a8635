#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>

#include <algorithm>

#include "lazuli/compiler/passes/passes.h"
#include "lazuli/compiler/passes/rules/rules.h"
#include "lazuli/ir/encoder.h"
#include "lazuli/ir/rewrite.h"
#include "lazuli/runtime/status.h"

namespace lazuli::passes {
namespace {

using namespace ir;

// The first that applies to a node replaces it.
constexpr Rule kRules[] = {
    shrink_uniform_literal, narrow_elementwise,    merge_views,         fold_constants,
    apply_identities,       decide_by_range,       expand_power,        fix_window_starts,
    slice_regular_gather,   slice_regular_scatter, drop_unit_reduction, accumulate_in_f32,
    resolve_control,        write_interior_pad,    drop_gradient_mark,  scatter_along_iota,
};

// A replacement is simplified in turn, to this depth. The limit bounds the work for each node.
constexpr int kMaxRuleDepth = 24;

std::string operation_bytes(const Node& node) {
  Encoder encoder(Encoder::Detail::kFull);
  encoder.add_operation(node);
  return encoder.take_bytes();
}

struct SameComputationHash {
  size_t operator()(const NodePtr& node) const {
    if (!is_commutative(node->op())) return node->hash();
    return absl::HashOf(node->op(), node->operand(0).node->hash() + node->operand(1).node->hash());
  }
};

// For nodes whose equal operands have already merged.
struct SameComputation {
  bool operator()(const NodePtr& a, const NodePtr& b) const {
    if (a->op() != b->op()) return false;
    if (is_commutative(a->op())) return std::ranges::is_permutation(a->operands(), b->operands());
    if (a->hash() != b->hash() || !std::ranges::equal(a->operands(), b->operands())) return false;
    return a == b || operation_bytes(*a) == operation_bytes(*b);
  }
};

class Simplifier {
 public:
  absl::StatusOr<Values> visit(const NodePtr& original, Values operands, int depth) {
    LAZULI_ASSIGN_OR_RETURN(Values results, keep_node(original, std::move(operands)));
    const NodePtr node = results[0].node;
    if (const auto found = known_.find(node); found != known_.end()) return found->second;

    LAZULI_ASSIGN_OR_RETURN(const Values replacement, depth < kMaxRuleDepth ? try_rules(node) : Values());
    if (replacement.empty()) {
      facts_.add(*node);
    } else {
      LAZULI_ASSIGN_OR_RETURN(results, visit_new_nodes(replacement, depth + 1));
    }
    known_.try_emplace(node, results);
    return results;
  }

 private:
  absl::StatusOr<Values> try_rules(const NodePtr& node) {
    const Match match(node, builder_, facts_);
    for (const Rule rule : kRules) {
      const Handles handles = rule(match);
      LAZULI_RETURN_IF_ERROR(builder_.status());
      // Equal symbolic dims can be spelled differently, and the node's readers rely on its spelling.
      if (!std::ranges::equal(handles, node->types(), {}, &Handle::type)) continue;
      Values values;
      for (const Handle& handle : handles) values.push_back(handle.value());
      return values;
    }
    return Values();
  }

  absl::StatusOr<Values> visit_new_nodes(Values roots, int depth) {
    const std::vector<NodePtr> nodes =
        post_order(roots, [&](const Node& node) { return !facts_.knows(node); });
    ValueMap replaced;
    LAZULI_RETURN_IF_ERROR(rewrite_nodes(nodes, replaced, [&](const NodePtr& node, Values operands) {
      return visit(node, std::move(operands), depth);
    }));
    for (Value& root : roots) {
      if (const auto found = replaced.find(root); found != replaced.end()) root = found->second;
    }
    return roots;
  }

  Builder builder_;
  Facts facts_;
  absl::flat_hash_map<NodePtr, Values, SameComputationHash, SameComputation> known_;
};

}  // namespace

absl::StatusOr<GraphPtr> simplify(const Graph& graph) {
  Simplifier simplifier;
  return rewrite(graph, [&](const NodePtr& node, Values operands) {
    return simplifier.visit(node, std::move(operands), 0);
  });
}

}  // namespace lazuli::passes
