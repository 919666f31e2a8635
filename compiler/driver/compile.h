// From a graph to an executable. This much is part of lazuli.h; executable.h adds the types.
#pragma once

#include <memory>
#include <string>

#include "lazuli/ir/forward.h"
#include "lazuli/runtime/status_forward.h"

namespace lazuli {

struct CompileOptions;
class Executable;
using ExecutablePtr = std::shared_ptr<const Executable>;

// Finds the graph in the memory cache or the disk cache, or compiles it. The default options come from the
// environment.
absl::StatusOr<ExecutablePtr> compile(ir::GraphPtr graph);
absl::StatusOr<ExecutablePtr> compile(ir::GraphPtr graph, const CompileOptions& options);

// Writes the dumps that the options ask for, even for a CPU that this is not.
absl::Status dump_stages(const ir::Graph& graph, const CompileOptions& options);

// Does LLVM's one-time set-up, which the first compile would otherwise include.
void prepare_compiler();

// Executables that are still held stay usable.
void clear_memory_cache();

// Reads Lazuli text, StableHLO text or a saved graph.
absl::StatusOr<ir::GraphPtr> read_graph(const std::string& path);

}  // namespace lazuli
