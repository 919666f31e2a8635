#include <numbers>

#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/layers.h"
#include "lazuli/compiler/lazy/ops/pointwise.h"

namespace lazuli {

using namespace lazy;

namespace {

Handle log_one_plus_exp(In x) {
  return ir::with_slope(ir::maximum(x, 0) + ir::log1p(ir::exp(-ir::abs(x))), x,
                        [&](In) { return ir::logistic(x); });
}

Handle ramp(In x) { return clamp_to_constants(x + 3, 0, 6) / 6; }
Handle leaky(In x, In slope) { return ir::select(ir::gt(x, 0), x, x * slope); }

// A float argument must not make integers acceptable.
Tensor floats(const char* op, const Tensor& x) {
  require_float(op, x);
  return x;
}

}  // namespace

Tensor gelu(const Tensor& x, std::string_view approximate) {
  if (choose("gelu", "the approximation", approximate, {"none", "tanh"}) == 0) {
    return pointwise("gelu", kFloats, {x},
                     [](In a) { return a * 0.5 * (1 + ir::erf(a * (std::numbers::sqrt2 / 2))); });
  }
  return pointwise("gelu_tanh", kFloats, {x}, [](In a) {
    constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return a * 0.5 * (1 + ir::tanh(a * (kScale + kScale * 0.044715 * (a * a))));
  });
}

Tensor silu(const Tensor& x) {
  return pointwise("silu", kFloats, {x}, [](In a) { return a * ir::logistic(a); });
}

Tensor mish(const Tensor& x) {
  return pointwise("mish", kFloats, {x}, [](In a) { return a * ir::tanh(log_one_plus_exp(a)); });
}

Tensor elu(const Tensor& x, Scalar alpha, Scalar scale, Scalar input_scale) {
  return pointwise("elu", kFloats,
                   {floats("elu", x), alpha.to_double() * scale.to_double(), scale, input_scale},
                   [](In a, In below, In above, In rate) {
                     const Handle negative = ir::with_gradient_where(a, ir::le(a, 0));
                     return ir::select(ir::gt(a, 0), a * above, ir::expm1(negative * rate) * below);
                   });
}

Tensor selu(const Tensor& x) {
  constexpr double kAlpha = 1.6732632423543772;
  constexpr double kScale = 1.0507009873554805;
  return elu(x, kAlpha, kScale);
}

Tensor celu(const Tensor& x, Scalar alpha) {
  if (alpha.to_double() == 0) fail("celu: alpha must not be 0");
  return elu(x, alpha, 1, 1 / alpha.to_double());
}

Tensor leaky_relu(const Tensor& x, Scalar negative_slope) {
  return pointwise("leaky_relu", kFloats, {floats("leaky_relu", x), negative_slope},
                   [](In a, In slope) { return leaky(a, slope); });
}

Tensor prelu(const Tensor& x, const Tensor& weight) {
  require_same_dtype("prelu", x, weight);
  Sizes shape(x.dim(), 1);
  if (weight.sym_numel() != 1) {
    require_rank("prelu", "an input with a slope for each channel", x, 2, ir::kMaxRank);
    require_shape("prelu", "the weight", weight, x.sym_size(1));
    shape[1] = x.sym_size(1);
  }
  return pointwise("prelu", kFloats, {x, weight.reshape(shape)},
                   [](In a, In slope) { return leaky(a, slope); });
}

Tensor hardtanh(const Tensor& x, Scalar low, Scalar high) {
  return x.is_floating_point() ? x.clamp(low, high) : x.clamp(low.to(kInt64), high.to(kInt64));
}

Tensor hardsigmoid(const Tensor& x) {
  return pointwise("hardsigmoid", kFloats, {x}, [](In a) { return ramp(a); });
}

Tensor hardswish(const Tensor& x) {
  return pointwise("hardswish", kFloats, {x}, [](In a) { return a * ramp(a); });
}

Tensor hardshrink(const Tensor& x, Scalar lambda) {
  return x.masked_fill(floats("hardshrink", x).abs() <= lambda, 0);
}

Tensor softshrink(const Tensor& x, Scalar lambda) {
  if (!(lambda.to_double() >= 0))
    fail("softshrink: lambda must not be negative, but is %s", lambda.to_string());
  return pointwise("softshrink", kFloats, {floats("softshrink", x), lambda}, [](In a, In width) {
    return ir::with_slope(a - ir::clamp(a, -width, width), a,
                          [](In y) { return ir::convert(ir::ne(y, 0), y.dtype()); });
  });
}

Tensor softplus(const Tensor& x, Scalar beta, Scalar threshold) {
  return pointwise(
      "softplus", kFloats, {floats("softplus", x), beta, threshold}, [](In a, In rate, In linear_above) {
        const Handle is_linear = ir::gt(a * rate, linear_above);
        return ir::with_slope(ir::select(is_linear, a, ir::log1p(ir::exp(a * rate)) / rate), a,
                              [&](In) { return ir::select(is_linear, 1, ir::logistic(a * rate)); });
      });
}

Tensor log_sigmoid(const Tensor& x) {
  return pointwise("log_sigmoid", kFloats, {x}, [](In a) { return -log_one_plus_exp(-a); });
}

Tensor threshold(const Tensor& x, Scalar threshold, Scalar value) {
  return x.masked_fill(x <= threshold, value);
}

Tensor glu(const Tensor& x, int64_t dim) {
  require_rank("glu", "the input", floats("glu", x), 1, ir::kMaxRank);
  const Size half = floor_div(x.sym_size(dim), 2);
  if (half * 2 != x.sym_size(dim)) fail("glu: dim %d of %s must have an even size", dim, type_string(x));
  return x.narrow(dim, 0, half) * x.narrow(dim, half, half).sigmoid();
}

}  // namespace lazuli
