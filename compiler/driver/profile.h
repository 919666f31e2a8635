#pragma once

#include "lazuli/compiler/driver/executable.h"
#include "lazuli/lowering/plan/work.h"

namespace lazuli::driver {

struct ProfiledProgram {
  ExecutablePtr executable;            // After a run, take_kernel_times() tells how its kernels did.
  std::vector<plan::KernelWork> work;  // By kernel number, for arguments of the given sizes.
};

// The kernels are those of compile(), with the same numbers. No cache is read or written.
absl::StatusOr<ProfiledProgram> compile_for_profiling(ir::GraphPtr graph, std::span<const Array> arguments,
                                                      const CompileOptions& options = {});

}  // namespace lazuli::driver
