#pragma once

#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {

// A map of a few vectors as straight-line code, which touches each buffer only in whole, aligned vectors and
// shifts them by shuffles. So a loop's small state stays in registers, and no load waits for two stores.
// Nothing if the stage is no such map.
std::optional<Kernel> lower_small_stage(Workspace& workspace, const Stage& stage);

}  // namespace lazuli::plan
