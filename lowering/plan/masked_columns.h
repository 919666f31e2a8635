#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// Narrows the loops of stages that share their outer loops to the columns that an index mask leaves visible in
// a slab. It follows the mask's -inf through exp to the zero weights of a product, and changes nothing unless
// all the readers on the way are known. `slab` are the first stage's shared loops, over one task's range. Returns whether it narrowed any.
bool skip_masked_columns(Workspace& workspace, std::span<Stage> stages,
                         std::span<const Loop> slab);

}  // namespace lazuli::plan
