// Products, convolutions, and the factorizations, both as ops and as JAX's calls of LAPACK.
#include <cmath>

#include "lazuli/compiler/stablehlo/rules/window.h"
#include "lazuli/ir/library/decompositions.h"
#include "lazuli/ir/library/linalg.h"
#include "lazuli/ir/lists.h"

namespace lazuli::stablehlo {
namespace {

// A product is computed in its result's dtype, unless an operand's is wider or is the only float.
DType product_dtype(Call& call) {
  const auto range_of = [](DType dtype) { return std::pair(is_float(dtype), byte_width(dtype)); };
  DType dtype = call.result_type().dtype;
  for (const Handle& operand : call.range(0, 2)) {
    if (range_of(operand.dtype()) > range_of(dtype)) dtype = operand.dtype();
  }
  return dtype;
}

// An algorithm is taken as the least precision that will do, as XLA takes it on CPUs: operands are not
// rounded.
Results product(Call& call, const ir::DotDims& dims) {
  const DType dtype = call.text("accumulation_type") == "f64" ? kFloat64 : product_dtype(call);
  return Handles{
      convert(ir::dot(convert(call[0], dtype), convert(call[1], dtype), dims), call.result_type().dtype)};
}

Results dot(Call& call) { return product(call, {{}, {}, {call[0].rank() - 1}, {0}}); }

Results dot_general(Call& call) {
  return product(call,
                 {call.integers("lhs_batching_dimensions"), call.integers("rhs_batching_dimensions"),
                  call.integers("lhs_contracting_dimensions"), call.integers("rhs_contracting_dimensions")});
}

Results convolution(Call& call) {
  const int64_t rank = call[0].rank();
  if (rank < 2) return invalid("the input %s needs a batch dim and a feature dim", call[0].type());
  const int64_t spatial = rank - 2;
  const ir::Shape padding = call.size() == 3 ? call.sizes_in(call[2], 2 * spatial)
                                             : to_shape(call.integers("padding", 2 * spatial, 0));
  ir::Convolution options{
      .window =
          make_window(ir::Shape(spatial, 1), call.integers("window_strides", spatial, 1), padding,
                      call.integers("lhs_dilation", spatial, 1), call.integers("rhs_dilation", spatial, 1)),
      .feature_groups = call.integer("feature_group_count", 1),
      .batch_groups = call.integer("batch_group_count", 1),
      .input_layout = call.integers("input_layout", rank),
      .kernel_layout = call.integers("kernel_layout", rank),
      .output_layout = call.integers("output_layout", rank)};
  const Ints reversal = call.integers("window_reversal", spatial, 0);
  for (int64_t d = 0; d < spatial; ++d) {
    if (reversal[d] != 0) options.reversed.push_back(d);
  }
  const DType dtype = product_dtype(call);
  return Handles{convert(ir::convolution(convert(call[0], dtype), convert(call[1], dtype), options),
                         call.result_type().dtype)};
}

Handles cholesky_factor(const Handle& a, bool lower) {
  const auto oriented = [&](const Handle& x) { return lower ? x : matrix_transpose(x); };
  const ir::CholeskyFactor factor = ir::cholesky(oriented(a));
  return {oriented(factor.lower), factor.info};
}

Results cholesky(Call& call) { return Handles{cholesky_factor(call[0], call.integer("lower", 0) != 0)[0]}; }

Results lapack_cholesky(Call& call) { return cholesky_factor(call[0], call.integer("uplo") == 'L'); }

Results lapack_lu(Call& call) {
  const ir::LuFactors factors = lu(call[0]);
  return Handles{factors.packed, factors.pivots + 1, factors.info};
}

Results triangular_solve(Call& call) {
  const std::string& transpose = call.text("transpose_a");
  return Handles{ir::triangular_solve(call[0], call[1],
                                      {.left_side = call.integer("left_side") != 0,
                                       .lower = call.integer("lower") != 0,
                                       .transpose = transpose == "TRANSPOSE" || transpose == "ADJOINT",
                                       .unit_diagonal = call.integer("unit_diagonal") != 0})};
}

// Older exports pass a factor for the right-hand side.
Results lapack_triangular_solve(Call& call) {
  return Handles{ir::triangular_solve(call[0], call.size() > 2 ? call[1] * call[2] : call[1],
                                      {.left_side = call.integer("side") == 'L',
                                       .lower = call.integer("uplo") == 'L',
                                       .transpose = call.integer("trans_x") != 'N',
                                       .unit_diagonal = call.integer("diag") == 'U'})};
}

// LAPACK's `info`: 1 for each matrix whose results, in the last `rank` dims of x, are not finite.
Handle info_of(const Handle& x, int64_t rank) {
  return convert(reduce(~lt(abs(x), INFINITY), ir::dim_range(x.rank() - rank, x.rank()), ir::Combiner::kOr),
                 kInt32);
}

Results lapack_qr(Call& call) {
  const ir::QrFactors factors = qr(call[0]);
  return Handles{factors.packed, factors.scales};
}

Results lapack_householder_product(Call& call) {
  return Handles{ir::householder_product({call[0], call[1]})};
}

Results lapack_eigensystem(Call& call) {
  const ir::Eigensystem system =
      symmetric_eigensystem(call.integer("uplo") == 'L' ? call[0] : matrix_transpose(call[0]));
  return Handles{system.vectors, system.values, info_of(system.values, 1)};
}

// LAPACK leaves its work in the first result. Factors that are not asked for still have a shape.
Results lapack_svd(Call& call) {
  const Ints& left_sizes = call.result_type(2).sizes;
  const Ints& right_sizes = call.result_type(3).sizes;
  const auto is_square = [](const Ints& sizes) {
    return sizes.size() >= 2 && sizes.back() == sizes[sizes.size() - 2];
  };
  const int64_t mode = call.integer("mode");
  const ir::SingularFactors factors =
      svd(call[0], /*full=*/mode == 'A' || (mode == 'N' && is_square(left_sizes) && is_square(right_sizes)));
  return Handles{call[0], factors.values, factors.left, factors.right, info_of(factors.values, 1)};
}

Results lapack_tridiagonal_solve(Call& call) {
  const Handle x = tridiagonal_solve(call[0], call[1], call[2], call[3]);
  return Handles{call[0], call[1], call[2], x, info_of(x, 2)};
}

constexpr Rule kLinearAlgebraRules[] = {
    {"dot", dot, 2},
    {"dot_general", dot_general, 2},
    {"convolution", convolution, 2},
    {"dynamic_conv", convolution, 3},
    {"cholesky", cholesky, 1},
    {"triangular_solve", triangular_solve, 2},
    {"@lapack_spotrf_ffi", lapack_cholesky, 1},
    {"@lapack_sgetrf_ffi", lapack_lu, 1},
    {"@lapack_strsm_ffi", lapack_triangular_solve, at_least(2)},
    {"@lapack_sgeqrf_ffi", lapack_qr, 1},
    {"@lapack_sorgqr_ffi", lapack_householder_product, 2},
    {"@lapack_ssyevd_ffi", lapack_eigensystem, 1},
    {"@lapack_sgesdd_ffi", lapack_svd, 1},
    {"@lapack_sgesvd_ffi", lapack_svd, 1},
    {"@lapack_sgtsv_ffi", lapack_tridiagonal_solve, 4},
};

}  // namespace

std::span<const Rule> linear_algebra_rules() { return kLinearAlgebraRules; }

}  // namespace lazuli::stablehlo
