// Views and view-updates. Where a geometry serves both, a roll decides whether to read or to write.
#include <algorithm>

#include "lazuli/tests/support/generator.h"

namespace lazuli::test {

using namespace ir;

Item Generator::updated(const Item& x, const Shape& shape, absl::FunctionRef<Handle(const Handle&)> write) {
  const Item source = value_of({x.dtype(), shape});
  return {write(source.handle), std::max(x.bound, source.bound)};
}

Items Generator::strided(const Item& x) {
  const Index count = x.handle.type().element_count();
  Shape shape;
  Shape strides;
  Index offset = 0;
  if (count.is_constant() && dice_.one_in(2)) {
    // Any geometry that fits, with gaps and overlaps.
    int64_t room = count.constant() - 1;
    if (room < 0) return {};
    for (int64_t rank = dice_.between(0, 3); rank > 0; --rank) {
      const int64_t size = dice_.between(1, 19);
      const int64_t stride =
          std::min(dice_.one_of<int64_t>({0, 1, 1, 2, 3, 19, room}), room / std::max<int64_t>(size - 1, 1));
      shape.push_back(size);
      strides.push_back(stride);
      room -= (size - 1) * stride;
    }
    offset = dice_.between(0, room);
  } else {
    // What a transpose and slices of x give.
    const Shape dense = row_major_strides(x.shape());
    for (const int64_t d : dice_.distinct(x.rank(), x.rank())) {
      const int64_t start = std::min(dice_.below(3), x.shape()[d].lower_bound());
      shape.push_back(x.shape()[d] - start);
      strides.push_back(dense[d]);
      offset += dense[d] * start;
    }
  }
  const Item view(as_strided(x.handle, shape, strides, offset), x.bound);
  if (!is_usable({view})) return {};
  if (dice_.one_in(2)) return {view};
  pool_.push_back(view);
  return {updated(
      x, shape, [&](const Handle& source) { return as_strided_update(x.handle, source, strides, offset); })};
}

Items Generator::sliced(const Item& x) {
  Shape starts;
  Shape shape;
  Shape other_starts;
  Ints steps;
  for (const Dim& size : x.shape()) {
    const int64_t least = std::max<int64_t>(size.lower_bound(), 0);
    const int64_t cut = dice_.between(0, dice_.one_in(4) ? least * 7 / 8 : std::min<int64_t>(least / 2, 2));
    steps.push_back(dice_.one_in(4) ? dice_.between(2, 3) : 1);
    shape.push_back(ceil_div(size - cut, steps.back()));
    starts.push_back(dice_.between(0, cut));
    other_starts.push_back(dice_.between(0, cut));
  }
  const Item view(slice(x.handle, starts, shape, steps), x.bound);
  if (!is_usable({view})) return {};
  if (dice_.one_in(2)) return {view};
  // The update then often reads a part of its own target, as a stencil does.
  pool_.push_back(view);
  return {updated(x, shape,
                  [&](const Handle& source) { return write_slice(x.handle, source, other_starts, steps); })};
}

Items Generator::windowed(const Item& x) {
  Shape shape;
  Handles starts;
  for (const Dim& size : x.shape()) {
    const bool is_whole = size.lower_bound() < 1 || dice_.one_in(2);
    shape.push_back(is_whole ? size : dice_.one_in(2) ? 1 : dice_.between(1, size.lower_bound()));
    starts.push_back(index_into(size, {}));
  }
  if (dice_.one_in(2)) return {{dynamic_slice(x.handle, starts, shape), x.bound}};
  return {updated(x, shape,
                  [&](const Handle& source) { return dynamic_update_slice(x.handle, source, starts); })};
}

Items Generator::expanded(const Item& x) {
  const int64_t position = dice_.between(0, x.rank());
  Shape shape = x.shape();
  shape.insert(shape.begin() + position, random_dim(most_elements_ / volume(shape)));
  Ints dims;
  for (int64_t d = 0; d < x.rank(); ++d) dims.push_back(d < position ? d : d + 1);
  return {{broadcast_in_dim(x.handle, shape, dims), x.bound}};
}

Items Generator::reordered(const Item& x) {
  if (dice_.one_in(3))
    return {{reverse(x.handle, dice_.distinct(dice_.between(0, x.rank()), x.rank())), x.bound}};
  return {{transpose(x.handle, dice_.distinct(x.rank(), x.rank())), x.bound}};
}

// Splits the dims into factors, and groups those anew.
Items Generator::reshaped(const Item& x) {
  Shape factors;
  for (const Dim& size : x.shape()) {
    const int64_t divisor = dice_.one_of<int64_t>({2, 2, 3, 4, 8});
    const std::optional<Index> rest = exact_quotient(size, divisor);
    if (rest) factors.push_back(divisor);
    factors.push_back(rest.value_or(size));
  }
  if (dice_.one_in(2)) std::ranges::reverse(factors);
  Shape shape;
  for (const Dim& factor : factors) {
    if (shape.empty() || dice_.one_in(2)) shape.push_back(1);
    shape.back() *= factor;
  }
  if (dice_.one_in(5)) shape.insert(shape.begin() + dice_.between(0, std::ssize(shape)), 1);
  return {{reshape(x.handle, shape), x.bound}};
}

Items Generator::padded(const Item& x) {
  Shape low;
  Shape high;
  Ints interior;
  for (const Dim& size : x.shape()) {
    const int64_t most_cut = std::clamp<int64_t>(size.lower_bound() / 2, 0, 2);
    const bool changes = !dice_.one_in(3);
    low.push_back(changes ? dice_.between(-most_cut, 3) : 0);
    high.push_back(changes ? dice_.between(-most_cut, 9) : 0);
    interior.push_back(changes && dice_.one_in(4) ? dice_.between(1, 2) : 0);
  }
  return {updated(x, {}, [&](const Handle& value) { return pad(x.handle, value, low, high, interior); })};
}

Items Generator::concatenated(const Item& x) {
  if (x.rank() == 0 || largest(x.handle.type().element_count()) > most_elements_) return {};
  const int64_t dim = dice_.below(x.rank());
  Handles parts = {x.handle};
  double bound = x.bound;
  for (int64_t count = dice_.between(1, 3); count > 0; --count) {
    Type type = x.handle.type();
    if (dice_.one_in(2)) type.shape[dim] = random_dim(largest(type.shape[dim]));
    const Item part = value_of(type);
    parts.insert(parts.begin() + dice_.between(0, std::ssize(parts)), part.handle);
    bound = std::max(bound, part.bound);
  }
  return {{concatenate(parts, dim), bound}};
}

Items Generator::sliding(const Item& x) {
  if (x.rank() == 0) return {};
  const Ints dims = dice_.distinct(dice_.between(1, std::min<int64_t>(x.rank(), 2)), x.rank());
  Shape window;
  Ints steps;
  Ints dilations;
  for (const int64_t dim : dims) {
    window.push_back(dice_.between(1, std::clamp<int64_t>(largest(x.shape()[dim]), 1, 4)));
    steps.push_back(dice_.between(1, 3));
    dilations.push_back(dice_.one_in(4) ? 2 : 1);
  }
  return {{windows(x.handle, dims, window, steps, dilations), x.bound}};
}

}  // namespace lazuli::test
