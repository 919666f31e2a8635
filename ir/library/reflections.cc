#include "lazuli/ir/library/reflections.h"

#include "lazuli/ir/library/linalg.h"
#include "lazuli/ir/library/matrices.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"

namespace lazuli::ir::matrices {
namespace {

// scale * x * v, and 0 before `first_row`.
Handle scaled_projections(const Handle& x, const Reflection& reflection, const Handle& first_row) {
  const Handle terms = select(is_column_from(x, reflection.first), x * reflection.vector, 0);
  return select(is_row_from(x, first_row), reflection.scale * reduce_rows(terms, Combiner::kAdd), 0);
}

}  // namespace

ShortenedRow shorten_row(const Handle& x, const Handle& first) {
  const Handle is_in_tail = is_column_from(x, first + 1);
  const Handle rest = select(is_column_from(x, first), x, 0);
  const Handle head = column(rest, first);
  const Handle tail_peak = largest_magnitude(select(is_in_tail, x, 0));
  const Handle is_short = eq(tail_peak, 0);
  // In units of the peak, squares neither overflow nor vanish.
  const Handle peak = select(is_short, 1, maximum(tail_peak, abs(head)));
  const Handle scaled = rest / peak;
  const Handle length = sqrt(reduce_rows(scaled * scaled, Combiner::kAdd));
  const Handle end = select(lt(head, 0), length, -length);
  const Handle step = head / peak - end;
  const Handle vector = select(is_in_tail, scaled * select(is_short, 0, 1 / step),
                               convert(is_column_from(x, first), x.dtype()));
  return {{vector, select(is_short, 0, -step / end), first}, select(is_short, head, end * peak)};
}

Handle reflect_rows(const Handle& x, const Reflection& reflection, const Handle& first_row) {
  const Handle changes = is_row_from(x, first_row) & is_column_from(x, reflection.first);
  return select(changes, x - scaled_projections(x, reflection, first_row) * reflection.vector, x);
}

Handle reflect_rows_by_block(const Handle& x, const Reflection& block, const Handle& first_row, Order order) {
  const auto& [vectors, scales, first] = block;
  // Each reflection takes its share of a row after those before it have taken theirs.
  const Handle overlaps = scales * matmul(vectors, matrix_transpose(vectors));
  const Handle gauges = matrix_transpose(triangular_solve(
      overlaps, scales * vectors, {.lower = order == Order::kForward, .unit_diagonal = true}));
  const Handle is_below = is_row_from(x, first_row);
  const Handle shares = select(is_below, masked_product(x, gauges, is_row_from(gauges, first)), 0);
  return select(is_below & is_column_from(x, first), x - matmul(shares, vectors), x);
}

Handle reflect_both_sides(const Handle& x, const Reflection& reflection) {
  const auto& [v, scale, first] = reflection;
  const Handle p = matrix_transpose(scaled_projections(x, reflection, first));
  const Handle w = p - scale / 2 * reduce_rows(p * v, Combiner::kAdd) * v;
  const Handle changes = is_row_from(x, first) & is_column_from(x, first);
  return select(changes, x - matrix_transpose(v) * w - matrix_transpose(w) * v, x);
}

Handle basis_of_reflections(const Handle& vectors, const Handle& scales, const Dim& count) {
  const Dim width = column_count(vectors);
  const Handle zeros = zeros_beside(vectors, count, width);
  const Handle identity = select(is_on_diagonal(zeros), 1, zeros);
  // From the last one back, each changes only a corner.
  const Dim total = row_count(scales);
  if (!is_blocked(total)) {
    return repeat(total, {identity}, [&](const Handle& done, const Handles& state) {
      const Handle k = index_of(done, total - 1) - done;
      return Handles{reflect_rows(state[0], {row(vectors, k), row(scales, k), k}, k)};
    })[0];
  }
  const Dim height = whole_blocks(total);
  const Handle all_vectors = padded_to(vectors, height, width);
  const Handle all_scales = padded_to(scales, height, 1);
  return repeat(index_of(identity, height), kBlock, {identity},
                [&](const Handle& done, const Handles& state) {
                  const Handle k = index_of(done, height - kBlock) - done;
                  const Reflection block{rows(all_vectors, k, kBlock), rows(all_scales, k, kBlock), k};
                  return Handles{reflect_rows_by_block(state[0], block, k, Order::kBackward)};
                })[0];
}

}  // namespace lazuli::ir::matrices
