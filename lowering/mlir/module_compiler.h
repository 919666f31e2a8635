// From one MLIR module to one object.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "lazuli/lowering/mlir/emit.h"
#include "lazuli/lowering/mlir/object.h"

namespace lazuli::lowering {

using ModuleSource = absl::FunctionRef<mlir::OwningOpRef<mlir::ModuleOp>(mlir::MLIRContext&)>;

// Compiles the module that `source` builds, in a context that has the dialects of emit.h loaded. Any number
// of threads may call this at once.
absl::StatusOr<Objects> compile_module(ModuleSource source, const plan::Target& target,
                                       Listings listings = {});

// The most threads that compile the modules of one plan.
int compile_thread_count();

}  // namespace lazuli::lowering
