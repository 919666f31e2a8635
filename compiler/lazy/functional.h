// The layers of layers.h, spelled as in torch::nn::functional.
#pragma once

#include "lazuli/compiler/lazy/functional_options.h"

namespace lazuli::nn::functional {

using lazuli::linear;
using lazuli::mish;
using lazuli::one_hot;
using lazuli::pixel_shuffle;
using lazuli::pixel_unshuffle;
using lazuli::prelu;
using lazuli::silu;

Tensor relu(const Tensor& x, const ReLUFuncOptions& options = {});
Tensor relu6(const Tensor& x, const ReLU6FuncOptions& options = {});
Tensor selu(const Tensor& x, const SELUFuncOptions& options = {});
Tensor elu(const Tensor& x, const ELUFuncOptions& options = {});
Tensor celu(const Tensor& x, const CELUFuncOptions& options = {});
Tensor leaky_relu(const Tensor& x, const LeakyReLUFuncOptions& options = {});
Tensor hardtanh(const Tensor& x, const HardtanhFuncOptions& options = {});
Tensor gelu(const Tensor& x, const GELUFuncOptions& options = {});
Tensor softplus(const Tensor& x, const SoftplusFuncOptions& options = {});
Tensor softshrink(const Tensor& x, const SoftshrinkFuncOptions& options = {});
Tensor hardshrink(const Tensor& x, const HardshrinkFuncOptions& options = {});
Tensor softsign(const Tensor& x);
Tensor tanhshrink(const Tensor& x);
Tensor logsigmoid(const Tensor& x);
Tensor glu(const Tensor& x, const GLUFuncOptions& options = {});
Tensor softmax(const Tensor& x, const SoftmaxFuncOptions& options);
Tensor softmin(const Tensor& x, const SoftminFuncOptions& options);
Tensor log_softmax(const Tensor& x, const LogSoftmaxFuncOptions& options);

Tensor layer_norm(const Tensor& x, const LayerNormFuncOptions& options);
Tensor group_norm(const Tensor& x, const GroupNormFuncOptions& options);
Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_var,
                  const BatchNormFuncOptions& options = {});
Tensor instance_norm(const Tensor& x, const InstanceNormFuncOptions& options = {});
Tensor normalize(const Tensor& x, const NormalizeFuncOptions& options = {});

Tensor cosine_similarity(const Tensor& a, const Tensor& b, const CosineSimilarityFuncOptions& options = {});
Tensor pairwise_distance(const Tensor& a, const Tensor& b, const PairwiseDistanceFuncOptions& options = {});
Tensor dropout(const Tensor& x, const DropoutFuncOptions& options = {});
Tensor dropout2d(const Tensor& x, const Dropout2dFuncOptions& options = {});
Tensor gumbel_softmax(const Tensor& logits, const GumbelSoftmaxFuncOptions& options = {});
Tensor embedding(const Tensor& index, const Tensor& weight, const EmbeddingFuncOptions& options = {});
Tensor embedding_bag(const Tensor& index, const Tensor& weight, const EmbeddingBagFuncOptions& options = {});

Tensor mse_loss(const Tensor& x, const Tensor& target, const MSELossFuncOptions& options = {});
Tensor l1_loss(const Tensor& x, const Tensor& target, const L1LossFuncOptions& options = {});
Tensor smooth_l1_loss(const Tensor& x, const Tensor& target, const SmoothL1LossFuncOptions& options = {});
Tensor huber_loss(const Tensor& x, const Tensor& target, const HuberLossFuncOptions& options = {});
Tensor kl_div(const Tensor& x, const Tensor& target, const KLDivFuncOptions& options = {});
Tensor binary_cross_entropy(const Tensor& x, const Tensor& target,
                            const BinaryCrossEntropyFuncOptions& options = {});
Tensor binary_cross_entropy_with_logits(const Tensor& x, const Tensor& target,
                                        const BinaryCrossEntropyWithLogitsFuncOptions& options = {});
