#pragma once

#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {

// A kernel as text, with names by order of appearance, and addresses that count from each argument's first
// access. Equal text means equal code, once the arguments are moved by the differences of their origins.
struct KernelListing {
  std::string text;
  std::vector<BufferId> arguments;
  Ints origins;  // For each argument, in elements.
  std::vector<BufferId> scratch;
  std::vector<Index> symbols;
  int64_t size = 0;
};

KernelListing list_kernel(const Workspace& workspace, const Kernel& kernel);

}  // namespace lazuli::plan
