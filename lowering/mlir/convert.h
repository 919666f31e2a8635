// Conversions between dtypes, on values in the register and storage forms of elementwise.h.
#pragma once

#include "lazuli/lowering/mlir/term.h"
#include "lazuli/runtime/dtype.h"

namespace lazuli::lowering {

Term unpack(Term stored, DType dtype);
Term pack(Term x, DType dtype);

// Rounds an f32 to f16 or bf16, if `dtype` is one of them.
Term round_to(Term x, DType dtype);

// As Scalar::to.
Term convert(Term x, DType from, DType to);

}  // namespace lazuli::lowering
