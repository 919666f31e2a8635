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

// Splits the negative `dim` into `count` windows that cover it as evenly as they can. They may overlap.
class AdaptiveWindows {
 public:
  AdaptiveWindows(const char* op, const Tensor& x, int64_t dim, int64_t count) : dim_(dim), count_(count) {
    const int64_t size = constant_size(op, x.sym_size(dim));
    if (size == 0) fail("%s: dim %d of %s is empty", op, dim, type_string(x));
    length_ = size / count;
    if (size % count == 0) return;
    length_ += 2;
    const Tensor scaled = arange(count).unsqueeze(1) * size;
    const Tensor ends = (scaled + (size + count - 1)).floor_divide(count);
    const Tensor positions = scaled.floor_divide(count) + arange(length_);
    is_real_ = positions < ends;
    positions_ = positions.minimum(ends - 1);
  }

  // x with the dims (window, element) in place of `dim`. Short windows repeat their last element.
  Tensor split(const Tensor& x) const {
    return (positions_.defined() ? x.index_select(dim_, positions_.flatten()) : x)
        .unflatten(dim_, {count_, length_});
  }

  Tensor mean(const Tensor& x) const {
    if (!is_real_.defined()) return split(x).mean(dim_);
    const Tensor is_real = along_dim(is_real_.flatten(), dim_).unflatten(0, {count_, length_});
    return where(is_real, split(x), 0).sum(dim_) / is_real.sum(1);
  }

 private:
  int64_t dim_;
  int64_t count_;
  int64_t length_;
  // These two are undefined if the windows tile the dim.
  Tensor positions_;
  Tensor is_real_;
};

Ints adaptive_sizes(const Spatial& spatial, const Tensor& x, IntArrayRef output_size) {
  require_images(spatial, x);
  require_float(spatial.op, x);
  return per_dim(spatial.op, "the output size", output_size, spatial.rank, 1);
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

Tensor AdaptiveAvgPool::operator()(const Tensor& x, IntArrayRef output_size) const {
  const Ints sizes = adaptive_sizes(*this, x, output_size);
  Tensor means = x.to(math_dtype(x.dtype()));
  if (std::ranges::count(sizes, 1) == rank)
    return means.mean(dim_range(-rank, 0), /*keepdim=*/true).to(x.dtype());
  for (int64_t dim = -rank; dim < 0; ++dim)
    means = AdaptiveWindows(op, x, dim, sizes[dim + rank]).mean(means);
  return means.to(x.dtype());
}

// The last dim goes first, so that the first of a tie in row-major order wins.
TensorPair AdaptiveMaxPool::operator()(const Tensor& x, IntArrayRef output_size) const {
  const Ints sizes = adaptive_sizes(*this, x, output_size);
  const SizeList plane = x.sym_sizes().last(rank);
  Tensor values = x;
  Tensor positions = arange(ir::product(plane)).view(plane).expand_as(x);
  for (int64_t dim = -1; dim >= -rank; --dim) {
    const AdaptiveWindows windows(op, x, dim, sizes[dim + rank]);
    const auto [greatest, place] = windows.split(values).max(dim, /*keepdim=*/true);
    values = greatest.squeeze(dim);
    positions = windows.split(positions).gather(dim, place).squeeze(dim);
  }
  return {values, positions};
}

}  // namespace lazuli
