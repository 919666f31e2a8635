#include <algorithm>

#include "lazuli/compiler/passes/rules/rules.h"

namespace lazuli::passes {

using namespace ir;

Handles drop_unit_reduction(const Match& match) {
  const Node& node = match.node();
  if (match.op() != Op::kReduce || !is_elementwise(node.combiner())) return {};
  const Handle x = match.operand(0);
  if (!std::ranges::all_of(node.ints(Attr::kDims), [&](int64_t d) { return x.shape()[d] == 1; })) return {};
  const Handle result = reshape(x, match.type().shape);
  // A sum starts from +0, so it is never -0.
  return {node.combiner() == Combiner::kAdd && is_float(x.dtype()) ? result + 0 : result};
}

Handles accumulate_in_f32(const Match& match) {
  const Node& node = match.node();
  if (!is_half(match.type().dtype) || info(match.op()).kind != OpKind::kReduction) return {};
  if (match.op() != Op::kDot && node.combiner() != Combiner::kAdd && node.combiner() != Combiner::kMul)
    return {};
  Handles widened;
  for (const Value& operand : node.operands()) widened.push_back(convert(match.handle(operand), kFloat32));
  return {convert(match.remake(widened), match.type().dtype)};
}

}  // namespace lazuli::passes
