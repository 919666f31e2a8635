// Recording a reduction. Its recipe reads the dims with reduced_dims() and ends with finish_reduction().
#pragma once

#include "lazuli/compiler/lazy/ops/building.h"

namespace lazuli::lazy {

inline constexpr DimSet kAllDims = -1;

// The first operand is reduced.
Tensor record_reduction(const Recipe& recipe, DType dtype, ArrayRef<Operand> operands, DimSet dims,
                        bool keepdim);

// An empty list stands for all dims.
inline DimSet dims_or_all(const char* op, const Tensor& x, IntArrayRef dims) {
  return dims.empty() ? kAllDims : dim_set(op, dims, x.dim());
}

// Throws if one of the dims has size 0, for ops that have no identity.
void require_elements(const char* op, const Tensor& x, DimSet dims);

inline Ints reduced_dims(const Inputs& in) { return dim_list(in.attributes[0], in.operands[0].rank()); }

// Gives the result the recorded dtype and shape. It may have the reduced dims or lack them.
Handle finish_reduction(const Inputs& in, const Handle& result);

}  // namespace lazuli::lazy
