#include "lazuli/ir/autodiff/linalg.h"

#include <cmath>

#include "lazuli/ir/autodiff.h"
#include "lazuli/ir/library/matrices.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"

namespace lazuli::ir {
namespace {

using namespace matrices;

// It stands in for a pivot of 0. Several of them still have a product in f64.
constexpr double kLeastPivot = 0x1p-128;

// Each element's row less its column.
Handle depth_below_diagonal(const Handle& a) {
  const Type type{kInt32, a.shape()};
  return a.builder().iota(type, a.rank() - 2) - a.builder().iota(type, a.rank() - 1);
}

Handle as_row(const Handle& vectors) {
  if (!vectors.valid()) return vectors;
  Shape shape = vectors.shape();
  shape.insert(shape.end() - 1, 1);
  return reshape(vectors, std::move(shape));
}

Handle identity_times(const Handle& numbers, const Handle& like) {
  const Handle spread = broadcast_in_dim(numbers, like.shape(), dim_range(0, numbers.rank()));
  return select(eq(depth_below_diagonal(like), 0), spread, 0);
}

// det(a) * a^-T. It is a polynomial in the pivots, so at a singular matrix a tiny one gives the limit.
Handle cofactors(const Handle& a) {
  LuFactors factors = lu(convert(a, kFloat64));
  const Handle is_gap = eq(depth_below_diagonal(a), 0) & eq(factors.packed, 0);
  factors.packed = select(is_gap, kLeastPivot, factors.packed);
  const Handle determinant = reduce(signed_pivots(factors), {a.rank() - 2}, Combiner::kMul);
  // There the slope of this formula means nothing.
  const Handle no_slope = with_slope(a.builder().full(0, a.type()), a, [&](const Handle&) {
    return identity_times(select(eq(factors.info, 0), 0, a.builder().scalar(NAN, a.dtype())), a);
  });
  return convert(matrix_transpose(solve(factors, identity_times(determinant, a))), a.dtype()) + no_slope;
}

// The factors of a, with one rule for the gradients of all.
Handles with_joint_gradient(Handles factors, const Handle& a, GradientRule rule) {
  if (!a.builder().keeps_gradient_rules() || !a.builder().status().ok()) return factors;
  for (Handle& factor : factors) factor = stop_gradient(factor);
  return custom_gradient(factors, {a}, rule);
}

// left * diag(vectors) * right^T.
Handle with_diagonal(const Handle& left, const Handle& vectors, const Handle& right) {
  return matmul(left * as_row(vectors), matrix_transpose(right));
}

// Unlike those of the vectors, this gradient is finite where values repeat.
Handle with_values_gradient(const Handle& values, const Handle& a, const Handle& left, const Handle& right) {
  return with_gradient(
      values, {a}, [&](const Handle&, const Handle& g) { return Handles{with_diagonal(left, g, right)}; });
}

// How g turns the columns of `vectors` toward each other, over the gaps between their values.
Handle turn_over_gaps(const Handle& vectors, const Handle& g, const Handle& values) {
  const Handle projected = matmul(matrix_transpose(vectors), g);
  const Handle gaps = as_row(values) - matrix_transpose(as_row(values));
  return (projected - matrix_transpose(projected)) / select(eq(depth_below_diagonal(gaps), 0), 1, gaps);
}

}  // namespace

Handle with_cholesky_gradient(const Handle& lower, const Handle& a) {
  return with_gradient(lower, {a}, [](const Handle& l, const Handle& g) {
    const Handle depth = depth_below_diagonal(l);
    const Handle product = matmul(matrix_transpose(l), g);
    const Handle half = select(gt(depth, 0), product, select(eq(depth, 0), product * 0.5, 0));
    const Handle s =
        triangular_solve(l, triangular_solve(l, half, {.transpose = true}), {.left_side = false});
    return Handles{(s + matrix_transpose(s)) * 0.5};
  });
}

Handle with_solve_gradient(const Handle& x, const Handle& a, const Handle& b) {
  return with_gradient(x, {a, b}, [&](const Handle& solution, const Handle& g) {
    const Handle of_b = solve(matrix_transpose(a), g);
    return Handles{-matmul(of_b, matrix_transpose(solution)), of_b};
  });
}

Handle with_triangular_solve_gradient(const Handle& x, const Handle& a, const Handle& b,
                                      TriangularSystem system) {
  return with_gradient(x, {a, b}, [&](const Handle& solution, const Handle& g) {
    TriangularSystem adjoint = system;
    adjoint.transpose = !system.transpose;
    const Handle of_b = triangular_solve(a, g, adjoint);
    const Handle transposed = matrix_transpose(solution);
    const Handle product = -(system.left_side ? matmul(of_b, transposed) : matmul(transposed, of_b));
    const Handle depth = depth_below_diagonal(a) * (system.lower ? 1 : -1);
    const Handle is_read = ge(depth, system.unit_diagonal ? 1 : 0);
    return Handles{select(is_read, system.transpose ? matrix_transpose(product) : product, 0), of_b};
  });
}

Handle with_determinant_gradient(const Handle& determinant, const Handle& a) {
  return with_gradient(determinant, {a}, [&](const Handle&, const Handle& g) {
    return Handles{broadcast_in_dim(g, a.shape(), dim_range(0, g.rank())) * cofactors(a)};
  });
}

Handle with_log_determinant_gradient(const Handle& logarithm, const Handle& a) {
  return with_gradient(logarithm, {a}, [&](const Handle&, const Handle& g) {
    return Handles{solve(matrix_transpose(a), identity_times(g, a))};
  });
}

Handle with_basis_gradient(const Handle& q, const Handle& a) {
  return with_gradient(q, {a}, [&](const Handle& basis, const Handle& g) {
    const Handle overlap = matmul(matrix_transpose(g), basis);
    const Handle mirrored = select(ge(depth_below_diagonal(overlap), 0), overlap, matrix_transpose(overlap));
    return Handles{triangular_solve(matmul(matrix_transpose(basis), a), g - matmul(basis, mirrored),
                                    {.left_side = false, .lower = false, .transpose = true})};
  });
}

Eigensystem with_eigh_gradient(const Eigensystem& factors, const Handle& a) {
  const Handles marked =
      with_joint_gradient({factors.values, factors.vectors}, a, [](const Handles& y, const Handles& g) {
        const Handle& v = y[1];
        const Handle turned = matmul(matmul(v, turn_over_gaps(v, g[1], y[0]) * 0.5), matrix_transpose(v));
        return Handles{turned + with_diagonal(v, g[0], v)};
      });
  return {with_values_gradient(marked[0], a, marked[1], marked[1]), marked[1]};
}

SingularFactors with_svd_gradient(const SingularFactors& factors, const Handle& a) {
  const auto rule = [&](const Handles& y, const Handles& g) {
    const Handle& u = y[0];
    const Handle& v = y[2];
    const Handle s = as_row(y[1]);
    const Handle squares = y[1] * y[1];
    Handle left = matmul(
        u, turn_over_gaps(u, g[0], squares) * s + matrix_transpose(s) * turn_over_gaps(v, g[2], squares));
    if (row_count(a) != column_count(a))
      left = left + (g[0] - matmul(u, matmul(matrix_transpose(u), g[0]))) / s;
    return Handles{matmul(left, matrix_transpose(v)) + with_diagonal(u, g[1], v)};
  };
  const Handles marked =
      with_joint_gradient({factors.left, factors.values, matrix_transpose(factors.right)}, a, rule);
  return {marked[0], with_values_gradient(marked[1], a, marked[0], marked[2]), matrix_transpose(marked[2])};
}

}  // namespace lazuli::ir
