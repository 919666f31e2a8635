// Links compiled objects into this process. This header shows no LLVM.
#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "lazuli/compiler/driver/pipeline.h"
#include "lazuli/runtime/call.h"
#include "lazuli/runtime/model.h"

namespace lazuli::driver {

// Few programs need SLEEF, so the others do not pay for loading it.
inline constexpr char kSleefLibraryName[] = "libsleef.so.3";
inline bool is_sleef_function(const std::string& name) { return name.starts_with("Sleef_"); }

// Callable code. With neither an entry function nor a model, it stands for the interpreter.
struct LoadedProgram {
  ProgramInfo info;
  EntryFunction entry = nullptr;
  SizesFunction sizes = nullptr;
  const LazuliModel* model = nullptr;  // Of an exported library.
  int64_t bytes = 0;                   // About how much memory the code and its constants take.
  std::shared_ptr<void> code;          // Unmaps them when its last owner goes.
};

using LoadedProgramPtr = std::shared_ptr<const LoadedProgram>;

absl::StatusOr<LoadedProgramPtr> load_program(const CompiledProgram& program);
// Does the set-up that the first load would otherwise include.
void prepare_loader();

}  // namespace lazuli::driver
