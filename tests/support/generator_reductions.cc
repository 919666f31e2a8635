// Gather, and the ops that combine elements.
#include <algorithm>

#include "lazuli/tests/support/generator.h"

namespace lazuli::test {

using namespace ir;

namespace {

// Both of its parts depend on the order of the elements.
Handles custom_combiner(const Handles& accumulated, const Handles& next) {
  Handles results = {select(ne(next[0], 0), next[0], accumulated[0])};
  if (next.size() > 1) results.push_back(accumulated[1] * 3 + next[1] + convert(next[0], next[1].dtype()));
  return results;
}

Items items_of(const Handles& handles) { return {handles.begin(), handles.end()}; }

double bound_after(Combiner combiner, const Item& x, double terms) {
  return combiner == Combiner::kAdd ? x.bound * terms : kWild;
}

}  // namespace

Combiner Generator::random_combiner(DType dtype) {
  using enum Combiner;
  if (is_float(dtype)) return dice_.one_of<Combiner>({kAdd, kAdd, kAdd, kMul, kMax, kMax, kMin, kCustom});
  return dice_.one_of<Combiner>({kAdd, kAdd, kMul, kMax, kMin, kAnd, kOr, kXor, kCustom});
}

// x, or values made from it that combine to the same result in any order.
Item Generator::combinable(const Item& x, Combiner combiner, double terms) {
  if (combiner == Combiner::kAdd) return summable(x, terms);
  if (combiner == Combiner::kMul && is_float(x.dtype()))
    return {select(gt(x.handle, 0), builder_.scalar(1, x.dtype()), -1), 1};
  return x;
}

Handles Generator::custom_inputs(const Item& x) {
  if (dice_.one_in(2)) return {x.handle};
  return {x.handle, value_of({random_dtype(Op::kPopcount), x.shape()}).handle};
}

Items Generator::indexed(const Item& x) {
  if (x.rank() == 0) return {};
  const bool writes = dice_.one_in(2);
  const Ints dims = dice_.distinct(dice_.one_in(3) ? dice_.between(1, x.rank()) : 1, x.rank());
  Shape shape;
  Ints along(x.rank(), -1);
  for (int64_t d = 0; d < x.rank(); ++d) {
    const Dim& size = x.shape()[d];
    const bool has_index = std::ranges::count(dims, d) > 0;
    if (has_index && !writes && size.lower_bound() < 1) return {};
    if (has_index && (size.lower_bound() < 1 || !dice_.one_in(4))) continue;
    along[d] = std::ssize(shape);
    shape.push_back(has_index ? dice_.between(1, size.lower_bound()) : size);
  }
  // The indices vary along these new dims, and sometimes along the rest too.
  const Shape batch = random_shape(dice_.one_of<int64_t>({0, 1, 1, 1, 2}), most_elements_ / volume(shape));
  const int64_t position = dice_.one_in(2) ? 0 : dice_.between(0, std::ssize(shape));
  Shape index_shape = dice_.one_in(3) ? shape : Shape(shape.size(), 1);
  shape.insert(shape.begin() + position, batch.begin(), batch.end());
  index_shape.insert(index_shape.begin() + position, batch.begin(), batch.end());
  for (int64_t& dim : along) dim += dim >= position ? std::ssize(batch) : 0;

  Handles indices;
  for (const int64_t d : dims) indices.push_back(broadcast_to(index_into(x.shape()[d], index_shape), shape));
  if (writes) return scattered(x, indices, dims, along);
  return {{gather(x.handle, indices, dims, along), x.bound}};
}

Items Generator::scattered(const Item& x, const Handles& indices, const Ints& dims, const Ints& along) {
  const Shape& shape = indices[0].shape();
  const double terms = volume(shape) + 1;
  Combiner combiner = dice_.one_in(4) ? Combiner::kAssign : random_combiner(x.dtype());
  if (combiner == Combiner::kCustom) {
    const Handles targets = custom_inputs(x);
    Handles updates;
    for (const Handle& target : targets) updates.push_back(value_of({target.dtype(), shape}).handle);
    return items_of(scatter(targets, updates, indices, dims, along, custom_combiner));
  }
  const Item target = combinable(x, combiner, terms);
  const Item updates = combinable(value_of({x.dtype(), shape}), combiner, terms);
  // A scatter rounds to its own dtype after each update.
  const bool rounds =
      is_half(x.dtype()) && std::max(target.bound, updates.bound) * terms > exact_integer_limit(x.dtype());
  if (combiner == Combiner::kAdd && rounds) combiner = Combiner::kMax;
  return {scatter(target.handle, updates.handle, indices, dims, along, combiner)};
}

Items Generator::reduced(const Item& x) {
  if (x.rank() == 0) return {};
  const Ints dims = dice_.distinct(dice_.one_in(3) ? dice_.between(0, x.rank()) : 1, x.rank());
  if (dims.size() == 1 && dice_.one_in(5)) {
    return items_of(arg_reduce(x.handle, dims[0], dice_.one_in(2) ? Combiner::kArgMax : Combiner::kArgMin,
                               dice_.one_in(2) ? kInt32 : kInt64));
  }
  const Combiner combiner = random_combiner(x.dtype());
  if (combiner == Combiner::kCustom) {
    const Handles inputs = custom_inputs(x);
    Handles initial;
    for (const Handle& input : inputs) initial.push_back(value_of({input.dtype(), {}}).handle);
    return items_of(reduce(inputs, initial, dims, custom_combiner));
  }
  double terms = 1;
  Shape kept = x.shape();
  for (const int64_t dim : dims) terms *= largest(std::exchange(kept[dim], 1));
  const Item input = combinable(x, combiner, terms);
  const Item result(reduce(input.handle, dims, combiner), bound_after(combiner, input, terms));
  if (dice_.one_in(2)) return {result};
  // As in a softmax, the result goes back to the elements that it came from.
  pool_.emplace_back(reshape(result.handle, kept), result.bound);
  return binary(x);
}

Items Generator::scanned(const Item& x) {
  if (x.rank() == 0) return {};
  const int64_t dim = dice_.below(x.rank());
  const Combiner combiner = random_combiner(x.dtype());
  if (combiner == Combiner::kCustom) return items_of(scan(custom_inputs(x), dim, custom_combiner));
  const double terms = largest(x.shape()[dim]);
  const Item input = combinable(x, combiner, terms);
  return {{scan(input.handle, dim, combiner), bound_after(combiner, input, terms)}};
}

Items Generator::contracted(const Item& x) {
  const int64_t paired = dice_.between(std::min<int64_t>(x.rank(), 1),
                                       dice_.one_in(2) ? x.rank() : std::min<int64_t>(x.rank(), 1));
  const int64_t contracted_count = dice_.one_in(4) ? dice_.between(0, paired) : std::min<int64_t>(paired, 1);
  const int64_t rank = paired + dice_.one_of<int64_t>({0, 1, 1, 1, 2});
  const Ints x_dims = dice_.distinct(paired, x.rank());
  const Ints y_dims = dice_.distinct(rank, rank);
  Shape shape(rank, 1);
  DotDims dims;
  int64_t terms = 1;
  for (int64_t j = 0; j < paired; ++j) {
    shape[y_dims[j]] = x.shape()[x_dims[j]];
    (j < contracted_count ? dims.lhs_contract : dims.lhs_batch).push_back(x_dims[j]);
    (j < contracted_count ? dims.rhs_contract : dims.rhs_batch).push_back(y_dims[j]);
    if (j < contracted_count) terms *= std::max<int64_t>(largest(shape[y_dims[j]]), 1);
  }
  const int64_t largest_part = std::max({volume(shape), volume(x.shape()) / terms, int64_t{1}});
  const Shape free = random_shape(rank - paired, std::min<int64_t>(most_elements_ / largest_part, 130));
  for (int64_t j = paired; j < rank; ++j) shape[y_dims[j]] = free[j - paired];

  Item a = summable(x, 3.0 * terms);
  Item b = summable(value_of({x.dtype(), shape}), std::max(a.bound, 1.0) * terms);
  if (dice_.one_in(2)) {
    std::swap(a, b);
    dims = {dims.rhs_batch, dims.lhs_batch, dims.rhs_contract, dims.lhs_contract};
  }
  return {{dot(a.handle, b.handle, dims), a.bound * b.bound * terms}};
}

Items Generator::sorted(const Item& x) {
  if (x.rank() == 0) return {};
  const Dim& length = x.shape().back();
  const Dim count = dice_.one_in(2) ? length : dice_.between(0, std::max<int64_t>(length.lower_bound(), 0));
  return {sort_positions(convert(x.handle, random_dtype(Op::kSort)), count)};
}

}  // namespace lazuli::test
