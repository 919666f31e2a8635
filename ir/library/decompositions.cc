#include "lazuli/ir/library/decompositions.h"

#include <cmath>

#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/library/linalg.h"
#include "lazuli/ir/library/matrices.h"
#include "lazuli/ir/library/qr_iteration.h"
#include "lazuli/ir/library/reflections.h"
#include "lazuli/ir/library/sorting.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {
namespace {

using namespace matrices;

// Whether the builder can go on, which it cannot unless `a` holds such matrices.
bool require_matrices(const char* op_name, const Handle& a, bool square) {
  if (const absl::Status status = check_matrices(op_name, a, square); !status.ok()) a.builder().fail(status);
  return a.builder().status().ok();
}

Handle failed(const Handle& x) { return {&x.builder(), {}}; }

// Dividing by this keeps squares from overflowing or vanishing. It is NaN unless the matrix is finite.
Handle scale_of(const Handle& x) {
  const Handle peak = largest_magnitude(x);
  return select(le(peak, 0), 1, select(lt(peak, INFINITY), peak, NAN));
}

// The order of the rows that sorts a column of keys.
Handle sorted_order(const Handle& keys, bool descending) {
  const SortKey key{keys, descending};
  return argsort({&key, 1}, keys.rank() - 2);
}

// A column of 1 and -1 that makes the largest element of each row positive. The iteration's own signs jump
// with its number of sweeps.
Handle leading_signs(const Handle& x) {
  const Handle is_negative = lt(reduce_rows(x, Combiner::kMax), -reduce_rows(x, Combiner::kMin));
  return select(is_negative, x.builder().scalar(-1, x.dtype()), 1);
}

// The vectors of the reflections in rows of a transposed QR factorization, which start at row `first`.
Handle unpacked_vectors(const Handle& packed, const Handle& first) {
  const Handle k = first + row_numbers(first.builder(), row_count(packed));
  const Handle i = column_numbers(first.builder(), column_count(packed));
  return select(gt(i, k), packed, convert(eq(i, k), packed.dtype()));
}

// Takes `count` steps of a transposed QR factorization, from step `start` on. The state is the rows from
// `start` on, and all the scales.
Handles triangulate_rows(const Handles& from, const Handle& start, const Handle& count) {
  const Handle i = column_numbers(start.builder(), column_count(from[0]));
  return repeat(count, 1, from, [&](const Handle& done, const Handles& state) {
    const Handle k = start + done;
    const Handle before = row(state[0], done);
    const auto [reflection, diagonal] = shorten_row(before, k);
    const Handle packed = select(gt(i, k), reflection.vector, select(eq(i, k), diagonal, before));
    return Handles{reflect_rows(with_rows(state[0], done, packed), reflection, done + 1),
                   with_rows(state[1], k, reflection.scale)};
  });
}

// The packed factors, transposed, and a column of their scales.
Handles triangulate(const Handle& x) {
  const Dim steps = min(row_count(x), column_count(x));
  const Handle count = index_of(x, steps);
  if (steps == 0) return {x, zeros_beside(x, 0, 1)};
  if (!is_blocked(steps)) return triangulate_rows({x, zeros_beside(x, steps, 1)}, zero_index(x), count);
  const Handles first = {padded_to(x, whole_blocks(row_count(x)), column_count(x)),
                         zeros_beside(x, whole_blocks(steps), 1)};
  const Handles last = repeat(count, kBlock, first, [&](const Handle& start, const Handles& state) {
    const Handles done =
        triangulate_rows({rows(state[0], start, kBlock), state[1]}, start, rows_in_block(start, steps));
    const Reflection block{unpacked_vectors(done[0], start), rows(done[1], start, kBlock), start};
    return Handles{
        reflect_rows_by_block(with_rows(state[0], start, done[0]), block, start + kBlock, Order::kForward),
        done[1]};
  });
  return {top_left(last[0], row_count(x), column_count(x)), top_left(last[1], steps, 1)};
}

// The reflections of one side of a matrix, as three values of a loop's state: a row for each vector, and
// columns of their scales and of what the shortened rows end with.
struct Reflections {
  static Reflections empty(const Handle& x, const Dim& count, const Dim& width) {
    return {zeros_beside(x, count, width), zeros_beside(x, count, 1), zeros_beside(x, count, 1)};
  }
  static Reflections in(const Handles& state, size_t first) {
    return {state[first], state[first + 1], state[first + 2]};
  }

  Handles state() const { return {vectors, scales, ends}; }
  Reflections with(const Handle& k, const ShortenedRow& shortened) const {
    return {with_rows(vectors, k, shortened.reflection.vector),
            with_rows(scales, k, shortened.reflection.scale), with_rows(ends, k, shortened.end)};
  }
  Handle basis(const Dim& count) const { return basis_of_reflections(vectors, scales, count); }
  // Of the band, if reflection k starts at position k + 1.
  Handle couplings() const {
    const Handle wide = convert(ends, kFloat64);
    return concatenate({zeros_beside(wide, 1, 1), wide}, wide.rank() - 2);
  }

