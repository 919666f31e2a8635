#pragma once

#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {

// Gives each result of the main block an output buffer or a donated input, appending copies where needed.
void place_outputs(Plan& plan, const absl::flat_hash_set<BufferId>& donated);

// Gives each temporary a place in the arena or in a donated input, shared with those of other lifetimes.
void assign_arena(Plan& plan, const absl::flat_hash_set<BufferId>& donated);

// Rounds up to whole cache lines.
Index padded(const Index& bytes);

}  // namespace lazuli::plan
