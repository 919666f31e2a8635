// Factorizations and linear systems. The last two dims are a matrix, and those before them a batch.
#include "lazuli/ir/library/linalg.h"

#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/building.h"
#include "lazuli/ir/autodiff/linalg.h"
#include "lazuli/ir/lists.h"

namespace lazuli {

using namespace lazy;

namespace {

Handle build_cholesky(const Inputs& in) {
  const ir::CholeskyFactor factor = ir::cholesky(in.operands[0]);
  return ir::with_cholesky_gradient(
      fail_if_any(in, factor.lower, ir::ne(factor.info, 0), "the matrix is not positive definite"),
      in.operands[0]);
}

Handle build_solve(const Inputs& in) {
  const ir::LuFactors factors = ir::lu(in.operands[0]);
  const Handle x =
      fail_if_any(in, ir::solve(factors, in.operands[1]), ir::ne(factors.info, 0), "the matrix is singular");
  return ir::with_solve_gradient(x, in.operands[0], in.operands[1]);
}

Handle build_triangular_solve(const Inputs& in) {
  const ir::TriangularSystem system{.left_side = in.attributes[0] != 0,
                                    .lower = in.attributes[1] == 0,
                                    .unit_diagonal = in.attributes[2] != 0};
  const Handle& a = in.operands[0];
  const Handle& b = in.operands[1];
  return ir::with_triangular_solve_gradient(ir::triangular_solve(a, b, system), a, b, system);
}

Handle pivots_of(const Inputs& in) { return ir::signed_pivots(ir::lu(widened(in.operands[0]))); }

Handle over_pivots(const Inputs& in, const Handle& terms, Combiner combiner) {
  return ir::convert(ir::reduce(terms, {terms.rank() - 1}, combiner), in.operands[0].dtype());
}

Handle build_determinant(const Inputs& in) {
  return ir::with_determinant_gradient(over_pivots(in, pivots_of(in), Combiner::kMul), in.operands[0]);
}

// The sign, and the logarithm of the magnitude.
Handles build_log_determinant(const Inputs& in) {
  const Handle pivots = pivots_of(in);
  const Handle logarithm = over_pivots(in, ir::log(ir::abs(pivots)), Combiner::kAdd);
  return {ir::stop_gradient(over_pivots(in, ir::sign(pivots), Combiner::kMul)),
          ir::with_log_determinant_gradient(logarithm, in.operands[0])};
}

constexpr Recipe kCholesky = checking("cholesky", build_cholesky);
constexpr Recipe kSolve = checking("linalg_solve", build_solve);
constexpr Recipe kInverse = checking("inverse", build_solve);
constexpr Recipe kTriangularSolve{.name = "linalg_solve_triangular", .build = build_triangular_solve};
constexpr Recipe kDeterminant{.name = "det", .build = build_determinant};
constexpr Recipe kLogDeterminant{.name = "slogdet", .build_several = build_log_determinant};

void require_square(const char* op, const Tensor& a) {
  if (a.dim() < 2 || a.sym_size(-1) != a.sym_size(-2)) {
    fail("%s: it takes square matrices, but got %s", op, type_string(a));
  }
}

void require_float_square(const char* op, const Tensor& a) {
  require_square(op, a);
  require_float(op, a);
}

SizeList without_last(const Tensor& x, int64_t count) {
  return {x.sym_sizes().data(), x.sym_sizes().size() - count};
}

Tensor with_batch(const Tensor& x, Sizes shape) {
  shape.insert(shape.end(), {x.sym_size(-2), x.sym_size(-1)});
  return x.expand(shape);
}

// Solves a * x = b, or without `left` x * a = b.
Tensor solved(const Recipe& recipe, const Tensor& a, const Tensor& b, bool left,
              IntArrayRef attributes = {}) {
  const char* op = recipe.name;
  require_float_square(op, a);
  require_same_dtype(op, a, b);
  require_rank(op, "the right-hand side", b, 2, ir::kMaxRank);
  if (b.sym_size(left ? -2 : -1) != a.sym_size(-1)) {
    fail("%s: the matrix %s does not fit the right-hand side %s", op, type_string(a), type_string(b));
  }
  Sizes batch = without_last(a, 2).copy();
  broadcast_into(op, batch, without_last(b, 2));
  const Tensor sides = with_batch(b, batch);
  return record(recipe, a.dtype(), sides.sym_sizes(),
                {.operands = {with_batch(a, batch), sides}, .attributes = attributes});
}

Tensor identity_like(const Tensor& a) { return eye(a.sym_size(-1), a.dtype()).expand_as(a); }

}  // namespace

Tensor Tensor::cholesky(bool upper) const {
  require_float_square("cholesky", *this);
  if (upper) return mT().cholesky().mT().contiguous();
  return record(kCholesky, dtype(), sym_sizes(), {.operands = {*this}});
}

Tensor linalg_solve_triangular(const Tensor& a, const Tensor& b, bool upper, bool left, bool unitriangular) {
  return solved(kTriangularSolve, a, b, left, {left, upper, unitriangular});
}

TensorPair Tensor::triangular_solve(const Tensor& a, bool upper, bool transpose, bool unitriangular) const {
  require_square("triangular_solve", a);
  return {linalg_solve_triangular(transpose ? a.mT() : a, *this, upper != transpose, /*left=*/true,
                                  unitriangular),
          a.clone()};
}

Tensor Tensor::cholesky_solve(const Tensor& factor, bool upper) const {
  require_square("cholesky_solve", factor);
  const Tensor lower = upper ? factor.mT() : factor;
  return linalg_solve_triangular(lower.mT(), linalg_solve_triangular(lower, *this, /*upper=*/false),
                                 /*upper=*/true);
}

Tensor linalg_solve(const Tensor& a, const Tensor& b, bool left) {
  require_square(kSolve.name, a);
  if (!left) return linalg_solve(a.mT(), b.mT()).mT().contiguous();
  const bool has_vectors = b.dim() == 1 || b.sym_sizes() == without_last(a, 1);
  return has_vectors ? solved(kSolve, a, b.unsqueeze(-1), left).squeeze(-1) : solved(kSolve, a, b, left);
}

Tensor Tensor::inverse() const {
  require_square(kInverse.name, *this);
  return solved(kInverse, *this, identity_like(*this), /*left=*/true);
}

Tensor Tensor::det() const {
  require_float_square(kDeterminant.name, *this);
  return record(kDeterminant, dtype(), without_last(*this, 2), {.operands = {*this}});
}

TensorPair Tensor::slogdet() const {
  require_float_square(kLogDeterminant.name, *this);
  const std::vector<Tensor> results = record_several(kLogDeterminant, {.operands = {*this}});
  return {results[0], results[1]};
}

Tensor Tensor::logdet() const {
  const auto [sign, logarithm] = slogdet();
  return logarithm.masked_fill(sign < 0, kNan);
}

Tensor Tensor::matrix_power(int64_t n) const {
  require_square("matrix_power", *this);
  if (n == 0) return identity_like(*this).clone();
  if (n == 1) return clone();
  if (n == -1) return inverse();
  const Tensor base = n < 0 ? inverse() : *this;
  const Tensor root = base.matrix_power(std::abs(n / 2));
  return n % 2 == 0 ? root.matmul(root) : root.matmul(root).matmul(base);
}

}  // namespace lazuli
