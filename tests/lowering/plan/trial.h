#pragma once

#include <string>
#include <vector>

#include "lazuli/compiler/driver/executable.h"
#include "lazuli/ir/rewrite.h"
#include "lazuli/lowering/plan/plan.h"
#include "lazuli/lowering/plan/planner.h"
#include "lazuli/runtime/stats.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::test {

// Random arguments: floats are whole numbers in [-3, 3], so sums are exact, and integers lie in [-2, 99].
std::vector<Array> arguments_for(const ir::Graph& graph, const ir::SymbolMap& sizes = {});

// The default target has AVX2, whatever the host is.
std::shared_ptr<const plan::Plan> plan_of(const std::string& text, const plan::Target& target = {});

// One run of compiled code.
struct Trial {
  Stats counts;
  int64_t temporary_bytes = 0;  // In the arena.
  std::string plan;
};

// Fails the test unless the results are the interpreter's, both on the host and in a GuardedProgram for a
// cramped target, which the text and sizes pick.
Trial check_graph(const std::string& text, const ir::SymbolMap& sizes = {}, double tolerance = 0);

}  // namespace lazuli::test
