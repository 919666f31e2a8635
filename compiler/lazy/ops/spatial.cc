#include "lazuli/compiler/lazy/ops/spatial.h"

namespace lazuli::lazy {

Sweeps make_sweeps(const Spatial& spatial, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                   IntArrayRef dilation) {
  const Ints sizes = per_dim(spatial.op, "the kernel size", kernel, spatial.rank, 1);
  const Ints strides = per_dim(spatial.op, "the stride", stride, spatial.rank, 1);
  const Ints amounts = per_dim(spatial.op, "the padding", padding, spatial.rank, 0);
  const Ints dilations = per_dim(spatial.op, "the dilation", dilation, spatial.rank, 1);
  Sweeps sweeps;
  for (int64_t d = 0; d < spatial.rank; ++d) {
    sweeps.push_back({.size = sizes[d],
                      .stride = strides[d],
                      .low = amounts[d],
                      .high = amounts[d],
                      .dilation = dilations[d]});
  }
  return sweeps;
}

Sizes swept_shape(const char* op, const Tensor& x, const Sweeps& sweeps) {
  Sizes shape = x.sym_sizes().copy();
  int64_t dim = x.dim() - std::ssize(sweeps);
  for (const Sweep& sweep : sweeps) {
    const Size padded = (shape[dim] - 1) * sweep.input_dilation + 1 + sweep.low + sweep.high;
    if (shape[dim] == 0 || !require_less_equal(op, sweep.reach(), padded)) {
      fail("%s: a window that spans %d does not fit in dim %d of %s, which is %s when padded", op,
           sweep.reach(), dim, type_string(x), padded.to_string());
    }
    shape[dim++] = floor_div(padded - sweep.reach(), sweep.stride) + 1;
  }
  check_shape(op, shape);
  return shape;
}

Ints encode(const Sweeps& sweeps) {
  Ints attributes;
  for (const Sweep& sweep : sweeps) {
    attributes.insert(attributes.end(), {sweep.size, sweep.stride, sweep.low, sweep.high,
                                         sweep.input_dilation, sweep.dilation});
  }
  return attributes;
}

ir::Window decode_window(std::span<const int64_t> attributes) {
  constexpr size_t kFieldCount = sizeof(Sweep) / sizeof(int64_t);
  ir::Window window;
  for (auto rest = attributes; !rest.empty(); rest = rest.subspan(kFieldCount)) {
    window.push_back({rest[0], rest[1], rest[2], rest[3], rest[4], rest[5]});
  }
  return window;
}

void require_images(const Spatial& spatial, const Tensor& x) {
  require_rank(spatial.op, "the input", x, spatial.rank + 1, spatial.rank + 2);
}

Tensor along_dim(const Tensor& vector, int64_t dim) {
  return vector.view(resized(Sizes(-dim, 1), 0, vector.sym_numel()));
}

}  // namespace lazuli::lazy
