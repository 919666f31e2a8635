#include "lazuli/compiler/lazy/compiled.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/layers.h"
#include "lazuli/compiler/lazy/ops/pointwise.h"

namespace lazuli {

using namespace lazy;

namespace {

constexpr Recipe kNllClasses = checking("nll_loss", build_range_check);
constexpr Recipe kCrossEntropyClasses = checking("cross_entropy", build_range_check);

Handle build_binary_cross_entropy(const Inputs& in) {
  constexpr double kLeastLogarithm = -100;
  const Handles operands = formula_operands(in);
  const Handle& x = operands[0];
  const Handle& target = operands[1];
  const auto is_outside = [](In a) { return ~(ir::ge(a, 0) & ir::le(a, 1)); };
  const Handle p =
      fail_if_any(in, x, is_outside(x) | is_outside(target), "each input and target must lie in [0, 1]");
  const Handle loss = (target - 1) * ir::maximum(ir::log1p(-p), kLeastLogarithm) -
                      target * ir::maximum(ir::log(p), kLeastLogarithm);
  const auto rule = [&](In, In g) {
    constexpr double kLeastVariance = 1e-12;
    return Handles{g * (p - target) / ir::maximum((1 - p) * p, kLeastVariance), g * ir::log((1 - p) / p)};
  };
  return ir::convert(ir::with_gradient(loss, {p, target}, rule), in.dtype);
}

constexpr Recipe kBinaryCrossEntropy = checking("binary_cross_entropy", build_binary_cross_entropy);

Tensor reduced(const char* op, const Tensor& losses, int64_t reduction) {
  if (reduction == Reduction::None) return losses;
  if (reduction == Reduction::Sum) return losses.sum();
  if (reduction != Reduction::Mean) fail("%s: the reduction must be none, mean or sum", op);
  return losses.mean();
}

Tensor weighted(const Tensor& losses, const OptionalTensor& weight) {
  return is_given(weight) ? losses * *weight : losses;
}

int64_t class_dim(const Tensor& x) { return x.dim() == 1 ? 0 : 1; }

void check_scores(const char* op, const Tensor& x, const OptionalTensor& weight) {
  require_float(op, x);
  require_rank(op, "the input", x, 1, ir::kMaxRank);
  if (!is_given(weight)) return;
  require_same_dtype(op, x, *weight);
  require_shape(op, "the weight", *weight, x.sym_size(class_dim(x)));
}

// Applies a weight for each class.
Tensor weighted_by_class(const Tensor& x, const OptionalTensor& weight) {
  return is_given(weight) ? x * weight->view(resized(Sizes(x.dim(), 1), class_dim(x), weight->sym_numel()))
                          : x;
}

// `classes` checks the target's values under the op's name.
Tensor class_loss(const Recipe& classes, const Tensor& log_probabilities, const Tensor& target,
                  const OptionalTensor& weight, int64_t reduction, int64_t ignore_index, double smoothing) {
  const char* op = classes.name;
  const int64_t dim = class_dim(log_probabilities);
  Sizes shape = log_probabilities.sym_sizes().copy();
  const Size class_count = shape[dim];
  shape.erase(shape.begin() + dim);
  require_index(op, target);
  require_shape(op, "the target", target, shape);

  const Tensor counts = target != ignore_index;
  const Tensor label = record(classes, target.dtype(), shape,
                              {.operands = {where(counts, target, 0)}, .sizes = {class_count}});
  const Tensor share = is_given(weight) ? weight->take(label) : Tensor();
  Tensor losses = weighted(-log_probabilities.gather(dim, label.unsqueeze(dim)).squeeze(dim), share);
  if (smoothing > 0)
    losses = losses * (1 - smoothing) - weighted_by_class(log_probabilities, weight).mean(dim) * smoothing;
  losses = where(counts, losses, 0);
  if (reduction != Reduction::Mean) return reduced(op, losses, reduction);
  const DType wide = math_dtype(losses.dtype());
  return (losses.sum(wide) / weighted(counts, share).sum(wide)).to(losses.dtype());
}

}  // namespace

Tensor mse_loss(const Tensor& x, const Tensor& target, int64_t reduction) {
  const Tensor losses =
      pointwise("mse_loss", kFloats, {x, target}, [](In a, In b) { return (a - b) * (a - b); });
  return reduced("mse_loss", losses, reduction);
}

Tensor l1_loss(const Tensor& x, const Tensor& target, int64_t reduction) {
  return reduced("l1_loss", (x - target).abs(), reduction);
}

Tensor smooth_l1_loss(const Tensor& x, const Tensor& target, int64_t reduction, double beta) {
  if (!(beta >= 0)) fail("smooth_l1_loss: beta must not be negative, but is %g", beta);
  const Tensor losses = pointwise("smooth_l1_loss", kFloats, {x, target, beta}, [](In a, In b, In width) {
    const Handle error = ir::abs(a - b);
    const Handle small = ir::with_gradient_where(a - b, ir::lt(error, width));
    return ir::select(ir::lt(error, width), 0.5 * small * small / width, error - 0.5 * width);
  });
  return reduced("smooth_l1_loss", losses, reduction);
}

Tensor huber_loss(const Tensor& x, const Tensor& target, int64_t reduction, double delta) {
  if (!(delta > 0)) fail("huber_loss: delta must be positive, but is %g", delta);
  const Tensor losses = pointwise("huber_loss", kFloats, {x, target, delta}, [](In a, In b, In width) {
    const Handle error = a - b;
    const Handle slope = ir::clamp(error, -width, width);
    return slope * (error - 0.5 * slope);
  });
  return reduced("huber_loss", losses, reduction);
}

Tensor kl_div(const Tensor& x, const Tensor& target, int64_t reduction, bool log_target) {
  return reduced("kl_div", log_target ? target.exp() * (target - x) : target.xlogy(target) - target * x,
                 reduction);
}

Tensor binary_cross_entropy(const Tensor& x, const Tensor& target, const OptionalTensor& weight,
                            int64_t reduction) {
  const char* op = kBinaryCrossEntropy.name;
  require_shape(op, "the target", target, x.sym_sizes());
  return reduced(op, weighted(record_pointwise(kBinaryCrossEntropy, kFloats, {x, target}), weight),
                 reduction);
}

Tensor binary_cross_entropy_with_logits(const Tensor& x, const Tensor& target, const OptionalTensor& weight,
                                        const OptionalTensor& pos_weight, int64_t reduction) {
  const char* op = "binary_cross_entropy_with_logits";
  require_shape(op, "the target", target, x.sym_sizes());
  const Tensor log_positive =
      is_given(pos_weight) ? log_sigmoid(x) * ((*pos_weight - 1) * target + 1) : log_sigmoid(x);
  return reduced(op, weighted((1 - target) * x - log_positive, weight), reduction);
}

Tensor margin_ranking_loss(const Tensor& a, const Tensor& b, const Tensor& target, double margin,
                           int64_t reduction) {
  return reduced("margin_ranking_loss", (margin - target * (a - b)).relu(), reduction);
}

Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           double margin, double p, double eps, bool swap, int64_t reduction) {
  Tensor apart = pairwise_distance(anchor, negative, p, eps);
  if (swap) apart = apart.minimum(pairwise_distance(positive, negative, p, eps));
  return reduced("triplet_margin_loss", (margin + pairwise_distance(anchor, positive, p, eps) - apart).relu(),
                 reduction);
}

