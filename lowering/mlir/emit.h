#pragma once

#include "lazuli/lowering/plan/planner.h"

namespace mlir {
class MLIRContext;
class ModuleOp;
template <typename>
class OwningOpRef;
}  // namespace mlir

namespace lazuli::lowering {

// A plan becomes this many modules, which compile on their own, on any threads, and link together. The
// first defines the entry and sizes functions.
int module_count(const plan::Plan& plan);

// The module uses the dialects func, scf, arith, math, vector and llvm, which must be loaded.
mlir::OwningOpRef<mlir::ModuleOp> emit_module(const plan::Plan& plan, int number, mlir::MLIRContext& context);

}  // namespace lazuli::lowering
