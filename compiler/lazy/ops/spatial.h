// What the layers over spatial dims share.
#pragma once

#include "lazuli/compiler/lazy/layers.h"
#include "lazuli/compiler/lazy/ops/building.h"
#include "lazuli/ir/library/windows.h"

namespace lazuli::lazy {

// How a window moves along one dim. The input is dilated, then padded.
struct Sweep {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t low = 0;
  int64_t high = 0;
  int64_t dilation = 1;
  int64_t input_dilation = 1;

  // The stretch of the input that one window spans.
  int64_t reach() const { return (size - 1) * dilation + 1; }
};
using Sweeps = absl::InlinedVector<Sweep, 3>;

// Checks the lists, and pads both ends alike.
Sweeps make_sweeps(const Spatial& spatial, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                   IntArrayRef dilation);

// x's shape with the number of windows in each of its last dims. Throws if there is no window.
Sizes swept_shape(const char* op, const Tensor& x, const Sweeps& sweeps);

// To attributes, and back in a recipe.
Ints encode(const Sweeps& sweeps);
ir::Window decode_window(std::span<const int64_t> attributes);

// Throws unless x has channels and the spatial dims, with or without a batch dim before them.
void require_images(const Spatial& spatial, const Tensor& x);

// A vector, shaped to broadcast along the negative `dim`.
Tensor along_dim(const Tensor& vector, int64_t dim);

}  // namespace lazuli::lazy
