#include "lazuli/ir/library/decompositions.h"

#include <cmath>
#include <limits>

#include "lazuli/ir/library/linalg.h"
#include "lazuli/ir/library/matrices.h"
#include "lazuli/ir/library/sorting.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {
namespace {

using namespace matrices;

// Jacobi's method converges quadratically, in about 10 sweeps.
constexpr int kMaxSweeps = 60;
// A row this short beside the matrix's largest element is rounding noise, which has no direction.
constexpr double kNegligibleSquare = 1e-36;

// Whether the builder can go on, which it cannot unless `a` holds such matrices.
bool require_matrices(const char* op_name, const Handle& a, bool square) {
  if (const absl::Status status = check_matrices(op_name, a, square); !status.ok()) a.builder().fail(status);
  return a.builder().status().ok();
}

Handle failed(const Handle& x) { return {&x.builder(), {}}; }

Handle as_column(const Handle& vector) { return reshape(vector, concatenated(vector.shape(), {1})); }
Handle as_vector(const Handle& x) {
  return x.valid() ? reshape(x, concatenated(batch_of(x), {row_count(x)})) : x;
}
Handle reduce_rows(const Handle& x, Combiner combiner) {
  return as_column(reduce(x, {x.rank() - 1}, combiner));
}
Handle row_products(const Handle& x, const Handle& y) { return reduce_rows(x * y, Combiner::kAdd); }
Handle row_lengths(const Handle& x) { return sqrt(row_products(x, x)); }

Handle reduce_matrices(const Handle& x, Combiner combiner) {
  return reduce_rows(matrix_transpose(reduce_rows(x, combiner)), combiner);
}

// Dividing by this keeps squares from overflowing or vanishing. It is NaN unless the matrix is finite.
Handle scale_of(const Handle& x) {
  const Handle peak = reduce_matrices(abs(x), Combiner::kMax);
  return select(le(peak, 0), 1, select(lt(peak, INFINITY), peak, NAN));
}

Handle identity_matrices(Builder& builder, DType dtype, const Shape& batch, const Dim& height,
                         const Dim& width) {
  const Handle is_diagonal = eq(row_numbers(builder, height), column_numbers(builder, width));
  return broadcast_to(convert(is_diagonal, dtype), concatenated(batch, {height, width}));
}

// The v of reflection k, from the row that holds it.
Handle reflection_vector(const Handle& packed_row, const Handle& k) {
  const Handle i = column_numbers(k.builder(), packed_row.valid() ? column_count(packed_row) : 0);
  return select(gt(i, k), packed_row, convert(eq(i, k), packed_row.dtype()));
}

Handle reflect_rows(const Handle& x, const Handle& v, const Handle& scale) {
  return x - scale * row_products(x, v) * v;
}

// Turns each row of the upper half of x with its partner in the lower half, until their first `width`
// elements are orthogonal. Returns the new x, and whether any row turned.
Handles rotate_pairs(const Handle& x, const Dim& half, const Dim& width) {
  const Handle upper = slice_in_dim(x, x.rank() - 2, 0, half);
  const Handle lower = slice_in_dim(x, x.rank() - 2, half, half);
  const Handle p = top_left(upper, half, width);
  const Handle q = top_left(lower, half, width);
  const Handle pp = row_products(p, p);
  const Handle qq = row_products(q, q);
  const Handle pq = row_products(p, q);
  const Handle tolerance =
      sqrt(x.builder().size_as(width, kFloat64)) * std::numeric_limits<double>::epsilon();
  const Handle turns = gt(abs(pq), tolerance * sqrt(pp * qq)) & gt(minimum(pp, qq), kNegligibleSquare);
  const Handle cotangent = (qq - pp) / (2 * pq);  // Of twice the angle.
  const Handle slope = 1 / (abs(cotangent) + sqrt(1 + cotangent * cotangent));
  const Handle tangent = select(turns, select(lt(cotangent, 0), -slope, slope), 0);
  const Handle cosine = 1 / sqrt(1 + tangent * tangent);
  const Handle sine = cosine * tangent;
  return {concatenate({cosine * upper - sine * lower, sine * upper + cosine * lower}, x.rank() - 2),
          reduce(reshape(turns, {-1}), {0}, Combiner::kOr)};
}

// As in a round-robin tournament, row 0 stays and the others move on by one seat. After 2 * half - 1 rounds
// each row has met every other, and is back in its place.
Handle next_seats(Builder& builder, const Dim& half) {
  const Handle i = row_numbers(builder, 2 * half);
  const Handle middle = index_of(i, half);
  const Handle in_upper = select(eq(i, 0), 0, select(eq(i, 1), middle, i - 1));
  const Handle in_lower = select(eq(i + 1, 2 * middle), maximum(middle - 1, 1), i + 1);
  return select(lt(i, middle), in_upper, in_lower);
}

// One-sided Jacobi: rotates the rows of x, which is f64 and scaled, until their first `width` elements are
// orthogonal.
Handle orthogonalize_rows(const Handle& x, const Dim& width) {
  if (!x.valid()) return x;
  Builder& builder = x.builder();
  const Dim half = max(ceil_div(row_count(x), 2), 1);
  const Handle seats = next_seats(builder, half);
  const auto round = [&](const Handle& /*number*/, const Handles& state) {
    const Handles rotated = rotate_pairs(state[0], half, width);
    return Handles{permute_rows(rotated[0], seats), state[1] | rotated[1]};
  };
  const auto sweep = [&](const Handles& state) {
    const Handles next =
        repeat(index_of(x, 2 * half - 1), 1, {state[0], builder.scalar(false, kBool)}, round);
    return Handles{next[0], select(next[1], state[1] - 1, 0)};
  };
  const Handles start = {padded_to(x, 2 * half, column_count(x)), builder.scalar(kMaxSweeps, kInt32)};
  const Handles end = while_loop(start, [](const Handles& state) { return gt(state[1], 0); }, sweep);
  return top_left(end[0], row_count(x), column_count(x));
}

// The order of the rows that sorts a column of keys.
Handle sorted_order(const Handle& keys, bool descending) {
  const SortKey key{keys, descending};
  return argsort({&key, 1}, keys.rank() - 2);
}

// For matrices with no more columns than rows.
SingularFactors tall_svd(const Handle& a, bool full) {
  if (!a.valid()) return {a, a, a};
  Builder& builder = a.builder();
  const Dim& height = row_count(a);
  const Dim& width = column_count(a);
  const Handle wide = matrix_transpose(convert(a, kFloat64));
  const Handle scale = scale_of(wide);
  // The identity beside the matrix gathers the rotations.
  const Handle identity = identity_matrices(builder, kFloat64, batch_of(a), width, width);
  const Handle rotated = orthogonalize_rows(concatenate({wide / scale, identity}, a.rank() - 1), height);
  const Handle lengths = row_lengths(top_left(rotated, width, height));
  const Handle order = sorted_order(lengths, /*descending=*/true);
  const Handle sorted = permute_rows(rotated, order);

  // Dividing the rows by their lengths would fail for those that are 0. QR completes the basis instead.
  const QrFactors factors = qr(matrix_transpose(top_left(sorted, width, height)));
  if (!builder.status().ok()) return {failed(a), failed(a), failed(a)};
  const Handle left =
      householder_product({padded_to(factors.packed, height, full ? height : width), factors.scales});
  const Handle r_diagonal = row_products(top_left(factors.packed, width, width), identity);
  const Handle right = slice_in_dim(sorted, a.rank() - 1, height, width);
  return {convert(left, a.dtype()), as_vector(convert(permute_rows(lengths, order) * scale, a.dtype())),
          convert(select(lt(r_diagonal, 0), -right, right), a.dtype())};
}

}  // namespace

