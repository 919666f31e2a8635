// Reductions, scans and products.
#include <algorithm>

#include "lazuli/ir/autodiff/rules.h"
#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/lists.h"

namespace lazuli::ir::autodiff {
namespace {

// Moves the elements `distance` places up along `dim`.
Handle shifted(const Handle& x, int64_t dim, int64_t distance, double filler) {
  Shape low(x.rank(), 0);
  Shape high(x.rank(), 0);
  low[dim] = distance;
  high[dim] = -distance;
  return pad(x, filler, low, high);
}

// Those before each element times those after it. Dividing by it would fail at 0.
Handle product_of_others(const Handle& x, const Ints& dims) {
  const Ints order = concatenated(other_dims(x.rank(), dims), dims);
  const Handle moved = transpose(x, order);
  const int64_t last = x.rank() - std::ssize(dims);
  Shape shape(moved.shape().begin(), moved.shape().begin() + last);
  shape.push_back(product(std::span(moved.shape()).subspan(last)));
  const Handle rows = reshape(moved, shape);
  const auto before = [&](const Handle& row) { return scan(shifted(row, last, 1, 1), last, Combiner::kMul); };
  const Handle others = before(rows) * reverse(before(reverse(rows, {last})), {last});
  return transpose(reshape(others, moved.shape()), inverse_permutation(order));
}

void pull_back_reduce(Step& step) {
  const Handle x = step.operand(0);
  const Ints& dims = step.node().ints(Attr::kDims);
  const auto spread = [&](const Handle& y) {
    return broadcast_in_dim(y, x.shape(), other_dims(x.rank(), dims));
  };
  switch (step.node().combiner()) {
    case Combiner::kAdd:
      return step.give(0, spread(step.gradient()));
    case Combiner::kMul:
      return step.give(0, spread(step.gradient()) * product_of_others(x, dims));
    case Combiner::kMax:
    case Combiner::kMin: {
      // A tie is split evenly, and NaN beats all.
      const Handle wins = eq(x, spread(step.result())) | ne(x, x);
      const Handle ties = reduce(convert(wins, std::max(x.dtype(), kFloat32)), dims, Combiner::kAdd);
      return step.give(0, select(wins, spread(convert(step.gradient(), ties.dtype()) / ties), 0));
    }
    case Combiner::kArgMax:
    case Combiner::kArgMin:
      return step.give(0, select(eq(step.operand(1), spread(step.result(1))), spread(step.gradient()), 0));
    default:
      return step.refuse("a custom combiner has no gradient");
  }
}

// The last of a tie has the gradient.
void pull_back_running_extreme(Step& step, int64_t dim) {
  const Handle x = step.operand(0);
  const Handle positions = step.builder().iota({kInt64, x.shape()}, dim);
  const Handle winners = scan(select(eq(x, step.result()) | ne(x, x), positions, 0), dim, Combiner::kMax);
  Ints along = dim_range(0, x.rank());
  along[dim] = -1;
  step.add_into(0, [&](const Handle& sum) {
    return scatter(sum, step.gradient(), {winners}, {dim}, along, Combiner::kAdd);
  });
}

// Affine maps r -> m * r + c of n-vectors, as the n * n entries of m and then the n of c. Gives `second`
// after `first`.
Handles compose_affine(const Handles& first, const Handles& second, int64_t n) {
  Handles composed;
  const auto row_times = [&](int64_t row, int64_t start, int64_t stride) {
    Handle sum = second[row * n] * first[start];
    for (int64_t k = 1; k < n; ++k) sum = sum + second[row * n + k] * first[start + k * stride];
    return sum;
  };
  for (int64_t entry = 0; entry < n * n; ++entry) composed.push_back(row_times(entry / n, entry % n, n));
  for (int64_t row = 0; row < n; ++row) composed.push_back(row_times(row, n * n, 1) + second[n * n + row]);
  return composed;
}

// With y[i] = f(y[i - 1], x[i]), the whole gradient r of y obeys r[i] = g[i] + (df / dy)[i + 1] * r[i + 1]: a
// scan of affine maps, from the end.
void pull_back_recurrence(Step& step, int64_t dim) {
  Builder& builder = step.builder();
  const Handles xs = step.operands(0);
  Handles earlier;
  for (const Handle& y : step.results()) earlier.push_back(shifted(y, dim, 1, 1));
  const Handles combined = step.node().combiner() == Combiner::kCustom
                               ? map_elements(*step.node().bodies()[0], concatenated(earlier, xs))
                               : Handles{earlier[0] * xs[0]};
  Ints floats;
  for (int64_t i = 0; i < std::ssize(xs); ++i) {
    if (is_float(xs[i].dtype())) floats.push_back(i);
  }
  DType dtype = kFloat32;
  for (const int64_t i : floats) dtype = std::max(dtype, xs[i].dtype());
  const auto backward = [&](const Handle& x) { return reverse(convert(x, dtype), {dim}); };

  Handles maps;
  for (const int64_t row : floats) {
    for (const int64_t column : floats) {
      const Handle ones = builder.full(1, combined[column].type());
      const Gradient slope =
          backpropagate({combined[column]}, {ones}, {earlier[row]}, concatenated(earlier, xs))[0];
      maps.push_back(backward(shifted(or_zeros(slope, earlier[row]), dim, -1, 0)));
    }
  }
  for (const int64_t row : floats) maps.push_back(backward(step.gradient(static_cast<int>(row))));
  const int64_t n = std::ssize(floats);
  maps = scan(maps, dim,
              [&](const Handles& first, const Handles& second) { return compose_affine(first, second, n); });

  // The first result is the first element itself.
  const Handle is_first = eq(builder.iota({kInt64, xs[0].shape()}, dim), 0);
  Gradients of_combined(xs.size());
  Handles inputs;
  for (int64_t k = 0; k < n; ++k) {
    const Handle whole = reverse(maps[n * n + k], {dim});
    step.give(floats[k], select(is_first, whole, 0));
    of_combined[floats[k]] = whole;
    inputs.push_back(xs[floats[k]]);
  }
  const Gradients gradients = backpropagate(combined, of_combined, inputs, concatenated(earlier, xs));
  for (int64_t k = 0; k < n; ++k) {
    if (gradients[k]) step.give(floats[k], select(is_first, 0, *gradients[k]));
  }
}

void pull_back_scan(Step& step) {
  const int64_t dim = step.node().integer(Attr::kDim);
  const Combiner combiner = step.node().combiner();
  if (combiner == Combiner::kAdd)
    return step.give(0, reverse(scan(reverse(step.gradient(), {dim}), dim, Combiner::kAdd), {dim}));
  if (combiner == Combiner::kMax || combiner == Combiner::kMin) return pull_back_running_extreme(step, dim);
  pull_back_recurrence(step, dim);
}

// The dims of one side of a dot.
struct Side {
  Side(const Handle& operand, const Ints& batch_dims, const Ints& contracted_dims)
      : value(operand),
        batch(batch_dims),
        contracted(contracted_dims),
        free(other_dims(operand.rank(), concatenated(batch, contracted))) {}

