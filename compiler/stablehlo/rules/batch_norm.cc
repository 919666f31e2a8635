// Batch normalization, which PyTorch/XLA exports as ops of its own.
#include "lazuli/compiler/stablehlo/rule.h"
#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/lists.h"

namespace lazuli::stablehlo {
namespace {

// Moves between the operand's shape and vectors with one element for each feature.
class Features {
 public:
  static absl::StatusOr<Features> make(Call& call) {
    LAZULI_ASSIGN_OR_RETURN(const int64_t dim, call.dim("feature_index", call[0]));
    const std::optional<double>& epsilon = attribute_or_empty(call.op().attributes, "epsilon").real;
    if (!epsilon) return invalid("the attribute epsilon must be a float");
    return Features(call[0].shape(), dim, *epsilon);
  }

  Handle spread(const Handle& vector) const { return broadcast_in_dim(vector, shape_, {dim_}); }

  Handle sum(const Handle& x) const {
    return reduce(x, ir::other_dims(std::ssize(shape_), {dim_}), ir::Combiner::kAdd);
  }

  // Divides a sum in f32 at least, since a count may overflow f16.
  Handle mean(const Handle& x) const {
    const Handle wide = widened(x);
    const Handle count = x.builder().size(ir::product(ir::without_dims(shape_, {dim_})));
    return convert(sum(wide) / convert(count, wide.dtype()), x.dtype());
  }

  Handle inverse_deviation(const Handle& variance) const { return rsqrt(variance + epsilon_); }

  Handle standardized(const Handle& x, const Handle& mean, const Handle& variance) const {
    return (x - spread(mean)) * spread(inverse_deviation(variance));
  }

 private:
  Features(ir::Shape shape, int64_t dim, double epsilon)
      : shape_(std::move(shape)), dim_(dim), epsilon_(epsilon) {}

  ir::Shape shape_;
  int64_t dim_;
  double epsilon_;
};

// (x, scale, offset), and for inference also (mean, variance).
Results normalize(Call& call) {
  LAZULI_ASSIGN_OR_RETURN(const Features features, Features::make(call));
  const bool is_training = call.size() == 3;
  const Handle mean = is_training ? features.mean(call[0]) : call[3];
  const Handle centered = call[0] - features.spread(mean);
  const Handle variance = is_training ? features.mean(centered * centered) : call[4];
  const Handle y =
      features.standardized(call[0], mean, variance) * features.spread(call[1]) + features.spread(call[2]);
  return is_training ? Handles{y, mean, variance} : Handles{y};
}

// From (x, scale, mean, variance, the result's gradient) to the gradients of x, scale and offset.
Results gradient(Call& call) {
  LAZULI_ASSIGN_OR_RETURN(const Features features, Features::make(call));
  const Handle& incoming = call[4];
  const Handle standard = features.standardized(call[0], call[2], call[3]);
  const Handle weighted = incoming * standard;
  const Handle unexplained = incoming - features.spread(features.mean(incoming)) -
                             standard * features.spread(features.mean(weighted));
  return Handles{unexplained * features.spread(call[1] * features.inverse_deviation(call[3])),
                 features.sum(weighted), features.sum(incoming)};
}

constexpr Rule kBatchNormRules[] = {
    {"batch_norm_training", normalize, 3},
    {"batch_norm_inference", normalize, 5},
    {"batch_norm_grad", gradient, 5},
};

}  // namespace

std::span<const Rule> batch_norm_rules() { return kBatchNormRules; }

}  // namespace lazuli::stablehlo