Tensor cosine_embedding_loss(const Tensor& a, const Tensor& b, const Tensor& target, double margin,
                             int64_t reduction) {
  constexpr double kLeastSquare = 1e-12;
  const char* op = "cosine_embedding_loss";
  require_rank(op, "the target", target, 0, 1);
  for (const Tensor* x : {&a, &b}) require_rank(op, "each input", *x, target.dim() + 1);
  const Tensor squares = (a.square().sum(-1) + kLeastSquare) * (b.square().sum(-1) + kLeastSquare);
  const Tensor cosine = (a * b).sum(-1) / squares.sqrt();
  return reduced(op, where(target == 1, 1 - cosine, where(target == -1, (cosine - margin).relu(), 0)),
                 reduction);
}

Tensor nll_loss(const Tensor& x, const Tensor& target, const OptionalTensor& weight, int64_t reduction,
                int64_t ignore_index) {
  check_scores(kNllClasses.name, x, weight);
  return class_loss(kNllClasses, x, target, weight, reduction, ignore_index, /*smoothing=*/0);
}

Tensor cross_entropy_loss(const Tensor& x, const Tensor& target, const OptionalTensor& weight,
                          int64_t reduction, int64_t ignore_index, double label_smoothing) {
  const char* op = kCrossEntropyClasses.name;
  check_scores(op, x, weight);
  if (!(label_smoothing >= 0 && label_smoothing <= 1)) {
    fail("%s: label_smoothing must lie in [0, 1], but is %g", op, label_smoothing);
  }
  const int64_t dim = class_dim(x);
  const Tensor log_probabilities = x.log_softmax(dim);
  if (!target.is_floating_point()) {
    return class_loss(kCrossEntropyClasses, log_probabilities, target, weight, reduction, ignore_index,
                      label_smoothing);
  }
  require_shape(op, "a target of probabilities", target, x.sym_sizes());
  Tensor smoothed = target;
  if (label_smoothing > 0) {
    const Tensor classes = size_tensor(x.sym_size(dim)).to(math_dtype(target.dtype()));
    smoothed = target * (1 - label_smoothing) + label_smoothing / classes;
  }
  return reduced(op, -weighted_by_class(log_probabilities * smoothed, weight).sum(dim), reduction);
}

}  // namespace lazuli
