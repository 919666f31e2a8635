// At the edge of a pad or a concatenation, the lanes of a load are side by side but for a clamp.
#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// An address that equals `dense` wherever all the slacks are not negative.
struct Unclamped {
  Index dense;
  Shape rising;   // The slacks that rise with the variable,
  Shape falling;  // and those that fall.
};

// Nothing unless the address is clamped, and else moves by 1 with the variable.
std::optional<Unclamped> unclamp(const Exprs& exprs, const Index& address, VariableId variable);

// Turns such loads into masked ones, where the target has those.
ExprList mask_clamped_loads(Exprs& exprs, const Target& target, std::span<const ExprRef> roots);

}  // namespace lazuli::plan
