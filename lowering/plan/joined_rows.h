#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// Computes the writes of several short rows side by side in one vector. That fills the registers, and lets
// the rows' chains of operations overlap. `writes` holds `per_row` for each row, in vectors of `width` lanes.
std::vector<Write> join_rows(Exprs& exprs, const std::vector<Write>& writes, size_t per_row, int width);

}  // namespace lazuli::plan
