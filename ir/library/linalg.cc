#include "lazuli/ir/library/linalg.h"

#include <cmath>

#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/library/matrices.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {
namespace {

using namespace matrices;

Handle padded_to_blocks(const Handle& x) {
  return padded_to(x, whole_blocks(row_count(x)), whole_blocks(column_count(x)));
}

// left * right, with only the first `depth` columns of `left`.
Handle partial_product(const Handle& left, const Handle& right, const Handle& depth) {
  return masked_product(left, right, ~is_row_from(right, depth));
}

// Keeps a nonzero `info`; else gives step + 1 where `failed`.
Handle first_failure(const Handle& info, const Handle& failed, const Handle& step) {
  return select(eq(info, 0) & reshape(failed, info.shape()), convert(step + 1, info.dtype()), info);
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

// Solves a * x = b for the lower triangle of a, one row of x at a time, up to row `count`.
Handle substitute_rows(const Handle& a, const Handle& b, const Handle& count, bool unit_diagonal) {
  if (row_count(a) == 0) return b;
  const auto step = [&](const Handle& i, const Handles& state) {
    const Handle coefficients = row(a, i);
    const Handle rest = row(state[0], i) - partial_product(coefficients, state[0], i);
    return Handles{with_rows(state[0], i, unit_diagonal ? rest : rest / column(coefficients, i))};
  };
  return repeat(count, 1, {b}, step)[0];
}

// The same for any size.
Handle substitute(const Handle& a, const Handle& b, bool unit_diagonal) {
  const Dim size = row_count(a);
  if (!is_blocked(size)) return substitute_rows(a, b, index_of(a, size), unit_diagonal);
  const Handle matrix = padded_to_blocks(a);
  const auto step = [&](const Handle& start, const Handles& state) {
    const Handle strip = rows(matrix, start, kBlock);
    const Handle rest = rows(state[0], start, kBlock) - partial_product(strip, state[0], start);
    const Handle solved =
        substitute_rows(columns(strip, start, kBlock), rest, rows_in_block(start, size), unit_diagonal);
    return Handles{with_rows(state[0], start, solved)};
  };
  const Handle x =
      repeat(index_of(a, size), kBlock, {padded_to(b, whole_blocks(size), column_count(b))}, step)[0];
  return top_left(x, size, column_count(b));
}

// Rows of a matrix less what `depth` rows of its transposed Cholesky factor account for, from the diagonal
// on. They start at row `first`.
Handle unexplained(const Handle& x, const Handle& first, const Handle& factor, const Handle& depth) {
  const Handle above = matrix_transpose(columns(factor, first, row_count(x)));
  return select(is_column_from(x, first), x - partial_product(above, factor, depth), 0);
}

// Turns `count` rows, of the `height` from `start` on, into the factor's. The state is the matrix and `info`.
Handles cholesky_rows(const Handles& from, const Handle& start, const Handle& count, const Dim& height) {
  const Handle j = column_numbers(start.builder(), column_count(from[0]));
  return repeat(count, 1, from, [&](const Handle& done, const Handles& state) {
    const Handle& upper = state[0];
    const Handle i = start + done;
    const Handle rest = unexplained(row(upper, i), i, rows(upper, start, height), done);
    const Handle pivot = column(rest, i);
    const Handle positive = gt(pivot, 0);
    const Handle diagonal = select(positive, sqrt(pivot), NAN);
    const Handle values = select(ge(j, i), select(gt(j, i), rest / diagonal, diagonal), row(upper, i));
    return Handles{with_rows(upper, i, values), first_failure(state[1], ~positive, i)};
  });
}

// The factor is built transposed, so that what each step makes is contiguous. Below its diagonal is waste.
Handles cholesky_upper(const Handle& a, const Handle& info) {
  const Dim size = row_count(a);
  if (size == 0) return {a, info};
  if (!is_blocked(size)) return cholesky_rows({a, info}, zero_index(a), index_of(a, size), size);
  const auto step = [&](const Handle& start, const Handles& state) {
    const Handle& upper = state[0];
    const Handle strip = unexplained(rows(upper, start, kBlock), start, upper, start);
    return cholesky_rows({with_rows(upper, start, strip), state[1]}, start, rows_in_block(start, size),
                         kBlock);
  };
  const Handles state = repeat(index_of(a, size), kBlock, {padded_to_blocks(a), info}, step);
  return {top_left(state[0], size, size), state[1]};
}

// x with two rows or columns of each matrix swapped. `other` has a position for each matrix.
Handle swap_along(const Handle& x, int64_t dim_from_end, const Handle& k, const Handle& other) {
  if (!x.valid()) return x;
  const int64_t dim = x.rank() - dim_from_end;
  Shape shape = x.shape();
  shape[dim] = 2;
  const Handle is_first = eq(x.builder().iota({kInt64, shape}, dim), 0);
  const Handle pair = torch_gather(x, select(is_first, k, other), dim);
  Ints along = dim_range(0, x.rank());
  along[dim] = -1;
  return scatter(x, pair, {select(is_first, other, k)}, {dim}, along);
}

// Swaps the rows of x as `count` steps of elimination did, from step `start` on.
Handle apply_pivots(const Handle& x, const Handle& pivots, const Handle& start, const Handle& count) {
  return repeat(count, 1, {x}, [&](const Handle& done, const Handles& state) {
    return Handles{swap_along(state[0], 2, start + done, row(pivots, start + done))};
  })[0];
}

// An LU factorization under way, as the state of a loop: the matrix, a column of pivots, and `info`.
using Elimination = Handles;

// Takes `count` steps, from step `start` on. The matrix holds only the columns from `start` on, and only its
// first `height` rows are not padding.
Elimination eliminate_columns(Elimination from, const Handle& start, const Handle& count, const Dim& height) {
  Builder& builder = start.builder();
  // The columns are worked on as rows, which are contiguous.
  const Handle i = column_numbers(builder, row_count(from[0]));
  const Handle j = row_numbers(builder, column_count(from[0]));
  from[0] = matrix_transpose(from[0]);
  Elimination to = repeat(count, 1, from, [&](const Handle& c, const Handles& state) {
    const Handle k = start + c;
    const Handle is_candidate = ge(i, k) & lt(i, index_of(k, height));
    const Handle magnitudes = select(is_candidate, abs(row(state[0], c)), -1);
    const Handle best = as_column(convert(argmax(magnitudes, magnitudes.rank() - 1, kInt32), kInt64));
    const Handle swapped = swap_along(state[0], 1, k, best);
    const Handle unscaled = row(swapped, c);
    const Handle pivot = column(unscaled, k);
    const Handle x =
        with_rows(swapped, c, select(gt(i, k), unscaled / select(eq(pivot, 0), 1, pivot), unscaled));
    return Handles{select(gt(i, k) & gt(j, c), x - row(x, c) * column(x, k), x), with_rows(state[1], k, best),
                   first_failure(state[2], eq(pivot, 0), k)};
  });
  to[0] = matrix_transpose(to[0]);
  return to;
}

// Eliminates the block of columns from `start`, and brings the rest of the padded matrix up to date.
Elimination eliminate_block(const Elimination& from, const Handle& start, const Dim& steps,
                            const Dim& height) {
  const Handle count = rows_in_block(start, steps);
  const Elimination block =
      eliminate_columns({columns(from[0], start, kBlock), from[1], from[2]}, start, count, height);
  const Handle& lower = block[0];
  Handle x = apply_pivots(from[0], block[1], start, count);
  x = dynamic_update_slice_in_minor_dims(x, lower, {zero_index(start), start});
  const Handle strip = rows(x, start, kBlock);
  const Handle upper = substitute_rows(rows(lower, start, kBlock), strip, count, /*unit_diagonal=*/true);
  const Handle is_right = is_column_from(x, start + kBlock);
  const Handle is_below = is_row_from(x, start + kBlock);
  x = with_rows(x, start, select(is_right, upper, strip));
  return {select(is_right & is_below, x - matmul(lower, upper), x), block[1], block[2]};
}

LuFactors eliminate(const Handle& a) {
  Builder& builder = a.builder();
  const Dim height = row_count(a);
  const Dim steps = min(height, column_count(a));
  const Handle order = broadcast_to(row_numbers(builder, height), concatenated(batch_of(a), {height, 1}));
  Elimination state = {a, zeros_beside(order, steps, 1), builder.full(0, {kInt32, batch_of(a)})};
  if (steps == 0) return {a, state[1], order, state[2]};
  const Handle count = index_of(a, steps);
  if (is_blocked(steps)) {
    state[0] = padded_to_blocks(a);
    state = repeat(count, kBlock, state, [&](const Handle& start, const Elimination& now) {
      return eliminate_block(now, start, steps, height);
    });
  } else {
    state = eliminate_columns(state, zero_index(a), count, height);
  }
  return {top_left(state[0], height, column_count(a)), state[1],
          apply_pivots(order, state[1], zero_index(a), count), state[2]};
}

}  // namespace

Handle matrix_transpose(const Handle& x) {
  if (x.rank() < 2) return x.builder().fail(invalid("transpose: %s holds no matrix", x.type().to_string()));
  Ints order = dim_range(0, x.rank());
  std::swap(order[x.rank() - 2], order.back());
  return transpose(x, order);
}

CholeskyFactor cholesky(const Handle& a) {
  Builder& builder = a.builder();
  if (const absl::Status status = check_matrices("cholesky", a, true); !status.ok()) {
    return {builder.fail(status), builder.fail(status)};
  }
  const Handles state = cholesky_upper(matrix_transpose(widened(a)), builder.full(0, {kInt32, batch_of(a)}));
  return {convert(select(is_in_lower_triangle(a), matrix_transpose(state[0]), 0), a.dtype()), state[1]};
}

LuFactors lu(const Handle& a) {
  Builder& builder = a.builder();
  if (const absl::Status status = check_matrices("lu", a, false); !status.ok()) {
    const Handle failed = builder.fail(status);
    return {failed, failed, failed, failed};
  }
  const LuFactors factors = eliminate(widened(a));
  return {convert(factors.packed, a.dtype()), convert(as_vector(factors.pivots), kInt32),
          convert(as_vector(factors.permutation), kInt32), factors.info};
}

Handle signed_pivots(const LuFactors& factors) {
  const Handle& packed = factors.packed;
  if (!packed.valid()) return packed;
  const int64_t last = packed.rank() - 1;
  const Handle steps = packed.builder().iota(factors.pivots.type(), last - 1);
  const Handle diagonal = gather(packed, {steps}, {last}, concatenated(dim_range(0, last), {-1}));
  return select(eq(factors.pivots, steps), diagonal, -diagonal);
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
  // With the equations and the unknowns in reverse order, an upper triangle is a lower one.
  const bool is_lower = system.lower != flipped;
  const Ints row_dim = is_lower ? Ints{} : Ints{a.rank() - 2};
  const Ints both_dims = is_lower ? Ints{} : Ints{a.rank() - 2, a.rank() - 1};
  const Handle x =
      reverse(substitute(reverse(matrix, both_dims), reverse(right, row_dim), system.unit_diagonal), row_dim);
  return convert(system.left_side ? x : matrix_transpose(x), b.dtype());
}

Handle solve(const LuFactors& a, const Handle& b) {
  if (const absl::Status status = check_system("solve", a.packed, b, true); !status.ok()) {
    return b.builder().fail(status);
  }
  const Handle permuted = permute_rows(b, as_column(a.permutation));
  return triangular_solve(a.packed, triangular_solve(a.packed, permuted, {.unit_diagonal = true}),
                          {.lower = false});
}

Handle solve(const Handle& a, const Handle& b) {
  if (const absl::Status status = check_system("solve", a, b, true); !status.ok())
    return b.builder().fail(status);
  return convert(solve(lu(widened(a)), widened(b)), b.dtype());
}

}  // namespace lazuli::ir
