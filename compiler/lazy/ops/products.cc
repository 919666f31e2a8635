// Products of vectors and matrices.
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/building.h"
#include "lazuli/ir/lists.h"

namespace lazuli {

using namespace lazy;

namespace {

constexpr Recipe kMatmul{
    .name = "matmul", .build = [](const Inputs& in) { return ir::matmul(in.operands[0], in.operands[1]); }};

SizeList batch_of(SizeList shape) { return {shape.data(), shape.size() < 2 ? 0 : shape.size() - 2}; }

void require_multipliable(const char* op, const Tensor& a, const Tensor& b) {
  require_same_dtype(op, a, b);
  if (a.dtype() == kBool) fail("%s: it takes numbers, but got %s; convert with to()", op, type_string(a));
}

Tensor product(const char* op, const Tensor& a, const Tensor& b) {
  require_multipliable(op, a, b);
  const SizeList left = a.sym_sizes();
  const SizeList right = b.sym_sizes();
  if (left.empty() || right.empty())
    fail("%s: %s and %s must each have a dim", op, type_string(a), type_string(b));
  const Size rows = right[batch_of(right).size()];
  if (left.back() != rows) {
    fail("%s: lhs %s has %s columns but rhs %s has %s rows; they must be equal", op, type_string(a),
         left.back().to_string(), type_string(b), rows.to_string());
  }
  Sizes shape = batch_of(left).copy();
  broadcast_into(op, shape, batch_of(right));
  if (left.size() > 1) shape.push_back(left[left.size() - 2]);
  if (right.size() > 1) shape.push_back(right.back());
  return record(kMatmul, a.dtype(), shape, {.operands = {a, b}});
}

Tensor product_of_ranks(const char* op, const Tensor& a, int64_t a_rank, const Tensor& b, int64_t b_rank) {
  require_rank(op, "lhs", a, a_rank);
  require_rank(op, "rhs", b, b_rank);
  if (batch_of(a.sym_sizes()) != batch_of(b.sym_sizes())) {
    fail("%s: %s and %s must have the same batch size", op, type_string(a), type_string(b));
  }
  return product(op, a, b);
}

// beta * x + alpha * product. As in BLAS, x is not read if beta is 0.
Tensor accumulate(const char* op, const Tensor& x, const Tensor& product, Scalar beta, Scalar alpha) {
  require_same_dtype(op, x, product);
  if (!broadcasts_to(x.sym_sizes(), product.sym_sizes())) {
    fail("%s: %s does not broadcast to the product, %s", op, type_string(x), type_string(product));
  }
  const auto scaled = [&](const Tensor& term, Scalar factor) {
    // Only the default is left out, so that a factor that passes through 1.0 compiles nothing.
    return factor == Scalar(1) ? term : term * fitted(op, factor, math_dtype(x.dtype()));
  };
  return beta.to_double() == 0 ? scaled(product, alpha) : scaled(x, beta) + scaled(product, alpha);
}

}  // namespace

Tensor Tensor::matmul(const Tensor& other) const { return product("matmul", *this, other); }
Tensor Tensor::mm(const Tensor& other) const { return product_of_ranks("mm", *this, 2, other, 2); }
Tensor Tensor::bmm(const Tensor& other) const { return product_of_ranks("bmm", *this, 3, other, 3); }
Tensor Tensor::mv(const Tensor& other) const { return product_of_ranks("mv", *this, 2, other, 1); }
Tensor Tensor::dot(const Tensor& other) const { return product_of_ranks("dot", *this, 1, other, 1); }

Tensor Tensor::addmm(const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha) const {
  return accumulate("addmm", *this, product_of_ranks("addmm", a, 2, b, 2), beta, alpha);
}

Tensor Tensor::addmv(const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha) const {
  return accumulate("addmv", *this, product_of_ranks("addmv", a, 2, b, 1), beta, alpha);
}

Tensor Tensor::baddbmm(const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha) const {
  return accumulate("baddbmm", *this, product_of_ranks("baddbmm", a, 3, b, 3), beta, alpha);
}

Tensor Tensor::inner(const Tensor& other) const {
  return dim() == 0 || other.dim() == 0 ? mul(other) : tensordot(*this, other, -1, -1);
}

Tensor Tensor::outer(const Tensor& other) const {
  require_rank("outer", "lhs", *this, 1);
  require_rank("outer", "rhs", other, 1);
  return unsqueeze(1) * other;
}

Tensor Tensor::kron(const Tensor& other) const {
  Sizes left;
  Sizes right;
  Sizes shape;
  for (int64_t back = std::max(dim(), other.dim()); back > 0; --back) {
    const Size blocks = back <= dim() ? sym_size(-back) : 1;
    const Size block = back <= other.dim() ? other.sym_size(-back) : 1;
    left.insert(left.end(), {blocks, 1});
    right.insert(right.end(), {1, block});
    shape.push_back(blocks * block);
  }
  return (reshape(left) * other.reshape(right)).view(shape);
}

Tensor Tensor::cross(const Tensor& other, std::optional<int64_t> dim) const {
  require_same_dtype("cross", *this, other);
  require_rank("cross", "rhs", other, this->dim());
  const SizeList shape = sym_sizes();
  const int64_t along = dim ? wrap_dim("cross", *dim, this->dim()) : ir::position_of(shape, 3);
  if (along >= this->dim() || shape[along] != 3 || other.sym_size(along) != 3) {
    fail("cross: %s and %s need a dim of size 3", type_string(*this), type_string(other));
  }
  return roll(-1, along) * other.roll(1, along) - roll(1, along) * other.roll(-1, along);
}

Tensor Tensor::trace() const {
  require_rank("trace", "the input", *this, 2);
  return diagonal().sum();
}

Tensor cdist(const Tensor& a, const Tensor& b, double p) {
  require_rank("cdist", "lhs", a, 2, ir::kMaxRank);
  require_rank("cdist", "rhs", b, 2, ir::kMaxRank);
  if (a.sym_size(-1) != b.sym_size(-1)) {
    fail("cdist: %s and %s must have the same number of columns", type_string(a), type_string(b));
  }
  if (!(p >= 0)) fail("cdist: p must not be negative, but is %g", p);
  return (a.unsqueeze(-2) - b.unsqueeze(-3)).norm(p, -1);
}

}  // namespace lazuli
