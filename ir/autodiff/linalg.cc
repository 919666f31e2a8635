#include "lazuli/ir/autodiff/linalg.h"

#include "lazuli/ir/autodiff.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"

namespace lazuli::ir {
namespace {

// Each element's row less its column.
Handle depth_below_diagonal(const Handle& a) {
  const Type type{kInt32, a.shape()};
  return a.builder().iota(type, a.rank() - 2) - a.builder().iota(type, a.rank() - 1);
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

Handle with_determinant_gradient(const Handle& factors, const Handle& a) {
  return with_gradient(factors, {a}, [&](const Handle& y, const Handle& g) {
    // Each factor times its gradient is the gradient of the product's logarithm, so any one serves.
    const int64_t last = y.rank() - 1;
    const Handle first = slice_in_dim(g * y, last, 0, min(y.shape()[last], 1));
    const Handle of_logarithm =
        broadcast_in_dim(reduce(first, {last}, Combiner::kAdd), a.shape(), dim_range(0, last));
    return Handles{solve(matrix_transpose(a), select(eq(depth_below_diagonal(a), 0), of_logarithm, 0))};
  });
}

}  // namespace lazuli::ir
