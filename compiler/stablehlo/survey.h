#pragma once

#include <absl/status/status.h>

#include "lazuli/compiler/stablehlo/module.h"

namespace lazuli::stablehlo {

// Looks at all that `main` can reach, before any of it is translated. It lists every unsupported op and type
// with its line, and refuses calls that recurse, nest too deep or expand to too many ops.
absl::Status survey(const Source& source, const Module& module, const Function& main);

}  // namespace lazuli::stablehlo