QrFactors qr(const Handle& a) {
  if (!require_matrices("qr", a, false)) return {failed(a), failed(a)};
  Builder& builder = a.builder();
  const Dim steps = min(row_count(a), column_count(a));
  // The columns are worked on as rows, which are contiguous.
  const Handle i = column_numbers(builder, row_count(a));
  const Handle j = row_numbers(builder, column_count(a));
  const auto step = [&](const Handle& k, const Handles& state) {
    const Handle x = row(state[0], k);
    const Handle head = column(x, k);
    const Handle rest = select(ge(i, k), x, 0);
    const Handle peak = scale_of(rest);
    const Handle length = peak * row_lengths(rest / peak);
    const Handle is_done = reduce_rows(le(i, k) | eq(x, 0), Combiner::kAnd);
    const Handle diagonal = select(is_done, head, select(lt(head, 0), length, -length));
    const Handle scale = select(is_done, 0, (diagonal - head) / diagonal);
    const Handle packed = select(gt(i, k) & ~is_done, x / (head - diagonal), select(eq(i, k), diagonal, x));
    const Handle reflected = reflect_rows(state[0], reflection_vector(packed, k), scale);
    return Handles{with_rows(select(gt(j, k), reflected, state[0]), k, packed),
                   with_rows(state[1], k, scale)};
  };
  Handles state = {matrix_transpose(widened(a))};
  state.push_back(builder.full(0, {state[0].dtype(), concatenated(batch_of(a), {steps, 1})}));
  if (steps != 0) state = repeat(index_of(a, steps), 1, state, step);
  return {convert(matrix_transpose(state[0]), a.dtype()), as_vector(convert(state[1], a.dtype()))};
}

Handle householder_product(const QrFactors& factors) {
  const Handle& a = factors.packed;
  if (!require_matrices("householder_product", a, false)) return failed(a);
  Builder& builder = a.builder();
  const Handle scales = widened(as_column(factors.scales));
  if (scales.rank() != a.rank() || batch_of(scales) != batch_of(a)) {
    return builder.fail(invalid("householder_product: the scales %s must be a vector for each matrix of %s",
                                factors.scales.type().to_string(), a.type().to_string()));
  }
  const Handle packed = matrix_transpose(widened(a));
  const Handle count = index_of(a, row_count(scales));
  const auto step = [&](const Handle& done, const Handles& state) {
    const Handle k = count - 1 - done;
    return Handles{reflect_rows(state[0], reflection_vector(row(packed, k), k), row(scales, k))};
  };
  Handles state = {identity_matrices(builder, packed.dtype(), batch_of(a), column_count(a), row_count(a))};
  if (row_count(scales) != 0) state = repeat(count, 1, state, step);
  return convert(matrix_transpose(state[0]), a.dtype());
}

