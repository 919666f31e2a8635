// Random weights whose variance keeps that of a layer's signals: Glorot and Bengio (2010), He et al. (2015).
#include <cmath>
#include <numbers>

#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/rules.h"
#include "lazuli/compiler/lazy/training.h"

namespace lazuli::nn::init {
namespace {

// How many inputs each output has (dim 1), or the reverse (dim 0). It is at least 1, for a weight without
// elements.
double fan(const char* op, const Tensor& weight, int64_t dim) {
  lazy::require_float(op, weight);
  lazy::require_rank(op, "the weight", weight, 2, ir::kMaxRank);
  int64_t count = weight.size(dim);
  for (int64_t d = 2; d < weight.dim(); ++d) count *= weight.size(d);
  return static_cast<double>(std::max<int64_t>(count, 1));
}

double xavier_deviation(const char* op, const Tensor& weight, double gain) {
  return gain * std::sqrt(2 / (fan(op, weight, 0) + fan(op, weight, 1)));
}

double kaiming_deviation(const char* op, const Tensor& weight, double slope) {
  return std::sqrt(2 / (1 + slope * slope) / fan(op, weight, 1));
}

Tensor fill_uniformly(const Tensor& weight, double deviation) {
  const double bound = deviation * std::numbers::sqrt3;
  return weight.uniform_(-bound, bound);
}

}  // namespace

Tensor orthogonal_(const Tensor& weight, double gain) {
  lazy::require_float("orthogonal_", weight);
  lazy::require_rank("orthogonal_", "the weight", weight, 2, ir::kMaxRank);
  const Tensor noise = randn_like(weight, kFloat64).flatten(1);
  const bool is_wide = noise.size(0) < noise.size(1);
  const auto [q, r] = linalg_qr(is_wide ? noise.t() : noise);
  // With these signs every orthogonal matrix is equally likely (Mezzadri, 2007).
  const Tensor columns = where(r.diagonal() < 0, -q, q) * gain;
  return weight.copy_((is_wide ? columns.t() : columns).reshape_as(weight));
}

Tensor xavier_uniform_(const Tensor& weight, double gain) {
  return fill_uniformly(weight, xavier_deviation("xavier_uniform_", weight, gain));
}

Tensor xavier_normal_(const Tensor& weight, double gain) {
  return weight.normal_(0, xavier_deviation("xavier_normal_", weight, gain));
}

Tensor kaiming_uniform_(const Tensor& weight, double negative_slope) {
  return fill_uniformly(weight, kaiming_deviation("kaiming_uniform_", weight, negative_slope));
}

Tensor kaiming_normal_(const Tensor& weight, double negative_slope) {
  return weight.normal_(0, kaiming_deviation("kaiming_normal_", weight, negative_slope));
}

}  // namespace lazuli::nn::init
