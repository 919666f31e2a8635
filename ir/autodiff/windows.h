// The ops of library/windows.h, marked with gradients that are such ops again. Their primitives alone would
// give a gradient for each element of each window, and scatter those.
#pragma once

#include "lazuli/ir/library/windows.h"

namespace lazuli::ir {

// In PyTorch's layout, with an entry of the window for each spatial dim.
Handle convolution_with_gradient(const Handle& input, const Handle& kernel, Window window, int64_t groups);

// For Combiner::kAdd or kMax. The first of a tie has the gradient.
Handle pooling_with_gradient(const Handle& x, const Window& window, Combiner combiner);

}  // namespace lazuli::ir
