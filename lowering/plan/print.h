#pragma once

#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {

// A kernel as text, with names by order of appearance: equal text means equal code.
struct KernelListing {
  std::string text;
  std::vector<BufferId> arguments;
  std::vector<BufferId> scratch;
  std::vector<Index> symbols;
  int64_t size = 0;
};

KernelListing list_kernel(const Workspace& workspace, const Kernel& kernel);

}  // namespace lazuli::plan
