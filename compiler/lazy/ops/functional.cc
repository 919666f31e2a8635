#include "lazuli/compiler/lazy/functional.h"

#include <cfloat>
#include <cmath>

#include "lazuli/compiler/lazy/compiled.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/rules.h"

namespace lazuli::nn::functional {

using namespace lazy;

namespace {

Tensor stored_if(bool inplace, const char* op, const Tensor& x, const Tensor& result) {
  return inplace ? write(op, x, result) : result;
}

int64_t reduction_of(const auto& options) {
  static_assert(static_cast<int>(kMean) == Reduction::Mean && static_cast<int>(kSum) == Reduction::Sum);
  return static_cast<int64_t>(options.reduction());
}

// The bag of each of `count` indices. Indices past the last bag get the number after it.
Tensor bag_numbers(const Tensor& offsets, Size count) {
  require_index("embedding_bag", offsets);
  require_rank("embedding_bag", "the offsets", offsets, 1);
  return searchsorted(offsets, arange(count), /*out_int32=*/true, /*right=*/true) - 1;
}

// A symbolic size may be multiplied or divided by a whole number.
Size scaled_size(Size size, double factor) {
  if (!(factor > 0)) fail("interpolate: a scale factor must be positive, but is %g", factor);
  const double whole = std::max(factor, 1 / factor);
  if (size.is_constant() || whole != std::floor(whole) || whole > INT32_MAX)
    return Scalar(static_cast<double>(constant_size("interpolate", size)) * factor).to_int();
  return factor > 1 ? size * static_cast<int64_t>(whole) : floor_div(size, static_cast<int64_t>(whole));
}

}  // namespace

Tensor relu(const Tensor& x, const ReLUFuncOptions& options) {
  return stored_if(options.inplace(), "relu", x, x.relu());
}

Tensor relu6(const Tensor& x, const ReLU6FuncOptions& options) {
  return stored_if(options.inplace(), "relu6", x, lazuli::relu6(x));
}

Tensor selu(const Tensor& x, const SELUFuncOptions& options) {
  return stored_if(options.inplace(), "selu", x, lazuli::selu(x));
}

Tensor elu(const Tensor& x, const ELUFuncOptions& options) {
  return stored_if(options.inplace(), "elu", x, lazuli::elu(x, options.alpha()));
}

Tensor celu(const Tensor& x, const CELUFuncOptions& options) {
  return stored_if(options.inplace(), "celu", x, lazuli::celu(x, options.alpha()));
}

Tensor leaky_relu(const Tensor& x, const LeakyReLUFuncOptions& options) {
  return stored_if(options.inplace(), "leaky_relu", x, lazuli::leaky_relu(x, options.negative_slope()));
}

Tensor hardtanh(const Tensor& x, const HardtanhFuncOptions& options) {
  return stored_if(options.inplace(), "hardtanh", x,
                   lazuli::hardtanh(x, options.min_val(), options.max_val()));
}

Tensor gelu(const Tensor& x, const GELUFuncOptions& options) {
  return lazuli::gelu(x, options.approximate());
}

Tensor softplus(const Tensor& x, const SoftplusFuncOptions& options) {
  return lazuli::softplus(x, options.beta(), options.threshold());
}

Tensor softshrink(const Tensor& x, const SoftshrinkFuncOptions& options) {
  return lazuli::softshrink(x, options.lambda());
}
Tensor hardshrink(const Tensor& x, const HardshrinkFuncOptions& options) {
  return lazuli::hardshrink(x, options.lambda());
}
Tensor softsign(const Tensor& x) { return x / (x.abs() + 1); }
Tensor tanhshrink(const Tensor& x) { return x - x.tanh(); }
Tensor logsigmoid(const Tensor& x) { return log_sigmoid(x); }
Tensor glu(const Tensor& x, const GLUFuncOptions& options) { return lazuli::glu(x, options.dim()); }
Tensor softmax(const Tensor& x, const SoftmaxFuncOptions& options) {
  return x.softmax(options.dim(), options.dtype());
}
Tensor softmin(const Tensor& x, const SoftminFuncOptions& options) { return softmax(-x, options); }

Tensor log_softmax(const Tensor& x, const LogSoftmaxFuncOptions& options) {
  return x.log_softmax(options.dim(), options.dtype());
}

Tensor layer_norm(const Tensor& x, const LayerNormFuncOptions& options) {
  return lazuli::layer_norm(x, options.normalized_shape(), options.weight(), options.bias(), options.eps());
}

Tensor group_norm(const Tensor& x, const GroupNormFuncOptions& options) {
  return lazuli::group_norm(x, options.num_groups(), options.weight(), options.bias(), options.eps());
}

Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_var,
                  const BatchNormFuncOptions& options) {
  return lazuli::batch_norm(x, options.weight(), options.bias(), running_mean, running_var,
                            options.training(), options.momentum(), options.eps());
}

