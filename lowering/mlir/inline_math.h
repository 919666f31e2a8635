// The math functions that are worth inlining. docs/numerics.md has their error bounds.
#pragma once

#include <optional>

#include "lazuli/ir/op.h"
#include "lazuli/lowering/mlir/term.h"

namespace lazuli::lowering {

// Nothing if `op` has no inline form at this width. `call_library` emits the same op, for operands that the
// form does not cover.
std::optional<Term> emit_inline_math(ir::Op op, llvm::ArrayRef<Term> operands,
                                     llvm::function_ref<Term()> call_library);

}  // namespace lazuli::lowering
