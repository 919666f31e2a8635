#pragma once

#include <optional>
#include <string>

namespace lazuli::driver {

// Names all that machine code depends on besides its graph: the builds of Lazuli, MLIR and LLVM, and the CPU.
// Nothing if Lazuli was linked without a build id.
const std::optional<std::string>& this_producer();

}  // namespace lazuli::driver