Tensor margin_ranking_loss(const Tensor& a, const Tensor& b, const Tensor& target,
                           const MarginRankingLossFuncOptions& options = {});
Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           const TripletMarginLossFuncOptions& options = {});
Tensor cosine_embedding_loss(const Tensor& a, const Tensor& b, const Tensor& target,
                             const CosineEmbeddingLossFuncOptions& options = {});
Tensor nll_loss(const Tensor& x, const Tensor& target, const NLLLossFuncOptions& options = {});
Tensor cross_entropy(const Tensor& x, const Tensor& target, const CrossEntropyFuncOptions& options = {});

Tensor pad(const Tensor& x, const PadFuncOptions& options);
Tensor interpolate(const Tensor& x, const InterpolateFuncOptions& options);
Tensor unfold(const Tensor& x, const UnfoldFuncOptions& options);
Tensor fold(const Tensor& x, const FoldFuncOptions& options);
Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleFuncOptions& options = {});
Tensor affine_grid(const Tensor& theta, SizeList size, bool align_corners = false);

#define LAZULI_SPATIAL_FUNCTIONS(rank)                                                                       \
  using Conv##rank##dFuncOptions = ConvOptions;                                                              \
  using ConvTranspose##rank##dFuncOptions = ConvTransposeOptions;                                            \
  using MaxPool##rank##dFuncOptions = MaxPoolOptions;                                                        \
  using AvgPool##rank##dFuncOptions = AvgPoolOptions;                                                        \
  using AdaptiveAvgPool##rank##dFuncOptions = AdaptivePoolOptions;                                           \
  using AdaptiveMaxPool##rank##dFuncOptions = AdaptivePoolOptions;                                           \
  inline Tensor conv##rank##d(const Tensor& x, const Tensor& weight, const ConvOptions& with = {}) {         \
    return lazuli::conv##rank##d(x, weight, with.bias(), with.stride(), with.padding(), with.dilation(),     \
                                 with.groups());                                                             \
  }                                                                                                          \
  inline Tensor conv_transpose##rank##d(const Tensor& x, const Tensor& weight,                               \
                                        const ConvTransposeOptions& with = {}) {                             \
    return lazuli::conv_transpose##rank##d(x, weight, with.bias(), with.stride(), with.padding(),            \
                                           with.output_padding(), with.groups(), with.dilation());           \
  }                                                                                                          \
  inline TensorPair max_pool##rank##d_with_indices(const Tensor& x, const MaxPoolOptions& with) {            \
    return lazuli::max_pool##rank##d_with_indices(x, with.kernel_size(), with.stride(), with.padding(),      \
                                                  with.dilation(), with.ceil_mode());                        \
  }                                                                                                          \
  inline Tensor max_pool##rank##d(const Tensor& x, const MaxPoolOptions& with) {                             \
    return std::get<0>(max_pool##rank##d_with_indices(x, with));                                             \
  }                                                                                                          \
  inline Tensor avg_pool##rank##d(const Tensor& x, const AvgPoolOptions& with) {                             \
    return lazuli::avg_pool##rank##d(x, with.kernel_size(), with.stride(), with.padding(), with.ceil_mode(), \
                                     with.count_include_pad(), with.divisor_override());                     \
  }                                                                                                          \
  inline Tensor adaptive_avg_pool##rank##d(const Tensor& x, const AdaptivePoolOptions& with) {               \
    return lazuli::adaptive_avg_pool##rank##d(x, with.output_size());                                        \
  }                                                                                                          \
  inline Tensor adaptive_max_pool##rank##d(const Tensor& x, const AdaptivePoolOptions& with) {               \
    return std::get<0>(lazuli::adaptive_max_pool##rank##d(x, with.output_size()));                           \
  }
LAZULI_SPATIAL_FUNCTIONS(1)
LAZULI_SPATIAL_FUNCTIONS(2)
LAZULI_SPATIAL_FUNCTIONS(3)
#undef LAZULI_SPATIAL_FUNCTIONS

}  // namespace lazuli::nn::functional
