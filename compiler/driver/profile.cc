#include "lazuli/compiler/driver/profile.h"

#include "lazuli/compiler/driver/jit.h"
#include "lazuli/lowering/mlir/targets.h"
#include "lazuli/lowering/plan/plan.h"
#include "lazuli/runtime/status.h"

namespace lazuli::driver {

absl::StatusOr<ProfiledProgram> compile_for_profiling(ir::GraphPtr graph, std::span<const Array> arguments,
                                                      const CompileOptions& options) {
  LAZULI_ASSIGN_OR_RETURN(const Ints symbols, Signature(*graph).bind(arguments));
  LAZULI_ASSIGN_OR_RETURN(const plan::Target target, target_of(options));
  LAZULI_RETURN_IF_ERROR(lowering::check_runs_on_host(target));
  ProfiledProgram profiled;
  const auto add_timers = [&](plan::Plan& plan) {
    plan.times_kernels = true;
    profiled.work = plan::count_work(plan, symbols);
  };
  LAZULI_ASSIGN_OR_RETURN(const CompiledProgram compiled,
                          run_pipeline(*graph, target, {.amend_plan = add_timers}));
  LAZULI_ASSIGN_OR_RETURN(LoadedProgramPtr program, load_program(compiled));
  profiled.executable = std::make_shared<const Executable>(std::move(graph), std::move(program));
  return profiled;
}

}  // namespace lazuli::driver
