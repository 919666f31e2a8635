// A panel is a dense copy of what one turn of the vector loop reads of a contraction's operand.
#pragma once

#include "lazuli/lowering/plan/schedule.h"
#include "lazuli/lowering/plan/tile_loop.h"

namespace lazuli::plan {

// Rows of memory: `run` neighbouring elements at each position of `counts`, which are `strides` apart.
struct Footprint {
  BufferId buffer;
  int64_t line;  // The elements in a cache line.
  Index origin;
  Index run;
  Shape counts;
  Shape strides;

  Index lines_in_run() const;
  Index lines() const { return product(counts) * lines_in_run(); }
  // Prefetches part `number` of as many as `parts`.
  Statement fetch_part(Exprs& exprs, const Index& number, const Index& parts) const;
};

struct PackedStage {
  Stage stage;                      // It reads the panels.
  std::vector<Footprint> upcoming;  // What the next turn will read, if that is unlikely to be in cache.
};

// Appends the loops that fill the schedule's panels. `here` binds the loops that are open.
PackedStage pack_panels(Workspace& workspace, const Stage& stage, const Schedule& schedule, const Turn& turn,
                        const Rewriter& here, Statements& out);

}  // namespace lazuli::plan
