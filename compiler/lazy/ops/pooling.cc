#include "lazuli/compiler/lazy/compiled.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/spatial.h"
#include "lazuli/ir/autodiff/windows.h"
#include "lazuli/ir/lists.h"

namespace lazuli {

using namespace lazy;

namespace {

// The attributes are the window over the last dims.
ir::Window whole_window(const Inputs& in) {
  ir::Window window = decode_window(in.attributes);
  window.insert(window.begin(), in.operands[0].rank() - window.size(), {});
  return window;
}

template <Combiner kCombiner>
Handle build_pool(const Inputs& in) {
  return ir::pooling_with_gradient(ir::convert(in.operands[0], in.dtype), whole_window(in), kCombiner);
}

// Positions count within one channel.
Handle build_max_positions(const Inputs& in) {
  const Handle& x = in.operands[0];
  const ir::Dim plane =
      count_along(x, dim_range(x.rank() - std::ssize(decode_window(in.attributes)), x.rank()));
  return ir::select_in_windows(x, whole_window(in), Combiner::kArgMax) % in.builder.size_as(plane, kInt64);
}

constexpr Recipe kMaxPool{.name = "max_pool", .build = build_pool<Combiner::kMax>};
constexpr Recipe kSumPool{.name = "sum_pool", .build = build_pool<Combiner::kAdd>};
constexpr Recipe kMaxPositions{.name = "max_pool_positions", .build = build_max_positions};

Sweeps pool_sweeps(const Spatial& spatial, const Tensor& x, IntArrayRef kernel, IntArrayRef stride,
                   IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  require_images(spatial, x);
  Sweeps sweeps = make_sweeps(spatial, kernel, stride.empty() ? kernel : stride, padding, dilation);
  for (int64_t d = 0; d < spatial.rank; ++d) {
    Sweep& sweep = sweeps[d];
    if (sweep.low > sweep.size / 2) {
      fail("%s: the padding %d is more than half of the kernel size %d", spatial.op, sweep.low, sweep.size);
    }
    if (!ceil_mode) continue;
    // One more window may hang over the end, if it starts before the padding there.
    const int64_t size = constant_size(spatial.op, x.sym_size(d - spatial.rank));
    const int64_t slack = size + 2 * sweep.low - sweep.reach();
    const int64_t overhang = (-slack % sweep.stride + sweep.stride) % sweep.stride;
    if (slack + overhang < size + sweep.low) sweep.high += overhang;
  }
  return sweeps;
}

Tensor pooled(const char* op, const Recipe& recipe, DType dtype, const Tensor& x, const Sweeps& sweeps) {
  return record(recipe, dtype, swept_shape(op, x, sweeps), {.operands = {x}, .attributes = encode(sweeps)});
}

// How many elements each window of one dim averages.
Tensor window_lengths(const Sweep& sweep, Size size, Size count, bool counts_padding) {
  const int64_t margin = counts_padding ? sweep.low : 0;
  const Tensor starts = arange(count) * sweep.stride - sweep.low;
  return (starts + sweep.size).minimum(size_tensor(size + margin)) - starts.clamp_min(-margin);
}

}  // namespace

Tensor MaxPool::operator()(const Tensor& x, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                           IntArrayRef dilation, bool ceil_mode) const {
  return pooled(op, kMaxPool, x.dtype(), x,
                pool_sweeps(*this, x, kernel, stride, padding, dilation, ceil_mode));
}

TensorPair MaxPoolWithIndices::operator()(const Tensor& x, IntArrayRef kernel, IntArrayRef stride,
                                          IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) const {
  const Sweeps sweeps = pool_sweeps(*this, x, kernel, stride, padding, dilation, ceil_mode);
  return {pooled(op, kMaxPool, x.dtype(), x, sweeps), pooled(op, kMaxPositions, kInt64, x, sweeps)};
}

Tensor AvgPool::operator()(const Tensor& x, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                           bool ceil_mode, bool count_include_pad,
                           std::optional<int64_t> divisor_override) const {
  if (divisor_override == 0) fail("%s: the divisor must not be 0", op);
  const Sweeps sweeps = pool_sweeps(*this, x, kernel, stride, padding, /*dilation=*/1, ceil_mode);
  const Tensor sums = pooled(op, kSumPool, float_or_int64(math_dtype(x.dtype())), x, sweeps);
  Tensor divisor = sums.new_full({}, divisor_override.value_or(1));
  for (int64_t dim = -rank; dim < 0 && !divisor_override; ++dim) {
    const Sweep& sweep = sweeps[dim + rank];
    const bool is_uniform = sweep.high == sweep.low && (count_include_pad || sweep.low == 0);
    divisor = is_uniform ? divisor * sweep.size
                         : divisor * along_dim(window_lengths(sweep, x.sym_size(dim), sums.sym_size(dim),
                                                              count_include_pad),
                                               dim);
  }
  return (x.is_floating_point() ? sums / divisor : sums.div(divisor, "trunc")).to(x.dtype());
}

}  // namespace lazuli