  // This side's contracted dims, in the order that their partners have in `other`.
  Ints contracted_as_in(const Side& other) const {
    Ints dims;
    for (const int64_t partner : sorted(other.contracted))
      dims.push_back(contracted[position_of(other.contracted, partner)]);
    return dims;
  }

  Handle value;
  Ints batch;
  Ints contracted;
  Ints free;
};

void pull_back_dot(Step& step) {
  const Node& node = step.node();
  const Side a(step.operand(0), node.ints(Attr::kLhsBatch), node.ints(Attr::kLhsContract));
  const Side b(step.operand(1), node.ints(Attr::kRhsBatch), node.ints(Attr::kRhsContract));
  const Handle g = step.gradient();
  const int64_t middle = std::ssize(a.batch) + std::ssize(a.free);
  const Ints batch = dim_range(0, std::ssize(a.batch));
  step.give(0, [&] {
    const Handle product = dot(g, b.value, {batch, b.batch, dim_range(middle, g.rank()), b.free});
    const Ints order = concatenated(concatenated(a.batch, a.free), a.contracted_as_in(b));
    return transpose(product, inverse_permutation(order));
  });
  step.give(1, [&] {
    const Handle product = dot(a.value, g, {a.batch, batch, a.free, dim_range(std::ssize(batch), middle)});
    const Ints order = concatenated(concatenated(b.batch, b.contracted_as_in(a)), b.free);
    return transpose(product, inverse_permutation(order));
  });
}

}  // namespace

void pull_back_reduction(Step& step) {
  switch (step.node().op()) {
    case Op::kReduce:
      return pull_back_reduce(step);
    case Op::kScan:
      return pull_back_scan(step);
    case Op::kDot:
      return pull_back_dot(step);
    default:
      return step.refuse("it has no gradient");
  }
}

}  // namespace lazuli::ir::autodiff