Eigensystem symmetric_eigensystem(const Handle& a) {
  if (!require_matrices("symmetric_eigensystem", a, true)) return {failed(a), failed(a)};
  Builder& builder = a.builder();
  const Dim& size = row_count(a);
  const Handle is_lower = ge(row_numbers(builder, size), column_numbers(builder, size));
  const Handle whole = convert(select(is_lower, a, matrix_transpose(a)), kFloat64);
  const Handle scale = scale_of(whole);
  const Handle scaled = whole / scale;
  // The shift makes the matrix positive definite, so that its orthogonalized rows are its eigenvectors.
  const Handle shift = 1 + reduce_matrices(reduce_rows(abs(scaled), Combiner::kAdd), Combiner::kMax);
  const Handle rotated = orthogonalize_rows(
      scaled + shift * identity_matrices(builder, kFloat64, batch_of(a), size, size), size);
  const Handle vectors = rotated / row_lengths(rotated);
  const Handle values = row_products(matmul(vectors, scaled), vectors) * scale;
  const Handle order = sorted_order(values, /*descending=*/false);
  return {as_vector(convert(permute_rows(values, order), a.dtype())),
          convert(matrix_transpose(permute_rows(vectors, order)), a.dtype())};
}

SingularFactors svd(const Handle& a, bool full) {
  if (!require_matrices("svd", a, false)) return {failed(a), failed(a), failed(a)};
  const Dim& height = row_count(a);
  const Dim& width = column_count(a);
  if (surely_less_equal(height + 1, width)) {
    const SingularFactors turned = tall_svd(matrix_transpose(a), full);
    return {matrix_transpose(turned.right), turned.values, matrix_transpose(turned.left)};
  }
  // Rows of zeros make a matrix of symbolic sizes tall.
  const SingularFactors tall = tall_svd(padded_to(a, max(height, width), width), full);
  const Dim count = min(height, width);
  return {top_left(tall.left, height, full ? height : count),
          slice_in_dim(tall.values, a.rank() - 2, 0, count),
          top_left(tall.right, full ? width : count, width)};
}

Handle tridiagonal_solve(const Handle& below, const Handle& diagonal, const Handle& above, const Handle& b) {
  if (!require_matrices("tridiagonal_solve", b, false)) return failed(b);
  Builder& builder = b.builder();
  const int64_t last = b.rank() - 1;
  const Dim& size = row_count(b);
  const Dim& width = column_count(b);
  if (size == 0) return b;
  // An equation is a row: the coefficients of three unknowns in a run, and then its right-hand sides.
  const Handle has_above = lt(row_numbers(builder, size) + 1, index_of(b, size));
  const Handle joined =
      concatenate({as_column(below), as_column(diagonal), select(has_above, as_column(above), 0), b}, last);
  if (!joined.valid()) return joined;
  const Handle equations = padded_to(widened(joined), size + 1, width + 3);
  const auto part = [&](const Handle& equation, int64_t first, const Dim& count = 1) {
    return slice_in_dim(equation, last, first, count);
  };
  const auto without_first_unknown = [&](const Handle& equation) {
    const Handle zero = builder.full(0, part(equation, 0).type());
    return concatenate({part(equation, 1, 2), zero, part(equation, 3, width)}, last);
  };
  const auto eliminate = [&](const Handle& i, const Handles& state) {
    const Handle next = row(equations, i + 1);
    const Handle swaps = gt(abs(part(next, 0)), abs(part(state[0], 0)));
    const Handle pivot = select(swaps, next, state[0]);
    const Handle other = select(swaps, state[0], next);
    return Handles{without_first_unknown(other - part(other, 0) / part(pivot, 0) * pivot),
                   with_rows(state[1], i, pivot)};
  };
  const Handle count = index_of(b, size);
  const Handle first = without_first_unknown(row(equations, zero_index(b)));
  const Handle upper = repeat(count, 1, {first, builder.full(0, equations.type())}, eliminate)[1];
  const auto substitute = [&](const Handle& done, const Handles& state) {
    const Handle i = count - 1 - done;
    const Handle equation = row(upper, i);
    const Handle known = part(equation, 1) * row(state[0], i + 1) + part(equation, 2) * row(state[0], i + 2);
    return Handles{with_rows(state[0], i, (part(equation, 3, width) - known) / part(equation, 0))};
  };
  const Handle zeros = builder.full(0, {equations.dtype(), concatenated(batch_of(b), {size + 2, width})});
  return convert(top_left(repeat(count, 1, {zeros}, substitute)[0], size, width), b.dtype());
}

}  // namespace lazuli::ir
