// Neural network layers as functions, spelled as in libtorch's own namespace. functional.h has the spellings
// of torch::nn::functional.
#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "lazuli/compiler/lazy/tensor.h"

namespace lazuli {

// Activations.

Tensor gelu(const Tensor& x, std::string_view approximate = "none");
Tensor silu(const Tensor& x);
Tensor mish(const Tensor& x);
Tensor elu(const Tensor& x, Scalar alpha = 1, Scalar scale = 1, Scalar input_scale = 1);
Tensor selu(const Tensor& x);
Tensor celu(const Tensor& x, Scalar alpha = 1);
Tensor leaky_relu(const Tensor& x, Scalar negative_slope = 0.01);
Tensor prelu(const Tensor& x, const Tensor& weight);
Tensor hardtanh(const Tensor& x, Scalar low = -1, Scalar high = 1);
inline Tensor relu6(const Tensor& x) { return hardtanh(x, 0, 6); }
Tensor hardsigmoid(const Tensor& x);
Tensor hardswish(const Tensor& x);
Tensor hardshrink(const Tensor& x, Scalar lambda = 0.5);
Tensor softshrink(const Tensor& x, Scalar lambda = 0.5);
Tensor softplus(const Tensor& x, Scalar beta = 1, Scalar threshold = 20);
Tensor log_sigmoid(const Tensor& x);
Tensor threshold(const Tensor& x, Scalar threshold, Scalar value);
Tensor glu(const Tensor& x, int64_t dim = -1);

// Normalization. A last argument `cudnn` has no effect.

Tensor layer_norm(const Tensor& x, SizeList normalized_shape, const OptionalTensor& weight = {},
                  const OptionalTensor& bias = {}, double eps = 1e-5, bool cudnn = false);
Tensor rms_norm(const Tensor& x, SizeList normalized_shape, const OptionalTensor& weight = {},
                std::optional<double> eps = {});
Tensor group_norm(const Tensor& x, int64_t groups, const OptionalTensor& weight = {},
                  const OptionalTensor& bias = {}, double eps = 1e-5, bool cudnn = false);
// In training, these two update the running statistics in place.
Tensor batch_norm(const Tensor& x, const OptionalTensor& weight, const OptionalTensor& bias,
                  const OptionalTensor& running_mean, const OptionalTensor& running_var, bool training,
                  double momentum, double eps, bool cudnn = false);
Tensor instance_norm(const Tensor& x, const OptionalTensor& weight, const OptionalTensor& bias,
                     const OptionalTensor& running_mean, const OptionalTensor& running_var, bool training,
                     double momentum, double eps, bool cudnn = false);

// Other layers.

Tensor linear(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {});
// padding_idx only concerns gradients.
Tensor embedding(const Tensor& weight, const Tensor& index, int64_t padding_idx = -1);
// Without a number of classes, the call evaluates the greatest index.
Tensor one_hot(const Tensor& index, Size classes = -1);
Tensor dropout(const Tensor& x, double p, bool train);
// Drops whole channels.
Tensor feature_dropout(const Tensor& x, double p, bool train);
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const OptionalTensor& mask = {}, double dropout_p = 0,
                                    bool is_causal = false, std::optional<double> scale = {},
                                    bool enable_gqa = false);
Tensor cosine_similarity(const Tensor& a, const Tensor& b, int64_t dim = 1, double eps = 1e-8);
Tensor pairwise_distance(const Tensor& a, const Tensor& b, double p = 2, double eps = 1e-6,
                         bool keepdim = false);

// Recurrent layers. An LSTM's state is the hidden state and the cell state.

TensorPair lstm_cell(const Tensor& x, TensorList state, const Tensor& w_ih, const Tensor& w_hh,
                     const OptionalTensor& b_ih = {}, const OptionalTensor& b_hh = {});
Tensor gru_cell(const Tensor& x, const Tensor& state, const Tensor& w_ih, const Tensor& w_hh,
                const OptionalTensor& b_ih = {}, const OptionalTensor& b_hh = {});
// The outputs of all steps, and the last state. Each direction of each layer has a row of the state, and the
// parameters w_ih, w_hh and any biases.
std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& x, TensorList state, TensorList parameters,
                                        bool has_biases, int64_t layers, double dropout, bool train,
                                        bool bidirectional, bool batch_first);
