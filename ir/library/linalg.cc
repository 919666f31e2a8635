#include "lazuli/ir/library/linalg.h"

#include <cmath>

#include "lazuli/ir/library/matrices.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {
namespace {

using namespace matrices;

// A large matrix goes a block of rows at a time, so that most of the work is in products. Blocks have one
// shape, so that the code does not grow with the matrix.
constexpr int64_t kBlock = 32;
constexpr int64_t kLargestUnblocked = 64;

bool is_blocked(const Dim& size) { return size.upper_bound() > kLargestUnblocked; }
Dim whole_blocks(const Dim& size) { return kBlock * max(ceil_div(size, kBlock), 1); }

Handle padded_to_blocks(const Handle& x) {
  return padded_to(x, whole_blocks(row_count(x)), whole_blocks(column_count(x)));
}

// How many of `size` rows lie in the block from `start`.
Handle rows_in_block(const Handle& start, const Dim& size) {
  return minimum(index_of(start, size) - start, kBlock);
}

// x - left * right, with only the first `depth` columns of `left`, which are whole blocks.
Handle minus_product(const Handle& x, const Handle& left, const Handle& right, const Handle& depth) {
  return repeat(depth, kBlock, {x}, [&](const Handle& k, const Handles& state) {
    return Handles{state[0] - matmul(columns(left, k, kBlock), rows(right, k, kBlock))};
  })[0];
}

// Keeps a nonzero `info`; else gives step + 1 where `failed`.
Handle first_failure(const Handle& info, const Handle& failed, const Handle& step) {
  return select(eq(info, 0) & reshape(failed, info.shape()), step + 1, info);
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

// Solves a * x = b for the lower triangle of a, one row of x at a time. Rows from `count` on are 0.
Handle substitute_rows(const Handle& a, const Handle& b, const Handle& count, bool unit_diagonal) {
  if (!a.valid() || row_count(a) == 0) return b;
  Builder& builder = a.builder();
  const auto step = [&](const Handle& i, const Handles& state) {
    const Handle coefficients = row(a, i);
    const Handle is_known = lt(column_numbers(builder, row_count(a)), i);
    const Handle rest = row(b, i) - matmul(select(is_known, coefficients, 0), state[0]);
    return Handles{with_rows(state[0], i, unit_diagonal ? rest : rest / column(coefficients, i))};
  };
  return repeat(count, 1, {builder.full(0, b.type())}, step)[0];
}

// The same for any size.
Handle substitute(const Handle& a, const Handle& b, bool unit_diagonal) {
  const Dim& size = row_count(a);
  if (!is_blocked(size)) return substitute_rows(a, b, index_of(a, size), unit_diagonal);
  const Handle matrix = padded_to_blocks(a);
  const auto step = [&](const Handle& start, const Handles& state) {
    const Handle strip = rows(matrix, start, kBlock);
    const Handle rest = minus_product(rows(state[0], start, kBlock), strip, state[0], start);
    const Handle solved =
        substitute_rows(columns(strip, start, kBlock), rest, rows_in_block(start, size), unit_diagonal);
    return Handles{with_rows(state[0], start, solved)};
  };
  const Handle x =
      repeat(index_of(a, size), kBlock, {padded_to(b, whole_blocks(size), column_count(b))}, step)[0];
  return top_left(x, size, column_count(b));
}

// `count` rows of the transposed Cholesky factor, from row `start` on, and the new `info`. `strip` is those
// rows of the matrix, less what the factor's earlier rows account for.
Handles cholesky_rows(const Handle& strip, const Handle& start, const Handle& count, const Handle& info) {
  Builder& builder = strip.builder();
  const auto step = [&](const Handle& r, const Handles& state) {
    const Handle& upper = state[0];
    const Handle i = start + r;
    const Handle rest = row(strip, r) - matmul(matrix_transpose(column(upper, i)), upper);
    const Handle pivot = column(rest, i);
    const Handle positive = gt(pivot, 0);
    const Handle diagonal = select(positive, sqrt(pivot), NAN);
    const Handle j = column_numbers(builder, column_count(rest));
    const Handle values = select(gt(j, i), rest / diagonal, select(eq(j, i), diagonal, 0));
    return Handles{with_rows(upper, r, values), first_failure(state[1], ~positive, i)};
  };
  return repeat(count, 1, {builder.full(0, strip.type()), info}, step);
}

// The factor is built transposed, so that what each step makes is contiguous.
Handles cholesky_upper(const Handle& a, const Handle& info) {
  const Dim& size = row_count(a);
  if (size == 0) return {a, info};
  if (!is_blocked(size)) return cholesky_rows(a, zero_index(a), index_of(a, size), info);
  const auto step = [&](const Handle& start, const Handles& state) {
    const Handle& upper = state[0];
    const Handle above = matrix_transpose(columns(upper, start, kBlock));
    const Handle strip = minus_product(rows(upper, start, kBlock), above, upper, start);
    const Handles next = cholesky_rows(strip, start, rows_in_block(start, size), state[1]);
    return Handles{with_rows(upper, start, next[0]), next[1]};
  };
  const Handles state = repeat(index_of(a, size), kBlock, {padded_to_blocks(a), info}, step);
  return {top_left(state[0], size, size), state[1]};
}

// x with two columns of each matrix swapped. `other` has a position for each matrix.
Handle swap_columns(const Handle& x, const Handle& k, const Handle& other) {
  if (!x.valid()) return x;
  const int64_t last = x.rank() - 1;
  const Handle is_first = eq(column_numbers(x.builder(), 2), 0);
  const Shape shape = concatenated(batch_of(x), {row_count(x), 2});
  const Handle pair = torch_gather(x, broadcast_to(select(is_first, k, other), shape), last);
  Ints along = dim_range(0, last);
  along.push_back(-1);
  return scatter(x, pair, {broadcast_to(select(is_first, other, k), shape)}, {last}, along);
}

// An LU factorization under way. The pivots and the permutation are columns.
LuFactors lu_state(const Handles& state) { return {state[0], state[1], state[2], state[3]}; }

// Takes `count` steps of elimination, from step `start` on. `from.packed` holds only the columns from `start`
// on, and only its first `height` rows are not padding. The permutation is that of these steps alone.
LuFactors eliminate_columns(const LuFactors& from, const Handle& start, const Handle& count,
                            const Dim& height) {
  if (!from.packed.valid()) return from;
  Builder& builder = start.builder();
  // The columns are worked on as rows, which are contiguous.
  const Handle i = column_numbers(builder, row_count(from.packed));
  const Handle j = row_numbers(builder, column_count(from.packed));
  const Shape batch = batch_of(from.packed);
  const auto step = [&](const Handle& c, const Handles& state) {
    const Handle k = start + c;
    const Handle is_candidate = ge(i, k) & lt(i, index_of(k, height));
    const Handle magnitudes = select(is_candidate, abs(row(state[0], c)), -1);
    const Handle best =
        reshape(argmax(magnitudes, from.packed.rank() - 1, kInt32), concatenated(batch, {1, 1}));
    const Handle swapped = swap_columns(state[0], k, best);
    const Handle pivot_row = column(swapped, k);
    const Handle pivot = row(pivot_row, c);
    const Handle factors = row(swapped, c) / select(gt(i, k) & ne(pivot, 0), pivot, 1);
    const Handle eliminated = select(gt(i, k) & gt(j, c), swapped - factors * pivot_row, swapped);
    return Handles{with_rows(eliminated, c, factors), with_rows(state[1], k, best),
                   swap_columns(state[2], k, best), first_failure(state[3], eq(pivot, 0), k)};
  };
  const Handle order = broadcast_to(i, concatenated(batch, {1, row_count(from.packed)}));
  const Handles state =
      repeat(count, 1, {matrix_transpose(from.packed), from.pivots, order, from.info}, step);
  return {matrix_transpose(state[0]), state[1], matrix_transpose(state[2]), state[3]};
}

// Eliminates the block of columns from `start`, and brings the rest of the padded matrix up to date.
Handles eliminate_block(const LuFactors& from, const Handle& start, const Dim& steps, const Dim& height) {
  Builder& builder = start.builder();
  const Handle count = rows_in_block(start, steps);
  const LuFactors block = eliminate_columns({columns(from.packed, start, kBlock), from.pivots, {}, from.info},
                                            start, count, height);
  const Handle permuted = permute_rows(from.packed, block.permutation);
  const Handle upper = substitute_rows(rows(block.packed, start, kBlock), rows(permuted, start, kBlock),
                                       count, /*unit_diagonal=*/true);
  const Handle is_right = ge(column_numbers(builder, column_count(from.packed)), start + kBlock);
  const Handle is_below = ge(row_numbers(builder, row_count(from.packed)), start + kBlock);
  Handle packed = select(is_right & is_below, permuted - matmul(block.packed, upper), permuted);
  packed = with_rows(packed, start, select(is_right, upper, rows(packed, start, kBlock)));
  packed = dynamic_update_slice_in_minor_dims(packed, block.packed, {zero_index(start), start});
  return {packed, block.pivots, permute_rows(from.permutation, block.permutation), block.info};
}

LuFactors eliminate(const Handle& a, const Dim& steps) {
  Builder& builder = a.builder();
  const Shape batch = batch_of(a);
  const Dim& height = row_count(a);
  const Handle matrix = is_blocked(steps) ? padded_to_blocks(a) : a;
  const Handle order = row_numbers(builder, row_count(matrix));
  const Handles first = {matrix, builder.full(0, {kInt32, concatenated(batch, {steps, 1})}),
                         broadcast_to(order, concatenated(batch, order.shape())),
                         builder.full(0, {kInt32, batch})};
  if (steps == 0) return lu_state(first);
  if (!is_blocked(steps))
    return eliminate_columns(lu_state(first), zero_index(a), index_of(a, steps), height);
  const Handles last =
      repeat(index_of(a, steps), kBlock, first, [&](const Handle& start, const Handles& state) {
        return eliminate_block(lu_state(state), start, steps, height);
      });
  return {top_left(last[0], height, column_count(a)), last[1], top_left(last[2], height, 1), last[3]};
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
  const LuFactors factors = eliminate(widened(a), steps);
  return {convert(factors.packed, a.dtype()), reshape(factors.pivots, concatenated(batch, {steps})),
          reshape(factors.permutation, concatenated(batch, {row_count(a)})), factors.info};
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
  const Handle permuted = permute_rows(b, reshape(a.permutation, concatenated(a.permutation.shape(), {1})));
  return triangular_solve(a.packed, triangular_solve(a.packed, permuted, {.unit_diagonal = true}),
                          {.lower = false});
}

Handle solve(const Handle& a, const Handle& b) {
  if (const absl::Status status = check_system("solve", a, b, true); !status.ok())
    return b.builder().fail(status);
  return convert(solve(lu(widened(a)), widened(b)), b.dtype());
}

}  // namespace lazuli::ir
