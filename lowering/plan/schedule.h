// How one stage's loops map to vector lanes and registers.
#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// One turn of a loop covers `unroll` vectors of `width` lanes.
struct Tile {
  int unroll = 1;
  int width = 1;
  int tail_width = 0;  // If a vector spans several registers, the lanes of one.

  bool is_joined = false;  // The unrolled copies share one vector with the vector loop's only turn.

  int size() const { return unroll * width; }
};

// The tile of a reduction's innermost loop. If it has lanes, the stage's own lanes are unrolled around it.
struct ReductionSchedule {
  size_t innermost = 0;
  Tile tile;
};

struct Schedule {
  std::vector<Tile> tiles;                                        // For each loop.
  std::vector<size_t> order;                                      // Outermost first.
  absl::flat_hash_map<VariableId, ReductionSchedule> reductions;  // By their first loop.
  // Operands that are computed into a dense panel, which the loops from order[panel_depth] on reuse.
  ExprList packed;
  size_t panel_depth = 0;
  double cycles = 0;
  double instructions = 0;  // In one tile.

  // The loop that has the lanes, or -1.
  int vector_loop() const;
};

// Strides up to this are read and written as whole vectors, with shuffles.
inline constexpr int64_t kLongestShuffledStride = 4;
// This many neighbouring elements in each lane are read and written together, and transposed.
inline constexpr int kTransposedRun = 4;

// The cheapest by an estimate of cycles.
Schedule choose_schedule(const Workspace& workspace, const Stage& stage);

std::string describe(const Stage& stage, const Schedule& schedule);

}  // namespace lazuli::plan
