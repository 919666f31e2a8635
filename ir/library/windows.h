// Operations on sliding windows: pooling, its gradient and convolution.
#pragma once

#include <vector>

#include "lazuli/ir/ops.h"

namespace lazuli::ir {

// How a window moves along one dim. The input is dilated first, then padded; negative padding cuts.
struct WindowDim {
  Dim size = 1;
  int64_t stride = 1;
  Dim low = 0;
  Dim high = 0;
  int64_t input_dilation = 1;
  int64_t window_dilation = 1;
};

// An entry for each dim of the input, unless a function says otherwise.
using Window = std::vector<WindowDim>;

// A view of x with `filler` in its padding and holes, for a window with an entry for each of `dims`. These
// then count windows, and the window's own dims are appended.
Handle padded_windows(const Handle& x, const Operand& filler, const Ints& dims, const Window& window);

// Merges each window with a combiner from kAdd to kXor. Padding takes no part. A window that makes a running
// reduction, as cumsum's does, becomes a scan.
Handle reduce_window(const Handle& x, const Window& window, Combiner combiner);
// The same with an associative graph of scalars, which meets the initial values once for each window.
Handles reduce_window(const Handles& xs, const Handles& initials, const Window& window,
                      const Graph& combiner);

// The row-major position in x, as an i64, of each window's greatest (kArgMax) or least (kArgMin) element.
// NaN beats all and the first of a tie wins. A window that holds only padding gives -1.
Handle select_in_windows(const Handle& x, const Window& window, Combiner choice);

// One element of each window of x, and the means to merge values into their places: the gradient of max
// pooling. A window that holds only padding selects nothing.
class WindowSelection {
 public:
  // An elementwise test, which is true to keep the earlier of two elements.
  using Test = absl::FunctionRef<Handle(const Handle&, const Handle&)>;

  WindowSelection(const Handle& x, Window window, Test keeps_first);

  // How many windows there are along each dim.
  const Shape& shape() const { return positions_.shape(); }

  // Merges the element of `source` for each window into `target`, which has the shape of x.
  Handle scatter(const Handle& target, const Handle& source, Combiner combiner) const;
  // The function is also applied to whole tensors.
  Handle scatter(const Handle& target, const Handle& source, CombineFunction combine) const;

 private:
  bool windows_are_disjoint() const;
  Handle spread_over_windows(const Handle& per_window, const Operand& filler) const;
  Handle flatten_span(const Handle& x) const;
  Ints dims_along() const;

  Window window_;
  // The span: the shortest run of dims outside which the window does nothing.
  int64_t first_dim_ = 0;
  int64_t end_dim_ = 0;
  Handle places_;     // For each element of x, its row-major position within the span.
  Handle positions_;  // For each window, the place that it selects, or -1.
};

// The dims of a convolution's array by role: batch, feature, then the spatial ones. For the kernel they are
// output feature, input feature, then the spatial ones. Empty means 0, 1, 2 and so on, as in PyTorch.
using ConvolutionLayout = Ints;

struct Convolution {
  Window window;  // An entry for each spatial dim. Sizes are ignored: they are the kernel's.
  Ints reversed;  // The spatial dims, counted from 0, along which the kernel is flipped.
  int64_t feature_groups = 1;
  int64_t batch_groups = 1;
  ConvolutionLayout input_layout;
  ConvolutionLayout kernel_layout;
  ConvolutionLayout output_layout;
};

// The cross-correlation of input and kernel, which have one dtype.
Handle convolution(const Handle& input, const Handle& kernel, const Convolution& options);

}  // namespace lazuli::ir
