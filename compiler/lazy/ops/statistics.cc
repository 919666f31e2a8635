// Variances, norms and the softmax family: reductions of more than one pass.
#include "lazuli/compiler/lazy/compiled.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/reducing.h"

namespace lazuli {

using namespace lazy;

namespace {

// A root is infinitely steep at 0, where a norm or a deviation gets the gradient 0 instead.
Handle flat_at_zero(const Handle& x) { return ir::with_gradient_where(x, ir::ne(x, 0)); }

// Two passes, since the sum of squares cancels badly. The second operand is the correction.
Handle variance(const Inputs& in) {
  const Handle x = widened(in.operands[0]);
  const Ints dims = reduced_dims(in);
  const Handle deviation = x - mean_keeping(x, dims);
  const Handle count = in.builder.size_as(count_along(in.operands[0], dims), x.dtype());
  return reduce_keeping(deviation * deviation, dims, Combiner::kAdd) / ir::maximum(count - in.operands[1], 0);
}

constexpr Recipe kVar{.name = "var",
                      .build = [](const Inputs& in) { return finish_reduction(in, variance(in)); }};
constexpr Recipe kStd{.name = "std", .build = [](const Inputs& in) {
                        return finish_reduction(in, ir::sqrt(flat_at_zero(variance(in))));
                      }};

Tensor spread(const Recipe& recipe, const Tensor& x, DimList dims, std::optional<Scalar> correction,
              bool keepdim) {
  require_float(recipe.name, x);
  return record_reduction(recipe, x.dtype(), {x, correction.value_or(1).to(math_dtype(x.dtype()))},
                          dims_or_all(recipe.name, x, dims), keepdim);
}

std::optional<Scalar> correction_if(bool unbiased) { return unbiased ? 1 : 0; }

Handle build_euclidean_norm(const Inputs& in) {
  const Handle x = widened(in.operands[0]);
  return finish_reduction(in,
                          ir::sqrt(flat_at_zero(reduce_keeping(x * x, reduced_dims(in), Combiner::kAdd))));
}

Handle build_norm(const Inputs& in) {
  const Handle& p = in.operands[1];
  const Handle powers = ir::pow(flat_at_zero(ir::abs(widened(in.operands[0]))), p);
  return finish_reduction(
      in, ir::pow(flat_at_zero(reduce_keeping(powers, reduced_dims(in), Combiner::kAdd)), 1 / p));
}

Handle build_logsumexp(const Inputs& in) {
  const Handle x = ir::convert(in.operands[0], math_dtype(in.dtype));
  const Ints dims = reduced_dims(in);
  const Handle greatest = reduce_keeping(x, dims, Combiner::kMax);
  // The shift cancels out, so it needs no gradient.
  const Handle shift = ir::stop_gradient(ir::select(is_infinite(greatest), 0, greatest));
  return finish_reduction(in, ir::log(reduce_keeping(ir::exp(x - shift), dims, Combiner::kAdd)) + shift);
}

Handle logits_of(const Inputs& in) { return widened(ir::convert(in.operands[0], in.dtype)); }
Handle row_sums(const Inputs& in, const Handle& x) {
  return reduce_keeping(x, reduced_dims(in), Combiner::kAdd);
}

// x less its maximum, so that exp cannot overflow.
Handle less_maximum(const Inputs& in, const Handle& x) {
  return x - reduce_keeping(x, reduced_dims(in), Combiner::kMax);
}

Handle build_softmax(const Inputs& in) {
  const Handle x = logits_of(in);
  const Handle weights = ir::exp(less_maximum(in, x));
  const auto rule = [&](const Handle& y, const Handle& g) { return Handles{y * (g - row_sums(in, g * y))}; };
  return ir::convert(ir::with_gradient(weights * (1 / row_sums(in, weights)), {x}, rule), in.dtype);
}

Handle build_log_softmax(const Inputs& in) {
  const Handle x = logits_of(in);
  const Handle shifted = less_maximum(in, x);
  const auto rule = [&](const Handle& y, const Handle& g) {
    return Handles{g - ir::exp(y) * row_sums(in, g)};
  };
  return ir::convert(ir::with_gradient(shifted - ir::log(row_sums(in, ir::exp(shifted))), {x}, rule),
                     in.dtype);
}

constexpr Recipe kEuclideanNorm{.name = "euclidean_norm", .build = build_euclidean_norm};
constexpr Recipe kNorm{.name = "norm", .build = build_norm};
constexpr Recipe kLogsumexp{.name = "logsumexp", .build = build_logsumexp};
constexpr Recipe kSoftmax{.name = "softmax", .build = build_softmax};
constexpr Recipe kLogSoftmax{.name = "log_softmax", .build = build_log_softmax};

Tensor normalized(const Recipe& recipe, const Tensor& x, int64_t dim, std::optional<DType> dtype) {
  const DType result = dtype.value_or(x.dtype());
  if (!is_float(result)) fail("%s: the result would be %s; pass a float dtype", recipe.name, name_of(result));
  return record(recipe, result, x.sym_sizes(),
                {.operands = {x}, .attributes = {dim_set(recipe.name, dim, x.dim())}});
}

}  // namespace

// libtorch's shorter spellings, for each of the four ops.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAZULI_DEFINE_SHORT_FORMS(Result, name)                                  \
  Result Tensor::name(bool unbiased) const { return name(DimList(), unbiased); } \
  Result Tensor::name(int dim) const { return name(DimList(dim), true); }        \
  Result Tensor::name(DimList dims, bool unbiased, bool keepdim) const {         \
    return name(dims, correction_if(unbiased), keepdim);                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
LAZULI_DEFINE_SHORT_FORMS(Tensor, var)
LAZULI_DEFINE_SHORT_FORMS(Tensor, std)
LAZULI_DEFINE_SHORT_FORMS(TensorPair, var_mean)
LAZULI_DEFINE_SHORT_FORMS(TensorPair, std_mean)

Tensor Tensor::var(DimList dims, std::optional<Scalar> correction, bool keepdim) const {
  return spread(kVar, *this, dims, correction, keepdim);
}

Tensor Tensor::std(DimList dims, std::optional<Scalar> correction, bool keepdim) const {
  return spread(kStd, *this, dims, correction, keepdim);
}

TensorPair Tensor::var_mean(DimList dims, std::optional<Scalar> correction, bool keepdim) const {
  return {var(dims, correction, keepdim), mean(dims, keepdim)};
}

TensorPair Tensor::std_mean(DimList dims, std::optional<Scalar> correction, bool keepdim) const {
  return {std(dims, correction, keepdim), mean(dims, keepdim)};
}

Tensor cov(const Tensor& x, int64_t correction) {
  require_rank("cov", "the input", x, 1, 2);
  const Tensor rows = (x.dim() == 1 ? x.unsqueeze(0) : x).to(float_or_default(x.dtype()));
  const Tensor deviations = rows - rows.mean(1, /*keepdim=*/true);
  const Tensor freedom = (size_tensor(rows.sym_size(1)) - correction).clamp_min(0);
  return (deviations.matmul(deviations.t()) / freedom).squeeze();
}

Tensor corrcoef(const Tensor& x) {
  const Tensor covariance = cov(x);
  if (covariance.dim() == 0) return covariance.div(covariance);
  const Tensor deviations = covariance.diagonal().sqrt();
  return (covariance / deviations / deviations.unsqueeze(1)).clamp(-1, 1);
}

Tensor Tensor::norm(std::optional<Scalar> p, DimList dims, bool keepdim) const {
  require_float("norm", *this);
  const DimSet set = dims_or_all("norm", *this, dims);
  const double order = p.value_or(2).to_double();
  if (order == 2) return record_reduction(kEuclideanNorm, dtype(), {*this}, set, keepdim);
  if (order == 1) return abs().sum(dims, keepdim);
  if (order == 0) return ne(0).sum(dims, keepdim).to(dtype());
  if (order == kInfinity) return abs().amax(dims, keepdim);
  if (order == -kInfinity) return abs().amin(dims, keepdim);
  return record_reduction(kNorm, dtype(), {*this, p->to(math_dtype(dtype()))}, set, keepdim);
}

Tensor Tensor::dist(const Tensor& other, Scalar p) const { return sub(other).norm(p); }

Tensor Tensor::logsumexp(DimList dims, bool keepdim) const {
  return record_reduction(kLogsumexp, float_or_default(dtype()), {*this},
                          dims_or_all("logsumexp", *this, dims), keepdim);
}

Tensor Tensor::softmax(int64_t dim, std::optional<DType> dtype) const {
  return normalized(kSoftmax, *this, dim, dtype);
}

Tensor Tensor::log_softmax(int64_t dim, std::optional<DType> dtype) const {
  return normalized(kLogSoftmax, *this, dim, dtype);
}

}  // namespace lazuli
