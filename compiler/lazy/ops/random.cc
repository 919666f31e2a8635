// Random tensors. Each draw gets a key as a parameter, so neither a seed nor a draw compiles anything.
#include "lazuli/ir/library/random.h"

#include <atomic>

#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/building.h"

namespace lazuli {

using namespace lazy;

namespace {

// An odd multiplier keeps the keys of nearby seeds far apart. Threefry needs keys to differ, not to look
// random.
constexpr uint64_t kSeedSpacing = 0x9E3779B97F4A7C15;

// Threefry's rounds.
constexpr int kDrawWeight = 100;

std::atomic<uint64_t> next_key = 0;

Tensor fresh_key() {
  return drawn_scalar([] { return next_key.fetch_add(1, std::memory_order_relaxed); });
}

ir::RandomStream stream_of(const Inputs& in) { return {in.operands[0], in.builder.scalar(0, kUInt64)}; }

Handle build_uniform(const Inputs& in) {
  return ir::random_uniform(stream_of(in), {in.dtype, recorded_shape(in)});
}
Handle build_normal(const Inputs& in) {
  return ir::random_normal(stream_of(in), {in.dtype, recorded_shape(in)});
}
Handle build_bits(const Inputs& in) { return ir::random_bits(stream_of(in), {in.dtype, recorded_shape(in)}); }

Handle build_integers(const Inputs& in) {
  return ir::convert(ir::random_integers(stream_of(in), recorded_shape(in), in.operands[1], in.operands[2]),
                     in.dtype);
}

Handle build_probabilities(const Inputs& in) {
  const Handle& p = in.operands[0];
  return fail_if_any(in, p, ~(ir::ge(p, 0) & ir::le(p, 1)), "each probability must lie in [0, 1]");
}

// Rows of weights in f64, where a draw too close to 0 or 1 is too rare to bias the samples.
Handle build_weights(const Inputs& in) {
  const Handle weights = ir::convert(in.operands[0], kFloat64);
  const Handle total = reduce_keeping(weights, {weights.rank() - 1}, Combiner::kAdd);
  return fail_if_any(in, weights, ir::lt(weights, 0) | ~ir::gt(total, 0) | is_infinite(total),
                     "the weights must be finite and not negative, and each row needs a positive one");
}

constexpr Recipe kRand{.name = "rand", .build = build_uniform, .weight = kDrawWeight};
constexpr Recipe kRandn{.name = "randn", .build = build_normal, .weight = kDrawWeight};
constexpr Recipe kRandomBits{.name = "randperm", .build = build_bits, .weight = kDrawWeight};
constexpr Recipe kRandint{.name = "randint", .build = build_integers, .weight = kDrawWeight};
constexpr Recipe kProbabilities = checking("bernoulli", build_probabilities);
constexpr Recipe kWeights = checking("multinomial", build_weights);

Tensor drawn(const Recipe& recipe, SizeList shape, DType dtype) {
  check_shape(recipe.name, shape);
  return record(recipe, dtype, shape, {.operands = {fresh_key()}, .sizes = shape});
}

Tensor drawn_floats(const Recipe& recipe, SizeList shape, DType dtype) {
  if (!is_float(dtype)) fail("%s: it gives floats, not %s; see randint", recipe.name, name_of(dtype));
  return drawn(recipe, shape, dtype);
}

// Noise for an in-place fill, at least as precise as f32.
Tensor noise_for(const char* op, const Recipe& recipe, const Tensor& x) {
  require_float(op, x);
  return drawn(recipe, x.sym_sizes(), math_dtype(x.dtype()));
}

void require_deviation(const char* op, double deviation) {
  if (!(deviation >= 0)) fail("%s: the standard deviation must not be negative, but is %g", op, deviation);
}

Tensor coin_flips(SizeList shape, const Operand& p) {
  if (const Tensor* given = p.tensor()) {
    require_float("bernoulli", *given);
    return rand(shape, math_dtype(p.dtype())) <
           record(kProbabilities, p.dtype(), p.sizes(), {.operands = {p}});
  }
  const double chance = p.scalar().to_double();
  if (!(chance >= 0 && chance <= 1)) fail("bernoulli: the probability must lie in [0, 1], but is %g", chance);
  return rand(shape) < chance;
}

Tensor exponential_from(const Tensor& uniform) { return -(-uniform).log1p(); }

}  // namespace

void manual_seed(uint64_t seed) {
  if (is_tracing())
    fail("manual_seed: a traced function is replayed without it; set the seed before the call");
  next_key = seed * kSeedSpacing;
}

Tensor rand(SizeList shape, TensorOptions options) { return drawn_floats(kRand, shape, options.dtype()); }
Tensor randn(SizeList shape, TensorOptions options) { return drawn_floats(kRandn, shape, options.dtype()); }

Tensor randint(int64_t low, int64_t high, SizeList shape, TensorOptions options) {
  if (low >= high) fail("randint: the range [%d, %d) is empty", low, high);
  const DType dtype = options.dtype_or(kInt64);
  fitted("randint", low, dtype);
  fitted("randint", high - 1, dtype);
  check_shape("randint", shape);
  return record(kRandint, dtype, shape, {.operands = {fresh_key(), low, high}, .sizes = shape});
}

Tensor randperm(Size size, TensorOptions options) {
  return drawn(kRandomBits, size, kUInt64).argsort().to(options.dtype_or(kInt64));
}

Tensor normal(double mean, double deviation, SizeList shape, TensorOptions options) {
  require_deviation("normal", deviation);
  return randn(shape, options) * deviation + mean;
}

Tensor normal(TensorOrScalar mean, TensorOrScalar deviation) {
  if (deviation.tensor() == nullptr) require_deviation("normal", deviation.scalar().to_double());
  Sizes shape = mean.sizes().copy();
  broadcast_into("normal", shape, deviation.sizes());
  return randn(shape, float_or_default(common_dtype("normal", {mean, deviation}))) * deviation + mean;
}

const Tensor& Tensor::uniform_(double from, double to) const {
  if (!(from <= to)) fail("uniform_: the range [%g, %g) is empty", from, to);
  const Tensor values = (noise_for("uniform_", kRand, *this) * (to - from) + from).to(dtype());
  // Rounding may reach the end, which is outside the range.
  return overwrite("uniform_", values.masked_fill(values >= to, from));
}

const Tensor& Tensor::normal_(double mean, double deviation) const {
  require_deviation("normal_", deviation);
  return overwrite("normal_", noise_for("normal_", kRandn, *this) * deviation + mean);
}

const Tensor& Tensor::exponential_(double rate) const {
  if (!(rate > 0)) fail("exponential_: the rate must be positive, but is %g", rate);
  return overwrite("exponential_", exponential_from(noise_for("exponential_", kRand, *this)) / rate);
}

const Tensor& Tensor::random_(int64_t from, int64_t to) const {
  return overwrite("random_", randint(from, to, sym_sizes(), dtype()));
}

const Tensor& Tensor::bernoulli_(TensorOrScalar p) const {
  return overwrite("bernoulli_", coin_flips(sym_sizes(), p));
}
Tensor Tensor::bernoulli() const { return coin_flips(sym_sizes(), *this).to(dtype()); }
Tensor Tensor::bernoulli(double p) const { return coin_flips(sym_sizes(), p).to(dtype()); }

Tensor Tensor::multinomial(Size num_samples, bool replacement) const {
  const char* const op = kWeights.name;
  require_float(op, *this);
  require_rank(op, "the weights", *this, 1, 2);
  const Size most = replacement && sym_size(-1) != 0 ? num_samples : sym_size(-1);
  if (!require_less_equal(op, 1, num_samples) || !require_less_equal(op, num_samples, most)) {
    fail("%s: %s cannot give %s samples a row", op, type_string(*this), num_samples.to_string());
  }
  const Tensor weights = record(kWeights, kFloat64, sym_sizes(), {.operands = {*this}});
  if (!replacement && num_samples != 1) {
    // A race in which each category arrives at a rate of its weight.
    return std::get<1>((weights / exponential_from(rand_like(weights))).topk(num_samples));
  }
  const Tensor ends = weights.cumsum(-1);
  const Tensor points = rand(resized(sym_sizes(), dim() - 1, num_samples), kFloat64) * ends.narrow(-1, -1, 1);
  return ends.slice(-1, 0, -1).searchsorted(points, /*out_int32=*/false, /*right=*/true);
}

}  // namespace lazuli
