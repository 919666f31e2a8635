// The object that makes compiled code a model: its LazuliModel, and the functions that its header declares.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "lazuli/compiler/driver/aot/interface.h"
#include "lazuli/lowering/plan/target.h"
#include "lazuli/runtime/call.h"

namespace lazuli::aot {

// Its functions use only the architecture's baseline, since they run before the CPU is checked.
absl::StatusOr<std::string> compile_descriptor(const Interface& interface, const ProgramInfo& info,
                                               bool is_parallel, const plan::Target& target);

}  // namespace lazuli::aot
