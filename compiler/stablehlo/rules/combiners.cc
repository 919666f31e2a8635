#include "lazuli/compiler/stablehlo/rules/combiners.h"

#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/lists.h"

namespace lazuli::stablehlo {
namespace {

using ir::Combiner;

std::optional<Combiner> combiner_of(const ir::Value& result, const ir::Value& accumulated,
                                    const ir::Value& next) {
  if (result == next) return Combiner::kAssign;
  const ir::Node& node = *result.node;
  if (node.operands().size() != 2) return std::nullopt;
  const bool in_order = node.operand(0) == accumulated && node.operand(1) == next;
  const bool swapped = node.operand(0) == next && node.operand(1) == accumulated;
  for (const Combiner combiner : {Combiner::kAdd, Combiner::kMul, Combiner::kMax, Combiner::kMin,
                                  Combiner::kAnd, Combiner::kOr, Combiner::kXor}) {
    if ((in_order || swapped) && node.op() == op_of(combiner)) return combiner;
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<Merge> Merge::make(Call& call, int64_t count, size_t region) {
  LAZULI_ASSIGN_OR_RETURN(const ir::GraphPtr graph, call.scalar_function(region));
  if (std::ssize(graph->parameters()) == 2 * count && std::ssize(graph->outputs()) == count)
    return Merge(graph);
  return invalid("its region must map %d scalars to %d, but maps %d to %d", 2 * count, count,
                 graph->parameters().size(), graph->outputs().size());
}

Handles Merge::operator()(const Handles& accumulated, const Handles& next) const {
  return map_elements(*graph_, concatenated(accumulated, next));
}

Handles Merge::promoted(Handles xs) const {
  for (size_t i = 0; i < xs.size(); ++i) xs[i] = convert(xs[i], graph_->parameters()[i].value.dtype());
  return xs;
}

std::optional<std::vector<Combiner>> Merge::combiners() const {
  const size_t count = graph_->outputs().size();
  std::vector<Combiner> combiners;
  for (size_t i = 0; i < count; ++i) {
    const std::optional<Combiner> combiner = combiner_of(
        graph_->outputs()[i].value, graph_->parameters()[i].value, graph_->parameters()[count + i].value);
    if (!combiner) return std::nullopt;
    combiners.push_back(*combiner);
  }
  return combiners;
}

std::optional<Combiner> Merge::arg_combiner(ir::Builder& builder) const {
  if (graph_->outputs().size() != 2) return std::nullopt;
  const auto argument = [&](size_t i) { return Handle(&builder, graph_->parameters()[i].value); };
  const Handle best = argument(0);
  const Handle best_position = argument(1);
  const Handle next = argument(2);
  const Handle next_position = argument(3);
  for (const Combiner combiner : {Combiner::kArgMax, Combiner::kArgMin}) {
    const Handle stays = (combiner == Combiner::kArgMax ? gt(best, next) : lt(best, next)) | ne(best, best);
    const Handle position_stays = stays | (eq(best, next) & lt(best_position, next_position));
    if (is_same_expression(graph_->outputs()[0].value, select(stays, best, next).value()) &&
        is_same_expression(graph_->outputs()[1].value,
                           select(position_stays, best_position, next_position).value())) {
      return combiner;
    }
  }
  return std::nullopt;
}

bool is_same_expression(const ir::Value& a, const ir::Value& b) {
  return a.node->hash() == b.node->hash() && a.result == b.result;
}

}  // namespace lazuli::stablehlo
