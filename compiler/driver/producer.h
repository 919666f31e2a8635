#pragma once

#include <optional>
#include <string>

#include "lazuli/lowering/plan/target.h"

namespace lazuli::driver {

// Names all that machine code depends on besides its graph: the builds of Lazuli, MLIR and LLVM, and the
// target. Nothing if Lazuli was linked without a build id.
std::optional<std::string> producer_for(const plan::Target& target);

}  // namespace lazuli::driver
