// How a kernel's loops are cut into tasks.
#pragma once

#include "lazuli/lowering/plan/schedule.h"

namespace lazuli::plan {

// Each task takes `size` iterations of a loop.
struct Cut {
  size_t loop;
  int64_t size;
};

// For a kernel of one stage, which takes about `cycles`.
std::vector<Cut> cut_by_schedule(const Workspace& workspace, const Stage& stage, const Schedule& schedule,
                                 double cycles);

// For a kernel of several.
std::vector<Cut> cut_into_slabs(const Workspace& workspace, const Step& step);

}  // namespace lazuli::plan
