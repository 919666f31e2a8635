#pragma once

#include <absl/status/statusor.h>

#include "lazuli/compiler/stablehlo/module.h"

namespace lazuli::stablehlo {

// Reads the syntax with MLIR's parser. Every value is defined before its uses and has the type that they
// state; the rules of each op are left to the translation.
absl::StatusOr<Module> parse(const Source& source);

}  // namespace lazuli::stablehlo
