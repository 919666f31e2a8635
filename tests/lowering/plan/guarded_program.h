// Runs generated code with an inaccessible page on each side of every buffer, so that a stray access crashes.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>
#include <vector>

#include "lazuli/compiler/driver/jit.h"
#include "lazuli/ir/graph.h"

namespace lazuli::test {

// The host with caches of a few KB, so that small shapes are blocked, prefetched and scattered by owner. The
// seed picks their sizes and the vector width.
plan::Target cramped_target(uint64_t seed);

class GuardedProgram {
 public:
  // The page that each buffer touches.
  enum class Edge : uint8_t { kStart, kEnd };

  GuardedProgram(ir::GraphPtr graph, const plan::Target& target);

  // It works on copies of the arguments, which are read-only unless they are donated.
  absl::StatusOr<std::vector<Array>> run(std::span<const Array> arguments, Edge edge) const;

  // Empty if the runs at both edges give the results, within a tolerance for each, or fail as expected.
  std::string difference_from(const absl::StatusOr<std::vector<Array>>& expected,
                              std::span<const Array> arguments, std::span<const double> tolerances) const;

 private:
  ir::GraphPtr graph_;
  driver::LoadedProgramPtr program_;
  size_t temporaries_ = 0;
};

}  // namespace lazuli::test
