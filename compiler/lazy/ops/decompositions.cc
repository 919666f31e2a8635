// QR, eigenvalues and singular values, and what follows from them.
#include <cfloat>
#include <cmath>

#include "lazuli/compiler/lazy/compiled.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/gradients.h"
#include "lazuli/compiler/lazy/ops/building.h"
#include "lazuli/ir/autodiff/linalg.h"
#include "lazuli/ir/library/matrices.h"
#include "lazuli/ir/slicing.h"

namespace lazuli {

using namespace lazy;

namespace {

// The further columns of a square factor are one choice among many.
Handle without_gradient(const Inputs& in, const Handle& factor) {
  return ir::refuse_gradient(
      factor,
      absl::StrFormat("%s: the square factor of a matrix that is not square has no gradient; ask for the "
                      "reduced one",
                      in.name));
}

// In these two, the matrices are no wider than tall, and the attribute asks for a square factor on the left.
Handle build_basis(const Inputs& in) {
  const Handle& a = in.operands[0];
  const ir::QrFactors factors = ir::qr(a);
  if (in.attributes[0] == 0) return ir::with_basis_gradient(ir::householder_product(factors), a);
  const ir::Dim height = ir::matrices::row_count(a);
  return without_gradient(
      in, ir::householder_product({ir::matrices::padded_to(factors.packed, height, height), factors.scales}));
}

// R has the singular values of a tall matrix, and far shorter columns to rotate.
ir::SingularFactors svd_by_qr(const Handle& a) {
  const Handle wide = widened(a);
  const Handle q = ir::householder_product(ir::qr(wide));
  const auto [left, values, right] = ir::svd(ir::matmul(ir::matrix_transpose(q), wide), /*full=*/false);
  return {ir::convert(ir::matmul(q, left), a.dtype()), ir::convert(values, a.dtype()),
          ir::convert(right, a.dtype())};
}

Handles build_svd(const Inputs& in) {
  const Handle& a = in.operands[0];
  const bool is_full = in.attributes[0] != 0;
  const bool is_square = ir::matrices::row_count(a) == ir::matrices::column_count(a);
  const ir::SingularFactors plain = is_full || is_square ? ir::svd(a, is_full) : svd_by_qr(a);
  const Handle reduced = ir::slice_in_minor_dims(plain.left, {0}, {a.shape().back()});
  const auto [left, values, right] = ir::with_svd_gradient({reduced, plain.values, plain.right}, a);
  return {is_full ? without_gradient(in, plain.left) : left, values, right};
}

Handles build_eigh(const Inputs& in) {
  const auto [values, vectors] =
      ir::with_eigh_gradient(ir::symmetric_eigensystem(in.operands[0]), in.operands[0]);
  return {values, vectors};
}

constexpr Recipe kBasis{.name = "linalg_qr", .build = build_basis};
constexpr Recipe kSvd{.name = "linalg_svd", .build_several = build_svd};
constexpr Recipe kEigh{.name = "linalg_eigh", .build_several = build_eigh};

void require_float_matrices(const char* op, const Tensor& a) {
  require_float(op, a);
  require_rank(op, "the input", a, 2, ir::kMaxRank);
}

// Symbolic sizes that could go either way must make the matrices tall or square.
bool is_wide(const char* op, const Tensor& a) {
  require_float_matrices(op, a);
  return surely_less(a.sym_size(-2), a.sym_size(-1)) ||
         !require_less_equal(op, a.sym_size(-1), a.sym_size(-2));
}

// Which singular values of a are more than rounding noise.
Tensor are_significant(const Tensor& a, const Tensor& values, std::optional<double> ratio) {
  const Tensor largest = values.slice(-1, 0, 1);
  if (ratio) return values > largest * *ratio;
  const double epsilon = a.dtype() == kFloat64 ? DBL_EPSILON : FLT_EPSILON;
  return values > largest * size_tensor(max(a.sym_size(-2), a.sym_size(-1))) * epsilon;
}

// That of the factors would be NaN where singular values repeat, as in an identity.
Tensor pseudo_inverse_gradient(const Tensor& a, const Tensor& inverse, const Tensor& g) {
  const Tensor of_columns = g.mT().matmul(inverse.matmul(inverse.mT()));
  const Tensor of_rows = inverse.mT().matmul(inverse).matmul(g.mT());
  return of_columns - a.matmul(inverse.matmul(of_columns)) + of_rows - of_rows.matmul(inverse).matmul(a) -
         inverse.mT().matmul(g).matmul(inverse.mT());
}

}  // namespace

TensorPair linalg_qr(const Tensor& a, std::string_view mode) {
  const char* op = kBasis.name;
  choose(op, "the mode", mode, {"reduced", "complete", "r"});
  const Tensor leading = is_wide(op, a) ? a.narrow(-1, 0, a.sym_size(-2)) : a;
  const bool is_full = mode == "complete" && leading.sym_size(-2) != leading.sym_size(-1);
  const Tensor q = record(kBasis, {.operands = {leading}, .attributes = {is_full}});
  return {mode == "r" ? a.new_zeros({0}) : q, q.mT().matmul(a).triu()};
}

TensorPair linalg_eigh(const Tensor& a, std::string_view triangle) {
  require_float_matrices(kEigh.name, a);
  if (a.sym_size(-2) != a.sym_size(-1))
    fail("%s: it takes square matrices, but got %s", kEigh.name, type_string(a));
  const bool reads_upper = choose(kEigh.name, "the triangle", triangle, {"L", "U"}) == 1;
  const std::vector<Tensor> factors = record_several(kEigh, {.operands = {reads_upper ? a.mT() : a}});
  return {factors[0], factors[1]};
}

Tensor linalg_eigvalsh(const Tensor& a, std::string_view triangle) {
  return std::get<0>(linalg_eigh(a, triangle));
}

TensorTriple linalg_svd(const Tensor& a, bool full_matrices) {
  const bool transposes = is_wide(kSvd.name, a);
  const bool is_full = full_matrices && a.sym_size(-2) != a.sym_size(-1);
  const std::vector<Tensor> factors =
      record_several(kSvd, {.operands = {transposes ? a.mT() : a}, .attributes = {is_full}});
  if (!transposes) return {factors[0], factors[1], factors[2]};
  return {factors[2].mT().contiguous(), factors[1], factors[0].mT().contiguous()};
}

Tensor linalg_svdvals(const Tensor& a) { return std::get<1>(linalg_svd(a, /*full_matrices=*/false)); }

TensorTriple svd(const Tensor& a, bool reduced) {
  const auto [left, values, right] = linalg_svd(a, !reduced);
  return {left, values, right.mT().contiguous()};
}

Tensor linalg_norm(const Tensor& x, std::optional<Scalar> order, DimList dims, bool keepdim) {
  const char* const op = "linalg_norm";
  const int64_t rank = dims.empty() ? x.dim() : std::ssize(dims);
  if (!order || rank == 1) return x.norm(order, dims, keepdim);
  if (rank != 2) fail("%s: an order needs one or two dims, but got %d of %s", op, rank, type_string(x));
  const Ints both = dims.empty() ? Ints{0, 1} : Ints(dims.begin(), dims.end());
  const Tensor a = x.movedim(both, {-2, -1});
  const double kind = std::abs(order->to_double());
  if (kind != 1 && kind != 2 && kind != kInfinity)
    fail("%s: a matrix has the orders 1, 2, inf and their negatives, not %s", op, order->to_string());
  const Tensor candidates = kind == 2 ? linalg_svdvals(a) : a.abs().sum(kind == 1 ? -2 : -1);
  const Tensor norms = order->to_double() > 0 ? candidates.amax(-1) : candidates.amin(-1);
  return keepdim ? norms.unsqueeze(-1).unsqueeze(-1).movedim({-2, -1}, both).contiguous() : norms;
}

Tensor linalg_matrix_rank(const Tensor& a) { return are_significant(a, linalg_svdvals(a), {}).sum(-1); }

Tensor linalg_pinv(const Tensor& a, std::optional<double> rcond) {
  const auto invert = [&](const Tensor& x) {
    const auto [left, values, right] = svd(x);
    const Tensor inverted = where(are_significant(x, values, rcond), values.reciprocal(), values * 0);
    return (right * inverted.unsqueeze(-2)).matmul(left.mT());
  };
  return custom_gradient(invert, pseudo_inverse_gradient, a);
}

std::tuple<Tensor, Tensor, Tensor, Tensor> linalg_lstsq(const Tensor& a, const Tensor& b,
                                                        std::optional<double> rcond) {
  const char* const op = "linalg_lstsq";
  require_float_matrices(op, a);
  require_same_dtype(op, a, b);
  const bool has_vectors = b.dim() == 1 || b.sym_sizes() == SizeList(a.sym_sizes().data(), a.dim() - 1);
  const Tensor sides = has_vectors ? b.unsqueeze(-1) : b;
  if (sides.dim() < 2 || sides.sym_size(-2) != a.sym_size(-2))
    fail("%s: the matrix %s does not fit the right-hand side %s", op, type_string(a), type_string(b));
  const Tensor x = linalg_pinv(a, rcond).matmul(sides);
  const Tensor values = linalg_svdvals(a);
  return {has_vectors ? x.squeeze(-1) : x, (a.matmul(x) - sides).square().sum(-2),
          are_significant(a, values, rcond).sum(-1), values};
}

}  // namespace lazuli
