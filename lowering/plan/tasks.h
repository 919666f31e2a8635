#pragma once

#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {

// Cuts a kernel or sort step into independent tasks, and builds the loops of one.
Kernel lower_step(Workspace& workspace, const Step& step);

// A scatter of whole rows, with a task for each thread: it owns a range of the destinations, and applies
// their updates in order. Nothing if the stage is no such scatter.
std::optional<Kernel> scatter_by_owner(Workspace& workspace, const Stage& stage);

}  // namespace lazuli::plan