Tensor instance_norm(const Tensor& x, const InstanceNormFuncOptions& options) {
  return lazuli::instance_norm(x, options.weight(), options.bias(), options.running_mean(),
                               options.running_var(), options.use_input_stats(), options.momentum(),
                               options.eps());
}

Tensor normalize(const Tensor& x, const NormalizeFuncOptions& options) {
  return x / x.norm(options.p(), options.dim(), /*keepdim=*/true).clamp_min(options.eps());
}

Tensor cosine_similarity(const Tensor& a, const Tensor& b, const CosineSimilarityFuncOptions& options) {
  return lazuli::cosine_similarity(a, b, options.dim(), options.eps());
}

Tensor pairwise_distance(const Tensor& a, const Tensor& b, const PairwiseDistanceFuncOptions& options) {
  return lazuli::pairwise_distance(a, b, options.p(), options.eps(), options.keepdim());
}

Tensor dropout(const Tensor& x, const DropoutFuncOptions& options) {
  return stored_if(options.inplace(), "dropout", x, lazuli::dropout(x, options.p(), options.training()));
}

Tensor dropout2d(const Tensor& x, const Dropout2dFuncOptions& options) {
  return stored_if(options.inplace(), "dropout2d", x, feature_dropout(x, options.p(), options.training()));
}

Tensor gumbel_softmax(const Tensor& logits, const GumbelSoftmaxFuncOptions& options) {
  require_float("gumbel_softmax", logits);
  // A draw of 0 would give an infinite score.
  const Tensor waits = empty_like(logits, math_dtype(logits.dtype())).exponential_().clamp_min(FLT_MIN);
  const Tensor soft = ((logits - waits.log()) / options.tau()).softmax(options.dim()).to(logits.dtype());
  if (!options.hard()) return soft;
  const Tensor choice =
      zeros_like(soft).scatter(options.dim(), soft.argmax(options.dim(), /*keepdim=*/true), 1);
  return choice + (soft - soft.detach());
}

Tensor embedding(const Tensor& index, const Tensor& weight, const EmbeddingFuncOptions& options) {
  if (!options.padding_idx()) return lazuli::embedding(weight, index);
  const int64_t row = *options.padding_idx();
  return lazuli::embedding(weight, index, row < 0 ? row + weight.size(0) : row);
}

Tensor embedding_bag(const Tensor& index, const Tensor& weight, const EmbeddingBagFuncOptions& options) {
  const ReductionMode mode = options.mode();
  if (mode != kSum && mode != kMean && mode != kMax)
    fail("embedding_bag: the mode must be kSum, kMean or kMax");
  const Tensor& offsets = options.offsets();
  require_rank("embedding_bag", offsets.defined() ? "an index with offsets" : "an index without offsets",
               index, offsets.defined() ? 1 : 2);
  Tensor rows = lazuli::embedding(weight, index);
  if (const Tensor& factors = options.per_sample_weights(); factors.defined()) {
    if (mode != kSum) fail("embedding_bag: per_sample_weights need the mode kSum");
    require_shape("embedding_bag", "per_sample_weights", factors, index.sym_sizes());
    rows = rows * factors.unsqueeze(-1);
  }
  if (!offsets.defined()) return mode == kSum ? rows.sum(1) : mode == kMean ? rows.mean(1) : rows.amax(1);

  const Tensor bags = bag_numbers(offsets, index.sym_size(0));
  const Tensor empty_bags = weight.new_zeros({offsets.sym_size(0), weight.sym_size(1)});
  const Tensor merged = mode == kSum ? empty_bags.index_add(0, bags, rows)
                                     : empty_bags.index_reduce(0, bags, rows, mode == kMean ? "mean" : "amax",
                                                               /*include_self=*/false);
  return options.include_last_offset() ? merged.slice(0, 0, -1) : merged;
}

Tensor mse_loss(const Tensor& x, const Tensor& target, const MSELossFuncOptions& options) {
  return lazuli::mse_loss(x, target, reduction_of(options));
}

Tensor l1_loss(const Tensor& x, const Tensor& target, const L1LossFuncOptions& options) {
  return lazuli::l1_loss(x, target, reduction_of(options));
}

Tensor smooth_l1_loss(const Tensor& x, const Tensor& target, const SmoothL1LossFuncOptions& options) {
  return lazuli::smooth_l1_loss(x, target, reduction_of(options), options.beta());
}

Tensor huber_loss(const Tensor& x, const Tensor& target, const HuberLossFuncOptions& options) {
  return lazuli::huber_loss(x, target, reduction_of(options), options.delta());
}

