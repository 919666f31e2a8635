#pragma once

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "lazuli/compiler/stablehlo/reader.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::test {

// A module of one function, from its signature on. Its first op is on line 2.
inline std::string main_of(const std::string& rest) { return absl::StrCat("func.func @main", rest); }

inline ir::GraphPtr read_or_throw(const std::string& text) { return value_or_throw(stablehlo::read(text)); }

// The results as literals, or the error of reading or running.
inline std::string run_text(const std::string& text, const std::vector<std::string>& arguments = {}) {
  const absl::StatusOr<ir::GraphPtr> graph = stablehlo::read(text, "model.mlir");
  return graph.ok() ? interpreted(**graph, arguments) : std::string(graph.status().message());
}

inline int64_t count_ops(const std::string& text, ir::Op op) {
  const ir::GraphPtr graph = read_or_throw(text);
  return std::ranges::count(graph->nodes(), op, &ir::Node::op);
}

}  // namespace lazuli::test
