#include "lazuli/ir/library/matrices.h"

#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir::matrices {

Dim row_count(const Handle& x) { return x.rank() < 2 ? 1 : x.shape()[x.rank() - 2]; }
Dim column_count(const Handle& x) { return x.rank() < 2 ? 1 : x.shape().back(); }

Shape batch_of(const Handle& x) {
  return x.rank() < 2 ? Shape() : Shape(x.shape().begin(), x.shape().end() - 2);
}

Handle zero_index(const Handle& x) { return x.builder().scalar(0, kInt64); }
Handle row_numbers(Builder& builder, const Dim& count) { return builder.iota({kInt64, {count, 1}}, 0); }
Handle column_numbers(Builder& builder, const Dim& count) { return builder.iota({kInt64, {count}}, 0); }

Handle index_of(const Handle& x, const Dim& value) { return x.builder().size_as(value, kInt64); }

Handle is_row_from(const Handle& x, const Handle& first) {
  return ge(row_numbers(first.builder(), row_count(x)), first);
}

Handle is_column_from(const Handle& x, const Handle& first) {
  return ge(column_numbers(first.builder(), column_count(x)), first);
}

Handle is_on_diagonal(const Handle& x) {
  return eq(row_numbers(x.builder(), row_count(x)), column_numbers(x.builder(), column_count(x)));
}

Handle is_in_lower_triangle(const Handle& x) {
  return ge(row_numbers(x.builder(), row_count(x)), column_numbers(x.builder(), column_count(x)));
}

Handle rows(const Handle& x, const Handle& first, const Dim& count) {
  return dynamic_slice_in_minor_dims(x, {first, zero_index(x)}, {count, column_count(x)});
}

Handle columns(const Handle& x, const Handle& first, const Dim& count) {
  return dynamic_slice_in_minor_dims(x, {zero_index(x), first}, {row_count(x), count});
}

Handle with_rows(const Handle& x, const Handle& first, const Handle& values) {
  return dynamic_update_slice_in_minor_dims(x, values, {first, zero_index(x)});
}

Handle top_left(const Handle& x, const Dim& height, const Dim& width) {
  return slice_in_minor_dims(x, {0, 0}, {height, width});
}

Handle padded_to(const Handle& x, const Dim& height, const Dim& width) {
  const Shape high =
      concatenated(Shape(batch_of(x).size(), 0), {height - row_count(x), width - column_count(x)});
  return pad(x, 0, Shape(x.rank(), 0), high);
}

Handle permute_rows(const Handle& x, const Handle& order) {
  return torch_gather(x, broadcast_to(order, x.shape()), -2);
}

Handle as_column(const Handle& vector) { return reshape(vector, concatenated(vector.shape(), {1})); }

Handle as_vector(const Handle& column) {
  return reshape(column, concatenated(batch_of(column), {row_count(column)}));
}

Handle reduce_rows(const Handle& x, Combiner combiner) { return reduce_keeping(x, {x.rank() - 1}, combiner); }

Handle largest_magnitude(const Handle& x) {
  return reduce_keeping(abs(x), {x.rank() - 2, x.rank() - 1}, Combiner::kMax);
}

Handle zeros_beside(const Handle& x, const Dim& height, const Dim& width) {
  return x.builder().full(0, {x.dtype(), concatenated(batch_of(x), {height, width})});
}

Handle masked_product(const Handle& left, const Handle& right, const Handle& is_term) {
  const Shape shape = concatenated(batch_of(right), {1, row_count(right), column_count(right)});
  const Handle terms = select(is_term, as_column(left) * reshape(right, shape), 0);
  return reduce(terms, {terms.rank() - 2}, Combiner::kAdd);
}

Handle rows_in_block(const Handle& start, const Dim& size) {
  return minimum(index_of(start, size) - start, kBlock);
}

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

Handles repeat(const Dim& count, Handles state, LoopBody body) {
  const Handle end = index_of(state.front(), count);
  return count == 0 ? state : repeat(end, 1, std::move(state), body);
}

absl::Status check_matrices(const char* op_name, const Handle& a, bool square) {
  if (a.rank() >= 2 && is_float(a.dtype()) && (!square || row_count(a) == column_count(a))) {
    return absl::OkStatus();
  }
  return invalid("%s: it takes %smatrices of floats, but got %s", op_name, square ? "square " : "",
                 a.type().to_string());
}

}  // namespace lazuli::ir::matrices
