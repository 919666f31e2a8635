#include <algorithm>

#include "lazuli/ir/inference/inference.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"

namespace lazuli::ir {
namespace {

Ints or_all(Ints list, size_t length, int64_t value) { return list.empty() ? Ints(length, value) : list; }

template <typename List>
bool all_are(const List& list, int64_t length, int64_t value) {
  return std::ssize(list) == length && std::ranges::count(list, typename List::value_type(value)) == length;
}

absl::StatusOr<Shape> infer_missing_dim(const Type& x, Shape shape) {
  const auto missing = std::ranges::find(shape, Dim(-1));
  if (missing == shape.end()) return shape;
  if (std::ranges::count(shape, Dim(-1)) > 1) return invalid("only one entry of %s may be -1", shape);
  LAZULI_RETURN_IF_ERROR(check_shape_size(shape));
  const Index others = -product(shape);
  const std::optional<Index> size = others == 0 ? std::nullopt : exact_quotient(x.element_count(), others);
  if (!size)
    return invalid("no one size in place of the -1 gives %s the %s elements of %s", shape, x.element_count(),
                   x);
  *missing = *size;
  return shape;
}

}  // namespace

Handle as_strided(const Handle& x, Shape shape, Shape strides, Index offset, Site site) {
  return x.builder().add(Op::kAsStrided, {x}, {std::move(shape), std::move(strides), std::move(offset)},
                         site);
}

Handle slice(const Handle& x, Shape starts, Shape shape, Ints steps, Site site) {
  steps = or_all(std::move(steps), x.rank(), 1);
  if (shape == x.shape() && all_are(starts, x.rank(), 0) && all_are(steps, x.rank(), 1)) return x;
  return x.builder().add(Op::kSlice, {x}, {std::move(starts), std::move(shape), std::move(steps)}, site);
}

Handle slice_in_dim(const Handle& x, int64_t dim, Index start, Dim length, int64_t step, Site site) {
  if (const absl::Status status = check_dims({dim}, x.type()); !status.ok())
    return x.builder().fail(in_op(Op::kSlice, status), site);
  Shape starts(x.rank(), 0);
  Shape shape = x.shape();
  Ints steps(x.rank(), 1);
  starts[dim] = std::move(start);
  shape[dim] = std::move(length);
  steps[dim] = step;
  return slice(x, std::move(starts), std::move(shape), std::move(steps), site);
}

Handle dynamic_slice(const Handle& x, const Handles& starts, Shape shape, Site site) {
  return x.builder().add(Op::kDynamicSlice, concatenated({x}, starts), {std::move(shape)}, site);
}

Handle broadcast_to(const Handle& x, Shape shape, Site site) {
  return shape == x.shape() ? x : x.builder().add(Op::kExpand, {x}, {std::move(shape)}, site);
}

Handle broadcast_in_dim(const Handle& x, Shape shape, const Ints& dims, Site site) {
  absl::Status status = check_shape_size(shape);
  if (status.ok()) status = check_dims(dims, {x.dtype(), shape});
  if (std::ssize(dims) != x.rank())
    status = invalid("%s needs one place for each dim, but got %s", x.type(), list_text(dims));
  if (!status.ok()) return x.builder().fail(invalid("broadcast_in_dim: %s", status.message()), site);

  Ints order = dim_range(0, std::ssize(dims));
  std::ranges::sort(order, {}, [&](int64_t d) { return dims[d]; });
  // Leading dims need no 1: expand adds them.
  const int64_t first = dims.empty() ? std::ssize(shape) : dims[order[0]];
  Shape aligned(shape.size() - first, 1);
  for (int64_t d = 0; d < x.rank(); ++d) aligned[dims[d] - first] = x.shape()[d];
  return broadcast_to(reshape(transpose(x, order, site), std::move(aligned), site), std::move(shape), site);
}

Handle transpose(const Handle& x, Ints dims, Site site) {
  if (dims == dim_range(0, x.rank())) return x;
  return x.builder().add(Op::kTranspose, {x}, {std::move(dims)}, site);
}

Handle reshape(const Handle& x, Shape shape, Site site) {
  absl::StatusOr<Shape> resolved = infer_missing_dim(x.type(), std::move(shape));
  if (!resolved.ok()) return x.builder().fail(in_op(Op::kReshape, resolved.status()), site);
  return *resolved == x.shape() ? x : x.builder().add(Op::kReshape, {x}, {*std::move(resolved)}, site);
}

Handle reverse(const Handle& x, Ints dims, Site site) {
  return dims.empty() ? x : x.builder().add(Op::kReverse, {x}, {std::move(dims)}, site);
}

Handle pad(const Handle& x, const Operand& value, Shape low, Shape high, Ints interior, Site site) {
  interior = or_all(std::move(interior), x.rank(), 0);
  if (all_are(low, x.rank(), 0) && all_are(high, x.rank(), 0) && all_are(interior, x.rank(), 0)) return x;
  return x.builder().add(Op::kPad, {x, value.beside(x)},
                         {std::move(low), std::move(high), std::move(interior)}, site);
}

Handle concatenate(const Handles& xs, int64_t dim, Site site) {
  if (xs.empty()) return {};
  if (xs.size() == 1 && dim >= 0 && dim < xs[0].rank()) return xs[0];
  return xs[0].builder().add(Op::kConcatenate, xs, {dim}, site);
}

Handle windows(const Handle& x, Ints dims, Shape window, Ints steps, Ints dilations, Site site) {
  steps = or_all(std::move(steps), dims.size(), 1);
  dilations = or_all(std::move(dilations), dims.size(), 1);
  return x.builder().add(Op::kWindows, {x},
                         {std::move(dims), std::move(window), std::move(steps), std::move(dilations)}, site);
}

Handle as_strided_update(const Handle& target, const Handle& source, Shape strides, Index offset, Site site) {
  return target.builder().add(Op::kAsStridedUpdate, {target, source}, {std::move(strides), std::move(offset)},
                              site);
}

Handle write_slice(const Handle& target, const Handle& source, Shape starts, Ints steps, Site site) {
  steps = or_all(std::move(steps), target.rank(), 1);
  return target.builder().add(Op::kUpdateSlice, {target, source}, {std::move(starts), std::move(steps)},
                              site);
}

Handle dynamic_update_slice(const Handle& target, const Handle& source, const Handles& starts, Site site) {
  return target.builder().add(Op::kDynamicUpdateSlice, concatenated({target, source}, starts), {}, site);
}

Handle gather(const Handle& x, const Handles& indices, Ints dims, Ints along, Site site) {
  return x.builder().add(Op::kGather, concatenated({x}, indices), {std::move(dims), std::move(along)}, site);
}

}  // namespace lazuli::ir
