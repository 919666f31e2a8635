// Views and view-updates. A view's gradient is added at the addresses that it read.
#include <algorithm>

#include "lazuli/ir/autodiff/rules.h"
#include "lazuli/ir/geometry.h"
#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/strided.h"

namespace lazuli::ir::autodiff {
namespace {

// Up to this part of a tensor, a slice is added in place, so that many slices cost no more than one pass.
constexpr int64_t kSlicesPerSum = 4;

StridedView strided_view_of(const Node& node, const Shape& sizes) {
  return {sizes, node.indices(Attr::kStrides), node.index(Attr::kOffset)};
}

bool may_overlap(const StridedView& view) {
  return overlap_of({sizes_of(view.sizes), sizes_of(view.strides), Size(view.offset)}) != Overlap::kNone;
}

// For each position p in g, start + sum of p[d] * strides[d], which is below `limit`.
Handle coordinates(const Handle& g, const Shape& strides, const Index& start, const Dim& limit) {
  Builder& builder = g.builder();
  const DType dtype = position_dtype(limit);
  Handle sum = broadcast_to(convert(builder.size(start), dtype), g.shape());
  for (int64_t d = 0; d < g.rank(); ++d) {
    if (strides[d] == 0 || g.shape()[d] == 1) continue;
    sum = sum + builder.iota({dtype, g.shape()}, d) * convert(builder.size(strides[d]), dtype);
  }
  return sum;
}

void pull_back_as_strided(Step& step) {
  Handle g = step.gradient();
  StridedView view = strided_view_of(step.node(), g.shape());
  Ints repeated;
  for (int64_t d = 0; d < g.rank(); ++d) {
    if (view.strides[d] != 0 || view.sizes[d].lower_bound() < 1) continue;
    repeated.push_back(d);
    view.sizes[d] = 1;
  }
  if (!repeated.empty()) g = reshape(reduce(g, repeated, Combiner::kAdd), view.sizes);
  step.add_into(0, [&](const Handle& sum) {
    if (!may_overlap(view)) {
      return as_strided_update(sum, as_strided(sum, view.sizes, view.strides, view.offset) + g, view.strides,
                               view.offset);
    }
    const Dim length = sum.type().element_count();
    const Handle addresses = coordinates(g, view.strides, view.offset, length);
    return reshape(scatter(reshape(sum, {length}), g, {addresses}, {0}, {-1}, Combiner::kAdd), sum.shape());
  });
}

void pull_back_slice(Step& step) {
  const Handle g = step.gradient();
  const Type whole = step.operand(0).type();
  const Shape& starts = step.node().indices(Attr::kStarts);
  const Ints& steps = step.node().ints(Attr::kSteps);
  if (step.has_sum(0) && surely_less_equal(g.type().element_count() * kSlicesPerSum, whole.element_count())) {
    return step.add_into(0, [&](const Handle& sum) {
      return write_slice(sum, slice(sum, starts, g.shape(), steps) + g, starts, steps);
    });
  }
  Shape high;
  Ints interior;
  for (int64_t d = 0; d < g.rank(); ++d) {
    const Dim& size = g.shape()[d];
    interior.push_back(steps[d] - 1);
    high.push_back(whole.shape[d] - starts[d] - size - max(size - 1, 0) * interior[d]);
  }
  step.give(0, pad(g, 0, starts, high, interior));
}

void pull_back_pad(Step& step) {
  const Handle g = step.gradient();
  const Handle x = step.operand(0);
  const Shape& low = step.node().indices(Attr::kLow);
  const Shape& high = step.node().indices(Attr::kHigh);
  const Ints& interior = step.node().ints(Attr::kInterior);
  step.give(0, [&] {
    // What the pad cut off comes back as zeros.
    Shape cut_low;
    Shape cut_high;
    Shape starts;
    Ints steps;
    for (int64_t d = 0; d < x.rank(); ++d) {
      cut_low.push_back(max(-low[d], 0));
      cut_high.push_back(max(-high[d], 0));
      starts.push_back(low[d] + cut_low[d]);
      steps.push_back(interior[d] + 1);
    }
    return slice(pad(g, 0, cut_low, cut_high), starts, x.shape(), steps);
  });
  step.give(1, [&] {
    return select(pad(step.builder().full(false, {kBool, x.shape()}), true, low, high, interior), g, 0);
  });
}

void pull_back_concatenate(Step& step) {
  const int64_t dim = step.node().integer(Attr::kDim);
  Index start = 0;
  for (int64_t i = 0; i < std::ssize(step.node().operands()); ++i) {
    const Dim length = step.operand(i).shape()[dim];
    step.give(i, [&] { return slice_in_dim(step.gradient(), dim, start, length); });
    start += length;
  }
}

// Windows that lie within their own steps are laid side by side.
Handle tiled(const Handle& g, const Node& node) {
  const Type& whole = node.operand(0).type();
  const Ints& dims = node.ints(Attr::kDims);
  Shape gaps(g.rank(), 0);
  Ints order;
  Shape covered;
  Shape rest;
  for (int64_t d = 0; d < whole.rank(); ++d) {
    order.push_back(d);
    covered.push_back(g.shape()[d]);
    if (const int64_t j = position_of(dims, d); j < std::ssize(dims)) {
      const int64_t step = node.ints(Attr::kSteps)[j];
      gaps[order.emplace_back(whole.rank() + j)] = step - node.indices(Attr::kWindow)[j];
      covered[d] *= step;
    }
    rest.push_back(whole.shape[d] - covered[d]);
  }
  const Handle steps = transpose(pad(g, 0, Shape(g.rank(), 0), gaps), order);
  return pad(reshape(steps, covered), 0, Shape(whole.rank(), 0), rest);
}

void pull_back_windows(Step& step) {
  const Node& node = step.node();
  const Handle g = step.gradient();
  const Type& whole = node.operand(0).type();
  const Ints& dims = node.ints(Attr::kDims);
  bool are_disjoint = true;
  Handles indices;
  Ints along = dim_range(0, whole.rank());
  for (int64_t j = 0; j < std::ssize(dims); ++j) {
    Shape strides(g.rank(), 0);
    const Index stride = strides[dims[j]] = node.ints(Attr::kSteps)[j];
    const Index dilation = strides[whole.rank() + j] = node.ints(Attr::kDilations)[j];
    const Dim& length = whole.shape[dims[j]];
    are_disjoint &= dilation == 1 && surely_less_equal(node.indices(Attr::kWindow)[j], stride) &&
                    stride.constant() <= length.upper_bound();
    indices.push_back(coordinates(g, strides, 0, length));
    along[dims[j]] = -1;
  }
  if (are_disjoint) return step.give(0, tiled(g, node));
  step.add_into(0, [&](const Handle& sum) { return scatter(sum, g, indices, dims, along, Combiner::kAdd); });
}

// An element that a later one overwrote has no gradient.
Handle read_survivors(const Handle& g, const Handle& source, const StridedView& view) {
  const auto read = [&](const Handle& x) { return as_strided(x, view.sizes, view.strides, view.offset); };
  if (!may_overlap(view)) return read(g);
  const Handle numbers = serial_numbers(source);
  const Handle unwritten = g.builder().full(-1, {numbers.dtype(), g.shape()});
  return select(eq(read(as_strided_update(unwritten, numbers, view.strides, view.offset)), numbers), read(g),
                0);
}

}  // namespace

void pull_back_view(Step& step) {
  const Node& node = step.node();
  const Handle g = step.gradient();
  if (g.type().element_count() == 0) return;
  switch (node.op()) {
    case Op::kAsStrided:
      return pull_back_as_strided(step);
    case Op::kSlice:
      return pull_back_slice(step);
    case Op::kDynamicSlice:
      return step.add_into(0, [&](const Handle& sum) {
        const Handles starts = step.operands(1);
        return dynamic_update_slice(sum, dynamic_slice(sum, starts, g.shape()) + g, starts);
      });
    case Op::kExpand:
      return step.give(0, g);
    case Op::kTranspose:
      return step.give(0, transpose(g, inverse_permutation(node.ints(Attr::kDims))));
    case Op::kReshape:
      return step.give(0, reshape(g, node.operand(0).shape()));
    case Op::kReverse:
      return step.give(0, reverse(g, node.ints(Attr::kDims)));
    case Op::kPad:
      return pull_back_pad(step);
    case Op::kConcatenate:
      return pull_back_concatenate(step);
    case Op::kWindows:
      return pull_back_windows(step);
    default:
      return step.refuse("it has no gradient");
  }
}

void pull_back_update(Step& step) {
  const Node& node = step.node();
  const Handle g = step.gradient();
  const Handle source = step.operand(1);
  step.give(0, [&] {
    Handles operands = step.operands(0);
    operands[0] = g;
    operands[1] = zeros_like(source);
    return step.builder().add(node.op(), operands, {node.attributes().begin(), node.attributes().end()});
  });
  step.give(1, [&] {
    if (node.op() == Op::kAsStridedUpdate)
      return read_survivors(g, source, strided_view_of(node, source.shape()));
    if (node.op() == Op::kDynamicUpdateSlice) return dynamic_slice(g, step.operands(2), source.shape());
    return slice(g, node.indices(Attr::kStarts), source.shape(), node.ints(Attr::kSteps));
  });
}

}  // namespace lazuli::ir::autodiff
