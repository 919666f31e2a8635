#include <algorithm>

#include "lazuli/compiler/passes/rules/rules.h"

namespace lazuli::passes {

using namespace ir;

namespace {

Handles compute_before_expand(const Match& match) {
  const Shape& shape = match.type().shape;
  Shape narrow;
  bool expands_scalar = false;
  for (const Value& operand : match.node().operands()) {
    const Shape source = before_expand(operand).shape();
    expands_scalar |= source.empty() && !operand.shape().empty();
    absl::StatusOr<Shape> common = broadcast_shapes(narrow, source);
    if (!common.ok() || (!operand.shape().empty() && operand.shape() != shape)) return {};
    narrow = *std::move(common);
  }
  if (narrow == shape && !expands_scalar) return {};
  Handles operands;
  for (const Value& operand : match.node().operands()) {
    const Handle source = match.handle(before_expand(operand));
    operands.push_back(source.rank() == 0 ? source : broadcast_to(source, narrow));
  }
  return {broadcast_to(match.remake(operands), shape)};
}

// So that a mean is the same node whether or not it keeps its dims.
Handles compute_before_unsqueeze(const Match& match) {
  const Shape& shape = match.type().shape;
  const Shape* narrow = nullptr;
  Handles operands;
  for (const Value& operand : match.node().operands()) {
    if (operand.shape().empty()) {
      operands.push_back(match.handle(operand));
      continue;
    }
    if (operand.node->op() != Op::kReshape) return {};
    const Value& source = operand.node->operand(0);
    if (narrow != nullptr && source.shape() != *narrow) return {};
    narrow = &source.shape();
    operands.push_back(match.handle(source));
  }
  if (narrow->size() >= shape.size() || without_unit_dims(*narrow) != without_unit_dims(shape)) return {};
  return {reshape(match.remake(operands), shape)};
}

bool only_prepends_unit_dims(const Shape& before, const Shape& after) {
  if (after.size() < before.size()) return false;
  const auto tail = after.end() - before.size();
  return std::equal(tail, after.end(), before.begin()) &&
         std::all_of(after.begin(), tail, [](const Dim& dim) { return dim == 1; });
}

// Adding dims of size 1 is a reshape, unless an expand follows or the source is a scalar.
Handles merge_expand(const Match& match, const Handle& x, const Node& inner) {
  const Shape& shape = match.type().shape;
  if (x.shape() == shape) return {x};
  if (x.rank() > 0 && only_prepends_unit_dims(x.shape(), shape)) return {reshape(x, shape)};
  const bool skips_inner =
      inner.op() == Op::kExpand ||
      (inner.op() == Op::kReshape && only_prepends_unit_dims(inner.operand(0).shape(), x.shape()));
  if (skips_inner) return {broadcast_to(match.handle(inner.operand(0)), shape)};
  const bool has_size_operands = match.node().operands().size() > 1;
  return has_size_operands ? Handles{broadcast_to(x, shape)} : Handles();
}

Handles merge_transpose(const Match& match, const Handle& x, const Node& inner) {
  Ints dims = match.node().ints(Attr::kDims);
  if (inner.op() == Op::kTranspose) {
    for (int64_t& dim : dims) dim = inner.ints(Attr::kDims)[dim];
    return {transpose(match.handle(inner.operand(0)), dims)};
  }
  Ints moved;
  std::ranges::copy_if(dims, std::back_inserter(moved), [&](int64_t dim) { return x.shape()[dim] != 1; });
  return std::ranges::is_sorted(moved) ? Handles{reshape(x, match.type().shape)} : Handles();
}

struct Cut {
  Shape starts;
  Shape shape;
  Ints steps;

