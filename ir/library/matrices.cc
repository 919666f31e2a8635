#include "lazuli/ir/library/matrices.h"

#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir::matrices {

Shape batch_of(const Handle& x) { return {x.shape().begin(), x.shape().end() - 2}; }

Handle zero_index(const Handle& x) { return x.builder().scalar(0, kInt32); }
Handle row_numbers(Builder& builder, const Dim& count) { return builder.iota({kInt32, {count, 1}}, 0); }
Handle column_numbers(Builder& builder, const Dim& count) { return builder.iota({kInt32, {count}}, 0); }

Handle index_of(const Handle& x, const Dim& value) { return x.builder().size_as(value, kInt32); }

Handle rows(const Handle& x, const Handle& first, int64_t count) {
  return x.valid() ? dynamic_slice_in_minor_dims(x, {first, zero_index(x)}, {count, column_count(x)}) : x;
}

Handle columns(const Handle& x, const Handle& first, int64_t count) {
  return x.valid() ? dynamic_slice_in_minor_dims(x, {zero_index(x), first}, {row_count(x), count}) : x;
}

Handle with_rows(const Handle& x, const Handle& first, const Handle& values) {
  return dynamic_update_slice_in_minor_dims(x, values, {first, zero_index(x)});
}

Handle top_left(const Handle& x, const Dim& height, const Dim& width) {
  return slice_in_minor_dims(x, {0, 0}, {height, width});
}

Handle padded_to(const Handle& x, const Dim& height, const Dim& width) {
  const Shape high = concatenated(Shape(x.rank() - 2, 0), {height - row_count(x), width - column_count(x)});
  return pad(x, 0, Shape(x.rank(), 0), high);
}

Handle permute_rows(const Handle& x, const Handle& order) {
  return torch_gather(x, broadcast_to(order, x.shape()), -2);
}

Handle widened(const Handle& x) { return is_half(x.dtype()) ? convert(x, kFloat32) : x; }

Handles repeat(const Handle& end, int64_t stride, Handles state, LoopBody body) {
  state.push_back(zero_index(end));
  state = while_loop(
      state, [&](const Handles& now) { return lt(now.back(), end); },
      [&](const Handles& now) {
        Handles next = body(now.back(), now);
        next.push_back(now.back() + stride);
        return next;
      });
  state.pop_back();
  return state;
}

absl::Status check_matrices(const char* op_name, const Handle& a, bool square) {
  if (a.rank() >= 2 && is_float(a.dtype()) && (!square || row_count(a) == column_count(a))) {
    return absl::OkStatus();
  }
  return invalid("%s: it takes %smatrices of floats, but got %s", op_name, square ? "square " : "",
                 a.type().to_string());
}

}  // namespace lazuli::ir::matrices
