#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lazuli/compiler/driver/compile.h"
#include "lazuli/compiler/driver/options.h"
#include "lazuli/compiler/driver/signature.h"
#include "lazuli/compiler/driver/size_guard.h"
#include "lazuli/ir/graph.h"
#include "lazuli/runtime/call.h"

namespace lazuli {

namespace driver {
struct LoadedProgram;
}

// Why a run stopped.
struct RunFailure {
  absl::Status status;                  // OutOfRange for a failed check, ResourceExhausted for memory.
  std::vector<int> overwritten_inputs;  // The donated inputs whose contents are lost.
  bool can_never_fit = false;           // It needs more memory than the process could ever have.
};

// A compiled graph. Any number of threads may run it at once.
class Executable {
 public:
  // Use compile().
  Executable(ir::GraphPtr graph, std::shared_ptr<const driver::LoadedProgram> program);

  const ir::Graph& graph() const { return *graph_; }
  const ProgramInfo& info() const;

  // Checks the arguments and binds the symbols. A donated argument is overwritten only if its buffer has
  // no other owner, so move it in.
  absl::StatusOr<std::vector<Array>> run(std::vector<Array> arguments) const;

  // The fast path, which checks nothing. Only donated inputs need be aligned. It allocates each
  // output, except those of info().reused_inputs: they stay null, and the result is in that input's memory.
  // Returns null on success.
  std::unique_ptr<RunFailure> run_unchecked(std::span<void* const> inputs, std::span<const int64_t> symbols,
                                            std::span<Buffer> outputs) const;

  // The memory that a run on these arguments takes besides its inputs and outputs.
  absl::StatusOr<int64_t> scratch_bytes(std::span<const Array> arguments) const;

 private:
  // As the sizes function writes them.
  using ByteCounts = absl::InlinedVector<int64_t, 32>;

  ByteCounts byte_counts(std::span<const int64_t> symbols) const;
  std::unique_ptr<RunFailure> call(std::span<void* const> inputs, std::span<const int64_t> symbols,
                                   const ByteCounts& bytes, std::span<Buffer> outputs) const;
  std::unique_ptr<RunFailure> call_library(std::span<void* const> inputs, std::span<const int64_t> symbols,
                                           std::span<Buffer> outputs) const;
  std::unique_ptr<RunFailure> interpret(std::span<void* const> inputs, std::span<const int64_t> symbols,
                                        std::span<Buffer> outputs) const;

  ir::GraphPtr graph_;
  std::shared_ptr<const driver::LoadedProgram> program_;
  driver::Signature signature_;
  driver::SizeGuard size_guard_;
  bool is_static_ = false;  // Machine code without symbols, whose byte counts are known.
  ByteCounts static_bytes_;
};

}  // namespace lazuli
