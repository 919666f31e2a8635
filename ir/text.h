#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "lazuli/ir/graph.h"

namespace lazuli::ir {

// parse() gives back a graph with the same key.
std::string print(const Graph& graph);
// An error gives file_name, the line, the column, and the source line with a caret.
absl::StatusOr<GraphPtr> parse(std::string_view text, std::string_view file_name = "<text>");

}  // namespace lazuli::ir
