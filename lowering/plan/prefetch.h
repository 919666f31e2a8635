#pragma once

#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {

// Hardware cannot foresee an address that data names. This adds hints for the gathered and scattered rows of
// later turns, where their buffer outgrows a core's caches.
void prefetch_indexed_rows(Workspace& workspace, Statements& body);

}  // namespace lazuli::plan
