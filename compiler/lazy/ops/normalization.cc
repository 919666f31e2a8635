// The layers that scale their input by its statistics. Halves compute in f32 and round once.
#include <cfloat>

#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/layers.h"
#include "lazuli/compiler/lazy/ops/reducing.h"

namespace lazuli {

using namespace lazy;

namespace {

// The second operand is eps.
template <bool kCenters>
Handle build_standardize(const Inputs& in) {
  const Handle x = widened(in.operands[0]);
  const Ints dims = reduced_dims(in);
  const Handle deviation = kCenters ? x - mean_keeping(x, dims) : x;
  const Handle scale = ir::rsqrt(mean_keeping(deviation * deviation, dims) + in.operands[1]);
  return ir::with_gradient(deviation * scale, {x}, [&](const Handle& y, const Handle& g) {
    return Handles{((kCenters ? g - mean_keeping(g, dims) : g) - y * mean_keeping(g * y, dims)) * scale};
  });
}

constexpr Recipe kStandardize{.name = "standardize", .build = build_standardize<true>};
constexpr Recipe kRootMeanSquare{.name = "rms_norm", .build = build_standardize<false>};

Tensor standardized(const Recipe& recipe, const Tensor& x, DimSet dims, double eps) {
  const DType dtype = math_dtype(x.dtype());
  return record(recipe, dtype, x.sym_sizes(), {.operands = {x, Scalar(eps).to(dtype)}, .attributes = {dims}});
}

DimSet dims_from(int64_t first) { return -dim_bit(first); }

// Scales and shifts by parameters of `shape`, which `trailing` dims of x follow.
Tensor affine(const char* op, Tensor x, const OptionalTensor& weight, const OptionalTensor& bias,
              SizeList shape, int64_t trailing = 0) {
  Sizes aligned = shape.copy();
  aligned.insert(aligned.end(), trailing, 1);
  if (is_given(weight)) {
    require_shape(op, "the weight", *weight, shape);
    x = x * weight->view(aligned);
  }
  if (is_given(bias)) {
    require_shape(op, "the bias", *bias, shape);
    x = x + bias->view(aligned);
  }
  return x;
}

Tensor channel_affine(const char* op, const Tensor& x, const OptionalTensor& weight,
                      const OptionalTensor& bias) {
  return affine(op, x, weight, bias, x.sym_size(1), x.dim() - 2);
}

DimSet last_dims(const char* op, const Tensor& x, SizeList shape) {
  require_float(op, x);
  const int64_t first = x.dim() - std::ssize(shape);
  if (shape.empty() || first < 0 || SizeList(x.sym_sizes().data() + first, shape.size()) != shape) {
    fail("%s: the normalized shape %s must be the last dims of %s", op, shape.to_string(), type_string(x));
  }
  return dims_from(first);
}

void require_channels(const char* op, const Tensor& x) {
  require_float(op, x);
  require_rank(op, "the input", x, 2, ir::kMaxRank);
}

struct RunningStatistics {
  const OptionalTensor& mean;
  const OptionalTensor& variance;
  bool updates;  // Otherwise they stand in for the input's own.
  double momentum;
};

// Normalizes each channel over the dims after it, and with `over_batch` over the first too.
Tensor normalize_channels(const char* op, const Tensor& x, const OptionalTensor& weight,
                          const OptionalTensor& bias, const RunningStatistics& running, double eps,
                          bool over_batch) {
  require_channels(op, x);
  const bool is_tracked = is_given(running.mean) && is_given(running.variance);
  if (!is_tracked && (!running.updates || is_given(running.mean) || is_given(running.variance))) {
    fail("%s: it needs both the running mean and the running variance, or in training neither", op);
  }
  const DType dtype = math_dtype(x.dtype());
  if (is_tracked) {
    require_shape(op, "the running mean", *running.mean, x.sym_size(1));
    require_shape(op, "the running variance", *running.variance, x.sym_size(1));
  }
  if (!running.updates) {
    const Tensor centered = channel_affine(op, x.to(dtype), {}, -*running.mean);
    const Tensor scale = affine(op, (running.variance->to(dtype) + eps).rsqrt(), weight, {}, x.sym_size(1));
    return channel_affine(op, centered, scale, bias).to(x.dtype());
  }

  const DimSet dims = dims_from(2) | (over_batch ? dim_bit(0) : 0);
  const Tensor result =
      channel_affine(op, standardized(kStandardize, x, dims, eps), weight, bias).to(x.dtype());
  if (is_tracked && x.sym_numel() != 0) {
    Size count = 1;
    for (const int64_t dim : dim_list(dims, x.dim())) count *= x.sym_size(dim);
    if (count == 1) {
      fail("%s: %s has one value for each channel, which would make the running variance NaN", op,
           type_string(x));
    }
    const auto [variance, mean] = x.detach().to(dtype).var_mean(dim_list(dims, x.dim()));
    const auto update = [&](const Tensor& statistic, const Tensor& now) {
      statistic.copy_(statistic * (1 - running.momentum) +
                      (over_batch ? now : now.mean(0)) * running.momentum);
    };
    update(*running.mean, mean);
    update(*running.variance, variance);
  }
  return result;
}

double machine_epsilon(DType dtype) { return dtype == kFloat64 ? DBL_EPSILON : FLT_EPSILON; }

}  // namespace

Tensor layer_norm(const Tensor& x, SizeList normalized_shape, const OptionalTensor& weight,
                  const OptionalTensor& bias, double eps, bool /*cudnn*/) {
  const Tensor plain = standardized(kStandardize, x, last_dims("layer_norm", x, normalized_shape), eps);
  return affine("layer_norm", plain, weight, bias, normalized_shape).to(x.dtype());
}

Tensor rms_norm(const Tensor& x, SizeList normalized_shape, const OptionalTensor& weight,
                std::optional<double> eps) {
  const Tensor plain = standardized(kRootMeanSquare, x, last_dims("rms_norm", x, normalized_shape),
                                    eps.value_or(machine_epsilon(x.dtype())));
  return affine("rms_norm", plain, weight, {}, normalized_shape).to(x.dtype());
}

Tensor group_norm(const Tensor& x, int64_t groups, const OptionalTensor& weight, const OptionalTensor& bias,
                  double eps, bool /*cudnn*/) {
  require_channels("group_norm", x);
  if (groups < 1 || x.size(1) % groups != 0) {
    fail("group_norm: the channels of %s do not divide into %d groups", type_string(x), groups);
  }
  const Tensor grouped =
      standardized(kStandardize, x.unflatten(1, {groups, x.size(1) / groups}), dims_from(2), eps);
  return channel_affine("group_norm", grouped.view_as(x), weight, bias).to(x.dtype());
}

Tensor batch_norm(const Tensor& x, const OptionalTensor& weight, const OptionalTensor& bias,
                  const OptionalTensor& running_mean, const OptionalTensor& running_var, bool training,
                  double momentum, double eps, bool /*cudnn*/) {
  return normalize_channels("batch_norm", x, weight, bias, {running_mean, running_var, training, momentum},
                            eps,
                            /*over_batch=*/true);
}

Tensor instance_norm(const Tensor& x, const OptionalTensor& weight, const OptionalTensor& bias,
                     const OptionalTensor& running_mean, const OptionalTensor& running_var, bool training,
                     double momentum, double eps, bool /*cudnn*/) {
  require_rank("instance_norm", "the input", x, 3, ir::kMaxRank);
  return normalize_channels("instance_norm", x, weight, bias, {running_mean, running_var, training, momentum},
                            eps,
                            /*over_batch=*/false);
}

}  // namespace lazuli