  Handle vectors;
  Handle scales;
  Handle ends;
};

Band tridiagonalize(const Handle& a) {
  const Dim size = row_count(a);
  const Handles start = concatenated({a}, Reflections::empty(a, size, size).state());
  const Handles end = repeat(size, start, [](const Handle& k, const Handles& state) {
    const ShortenedRow shortened = shorten_row(row(state[0], k), k + 1);
    return concatenated({reflect_both_sides(state[0], shortened.reflection)},
                        Reflections::in(state, 1).with(k, shortened).state());
  });
  const Handle diagonal = reduce_rows(select(is_on_diagonal(a), end[0], 0), Combiner::kAdd);
  const Reflections side = Reflections::in(end, 1);
  return {convert(diagonal, kFloat64), side.couplings(), {side.basis(size)}};
}

// Of matrices with no more columns than rows. The left basis has `count` rows.
Band bidiagonalize(const Handle& a, const Dim& count) {
  const Dim width = column_count(a);
  const Handles sides = concatenated(Reflections::empty(a, width, row_count(a)).state(),
                                     Reflections::empty(a, width, width).state());
  const auto step = [](const Handle& k, const Handles& state) {
    const ShortenedRow left = shorten_row(row(state[0], k), k);
    const Handle upright = matrix_transpose(reflect_rows(state[0], left.reflection, k + 1));
    const ShortenedRow right = shorten_row(row(upright, k), k + 1);
    return concatenated({matrix_transpose(reflect_rows(upright, right.reflection, k + 1))},
                        concatenated(Reflections::in(state, 1).with(k, left).state(),
                                     Reflections::in(state, 4).with(k, right).state()));
  };
  const Handles end = repeat(width, concatenated({matrix_transpose(a)}, sides), step);
  const Reflections left = Reflections::in(end, 1);
  const Reflections right = Reflections::in(end, 4);
  return {convert(left.ends, kFloat64), right.couplings(), {left.basis(count), right.basis(width)}};
}

// For matrices with no more columns than rows.
SingularFactors tall_svd(const Handle& a, bool full) {
  const Handle x = widened(a);
  const Handle scale = scale_of(x);
  const Band band = diagonalize_bidiagonal(bidiagonalize(x / scale, full ? row_count(a) : column_count(a)));
  const Handle values = abs(band.diagonal) * convert(scale, kFloat64);
  const Handle order = sorted_order(values, /*descending=*/true);
  const Handle signs = leading_signs(band.bases[1]);
  const Handle paired =
      top_left(band.bases[0], column_count(a), row_count(a)) * select(lt(band.diagonal, 0), -signs, signs);
  const Handle left = update_slice_in_minor_dims(band.bases[0], permute_rows(paired, order), {0, 0});
  const Handle right = band.bases[1] * signs;
  return {convert(matrix_transpose(left), a.dtype()),
          as_vector(convert(permute_rows(values, order), a.dtype())),
          convert(permute_rows(right, order), a.dtype())};
}

}  // namespace

QrFactors qr(const Handle& a) {
  if (!require_matrices("qr", a, false)) return {failed(a), failed(a)};
  // The columns are worked on as rows, which are contiguous.
  const Handles end = triangulate(matrix_transpose(widened(a)));
  return {convert(matrix_transpose(end[0]), a.dtype()), as_vector(convert(end[1], a.dtype()))};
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
  const Handle vectors = unpacked_vectors(matrix_transpose(widened(a)), zero_index(a));
  return convert(matrix_transpose(basis_of_reflections(vectors, scales, column_count(a))), a.dtype());
}

Eigensystem symmetric_eigensystem(const Handle& a) {
  if (!require_matrices("symmetric_eigensystem", a, true)) return {failed(a), failed(a)};
  const Handle whole = widened(select(is_in_lower_triangle(a), a, matrix_transpose(a)));
  const Handle scale = scale_of(whole);
  const Band band = diagonalize_symmetric(tridiagonalize(whole / scale));
  const Handle values = band.diagonal * convert(scale, kFloat64);
  const Handle order = sorted_order(values, /*descending=*/false);
  const Handle vectors = band.bases[0] * leading_signs(band.bases[0]);
  return {as_vector(convert(permute_rows(values, order), a.dtype())),
          convert(matrix_transpose(permute_rows(vectors, order)), a.dtype())};
}

SingularFactors svd(const Handle& a, bool full) {
  if (!require_matrices("svd", a, false)) return {failed(a), failed(a), failed(a)};
  const Dim height = row_count(a);
  const Dim width = column_count(a);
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
  const Dim size = row_count(b);
  const Dim width = column_count(b);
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
  const Handle zeros = zeros_beside(equations, size + 2, width);
  return convert(top_left(repeat(count, 1, {zeros}, substitute)[0], size, width), b.dtype());
}

}  // namespace lazuli::ir