TensorPair gru(const Tensor& x, const Tensor& state, TensorList parameters, bool has_biases, int64_t layers,
               double dropout, bool train, bool bidirectional, bool batch_first);

// Losses.

namespace Reduction {
enum Reduction : uint8_t { None, Mean, Sum };  // NOLINT(readability-identifier-naming)
}

Tensor mse_loss(const Tensor& x, const Tensor& target, int64_t reduction = Reduction::Mean);
Tensor l1_loss(const Tensor& x, const Tensor& target, int64_t reduction = Reduction::Mean);
Tensor smooth_l1_loss(const Tensor& x, const Tensor& target, int64_t reduction = Reduction::Mean,
                      double beta = 1);
Tensor huber_loss(const Tensor& x, const Tensor& target, int64_t reduction = Reduction::Mean,
                  double delta = 1);
Tensor kl_div(const Tensor& x, const Tensor& target, int64_t reduction = Reduction::Mean,
              bool log_target = false);
Tensor binary_cross_entropy(const Tensor& x, const Tensor& target, const OptionalTensor& weight = {},
                            int64_t reduction = Reduction::Mean);
Tensor binary_cross_entropy_with_logits(const Tensor& x, const Tensor& target,
                                        const OptionalTensor& weight = {},
                                        const OptionalTensor& pos_weight = {},
                                        int64_t reduction = Reduction::Mean);
Tensor margin_ranking_loss(const Tensor& a, const Tensor& b, const Tensor& target, double margin = 0,
                           int64_t reduction = Reduction::Mean);
Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           double margin = 1, double p = 2, double eps = 1e-6, bool swap = false,
                           int64_t reduction = Reduction::Mean);
Tensor cosine_embedding_loss(const Tensor& a, const Tensor& b, const Tensor& target, double margin = 0,
                             int64_t reduction = Reduction::Mean);
Tensor nll_loss(const Tensor& x, const Tensor& target, const OptionalTensor& weight = {},
                int64_t reduction = Reduction::Mean, int64_t ignore_index = -100);
Tensor cross_entropy_loss(const Tensor& x, const Tensor& target, const OptionalTensor& weight = {},
                          int64_t reduction = Reduction::Mean, int64_t ignore_index = -100,
                          double label_smoothing = 0);

// Padding. The amounts come in pairs, starting at the last dim; negative ones cut.

Tensor pad(const Tensor& x, SizeList amounts, std::string_view mode = "constant",
           std::optional<double> value = {});
Tensor constant_pad_nd(const Tensor& x, SizeList amounts, Scalar value = 0);

// Resampling of the dims after the batch and the channels.

Tensor pixel_shuffle(const Tensor& x, int64_t factor);
Tensor pixel_unshuffle(const Tensor& x, int64_t factor);
Tensor im2col(const Tensor& x, IntArrayRef kernel, IntArrayRef dilation, IntArrayRef padding,
              IntArrayRef stride);
Tensor col2im(const Tensor& x, IntArrayRef output_size, IntArrayRef kernel, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride);
// `interpolation` is 0 for bilinear or 1 for nearest; `padding` is 0 for zeros, 1 for border or 2 for
// reflection.
Tensor grid_sampler(const Tensor& x, const Tensor& grid, int64_t interpolation, int64_t padding,
                    bool align_corners);
Tensor affine_grid_generator(const Tensor& theta, SizeList size, bool align_corners);

// Convolution and pooling. A single number serves all spatial dims.

enum class PaddingRule : uint8_t { kValid, kSame };
using enum PaddingRule;

// A convolution's padding: amounts, "valid" or "same".
struct ConvPadding {
  ConvPadding(int64_t amount) : amounts{amount} {}
  ConvPadding(std::initializer_list<int64_t> list) : amounts(list) {}
  template <ContiguousRangeOf<int64_t> Range>
  ConvPadding(const Range& range) : amounts(std::begin(range), std::end(range)) {}
  ConvPadding(PaddingRule rule) : amounts{0}, keeps_size(rule == kSame) {}
  template <std::convertible_to<std::string_view> Text>
  ConvPadding(const Text& name) : ConvPadding(rule_named(name)) {}

  static PaddingRule rule_named(std::string_view name);

  Ints amounts;
  bool keeps_size = false;
};

