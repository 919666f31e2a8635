// From a plan to machine code. This header shows no LLVM.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "lazuli/lowering/mlir/targets.h"
#include "lazuli/lowering/plan/planner.h"

namespace lazuli::lowering {

// Does LLVM's one-time set-up, which the first compile would otherwise include.
void prepare_code_generator();

struct Listings {
  bool mlir = false;
  bool llvm = false;
  bool assembly = false;
};

struct Objects {
  std::vector<std::string> files;  // Relocatable, position-independent; one for each module.
  // The listings that were asked for, of all modules. `mlir` parses with mlir-opt.
  std::string mlir;
  std::string llvm;
  std::string assembly;
};

// Compiles the plan's modules in parallel. Any number of threads may call this at once.
absl::StatusOr<Objects> compile_plan(const plan::Plan& plan, const plan::Target& target,
                                     Listings listings = {});

}  // namespace lazuli::lowering
