// Small helpers that the rest of the library shares.
#pragma once

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

// The dims first, first + 1 and so on, up to but without `end`.
Ints dim_range(int64_t first, int64_t end);

// `shape` without one of its dims.
Shape without_dim(Shape shape, int64_t dim);

// Each element's position in row-major order.
Handle flat_positions(Builder& builder, const Type& type);

// Applies a graph of elementwise ops on scalars to each element of the xs, which have one shape or are
// scalars.
Handles map_elements(const Graph& function, const Handles& xs);

}  // namespace lazuli::ir
