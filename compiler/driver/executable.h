#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lazuli/ir/graph.h"
#include "lazuli/runtime/call.h"

namespace lazuli {

// Why a run stopped.
struct RunFailure {
  absl::Status status;                  // OutOfRange for a failed check, ResourceExhausted for memory.
  std::vector<int> overwritten_inputs;  // The donated inputs whose contents are lost.
};

// A compiled graph. Any number of threads may run it at once.
class Executable {
 public:
  const ir::Graph& graph() const;
  const ProgramInfo& info() const;

  // Checks the arguments and binds the symbols. A donated argument is overwritten only if its buffer has
  // no other owner, so move it in.
  absl::StatusOr<std::vector<Array>> run(std::vector<Array> arguments) const;

  // The fast path, which checks nothing. Inputs need only their elements' alignment. It allocates each
  // output, except those of info().reused_inputs: they stay null, and the result is in that input's memory.
  // Returns null on success.
  std::unique_ptr<RunFailure> run_unchecked(std::span<void* const> inputs, std::span<const int64_t> symbols,
                                            std::span<Buffer> outputs) const;
};

using ExecutablePtr = std::shared_ptr<const Executable>;

// Finds the graph in the memory cache or the disk cache, or compiles it.
absl::StatusOr<ExecutablePtr> compile(ir::GraphPtr graph);

// Reads Lazuli text, StableHLO text or a saved graph.
absl::StatusOr<ir::GraphPtr> read_graph(const std::string& path);

}  // namespace lazuli