Tensor kl_div(const Tensor& x, const Tensor& target, const KLDivFuncOptions& options) {
  if (options.reduction() != kBatchMean)
    return lazuli::kl_div(x, target, reduction_of(options), options.log_target());
  return lazuli::kl_div(x, target, Reduction::Sum, options.log_target()) / size_tensor(extent(x, 0));
}

Tensor binary_cross_entropy(const Tensor& x, const Tensor& target,
                            const BinaryCrossEntropyFuncOptions& options) {
  return lazuli::binary_cross_entropy(x, target, options.weight(), reduction_of(options));
}

Tensor binary_cross_entropy_with_logits(const Tensor& x, const Tensor& target,
                                        const BinaryCrossEntropyWithLogitsFuncOptions& options) {
  return lazuli::binary_cross_entropy_with_logits(x, target, options.weight(), options.pos_weight(),
                                                  reduction_of(options));
}

Tensor margin_ranking_loss(const Tensor& a, const Tensor& b, const Tensor& target,
                           const MarginRankingLossFuncOptions& options) {
  return lazuli::margin_ranking_loss(a, b, target, options.margin(), reduction_of(options));
}

Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           const TripletMarginLossFuncOptions& options) {
  return lazuli::triplet_margin_loss(anchor, positive, negative, options.margin(), options.p(), options.eps(),
                                     options.swap(), reduction_of(options));
}

Tensor cosine_embedding_loss(const Tensor& a, const Tensor& b, const Tensor& target,
                             const CosineEmbeddingLossFuncOptions& options) {
  return lazuli::cosine_embedding_loss(a, b, target, options.margin(), reduction_of(options));
}

Tensor nll_loss(const Tensor& x, const Tensor& target, const NLLLossFuncOptions& options) {
  return lazuli::nll_loss(x, target, options.weight(), reduction_of(options), options.ignore_index());
}

Tensor cross_entropy(const Tensor& x, const Tensor& target, const CrossEntropyFuncOptions& options) {
  return cross_entropy_loss(x, target, options.weight(), reduction_of(options), options.ignore_index(),
                            options.label_smoothing());
}

Tensor pad(const Tensor& x, const PadFuncOptions& options) {
  constexpr std::string_view kNames[] = {"constant", "reflect", "replicate", "circular"};
  return lazuli::pad(x, options.pad(), kNames[static_cast<int>(options.mode())], options.value());
}

Tensor interpolate(const Tensor& x, const InterpolateFuncOptions& options) {
  require_rank("interpolate", "the input", x, 3, 5);
  if (options.size().has_value() == options.scale_factor().has_value()) {
    fail("interpolate: it takes either a size or a scale_factor");
  }
  const Spatial spatial{"interpolate", x.dim() - 2};
  Sizes size = options.size() ? SizeList(*options.size()).copy() : Sizes();
  std::vector<double> ratios;
  if (const auto& factors = options.scale_factor()) {
    if (std::ssize(*factors) != spatial.rank) {
      fail("interpolate: %s needs %d scale factors, but got %d", type_string(x), spatial.rank,
           factors->size());
    }
    for (int64_t d = 0; d < spatial.rank; ++d) {
      size.push_back(scaled_size(x.sym_size(d + 2), (*factors)[d]));
      if (!options.recompute_scale_factor().value_or(false)) ratios.push_back(1 / (*factors)[d]);
    }
  }
  const InterpolationMode mode = options.mode();
  if (mode == kArea) {
    Ints counts;
    for (const Size count : size) counts.push_back(constant_size(spatial.op, count));
    return AdaptiveAvgPool{spatial}(x, counts);
  }
  const Resample resample{spatial};
  if (mode == kNearest || mode == kNearestExact)
    return resample.nearest(x, size, ratios, mode == kNearestExact);
  const bool aligns = options.align_corners().value_or(false);
  return mode == kBicubic ? resample.cubic(x, size, aligns, ratios)
                          : resample.linear(x, size, aligns, ratios);
}

Tensor unfold(const Tensor& x, const UnfoldFuncOptions& options) {
  return im2col(x, options.kernel_size(), options.dilation(), options.padding(), options.stride());
}

Tensor fold(const Tensor& x, const FoldFuncOptions& options) {
  return col2im(x, options.output_size(), options.kernel_size(), options.dilation(), options.padding(),
                options.stride());
}

Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleFuncOptions& options) {
  if (options.mode() != kBilinear && options.mode() != kNearest)
    fail("grid_sample: the mode must be kBilinear or kNearest");
  return grid_sampler(x, grid, options.mode() == kNearest, static_cast<int64_t>(options.padding_mode()),
                      options.align_corners().value_or(false));
}

Tensor affine_grid(const Tensor& theta, SizeList size, bool align_corners) {
  return affine_grid_generator(theta, size, align_corners);
}

}  // namespace lazuli::nn::functional
