#include <absl/container/flat_hash_map.h>

#include "lazuli/compiler/passes/passes.h"
#include "lazuli/ir/rewrite.h"
#include "lazuli/runtime/status.h"

namespace lazuli::passes {

absl::StatusOr<ir::GraphPtr> share_extrema(const ir::Graph& graph) {
  using ir::Combiner;
  struct Search {
    ir::NodePtr node;
    ir::Values results;  // Once it is rewritten.
  };
  const auto key_of = [](const ir::Node& node) {
    const bool seeks_highest = node.combiner() == Combiner::kMax || node.combiner() == Combiner::kArgMax;
    return std::tuple(node.operand(0), node.ints(ir::Attr::kDims), seeks_highest);
  };
  const auto reduces_by = [](const ir::Node& node, Combiner one, Combiner other) {
    return node.op() == ir::Op::kReduce && (node.combiner() == one || node.combiner() == other);
  };
  absl::flat_hash_map<std::tuple<ir::Value, Ints, bool>, Search> searches;
  for (const ir::NodePtr& node : graph.nodes()) {
    if (reduces_by(*node, Combiner::kArgMax, Combiner::kArgMin))
      searches.try_emplace(key_of(*node), Search{node});
  }
  return ir::rewrite(graph, [&](const ir::NodePtr& node, ir::Values operands) -> absl::StatusOr<ir::Values> {
    const bool is_extremum = reduces_by(*node, Combiner::kMax, Combiner::kMin);
    const bool is_search = reduces_by(*node, Combiner::kArgMax, Combiner::kArgMin);
    const auto found = is_extremum || is_search ? searches.find(key_of(*node)) : searches.end();
    if (found == searches.end() || (is_search && found->second.node != node))
      return ir::keep_node(node, std::move(operands));
    Search& search = found->second;
    if (search.results.empty()) {
      // The positions are an iota, which this pass leaves as it is.
      LAZULI_ASSIGN_OR_RETURN(search.results,
                              ir::keep_node(search.node, {operands[0], search.node->operand(1)}));
    }
    return is_search ? search.results : ir::Values{search.results[0]};
  });
}

}  // namespace lazuli::passes
