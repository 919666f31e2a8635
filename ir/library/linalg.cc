#include "lazuli/ir/library/linalg.h"

#include <cmath>

#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"
#include "lazuli/runtime/status.h"

// Rows, columns and single elements keep their dims of size 1 here, so that they broadcast.
namespace lazuli::ir {
namespace {

const Dim& row_count(const Handle& x) { return x.shape()[x.rank() - 2]; }
const Dim& column_count(const Handle& x) { return x.shape().back(); }
Shape batch_of(const Handle& x) { return {x.shape().begin(), x.shape().end() - 2}; }

Shape extended(Shape batch, const Shape& dims) {
  batch.insert(batch.end(), dims.begin(), dims.end());
  return batch;
}

Handle zero_index(const Handle& x) { return x.builder().scalar(0, kInt32); }
Handle row_numbers(Builder& builder, const Dim& count) { return builder.iota({kInt32, {count, 1}}, 0); }
Handle column_numbers(Builder& builder, const Dim& count) { return builder.iota({kInt32, {count}}, 0); }

Handle row(const Handle& x, const Handle& i) {
  return x.valid() ? dynamic_slice_in_minor_dims(x, {i, zero_index(x)}, {1, column_count(x)}) : x;
}

Handle column(const Handle& x, const Handle& j) {
  return x.valid() ? dynamic_slice_in_minor_dims(x, {zero_index(x), j}, {row_count(x), 1}) : x;
}

Handle with_row(const Handle& x, const Handle& i, const Handle& values) {
  return dynamic_update_slice_in_minor_dims(x, values, {i, zero_index(x)});
}

Handle widened(const Handle& x) { return is_half(x.dtype()) ? convert(x, kFloat32) : x; }

// Runs `step` for each i32 from 0 up to but without `count`.
Handles repeat(const Dim& count, Handles state,
               absl::FunctionRef<Handles(const Handle&, const Handles&)> step) {
  if (count == 0) return state;
  Builder& builder = state.front().builder();
  const Handle end = convert(builder.size(count), kInt32);
  state.push_back(builder.scalar(0, kInt32));
  state = while_loop(
      state, [&](const Handles& now) { return lt(now.back(), end); },
      [&](const Handles& now) {
        Handles next = step(now.back(), now);
        next.push_back(now.back() + 1);
        return next;
      });
  state.pop_back();
  return state;
}

// Keeps a nonzero `info`; else gives step + 1 where `failed`.
Handle first_failure(const Handle& info, const Handle& failed, const Handle& step) {
  return select(eq(info, 0) & reshape(failed, info.shape()), step + 1, info);
}

absl::Status check_matrices(const char* op_name, const Handle& a, bool square) {
  if (a.rank() >= 2 && is_float(a.dtype()) && (!square || row_count(a) == column_count(a))) {
    return absl::OkStatus();
  }
  return invalid("%s: it takes %smatrices of floats, but got %s", op_name, square ? "square " : "",
                 a.type().to_string());
}

absl::Status check_system(const char* op_name, const Handle& a, const Handle& b, bool left_side) {
  LAZULI_RETURN_IF_ERROR(check_matrices(op_name, a, true));
  if (b.rank() == a.rank() && b.dtype() == a.dtype() && batch_of(a) == batch_of(b) &&
      row_count(a) == (left_side ? row_count(b) : column_count(b))) {
    return absl::OkStatus();
  }
  return invalid("%s: the right-hand side %s must have the dtype and batch dims of %s, and as many %s",
                 op_name, b.type().to_string(), a.type().to_string(), left_side ? "rows" : "columns");
}

// Row i of the result is row rows[i] of x.
Handle permute_rows(const Handle& x, const Handle& rows) {
  return torch_gather(x, broadcast_to(rows, x.shape()), -2);
}

// Solves a * x = b one row of x at a time.
Handle substitute(const Handle& a, const Handle& b, bool lower, bool unit_diagonal) {
  Builder& builder = a.builder();
  const Dim& size = row_count(a);
  const auto step = [&](const Handle& count, const Handles& state) {
    const Handle i = lower ? count : convert(builder.size(size - 1), kInt32) - count;
    const Handle coefficients = row(a, i);
    const Handle j = column_numbers(builder, size);
    const Handle rest = row(b, i) - matmul(select(lower ? lt(j, i) : gt(j, i), coefficients, 0), state[0]);
    return Handles{with_row(state[0], i, unit_diagonal ? rest : rest / column(coefficients, i))};
  };
  return repeat(size, {builder.full(0, b.type())}, step)[0];
}

}  // namespace

Handle matrix_transpose(const Handle& x) {
  if (x.rank() < 2) return x.builder().fail(invalid("transpose: %s holds no matrix", x.type().to_string()));
  Ints order = dim_range(0, x.rank());
  std::swap(order[x.rank() - 2], order.back());
  return transpose(x, order);
}

// Builds the transposed factor, whose rows are contiguous.
CholeskyFactor cholesky(const Handle& a) {
  Builder& builder = a.builder();
  if (const absl::Status status = check_matrices("cholesky", a, true); !status.ok()) {
    return {builder.fail(status), builder.fail(status)};
  }
  const Handle matrix = widened(a);
  const auto step = [&](const Handle& i, const Handles& state) {
    const Handle& upper = state[0];
    const Handle rest =
        matrix_transpose(column(matrix, i)) - matmul(matrix_transpose(column(upper, i)), upper);
    const Handle pivot = column(rest, i);
    const Handle positive = gt(pivot, 0);
    const Handle diagonal = select(positive, sqrt(pivot), NAN);
    const Handle j = column_numbers(builder, column_count(a));
    const Handle values = select(gt(j, i), rest / diagonal, select(eq(j, i), diagonal, 0));
    return Handles{with_row(upper, i, values), first_failure(state[1], ~positive, i)};
  };
  const Handles state =
      repeat(row_count(a), {builder.full(0, matrix.type()), builder.full(0, {kInt32, batch_of(a)})}, step);
  return {convert(matrix_transpose(state[0]), a.dtype()), state[1]};
}

LuFactors lu(const Handle& a) {
  Builder& builder = a.builder();
  if (const absl::Status status = check_matrices("lu", a, false); !status.ok()) {
    const Handle failed = builder.fail(status);
    return {failed, failed, failed, failed};
  }
  const Shape batch = batch_of(a);
  const Dim steps = min(row_count(a), column_count(a));
  const Handle i = row_numbers(builder, row_count(a));
  const Handle j = column_numbers(builder, column_count(a));
  const auto step = [&](const Handle& k, const Handles& state) {
    const Handle magnitudes = select(ge(i, k), abs(column(state[0], k)), -1);
    const Handle best = reshape(argmax(magnitudes, a.rank() - 2, kInt32), extended(batch, {1, 1}));
    const Handle rows = select(eq(i, k), best, select(eq(i, best), k, i));
    const Handle swapped = permute_rows(state[0], rows);
    const Handle pivot_row = row(swapped, k);
    const Handle pivot = column(pivot_row, k);
    const Handle factors = column(swapped, k) / select(eq(pivot, 0), 1, pivot);
    const Handle eliminated = select(eq(j, k), factors, swapped - factors * pivot_row);
    return Handles{select(gt(i, k) & ge(j, k), eliminated, swapped), with_row(state[1], k, best),
                   permute_rows(state[2], rows), first_failure(state[3], eq(pivot, 0), k)};
  };
  const Handles state =
      repeat(steps,
             {widened(a), builder.full(0, {kInt32, extended(batch, {steps, 1})}),
              broadcast_to(i, extended(batch, {row_count(a), 1})), builder.full(0, {kInt32, batch})},
             step);
  return {convert(state[0], a.dtype()), reshape(state[1], extended(batch, {steps})),
          reshape(state[2], extended(batch, {row_count(a)})), state[3]};
}

Handle triangular_solve(const Handle& a, const Handle& b, TriangularSystem system) {
  if (const absl::Status status = check_system("triangular_solve", a, b, system.left_side); !status.ok()) {
    return a.builder().fail(status);
  }
  // x * a = b is a^T * x^T = b^T.
  const bool flipped = system.transpose == system.left_side;
  const Handle matrix = widened(flipped ? matrix_transpose(a) : a);
  const Handle right = widened(system.left_side ? b : matrix_transpose(b));
  if (!matrix.valid() || !right.valid()) return right;
  const Handle x = substitute(matrix, right, system.lower != flipped, system.unit_diagonal);
  return convert(system.left_side ? x : matrix_transpose(x), b.dtype());
}

Handle solve(const LuFactors& a, const Handle& b) {
  if (const absl::Status status = check_system("solve", a.packed, b, true); !status.ok()) {
    return b.builder().fail(status);
  }
  const Handle permuted = permute_rows(b, reshape(a.permutation, extended(a.permutation.shape(), {1})));
  return triangular_solve(a.packed, triangular_solve(a.packed, permuted, {.unit_diagonal = true}),
                          {.lower = false});
}

Handle solve(const Handle& a, const Handle& b) {
  if (const absl::Status status = check_system("solve", a, b, true); !status.ok())
    return b.builder().fail(status);
  return convert(solve(lu(widened(a)), widened(b)), b.dtype());
}

}  // namespace lazuli::ir
