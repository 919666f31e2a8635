#pragma once

#include <mlir/IR/BuiltinOps.h>

namespace lazuli::lowering {

// For a CPU without the instruction: rewrites each f32 fma as vector code with the same result. LLVM would
// call the C library for each lane, as it still does for f64.
void expand_f32_fma(mlir::ModuleOp module);

}  // namespace lazuli::lowering
