// Layers that change an image's resolution or cut it into patches.
#include "lazuli/compiler/lazy/compiled.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/pointwise.h"
#include "lazuli/compiler/lazy/ops/spatial.h"

namespace lazuli {

using namespace lazy;

namespace {

// How the positions of the result map to those of the input, along one dim.
struct Axis {
  int64_t dim;  // Negative.
  Size from;
  Size to;
  std::optional<double> ratio;

  Tensor step(DType dtype) const { return ratio ? full({}, *ratio, dtype) : quotient(from, to, dtype); }
  Tensor centers(DType dtype) const { return (arange(to, dtype) + 0.5) * step(dtype); }
  Tensor sources(DType dtype, bool align_corners) const {
    return align_corners ? arange(to, dtype) * quotient(from - 1, max(to - 1, Size(1)), dtype)
                         : centers(dtype) - 0.5;
  }
  // Positions past an end read that end.
  Tensor read(const Tensor& x, const Tensor& positions) const {
    return x.index_select(dim, positions.to(kInt32).clamp_min(0).minimum(size_tensor(from - 1)));
  }
  // How often each element repeats, if all do so equally; else 0.
  int64_t repeats() const {
    if (ratio) {
      const int64_t count = Scalar(1 / *ratio).to_int();
      return *ratio * static_cast<double>(count) == 1 && from * count == to ? count : 0;
    }
    const Size count = floor_div(to, max(from, Size(1)));
    return count.is_constant() && from * count == to ? count.constant() : 0;
  }

