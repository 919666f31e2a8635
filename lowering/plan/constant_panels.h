// Packs the constant operands of contractions while compiling.
#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// Whether the operand is an evenly spaced load from a constant, in loops of constant ranges.
bool is_packable_constant(const Workspace& workspace, ExprRef operand);

// All the panels of an operand. Those along the vector loop follow each other from `start` on.
struct ConstantPanels {
  BufferId buffer;
  Index start;
  Index row;
  int64_t panel_size;
};

// `across` is the vector loop among the stage's `loops`, and `rows` are the reduction's loops.
std::optional<ConstantPanels> pack_constant(Workspace& workspace, ExprRef operand,
                                            std::span<const Loop> loops, const Loop& across,
                                            std::span<const Loop> rows, int64_t columns);

}  // namespace lazuli::plan
