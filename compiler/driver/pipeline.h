#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <string>
#include <vector>

#include "lazuli/compiler/driver/options.h"
#include "lazuli/lowering/plan/planner.h"
#include "lazuli/runtime/call.h"

namespace lazuli::driver {

// What a compile makes, and the disk cache keeps.
struct CompiledProgram {
  ProgramInfo info;
  std::vector<std::string> objects;
};

// Receives the text of each of its stages as soon as it exists, so also when a later stage fails.
struct StageObserver {
  Stages stages;
  std::function<absl::Status(Stage, const std::string&)> receive;
  std::function<void(plan::Plan&)> amend_plan;  // If set, it may change the plan before any code is made.
};

absl::StatusOr<plan::Target> target_of(const CompileOptions& options);

// Runs the stages up to `last`. The result is empty if that comes before the mlir stage.
absl::StatusOr<CompiledProgram> run_pipeline(const ir::Graph& graph, const plan::Target& target,
                                             const StageObserver& observer, Stage last = Stage::kAsm);

}  // namespace lazuli::driver
