// Small helpers that the rest of the library shares.
#pragma once

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

// The narrower of i32 and i64 that holds `size` and all positions below it, with its highest value to spare.
inline DType position_dtype(const Dim& size) { return size.upper_bound() < INT32_MAX ? kInt32 : kInt64; }

// x in its math_dtype.
Handle widened(const Handle& x);

// Gives a reduction of x over `dims` those dims back, with size 1.
Handle with_kept_dims(const Handle& reduced, const Handle& x, const Ints& dims);
Handle reduce_keeping(const Handle& x, const Ints& dims, Combiner combiner);

// Each element's position in row-major order.
Handle flat_positions(Builder& builder, const Type& type);

// Applies a graph of elementwise ops on scalars to each element of the xs, which have one shape or are
// scalars.
Handles map_elements(const Graph& function, const Handles& xs);

}  // namespace lazuli::ir
