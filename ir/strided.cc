#include "lazuli/ir/strided.h"

#include <algorithm>

#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"

namespace lazuli::ir {
namespace {

// A view as a slice of its storage, reshaped to `frame`.
struct Box {
  Shape frame;
  Shape starts;
  Shape sizes;
  Ints steps;
  Ints dims;  // The view's dims that move, by falling stride: the order of their axes in the frame.
  Ints axes;
};

class BoxFinder {
 public:
  BoxFinder(const StridedView& view, Example example) : view_(view), example_(example) {
    for (int64_t d = 0; d < std::ssize(view.sizes); ++d) {
      if (view.sizes[d] == 1 || view.strides[d] == 0) continue;
      auto place = dims_.end();
      while (place != dims_.begin() && holds(view.strides[place[-1]] + 1, view.strides[d])) --place;
      dims_.insert(place, d);
    }
  }

  std::optional<Box> find(const Shape& storage) const {
    if (std::optional<Box> box = fit(storage)) return box;
    const std::optional<Shape> frame = frame_from_strides(product(storage));
    return frame ? fit(*frame) : std::nullopt;
  }

 private:
  // Whether a <= b.
  bool holds(const Index& a, const Index& b) const {
    return surely_less_equal(a, b) || example_(b - a).value_or(-1) >= 0;
  }

  std::optional<Index> divide(const Index& x, const Index& divisor) const {
    if (std::optional<Index> quotient = exact_quotient(x, divisor)) return quotient;
    if (!holds(1, divisor) || !holds(mod(x, divisor), 0)) return std::nullopt;
    return floor_div(x, divisor);
  }

  // The frame that has an axis for each stride; the smallest stride is a step along the last axis.
  std::optional<Shape> frame_from_strides(Index rest) const {
    Shape frame;
    for (int64_t i = 0; i + 1 < std::ssize(dims_); ++i) {
      const Index& stride = view_.strides[dims_[i]];
      const std::optional<Index> size = divide(rest, stride);
      if (!size) return std::nullopt;
      frame.push_back(*size);
      rest = stride;
    }
    frame.push_back(rest);
    return frame;
  }

  std::optional<Box> fit(const Shape& frame) const {
    const Shape units = row_major_strides(frame);
    Box box{.frame = frame, .dims = dims_};
    size_t placed = 0;
    Index offset = view_.offset;
    for (size_t axis = 0; axis < frame.size(); ++axis) {
      Index size = 1;
      int64_t step = 1;
      if (placed < dims_.size() && frame[axis] != 1) {
        const std::optional<Index> ratio = exact_quotient(view_.strides[dims_[placed]], units[axis]);
        if (ratio && ratio->is_constant() && ratio->constant() > 0) {
          size = view_.sizes[dims_[placed++]];
          step = ratio->constant();
          box.axes.push_back(static_cast<int64_t>(axis));
        }
      }
      Index start = 0;
      // The last axis takes what is left of a symbolic offset, even if that must be 0.
      if ((size != frame[axis] || axis + 1 == frame.size()) && offset != 0) {
        if (!holds(1, units[axis])) return std::nullopt;
        start = floor_div(offset, units[axis]);
        offset -= start * units[axis];
      }
      if (!holds(start + (size - 1) * step + 1, frame[axis])) return std::nullopt;
      box.starts.push_back(start);
      box.sizes.push_back(size);
      box.steps.push_back(step);
    }
    if (placed < dims_.size() || offset != 0) return std::nullopt;
    return box;
  }

  const StridedView& view_;
  Example example_;
  Ints dims_;
};

// For each of `wanted`, its position in `present`.
Ints permutation(const Ints& present, const Ints& wanted) {
  Ints positions;
  for (const int64_t dim : wanted) positions.push_back(position_of(present, dim));
  return positions;
}

// Reshapes x, whose dims are the view's `present` ones, to `shape` with them in the `wanted` order.
Handle reorder(const Handle& x, const StridedView& view, const Ints& present, const Ints& wanted,
               Shape shape) {
  if (present == wanted) return reshape(x, std::move(shape));
  return reshape(transpose(reshape(x, picked(view.sizes, present)), permutation(present, wanted)),
                 std::move(shape));
}

}  // namespace

Handle read_strided(const Handle& x, const StridedView& view, Example example) {
  if (product(view.sizes) == 0) return x.builder().full(0, {x.dtype(), view.sizes});
  const std::optional<Box> box = BoxFinder(view, example).find(x.shape());
  if (!box) return as_strided(x, view.sizes, view.strides, view.offset);

  Shape unexpanded(view.sizes.size(), 1);
  for (const int64_t dim : box->dims) unexpanded[dim] = view.sizes[dim];
  const Handle block = slice(reshape(x, box->frame), box->starts, box->sizes, box->steps);
  return broadcast_to(reorder(block, view, box->dims, sorted(box->dims), unexpanded), view.sizes);
}

Handle write_strided(const Handle& target, const Handle& source, const StridedView& view, Example example) {
  if (product(view.sizes) == 0) return target;
  const std::optional<Box> box = BoxFinder(view, example).find(target.shape());
  if (!box || product(box->sizes) != product(view.sizes)) {
    return as_strided_update(target, source, view.strides, view.offset);
  }
  const Handle block = reorder(source, view, sorted(box->dims), box->dims, box->sizes);
  if (box->sizes == box->frame) return reshape(block, target.shape());
  return reshape(write_slice(reshape(target, box->frame), block, box->starts, box->steps), target.shape());
}

Handle write_strided_at(const Handle& target, const Handle& source, const StridedView& view, int64_t dim,
                        const Handle& start) {
  if (!source.valid() || product(source.shape()) == 0) return target;
  Builder& builder = target.builder();
  std::optional<Box> box = BoxFinder(view, no_example).find(target.shape());
  const auto is_unit = [](int64_t step) { return step == 1; };
  if (!box || !contains(box->dims, dim) || !std::ranges::all_of(box->steps, is_unit)) {
    Handles starts(view.sizes.size(), builder.size(0));
    starts[dim] = start;
    return write_strided(target, dynamic_update_slice(read_strided(target, view), source, starts), view);
  }

  const int64_t axis = box->axes[position_of(box->dims, dim)];
  Handles starts;
  for (const Index& first : box->starts) starts.push_back(builder.size(first));
  starts[axis] = starts[axis] + start;
  box->sizes[axis] = source.shape()[dim];
  const Handle block = reorder(source, {.sizes = source.shape()}, sorted(box->dims), box->dims, box->sizes);
  return reshape(dynamic_update_slice(reshape(target, box->frame), block, starts), target.shape());
}

}  // namespace lazuli::ir
