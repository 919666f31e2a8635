// The options of nn::functional. As in libtorch, `options.name(value)` sets one and `options.name()` reads
// it.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lazuli/compiler/lazy/layers.h"

namespace lazuli {

enum class ReductionMode : uint8_t { kNone, kMean, kSum, kMax, kBatchMean };
enum class PadMode : uint8_t { kConstant, kReflect, kReplicate, kCircular };
enum class InterpolationMode : uint8_t {
  kNearest,
  kLinear,
  kBilinear,
  kTrilinear,
  kArea,
  kBicubic,
  kNearestExact
};
enum class GridPadding : uint8_t { kZeros, kBorder, kReflection };
using enum ReductionMode;
using enum PadMode;
using enum InterpolationMode;
using enum GridPadding;

namespace nn::functional {

// One number for all dims, or one for each.
struct PerDim : std::vector<int64_t> {
  PerDim() = default;
  PerDim(int64_t number) : vector{number} {}
  PerDim(std::initializer_list<int64_t> list) : vector(list) {}
  template <ContiguousRangeOf<int64_t> Range>
  PerDim(const Range& range) : vector(std::begin(range), std::end(range)) {}
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAZULI_OPTION(Type, name, ...)         \
 private:                                      \
  Type name##_ __VA_OPT__(=) __VA_ARGS__;      \
                                               \
 public:                                       \
  const Type& name() const { return name##_; } \
  auto& name(Type value) {                     \
    name##_ = std::move(value);                \
    return *this;                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

struct InPlaceOptions {
  InPlaceOptions(bool inplace = false) : inplace_(inplace) {}
  LAZULI_OPTION(bool, inplace)
};
using ReLUFuncOptions = InPlaceOptions;
using ReLU6FuncOptions = InPlaceOptions;
using SELUFuncOptions = InPlaceOptions;

struct ELUFuncOptions {
  LAZULI_OPTION(double, alpha, 1)
  LAZULI_OPTION(bool, inplace, false)
};
using CELUFuncOptions = ELUFuncOptions;

struct LeakyReLUFuncOptions {
  LAZULI_OPTION(double, negative_slope, 0.01)
  LAZULI_OPTION(bool, inplace, false)
};

struct HardtanhFuncOptions {
  LAZULI_OPTION(double, min_val, -1)
  LAZULI_OPTION(double, max_val, 1)
  LAZULI_OPTION(bool, inplace, false)
};

struct GELUFuncOptions {
  LAZULI_OPTION(std::string, approximate, "none")
};

struct SoftplusFuncOptions {
  LAZULI_OPTION(double, beta, 1)
  LAZULI_OPTION(double, threshold, 20)
};

struct SoftshrinkFuncOptions {
  SoftshrinkFuncOptions(double lambda = 0.5) : lambda_(lambda) {}
  LAZULI_OPTION(double, lambda)
};
using HardshrinkFuncOptions = SoftshrinkFuncOptions;

struct GLUFuncOptions {
  GLUFuncOptions(int64_t dim = -1) : dim_(dim) {}
  LAZULI_OPTION(int64_t, dim)
};

struct SoftmaxFuncOptions {
  SoftmaxFuncOptions(int64_t dim) : dim_(dim) {}
  LAZULI_OPTION(int64_t, dim)
  LAZULI_OPTION(std::optional<DType>, dtype)
};
using LogSoftmaxFuncOptions = SoftmaxFuncOptions;
using SoftminFuncOptions = SoftmaxFuncOptions;

struct LayerNormFuncOptions {
  LayerNormFuncOptions(std::vector<int64_t> shape) : normalized_shape_(std::move(shape)) {}
  LAZULI_OPTION(std::vector<int64_t>, normalized_shape)
  LAZULI_OPTION(Tensor, weight)
  LAZULI_OPTION(Tensor, bias)
  LAZULI_OPTION(double, eps, 1e-5)
};

struct GroupNormFuncOptions {
  GroupNormFuncOptions(int64_t groups) : num_groups_(groups) {}
  LAZULI_OPTION(int64_t, num_groups)
  LAZULI_OPTION(Tensor, weight)
  LAZULI_OPTION(Tensor, bias)
  LAZULI_OPTION(double, eps, 1e-5)
};

struct BatchNormFuncOptions {
  LAZULI_OPTION(bool, training, false)
  LAZULI_OPTION(double, momentum, 0.1)
  LAZULI_OPTION(double, eps, 1e-5)
  LAZULI_OPTION(Tensor, weight)
  LAZULI_OPTION(Tensor, bias)
};

struct InstanceNormFuncOptions {
  LAZULI_OPTION(Tensor, running_mean)
  LAZULI_OPTION(Tensor, running_var)
  LAZULI_OPTION(Tensor, weight)
  LAZULI_OPTION(Tensor, bias)
  LAZULI_OPTION(bool, use_input_stats, true)
  LAZULI_OPTION(double, momentum, 0.1)
  LAZULI_OPTION(double, eps, 1e-5)
};

struct NormalizeFuncOptions {
  LAZULI_OPTION(double, p, 2)
  LAZULI_OPTION(int64_t, dim, 1)
  LAZULI_OPTION(double, eps, 1e-12)
};

struct CosineSimilarityFuncOptions {
  LAZULI_OPTION(int64_t, dim, 1)
  LAZULI_OPTION(double, eps, 1e-8)
};

struct PairwiseDistanceFuncOptions {
  LAZULI_OPTION(double, p, 2)
  LAZULI_OPTION(double, eps, 1e-6)
  LAZULI_OPTION(bool, keepdim, false)
};

struct DropoutFuncOptions {
  LAZULI_OPTION(double, p, 0.5)
  LAZULI_OPTION(bool, training, true)
  LAZULI_OPTION(bool, inplace, false)
};
using Dropout2dFuncOptions = DropoutFuncOptions;

struct GumbelSoftmaxFuncOptions {
  LAZULI_OPTION(double, tau, 1)
  LAZULI_OPTION(bool, hard, false)
  LAZULI_OPTION(int64_t, dim, -1)
};

struct EmbeddingFuncOptions {
  LAZULI_OPTION(std::optional<int64_t>, padding_idx)
};

struct EmbeddingBagFuncOptions {
  LAZULI_OPTION(Tensor, offsets)
  LAZULI_OPTION(ReductionMode, mode, kMean)
  LAZULI_OPTION(Tensor, per_sample_weights)
  LAZULI_OPTION(bool, include_last_offset, false)
};

// The options of a loss, which a reduction alone can stand for.
#define LAZULI_LOSS_OPTIONS(Name)                                  \
  Name(ReductionMode reduction = kMean) : reduction_(reduction) {} \
  LAZULI_OPTION(ReductionMode, reduction)

struct MSELossFuncOptions {
  LAZULI_LOSS_OPTIONS(MSELossFuncOptions)
};
using L1LossFuncOptions = MSELossFuncOptions;

struct SmoothL1LossFuncOptions {
  LAZULI_LOSS_OPTIONS(SmoothL1LossFuncOptions)
  LAZULI_OPTION(double, beta, 1)
};

struct HuberLossFuncOptions {
  LAZULI_LOSS_OPTIONS(HuberLossFuncOptions)
  LAZULI_OPTION(double, delta, 1)
};

struct KLDivFuncOptions {
  LAZULI_LOSS_OPTIONS(KLDivFuncOptions)
  LAZULI_OPTION(bool, log_target, false)
};

struct BinaryCrossEntropyFuncOptions {
  LAZULI_LOSS_OPTIONS(BinaryCrossEntropyFuncOptions)
  LAZULI_OPTION(Tensor, weight)
};

struct BinaryCrossEntropyWithLogitsFuncOptions {
  LAZULI_LOSS_OPTIONS(BinaryCrossEntropyWithLogitsFuncOptions)
  LAZULI_OPTION(Tensor, weight)
  LAZULI_OPTION(Tensor, pos_weight)
};

struct MarginRankingLossFuncOptions {
  LAZULI_LOSS_OPTIONS(MarginRankingLossFuncOptions)
  LAZULI_OPTION(double, margin, 0)
};
using CosineEmbeddingLossFuncOptions = MarginRankingLossFuncOptions;

struct TripletMarginLossFuncOptions {
  LAZULI_LOSS_OPTIONS(TripletMarginLossFuncOptions)
  LAZULI_OPTION(double, margin, 1)
  LAZULI_OPTION(double, p, 2)
  LAZULI_OPTION(double, eps, 1e-6)
  LAZULI_OPTION(bool, swap, false)
};

struct NLLLossFuncOptions {
  LAZULI_LOSS_OPTIONS(NLLLossFuncOptions)
  LAZULI_OPTION(Tensor, weight)
  LAZULI_OPTION(int64_t, ignore_index, -100)
};

struct CrossEntropyFuncOptions {
  LAZULI_LOSS_OPTIONS(CrossEntropyFuncOptions)
  LAZULI_OPTION(Tensor, weight)
  LAZULI_OPTION(int64_t, ignore_index, -100)
  LAZULI_OPTION(double, label_smoothing, 0)
};

#undef LAZULI_LOSS_OPTIONS

struct PadFuncOptions {
  PadFuncOptions(std::vector<int64_t> amounts) : pad_(std::move(amounts)) {}
  LAZULI_OPTION(std::vector<int64_t>, pad)
  LAZULI_OPTION(PadMode, mode, kConstant)
  LAZULI_OPTION(double, value, 0)
};

struct InterpolateFuncOptions {
  LAZULI_OPTION(std::optional<std::vector<int64_t>>, size)
  LAZULI_OPTION(std::optional<std::vector<double>>, scale_factor)
  LAZULI_OPTION(InterpolationMode, mode, kNearest)
  LAZULI_OPTION(std::optional<bool>, align_corners)
  LAZULI_OPTION(std::optional<bool>, recompute_scale_factor)
};

struct GridSampleFuncOptions {
  LAZULI_OPTION(InterpolationMode, mode, kBilinear)
  LAZULI_OPTION(GridPadding, padding_mode, kZeros)
  LAZULI_OPTION(std::optional<bool>, align_corners)
};

struct FoldFuncOptions {
  FoldFuncOptions(PerDim size, PerDim kernel)
      : output_size_(std::move(size)), kernel_size_(std::move(kernel)) {}
  LAZULI_OPTION(PerDim, output_size)
  LAZULI_OPTION(PerDim, kernel_size)
  LAZULI_OPTION(PerDim, dilation, 1)
  LAZULI_OPTION(PerDim, padding, 0)
  LAZULI_OPTION(PerDim, stride, 1)
};

struct UnfoldFuncOptions {
  UnfoldFuncOptions(PerDim kernel) : kernel_size_(std::move(kernel)) {}
  LAZULI_OPTION(PerDim, kernel_size)
  LAZULI_OPTION(PerDim, dilation, 1)
  LAZULI_OPTION(PerDim, padding, 0)
  LAZULI_OPTION(PerDim, stride, 1)
};

struct ConvOptions {
  LAZULI_OPTION(Tensor, bias)
  LAZULI_OPTION(PerDim, stride, 1)
  LAZULI_OPTION(ConvPadding, padding, 0)
  LAZULI_OPTION(PerDim, dilation, 1)
  LAZULI_OPTION(int64_t, groups, 1)
};

struct ConvTransposeOptions {
  LAZULI_OPTION(PerDim, padding, 0)
  LAZULI_OPTION(PerDim, output_padding, 0)
  LAZULI_OPTION(PerDim, stride, 1)
  LAZULI_OPTION(int64_t, groups, 1)
  LAZULI_OPTION(PerDim, dilation, 1)
  LAZULI_OPTION(Tensor, bias)
};

struct MaxPoolOptions {
  MaxPoolOptions(PerDim kernel) : kernel_size_(std::move(kernel)) {}
  LAZULI_OPTION(PerDim, kernel_size)
  LAZULI_OPTION(PerDim, stride)
  LAZULI_OPTION(PerDim, padding, 0)
  LAZULI_OPTION(PerDim, dilation, 1)
  LAZULI_OPTION(bool, ceil_mode, false)
};

struct AvgPoolOptions {
  AvgPoolOptions(PerDim kernel) : kernel_size_(std::move(kernel)) {}
  LAZULI_OPTION(PerDim, kernel_size)
  LAZULI_OPTION(PerDim, stride)
  LAZULI_OPTION(PerDim, padding, 0)
  LAZULI_OPTION(bool, ceil_mode, false)
  LAZULI_OPTION(bool, count_include_pad, true)
  LAZULI_OPTION(std::optional<int64_t>, divisor_override)
};

struct AdaptivePoolOptions {
  AdaptivePoolOptions(PerDim size) : output_size_(std::move(size)) {}
  LAZULI_OPTION(PerDim, output_size)
};

#undef LAZULI_OPTION

}  // namespace nn::functional
}  // namespace lazuli
