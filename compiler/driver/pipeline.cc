#include "lazuli/compiler/driver/pipeline.h"

#include "lazuli/compiler/driver/llvm_access.h"
#include "lazuli/compiler/passes/optimize.h"
#include "lazuli/ir/text.h"
#include "lazuli/lowering/mlir/object.h"
#include "lazuli/lowering/plan/plan.h"
#include "lazuli/lowering/plan/planner.h"
#include "lazuli/runtime/status.h"

namespace lazuli {
namespace driver {
namespace {

// A generous estimate. MLIR, LLVM and the object each have copies of the constants.
int64_t bytes_to_compile(const plan::Plan& plan) {
  constexpr int64_t kBytesPerKernelCall = 64 << 10;
  constexpr int64_t kBytesPerInstruction = 1 << 10;
  constexpr int64_t kCopiesOfConstants = 8;
  int64_t bytes = LlvmAccess::kSmallJobBytes + plan.info.kernel_count * kBytesPerKernelCall;
  for (const plan::Kernel& kernel : plan.kernels) bytes += kernel.size * kBytesPerInstruction;
  for (const plan::BufferInfo& buffer : plan.workspace.buffers)
    bytes += kCopiesOfConstants * buffer.literal.buffer.size();
  return bytes;
}

}  // namespace

absl::StatusOr<plan::Target> target_of(const CompileOptions& options) {
  LAZULI_ASSIGN_OR_RETURN(plan::Target target, lowering::find_target(options.target, options.cpu));
  if (options.vector_bytes == 0) return target;
  return lowering::with_vector_bytes(std::move(target), options.vector_bytes);
}

absl::StatusOr<CompiledProgram> run_pipeline(const ir::Graph& graph, const plan::Target& target,
                                             const StageObserver& observer, Stage last) {
  const auto is_wanted = [&](Stage stage) { return observer.stages.contains(stage); };
  const auto show = [&](Stage stage, absl::FunctionRef<std::string()> text) {
    return is_wanted(stage) ? observer.receive(stage, text()) : absl::OkStatus();
  };

  LAZULI_RETURN_IF_ERROR(show(Stage::kGraph, [&] { return ir::print(graph); }));
  if (last == Stage::kGraph) return CompiledProgram();

  LAZULI_ASSIGN_OR_RETURN(const ir::GraphPtr optimized, passes::optimize(graph, target.has_fma()));
  LAZULI_RETURN_IF_ERROR(show(Stage::kOptimized, [&] { return ir::print(*optimized); }));
  if (last == Stage::kOptimized) return CompiledProgram();

  const std::shared_ptr<plan::Plan> plan = plan::make_plan(*optimized, graph.symbols(), target);
  if (observer.amend_plan) observer.amend_plan(*plan);
  LAZULI_RETURN_IF_ERROR(show(Stage::kPlan, [&] { return plan::print(*plan); }));
  LAZULI_RETURN_IF_ERROR(show(Stage::kDot, [&] { return plan::draw(*plan, *optimized); }));
  if (last < Stage::kMlir) return CompiledProgram();

  const LlvmAccess access(bytes_to_compile(*plan));
  LAZULI_RETURN_IF_ERROR(access.status());
  const lowering::Listings listings{is_wanted(Stage::kMlir), is_wanted(Stage::kLlvm), is_wanted(Stage::kAsm)};
  LAZULI_ASSIGN_OR_RETURN(lowering::Objects objects, lowering::compile_plan(*plan, target, listings));
  LAZULI_RETURN_IF_ERROR(show(Stage::kMlir, [&] { return objects.mlir; }));
  LAZULI_RETURN_IF_ERROR(show(Stage::kLlvm, [&] { return objects.llvm; }));
  LAZULI_RETURN_IF_ERROR(show(Stage::kAsm, [&] { return objects.assembly; }));
  return CompiledProgram{plan::info_of(*plan), std::move(objects.files)};
}

}  // namespace driver

absl::StatusOr<std::string> emit(const ir::Graph& graph, Stage stage) { return emit(graph, stage, {}); }

absl::StatusOr<std::string> emit(const ir::Graph& graph, Stage stage, const CompileOptions& options) {
  LAZULI_ASSIGN_OR_RETURN(const plan::Target target, driver::target_of(options));
  std::string result;
  const auto keep = [&](Stage, const std::string& text) {
    result = text;
    return absl::OkStatus();
  };
  LAZULI_RETURN_IF_ERROR(driver::run_pipeline(graph, target, {{stage}, keep}, stage).status());
  return result;
}

}  // namespace lazuli