// The layers for one number of spatial dims. Users call them by the names below.
namespace lazy {

struct Spatial {
  const char* op;
  int64_t rank;
};

struct Convolve : Spatial {
  Tensor operator()(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {},
                    IntArrayRef stride = 1, const ConvPadding& padding = 0, IntArrayRef dilation = 1,
                    int64_t groups = 1) const;
};

struct ConvolveTransposed : Spatial {
  Tensor operator()(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {},
                    IntArrayRef stride = 1, IntArrayRef padding = 0, IntArrayRef output_padding = 0,
                    int64_t groups = 1, IntArrayRef dilation = 1) const;
};

// In the pools, an empty stride is the kernel's size.
struct MaxPool : Spatial {
  Tensor operator()(const Tensor& x, IntArrayRef kernel, IntArrayRef stride = {}, IntArrayRef padding = 0,
                    IntArrayRef dilation = 1, bool ceil_mode = false) const;
};

struct MaxPoolWithIndices : Spatial {
  TensorPair operator()(const Tensor& x, IntArrayRef kernel, IntArrayRef stride = {}, IntArrayRef padding = 0,
                        IntArrayRef dilation = 1, bool ceil_mode = false) const;
};

struct AvgPool : Spatial {
  Tensor operator()(const Tensor& x, IntArrayRef kernel, IntArrayRef stride = {}, IntArrayRef padding = 0,
                    bool ceil_mode = false, bool count_include_pad = true,
                    std::optional<int64_t> divisor_override = {}) const;
};

struct AdaptiveAvgPool : Spatial {
  Tensor operator()(const Tensor& x, IntArrayRef output_size) const;
};

struct AdaptiveMaxPool : Spatial {
  TensorPair operator()(const Tensor& x, IntArrayRef output_size) const;
};

struct EdgePad : Spatial {
  const char* mode;
  Tensor operator()(const Tensor& x, SizeList amounts) const;
};

// The ratios are input elements per output element; if empty, they follow from the sizes.
struct Resample : Spatial {
  Tensor nearest(const Tensor& x, SizeList output_size, ArrayRef<double> ratios = {},
                 bool by_centers = false) const;
  Tensor linear(const Tensor& x, SizeList output_size, bool align_corners,
                ArrayRef<double> ratios = {}) const;
  Tensor cubic(const Tensor& x, SizeList output_size, bool align_corners, ArrayRef<double> ratios = {}) const;
};

}  // namespace lazy

#define LAZULI_SPATIAL_LAYERS(rank)                                                                         \
  inline constexpr lazy::Convolve conv##rank##d{{"conv" #rank "d", rank}};                                  \
  inline constexpr lazy::ConvolveTransposed conv_transpose##rank##d{{"conv_transpose" #rank "d", rank}};    \
  inline constexpr lazy::MaxPool max_pool##rank##d{{"max_pool" #rank "d", rank}};                           \
  inline constexpr lazy::MaxPoolWithIndices max_pool##rank##d_with_indices{{"max_pool" #rank "d", rank}};   \
  inline constexpr lazy::AvgPool avg_pool##rank##d{{"avg_pool" #rank "d", rank}};                           \
  inline constexpr lazy::AdaptiveAvgPool adaptive_avg_pool##rank##d{{"adaptive_avg_pool" #rank "d", rank}}; \
  inline constexpr lazy::AdaptiveMaxPool adaptive_max_pool##rank##d{{"adaptive_max_pool" #rank "d", rank}}; \
  inline constexpr lazy::EdgePad reflection_pad##rank##d{{"reflection_pad" #rank "d", rank}, "reflect"};    \
  inline constexpr lazy::EdgePad replication_pad##rank##d{{"replication_pad" #rank "d", rank}, "replicate"};
LAZULI_SPATIAL_LAYERS(1)
LAZULI_SPATIAL_LAYERS(2)
LAZULI_SPATIAL_LAYERS(3)
#undef LAZULI_SPATIAL_LAYERS

inline Tensor upsample_nearest2d(const Tensor& x, SizeList output_size) {
  return lazy::Resample{{"upsample_nearest2d", 2}}.nearest(x, output_size);
}
inline Tensor upsample_bilinear2d(const Tensor& x, SizeList output_size, bool align_corners) {
  return lazy::Resample{{"upsample_bilinear2d", 2}}.linear(x, output_size, align_corners);
}
inline Tensor upsample_bicubic2d(const Tensor& x, SizeList output_size, bool align_corners) {
  return lazy::Resample{{"upsample_bicubic2d", 2}}.cubic(x, output_size, align_corners);
}

}  // namespace lazuli
