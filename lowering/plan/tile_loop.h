#pragma once

#include "lazuli/lowering/plan/plan.h"
#include "lazuli/lowering/plan/schedule.h"

namespace lazuli::plan {

// What one turn of a tiled loop covers.
struct Turn {
  Index begin;
  Index end;
  Shape points;  // One for each unrolled copy; with lanes, it holds a lane variable.
};

// How the part of a loop that fills no whole tile is covered.
enum class Remainder : uint8_t {
  kNarrow,     // By fewer copies, and no more lanes than it needs.
  kSameWidth,  // By fewer copies, with idle lanes.
  kRepeat,     // By a whole tile, whose surplus copies repeat the last point.
};

// Values that a loop carries, in registers of `width` lanes.
struct Accumulator {
  ExprRef value;
  int width;
};
using Accumulators = std::vector<Accumulator>;

// Appends the statements of a turn, and advances the accumulators.
using TurnBody = absl::FunctionRef<void(const Turn&, Accumulators&, Statements&)>;

// Appends a loop over whole tiles, and what covers the rest.
void tile_loop(Exprs& exprs, const Loop& loop, Tile tile, Remainder remainder, Accumulators& accumulators,
               Statements& out, TurnBody body);

}  // namespace lazuli::plan
