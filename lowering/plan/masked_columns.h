#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// Narrows the loops of a task's stages to the columns that an index mask leaves visible in its slab. It
// follows the mask through exp to the zero weights of a product, and changes nothing unless all the readers
// on the way are known. Returns whether it narrowed any.
bool skip_masked_columns(Workspace& workspace, std::vector<Stage>& stages, size_t shared_loops);

}  // namespace lazuli::plan
