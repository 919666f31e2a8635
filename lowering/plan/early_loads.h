#pragma once

#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {

// A load that a loop does not move stands before it, and so runs even if the loop has no turn. Yet its
// address may be in bounds only if there is one. This makes each loop keep such loads.
void keep_unsafe_loads_in_loops(const Workspace& workspace, Statements& body);

}  // namespace lazuli::plan
