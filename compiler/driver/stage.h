// The forms that a graph takes on its way to machine code.
#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "lazuli/ir/graph.h"

namespace lazuli {

struct CompileOptions;

enum class Stage : uint8_t { kGraph, kOptimized, kPlan, kDot, kMlir, kLlvm, kAsm };
using Stages = std::set<Stage>;

struct StageInfo {
  Stage stage;
  const char* name;
  const char* extension;
  const char* comment;  // What starts a comment in its text.
};

inline constexpr std::array<StageInfo, 7> kStages = {{
    {Stage::kGraph, "graph", "lz", "//"},
    {Stage::kOptimized, "optimized", "lz", "//"},
    {Stage::kPlan, "plan", "txt", "//"},
    {Stage::kDot, "dot", "dot", "//"},
    {Stage::kMlir, "mlir", "mlir", "//"},
    {Stage::kLlvm, "llvm", "ll", ";"},
    {Stage::kAsm, "asm", "s", "#"},
}};

absl::StatusOr<Stage> parse_stage(std::string_view name);
// Names apart by commas. "all" and "1" stand for every stage but the drawing, and "0" for none.
absl::StatusOr<Stages> parse_stages(std::string_view names);

// Compiles as far as `stage`, past all caches, and returns its text.
absl::StatusOr<std::string> emit(const ir::Graph& graph, Stage stage);
// For the CPU of the options.
absl::StatusOr<std::string> emit(const ir::Graph& graph, Stage stage, const CompileOptions& options);

}  // namespace lazuli
