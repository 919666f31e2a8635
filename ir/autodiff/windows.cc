#include "lazuli/ir/autodiff/windows.h"

#include <algorithm>

#include "lazuli/ir/autodiff/rules.h"
#include "lazuli/ir/lists.h"

namespace lazuli::ir {
namespace {

Dim dilated(const Dim& size, int64_t dilation) { return size + max(size - 1, 0) * (dilation - 1); }

// The window that visits, for each element of the input, the results that read it, last first. It covers the
// last dims.
Window transposed(const Window& window, const Shape& input, const Shape& result) {
  Window back;
  for (size_t j = 0; j < window.size(); ++j) {
    const WindowDim& dim = window[j];
    const size_t d = input.size() - window.size() + j;
    back.push_back({.size = dim.size,
                    .stride = dim.input_dilation,
                    .low = dilated(dim.size, dim.window_dilation) - 1 - dim.low,
                    .high = dilated(input[d], dim.input_dilation) + dim.low - dilated(result[d], dim.stride),
                    .input_dilation = dim.stride,
                    .window_dilation = dim.window_dilation});
  }
  return back;
}

// Swaps the input and output features within each group.
Handle with_features_swapped(const Handle& kernel, int64_t groups) {
  Shape shape = kernel.shape();
  shape[0] = floor_div(shape[0], groups);
  Shape grouped = shape;
  grouped.insert(grouped.begin(), groups);
  Ints order = dim_range(0, kernel.rank() + 1);
  std::swap(order[1], order[2]);
  std::swap(shape[0], shape[1]);
  shape[0] *= groups;
  return reshape(transpose(reshape(kernel, grouped), order), shape);
}

Handle input_gradient(const Handle& g, const Handle& input, const Handle& kernel,
                      const Convolution& forward) {
  return convolution(g, with_features_swapped(kernel, forward.feature_groups),
                     {.window = transposed(forward.window, input.shape(), g.shape()),
                      .reversed = dim_range(0, std::ssize(forward.window)),
                      .feature_groups = forward.feature_groups});
}

// The gradient slides over the input as a kernel would, with the batch in the place of the features.
Handle kernel_gradient(const Handle& g, const Handle& input, const Convolution& forward) {
  Window window = forward.window;
  for (size_t j = 0; j < window.size(); ++j) {
    WindowDim& dim = window[j];
    const Dim read = dilated(g.shape()[j + 2], dim.stride) + dilated(dim.size, dim.window_dilation) - 1;
    dim.high = read - dim.low - dilated(input.shape()[j + 2], dim.input_dilation);
    std::swap(dim.stride, dim.window_dilation);
  }
  ConvolutionLayout layout = dim_range(0, input.rank());
  std::swap(layout[0], layout[1]);
  return convolution(input, g,
                     {.window = window,
                      .batch_groups = forward.feature_groups,
                      .input_layout = layout,
                      .kernel_layout = layout,
                      .output_layout = layout});
}

}  // namespace

Handle convolution_with_gradient(const Handle& input, const Handle& kernel, Window window, int64_t groups) {
  Convolution options{.window = std::move(window), .feature_groups = groups};
  return with_gradient(
      convolution(input, kernel, options), {input, kernel}, [&](const Handle&, const Handle& g) {
        for (size_t j = 0; j < options.window.size(); ++j) options.window[j].size = kernel.shape()[j + 2];
        return Handles{input_gradient(g, input, kernel, options), kernel_gradient(g, input, options)};
      });
}

Handle pooling_with_gradient(const Handle& x, const Window& window, Combiner combiner) {
  const Handle y = reduce_window(x, window, combiner);
  const auto is_disjoint = [](const WindowDim& dim) { return surely_less_equal(dim.size, dim.stride); };
  if (combiner == Combiner::kAdd && std::ranges::all_of(window, is_disjoint)) return y;
  return with_gradient(y, {x}, [&](const Handle&, const Handle& g) {
    if (combiner == Combiner::kAdd)
      return Handles{reduce_window(g, transposed(window, x.shape(), g.shape()), combiner)};
    const WindowSelection selection(x, window, [](const Handle& earlier, const Handle& later) {
      return ge(earlier, later) | ne(earlier, earlier);
    });
    return Handles{selection.scatter(autodiff::zeros_like(x), g, Combiner::kAdd)};
  });
}

}  // namespace lazuli::ir
