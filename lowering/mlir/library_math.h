// The math functions that call SLEEF.
#pragma once

#include "lazuli/ir/op.h"
#include "lazuli/lowering/mlir/term.h"
#include "lazuli/lowering/plan/target.h"

namespace lazuli::lowering {

// For f32 or f64 operands, and an op that SLEEF has under the op's own name, or logistic.
Term emit_library_math(const plan::Target& target, ir::Op op, llvm::ArrayRef<Term> operands);

}  // namespace lazuli::lowering