  Handle of(const Handle& x) const { return slice(x, starts, shape, steps); }
};

Handles slice_of_slice(const Match& match, Cut cut, const Node& inner) {
  for (size_t d = 0; d < cut.shape.size(); ++d) {
    // Only then do the bounds of the operands keep these products from overflowing.
    if (!surely_less_equal(1, cut.shape[d])) return {};
    const int64_t step = inner.ints(Attr::kSteps)[d];
    cut.starts[d] = inner.indices(Attr::kStarts)[d] + cut.starts[d] * step;
    cut.steps[d] = cut.shape[d] == 1 ? 1 : cut.steps[d] * step;
  }
  return {cut.of(match.handle(inner.operand(0)))};
}

Handles slice_of_expand(const Match& match, const Cut& cut, const Node& inner) {
  const Handle source = match.handle(inner.operand(0));
  const size_t added = cut.shape.size() - source.rank();
  Cut narrow;
  for (int64_t d = 0; d < source.rank(); ++d) {
    const bool grows = source.shape()[d] == 1;
    narrow.starts.push_back(grows ? 0 : cut.starts[added + d]);
    narrow.shape.push_back(grows ? 1 : cut.shape[added + d]);
    narrow.steps.push_back(grows ? 1 : cut.steps[added + d]);
  }
  return {broadcast_to(narrow.of(source), cut.shape)};
}

// JAX joins the indices of a gather into one tensor, which is then taken apart again.
Handles slice_of_concatenate(const Match& match, Cut cut, const Node& inner) {
  const int64_t dim = inner.integer(Attr::kDim);
  if (match.facts().can_fail(match.node().operand(0)) || !surely_less_equal(1, cut.shape[dim])) return {};
  Index& start = cut.starts[dim];
  for (const Value& part : inner.operands()) {
    const Dim& size = part.shape()[dim];
    if (surely_less_equal(start + (cut.shape[dim] - 1) * cut.steps[dim] + 1, size)) {
      return {cut.of(match.handle(part))};
    }
    if (!surely_less_equal(size, start)) break;
    start -= size;
  }
  return {};
}

bool all_equal(const auto& list, int64_t value) {
  return std::ranges::all_of(list, [&](const auto& entry) { return entry == value; });
}

// Whether a slice or update_slice spans all of its first operand with these sizes.
bool spans_whole(const Node& node, const Shape& sizes) {
  return sizes == node.operand(0).shape() && all_equal(node.indices(Attr::kStarts), 0) &&
         all_equal(node.ints(Attr::kSteps), 1);
}

Handles merge_slice(const Match& match, const Handle& x, const Node& inner) {
  const Node& node = match.node();
  if (spans_whole(node, match.type().shape)) return {x};
  const Cut cut{node.indices(Attr::kStarts), match.type().shape, node.ints(Attr::kSteps)};
  if (inner.op() == Op::kSlice) return slice_of_slice(match, cut, inner);
  if (inner.op() == Op::kExpand) return slice_of_expand(match, cut, inner);
  return inner.op() == Op::kConcatenate ? slice_of_concatenate(match, cut, inner) : Handles();
}

bool changes_nothing(const Node& node) {
  switch (node.op()) {
    case Op::kReshape:
      return node.type() == node.operand(0).type();
    case Op::kReverse:
      return std::ranges::all_of(node.ints(Attr::kDims),
                                 [&](int64_t d) { return node.type().shape[d] == 1; });
    case Op::kPad:
      return all_equal(node.indices(Attr::kLow), 0) && all_equal(node.indices(Attr::kHigh), 0) &&
             all_equal(node.ints(Attr::kInterior), 0);
    case Op::kConcatenate:
      return node.operands().size() == 1;
    default:
      return false;
  }
}

}  // namespace

Handles narrow_elementwise(const Match& match) {
  if (info(match.op()).kind != OpKind::kElementwise || match.type().rank() == 0) return {};
  const Handles results = compute_before_expand(match);
  return results.empty() ? compute_before_unsqueeze(match) : results;
}

Handles merge_views(const Match& match) {
  const Node& node = match.node();
  if (match.op() == Op::kUpdateSlice && spans_whole(node, node.operand(1).shape()) &&
      !match.facts().can_fail(node.operand(0))) {
    return {match.operand(1)};
  }
  if (info(match.op()).kind != OpKind::kView) return {};
  const Handle x = match.operand(0);
  const Node& inner = *x.value().node;
  if (match.op() == Op::kExpand) return merge_expand(match, x, inner);
  if (changes_nothing(node)) return {x};
  const Value source = before_expand(x.value());
  if (node.operands().size() == 1 && source.shape().empty()) return {match.spread(match.handle(source))};
  if (match.op() == Op::kReshape && inner.op() == Op::kReshape) {
    return {reshape(match.handle(inner.operand(0)), match.type().shape)};
  }
  if (match.op() == Op::kTranspose) return merge_transpose(match, x, inner);
  return match.op() == Op::kSlice ? merge_slice(match, x, inner) : Handles();
}

Handles write_interior_pad(const Match& match) {
  const Node& node = match.node();
  if (match.op() != Op::kPad || all_equal(node.ints(Attr::kInterior), 0)) return {};
  Cut kept;
  Shape starts;
  Ints steps;
  for (int64_t d = 0; d < match.type().rank(); ++d) {
    const Index& low = node.indices(Attr::kLow)[d];
    const Index& high = node.indices(Attr::kHigh)[d];
    if (!low.is_constant() || !high.is_constant()) return {};
    const int64_t step = node.ints(Attr::kInterior)[d] + 1;
    const auto elements_cut = [&](const Index& edge) { return max(-floor_div(edge, step), 0); };
    kept.starts.push_back(elements_cut(low));
    kept.shape.push_back(node.operand(0).shape()[d] - elements_cut(low) - elements_cut(high));
    const bool is_plain = step == 1 && kept.shape[d] == node.operand(0).shape()[d];
    if (!is_plain && !surely_less_equal(1, kept.shape[d])) return {};
    starts.push_back(low + kept.starts[d] * step);
    steps.push_back(step);
  }
  return {write_slice(match.spread(match.operand(1)), kept.of(match.operand(0)), starts, steps)};
}

}  // namespace lazuli::passes
