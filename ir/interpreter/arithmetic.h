// The meaning of the elementwise ops, one element at a time.
#pragma once

#include <span>

#include "lazuli/ir/op.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli::ir {

// The operands must suit the op. Floats compute in double and round once to `result_dtype`.
Scalar apply_elementwise(Op op, std::span<const Scalar> operands, DType result_dtype);

// The value that a reduction starts from, for kAdd to kArgMin.
Scalar identity_of(Combiner combiner, DType dtype);

}  // namespace lazuli::ir
