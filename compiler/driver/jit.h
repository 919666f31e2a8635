// Links compiled objects into this process. This header shows no LLVM.
#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "lazuli/compiler/driver/pipeline.h"
#include "lazuli/runtime/call.h"

namespace lazuli::driver {

// Callable code. Without an entry function, it stands for the interpreter.
struct LoadedProgram {
  ProgramInfo info;
  EntryFunction entry = nullptr;
  SizesFunction sizes = nullptr;
  int64_t bytes = 0;           // About how much memory the code and its constants take.
  std::shared_ptr<void> code;  // Unmaps them when its last owner goes.
};

using LoadedProgramPtr = std::shared_ptr<const LoadedProgram>;

absl::StatusOr<LoadedProgramPtr> load_program(const CompiledProgram& program);
// Does the set-up that the first load would otherwise include.
void prepare_loader();

}  // namespace lazuli::driver
