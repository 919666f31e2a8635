// Layers that change an image's resolution or cut it into patches.
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/spatial.h"

namespace lazuli {

using namespace lazy;

namespace {

Ints resampled_sizes(const Spatial& spatial, const Tensor& x, IntArrayRef output_size) {
  require_rank(spatial.op, "the input", x, spatial.rank + 2);
  return per_dim(spatial.op, "the output size", output_size, spatial.rank, 1);
}

double ratio_of(int64_t from, int64_t to) {
  return to > 0 ? static_cast<double>(from) / static_cast<double>(to) : 0;
}

void require_divisible(const char* op, const Tensor& x, int64_t dim, int64_t divisor) {
  if (x.size(dim) % divisor != 0)
    fail("%s: dim %d of %s must be a multiple of %d", op, dim, type_string(x), divisor);
}

void check_shuffle(const char* op, const Tensor& x, int64_t factor) {
  require_rank(op, "the input", x, 3, ir::kMaxRank);
  per_dim(op, "the factor", factor, 1, 1);
}

}  // namespace

Tensor Resample::nearest(const Tensor& x, IntArrayRef output_size, ArrayRef<double> ratios) const {
  const Ints sizes = resampled_sizes(*this, x, output_size);
  Tensor result = x;
  for (int64_t d = 0; d < rank; ++d) {
    const int64_t size = x.size(d + 2);
    const double ratio = ratios.empty() ? ratio_of(size, sizes[d]) : ratios[d];
    if (size > 0 && sizes[d] % size == 0 && ratio == ratio_of(size, sizes[d])) {
      result = result.repeat_interleave(sizes[d] / size, d + 2);
    } else {
      result =
          result.index_select(d + 2, (arange(sizes[d], kFloat32) * ratio).to(kInt32).clamp_max(size - 1));
    }
  }
  return result;
}

Tensor Resample::linear(const Tensor& x, IntArrayRef output_size, bool align_corners,
                        ArrayRef<double> ratios) const {
  const Ints sizes = resampled_sizes(*this, x, output_size);
  require_float(op, x);
  Tensor result = x.to(math_dtype(x.dtype()));
  for (int64_t d = 0; d < rank; ++d) {
    const int64_t size = x.size(d + 2);
    const Tensor steps = arange(sizes[d], result.dtype());
    const Tensor source =
        align_corners
            ? steps * ratio_of(size - 1, sizes[d] - 1)
            : ((steps + 0.5) * (ratios.empty() ? ratio_of(size, sizes[d]) : ratios[d]) - 0.5).relu();
    const Tensor before = source.to(kInt32).clamp_max(size - 1);
    const Tensor share = along_dim(source - before, d - rank);
    result = result.index_select(d + 2, before) * (1 - share) +
             result.index_select(d + 2, (before + 1).clamp_max(size - 1)) * share;
  }
  return result.to(x.dtype());
}

Tensor pixel_shuffle(const Tensor& x, int64_t factor) {
  check_shuffle("pixel_shuffle", x, factor);
  require_divisible("pixel_shuffle", x, -3, factor * factor);
  // From [channel, i, j, row, column] to [channel, row, i, column, j].
  const Tensor split = x.unflatten(-3, {x.size(-3) / (factor * factor), factor, factor});
  return split.movedim(-3, -1).transpose(-4, -3).clone().flatten(-4, -3).flatten(-2, -1);
}

Tensor pixel_unshuffle(const Tensor& x, int64_t factor) {
  check_shuffle("pixel_unshuffle", x, factor);
  for (const int64_t dim : {-2, -1}) require_divisible("pixel_unshuffle", x, dim, factor);
  const Tensor split =
      x.unflatten(-2, {x.size(-2) / factor, factor}).unflatten(-1, {x.size(-1) / factor, factor});
  return split.transpose(-4, -3).movedim(-1, -3).clone().flatten(-5, -3);
}

Tensor im2col(const Tensor& x, IntArrayRef kernel, IntArrayRef dilation, IntArrayRef padding,
              IntArrayRef stride) {
  const Spatial spatial{"im2col", 2};
  require_images(spatial, x);
  const Sweeps sweeps = make_sweeps(spatial, kernel, stride, padding, dilation);
  swept_shape(spatial.op, x, sweeps);
  Tensor patches = constant_pad_nd(x, {sweeps[1].low, sweeps[1].high, sweeps[0].low, sweeps[0].high});
  for (const Sweep& sweep : sweeps) {
    patches = patches.unfold(-2, sweep.reach(), sweep.stride).slice(-1, 0, sweep.reach(), sweep.dilation);
  }
  // From [channel, row, column, i, j] to [channel, i, j, row, column].
  return patches.transpose(-4, -2).transpose(-3, -1).clone().flatten(-2, -1).flatten(-4, -2);
}

}  // namespace lazuli
