// Gather and scatter.
#include <cmath>

#include "lazuli/ir/autodiff/rules.h"
#include "lazuli/ir/lists.h"

namespace lazuli::ir::autodiff {
namespace {

// The index in a signed dtype that holds every coordinate below `size`. What was too large stays so.
Handle as_coordinate(const Handle& index, const Dim& size) {
  const bool is_narrow = index.dtype() == kInt32 || byte_width(index.dtype()) < 4;
  const Handle bounded = index.dtype() == kUInt64 ? minimum(index, kMaxExtent) : index;
  return convert(bounded, is_narrow && size.upper_bound() <= INT32_MAX / 2 ? kInt32 : kInt64);
}

Handle size_beside(const Handle& index, const Dim& size) {
  return convert(index.builder().size(size), index.dtype());
}

// As a loss picks the score of each label.
bool picks_one_of_each_row(const Node& gather) {
  const Ints& dims = gather.ints(Attr::kDims);
  Shape picked = gather.operand(0).shape();
  Ints along = dim_range(0, std::ssize(picked));
  picked[dims[0]] = 1;
  along[dims[0]] = -1;
  return dims.size() == 1 && gather.type().shape == picked && gather.ints(Attr::kAlong) == along;
}

void pull_back_gather(Step& step) {
  const Handle g = step.gradient();
  const Ints& dims = step.node().ints(Attr::kDims);
  const Ints& along = step.node().ints(Attr::kAlong);
  Handles indices = step.operands(1);
  for (size_t j = 0; j < dims.size(); ++j) {
    const Dim size = step.operand(0).shape()[dims[j]];
    const Dim run = along[dims[j]] == -1 ? 1 : g.shape()[along[dims[j]]];
    const Handle index = as_coordinate(indices[j], size);
    indices[j] = clamp(index, 0, size_beside(index, size - run));
  }
  // A comparison fuses with its readers, where a scatter would first store a tensor of zeros.
  if (picks_one_of_each_row(step.node())) {
    const Handle positions = step.builder().iota({indices[0].dtype(), step.operand(0).shape()}, dims[0]);
    return step.give(0, select(eq(positions, indices[0]), g, 0));
  }
  step.add_into(0, [&](const Handle& sum) { return scatter(sum, g, indices, dims, along, Combiner::kAdd); });
}

// Where the updates of a scatter go.
class Places {
 public:
  explicit Places(const Step& step)
      : indices_(step.operands(2)),
        dims_(step.node().ints(Attr::kDims)),
        along_(step.node().ints(Attr::kAlong)) {}

  Handle merge(const Handle& target, const Handle& updates, Combiner combiner) const {
    return scatter(target, updates, indices_, dims_, along_, combiner);
  }

  // For each update, the element of x at its place, or 0 if it is dropped.
  Handle read(const Handle& x) const {
    Builder& builder = x.builder();
    Handles coordinates;
    Ints along = along_;
    Handle is_inside = builder.scalar(true, kBool);
    for (size_t j = 0; j < dims_.size(); ++j) {
      const Dim& size = x.shape()[dims_[j]];
      Handle coordinate = as_coordinate(indices_[j], size);
      // A gather would move a run that hangs over the edge, so each element gets its own coordinate.
      if (const int64_t run = std::exchange(along[dims_[j]], -1); run != -1)
        coordinate = coordinate + builder.iota(coordinate.type(), run);
      is_inside = is_inside & ge(coordinate, 0) & lt(coordinate, size_beside(coordinate, size));
      coordinates.push_back(coordinate);
    }
    return select(is_inside, gather(x, coordinates, dims_, along), 0);
  }

 private:
  Handles indices_;
  Ints dims_;
  Ints along_;
};

// Only the last update of a place has a gradient.
void pull_back_assignment(Step& step, const Places& places) {
  const Handle g = step.gradient();
  step.give(0, [&] { return places.merge(g, zeros_like(step.operand(1)), Combiner::kAssign); });
  step.give(1, [&] {
    const Handle numbers = serial_numbers(step.operand(1));
    const Handle unwritten = step.builder().full(-1, {numbers.dtype(), g.shape()});
    return select(eq(places.read(places.merge(unwritten, numbers, Combiner::kAssign)), numbers),
                  places.read(g), 0);
  });
}

// A tie is split evenly. A target that holds the identity only stands for "no update yet", and joins no tie.
void pull_back_scattered_extreme(Step& step, const Places& places) {
  const Handle target_wins = eq(step.operand(0), step.result());
  const bool is_max = step.node().combiner() == Combiner::kMax;
  const Handle target_ties = target_wins & ne(step.operand(0), is_max ? -INFINITY : INFINITY);
  const Handle update_wins = eq(step.operand(1), places.read(step.result()));
  const Handle ties =
      places.merge(convert(target_ties, kInt32), convert(update_wins, kInt32), Combiner::kAdd);
  const Handle share = step.gradient() / convert(maximum(ties, 1), step.result().dtype());
  step.give(0, select(target_ties | (target_wins & eq(ties, 0)), share, 0));
  step.give(1, select(update_wins, places.read(share), 0));
}

// The product of a place's other factors. Zeros are kept apart, as they cannot be divided out.
void pull_back_scattered_product(Step& step, const Places& places) {
  const auto merge = [&](auto part, Combiner combiner) {
    return places.merge(part(step.operand(0)), part(step.operand(1)), combiner);
  };
  const auto nonzero = [](const Handle& x) { return select(eq(x, 0), 1, x); };
  const auto zero_count = [](const Handle& x) { return convert(eq(x, 0), kInt32); };
  // It is 0, but has the gradient that a second derivative needs.
  const auto zero = [](const Handle& x) { return select(eq(x, 0), x, 0); };
  const Handles totals = {step.gradient() * merge(nonzero, Combiner::kMul), merge(zero_count, Combiner::kAdd),
                          merge(zero, Combiner::kAdd)};
  for (const int i : {0, 1}) {
    const auto total = [&](int which) { return i == 0 ? totals[which] : places.read(totals[which]); };
    const Handle x = step.operand(i);
    const Handle other_zeros = total(1) - zero_count(x);
    const Handle factor = select(eq(other_zeros, 0), 1, select(eq(other_zeros, 1), total(2) - zero(x), 0));
    step.give(i, total(0) / nonzero(x) * factor);
  }
}

void pull_back_scatter(Step& step) {
  const Combiner combiner = step.node().combiner();
  if (combiner == Combiner::kCustom) return step.refuse("a custom combiner has no gradient");
  if (step.result().type().element_count() == 0) return;
  const Places places(step);
  if (combiner == Combiner::kAssign) return pull_back_assignment(step, places);
  if (combiner == Combiner::kMul) return pull_back_scattered_product(step, places);
  if (combiner != Combiner::kAdd) return pull_back_scattered_extreme(step, places);
  step.give(0, step.gradient());
  step.give(1, [&] { return places.read(step.gradient()); });
}

}  // namespace

void pull_back_indexing(Step& step) {
  return step.node().op() == Op::kGather ? pull_back_gather(step) : pull_back_scatter(step);
}

}  // namespace lazuli::ir::autodiff