  static Tensor quotient(Size a, Size b, DType dtype) { return size_tensor(a).to(dtype) / size_tensor(b); }
};

std::vector<Axis> axes_of(const Spatial& spatial, const Tensor& x, SizeList sizes, ArrayRef<double> ratios) {
  require_rank(spatial.op, "the input", x, spatial.rank + 2);
  if (sizes.size() != 1 && std::ssize(sizes) != spatial.rank)
    fail("%s: the output size %s must be one or %d numbers", spatial.op, sizes.to_string(), spatial.rank);
  std::vector<Axis> axes;
  for (int64_t d = 0; d < spatial.rank; ++d) {
    const Axis axis{d - spatial.rank, x.sym_size(d + 2), sizes[sizes.size() == 1 ? 0 : d],
                    ratios.empty() ? std::nullopt : std::optional(ratios[d])};
    if (!require_less_equal(spatial.op, 1, axis.from) || !require_less_equal(spatial.op, 1, axis.to))
      fail("%s: the input %s and the output size %s must not be empty", spatial.op, type_string(x),
           sizes.to_string());
    axes.push_back(axis);
  }
  return axes;
}

// Keys's cubic convolution kernel (1981), for distances up to 2.
Tensor cubic_weight(const Tensor& offset) {
  return pointwise("cubic_weight", kFloats, {offset}, [](In signed_distance) {
    constexpr double kSharpness = -0.75;
    const Handle d = ir::abs(signed_distance);
    return ir::select(ir::le(d, 1), ((kSharpness + 2) * d - (kSharpness + 3)) * d * d + 1,
                      (((d - 5) * d + 8) * d - 4) * kSharpness);
  });
}

Size exact_quotient(const char* op, const Tensor& x, int64_t dim, int64_t divisor) {
  const Size count = floor_div(x.sym_size(dim), divisor);
  if (!require_less_equal(op, x.sym_size(dim), count * divisor))
    fail("%s: dim %d of %s must be a multiple of %d", op, dim, type_string(x), divisor);
  return count;
}

void check_shuffle(const char* op, const Tensor& x, int64_t factor) {
  require_rank(op, "the input", x, 3, ir::kMaxRank);
  per_dim(op, "the factor", factor, 1, 1);
}

}  // namespace

Tensor Resample::nearest(const Tensor& x, SizeList output_size, ArrayRef<double> ratios,
                         bool by_centers) const {
  Tensor result = x;
  for (const Axis& axis : axes_of(*this, x, output_size, ratios)) {
    if (const int64_t repeats = axis.repeats()) {
      result = result.repeat_interleave(repeats, axis.dim);
    } else {
      result = axis.read(
          result, by_centers ? axis.centers(kFloat32) : arange(axis.to, kFloat32) * axis.step(kFloat32));
    }
  }
  return result;
}

Tensor Resample::linear(const Tensor& x, SizeList output_size, bool align_corners,
                        ArrayRef<double> ratios) const {
  require_float(op, x);
  Tensor result = x.to(math_dtype(x.dtype())).clone();
  for (const Axis& axis : axes_of(*this, x, output_size, ratios)) {
    if (axis.from == axis.to) continue;  // As in libtorch, whatever the ratio.
    const Tensor source = axis.sources(result.dtype(), align_corners).relu();
    const Tensor before = source.floor();
    const Tensor share = along_dim(source - before, axis.dim);
    result = axis.read(result, before) * (1 - share) + axis.read(result, before + 1) * share;
  }
  return result.to(x.dtype());
}

Tensor Resample::cubic(const Tensor& x, SizeList output_size, bool align_corners,
                       ArrayRef<double> ratios) const {
  require_float(op, x);
  Tensor result = x.to(math_dtype(x.dtype()));
  for (const Axis& axis : axes_of(*this, x, output_size, ratios)) {
    const Tensor source = axis.sources(result.dtype(), align_corners);
    const auto term = [&](int64_t offset) {
      const Tensor position = source.floor() + offset;
      return axis.read(result, position) * along_dim(cubic_weight(source - position), axis.dim);
    };
    result = term(-1) + term(0) + term(1) + term(2);
  }
  return result.to(x.dtype());
}

Tensor pixel_shuffle(const Tensor& x, int64_t factor) {
  check_shuffle("pixel_shuffle", x, factor);
  const Size channels = exact_quotient("pixel_shuffle", x, -3, factor * factor);
  // From [channel, i, j, row, column] to [channel, row, i, column, j].
  const Tensor split = x.unflatten(-3, {channels, factor, factor});
  return split.movedim(-3, -1).transpose(-4, -3).clone().flatten(-4, -3).flatten(-2, -1);
}

Tensor pixel_unshuffle(const Tensor& x, int64_t factor) {
  check_shuffle("pixel_unshuffle", x, factor);
  Tensor split = x;
  for (const int64_t dim : {-2, -1}) {
    const Size count = exact_quotient("pixel_unshuffle", x, dim, factor);
    split = split.narrow(dim, 0, count * factor).unflatten(dim, {count, factor});
  }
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

Tensor col2im(const Tensor& x, IntArrayRef output_size, IntArrayRef kernel, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride) {
  const char* const op = "col2im";
  require_rank(op, "the input", x, 2, 3);
  const Ints size = per_dim(op, "the output size", output_size, 2, 1);
  make_sweeps({op, 2}, kernel, stride, padding, dilation);
  // Counted from 1, so that the padding goes to a spare place.
  const int64_t area = size[0] * size[1];
  const Tensor places =
      im2col(arange(1, area + 1).view({1, size[0], size[1]}), kernel, dilation, padding, stride);
  const Size channels = exact_quotient(op, x, -2, places.size(0));
  if (x.sym_size(-1) != places.sym_size(1))
    fail("%s: the output has %d patches, but the input is %s", op, places.size(1), type_string(x));
  const Tensor patches = x.unflatten(-2, {channels, places.size(0)}).flatten(-2, -1);
  const Tensor blank = x.new_zeros(resized(patches.sym_sizes(), x.dim() - 1, area + 1));
  return blank.index_add(-1, places.flatten(), patches).slice(-1, 1).clone().unflatten(-1, size);
}

}  // namespace lazuli
