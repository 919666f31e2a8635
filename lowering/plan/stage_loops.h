#pragma once

#include "lazuli/lowering/plan/plan.h"
#include "lazuli/lowering/plan/schedule.h"

namespace lazuli::plan {

// Appends the loop nest of a stage.
void lower_stage(Workspace& workspace, const Stage& stage, const Schedule& schedule, Statements& out);

}  // namespace lazuli::plan
