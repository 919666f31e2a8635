#pragma once

#include <absl/status/statusor.h>

#include <string_view>

#include "lazuli/ir/graph.h"

namespace lazuli::stablehlo {

// Translates the public function of a StableHLO module, given as text.
absl::StatusOr<ir::GraphPtr> read(std::string_view text, std::string_view file_name = "<text>");

}  // namespace lazuli::stablehlo
