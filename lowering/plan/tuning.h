// The planner's thresholds. What depends on the CPU is derived from a Target where it is used.
#pragma once

#include <cstdint>
#include <cstdlib>

namespace lazuli::plan::tuning {

inline double env(const char* name, double value) { return getenv(name) ? atof(getenv(name)) : value; }

// Prefetching.

inline const double kPrefetchDistance = env("PD", 2048);  // In bytes.
// A loop shorter than this many distances would fetch too little ahead of its first rows.
inline constexpr double kFewestPrefetchedRounds = 4;

// In the course of a contraction, this many lines of the next panel are fetched at a time.
inline const double kLinesPerInterlude = env("LI", 2);
inline const double kShortestStretch = env("SS", 32);
// A symbolic number of rows counts as at most this in spacing those fetches.
inline constexpr double kFewRows = 128;

// Fusion. Costs are in vector instructions for each element.

inline const double kPadCost = env("PC", 0.2);  // Most elements lie away from the edges.
inline constexpr double kCostliestPackedWork = 5;
// What is computed from gathered rows is computed again up to this cost and this often, rather than stored.
inline constexpr double kCostliestRepeatedRow = 16;
inline constexpr double kMostRowRepeats = 4;
inline constexpr double kWideRow = 16;

// Contractions.

// With no more uses of each element than this, an operand is streamed rather than packed.
inline const double kMostStreamedUses = env("MU", 8);
inline const int kLongEpilogue = env("LE", 16);
// Loops are joined by divisions if that leaves at most this share of the cycles.
inline const double kWorthwhileShare = env("WS", 0.98);
// Steps of a multiple of this many bytes fall into a few cache sets.
inline constexpr int64_t kConflictingStride = 512;
inline constexpr double kFewestStraightenedUses = 128;
inline constexpr size_t kMostRowsInUnrolledSteps = 8;
// So few results make too few tasks, unless the reduction is split too.
inline constexpr double kFewContractionResults = 16384;
// Of the second-level cache: what a panel may take, and what it takes once it is cut into blocks.
inline const double kLargestPanelShare = env("LP", 0.4);
inline const double kBlockedPanelShare = env("BP", 0.2);
// Rows this far apart are separate streams, of which the hardware follows this many well.
inline constexpr double kDistantRowBytes = 2048;
inline const double kFollowedStreams = env("FS", 8);
// A slab has rows enough to use each element of a shared operand this often.
inline const double kWantedReuse = env("WR", 48);
// Such an operand may outgrow the cache if it is no larger than this many rows of what the slab computes.
inline constexpr double kMostRereadRows = 256;
inline const int64_t kMaskedColumnUnit = env("MC", 8);

// Stages of at most this many operations in all gain nothing from threads.
inline constexpr double kLittleWork = 160000;

// Scatters.

// An innermost ordered loop this long, with this many operations, computes its updates in batches of vectors.
inline constexpr double kShortestBatchedScatter = 32;
inline constexpr int64_t kFewestBatchedOperations = 4;
inline constexpr double kNarrowestOwnedRow = 4;
// A private copy of the target takes at least this many updates.
inline constexpr int64_t kFewestPrivateUpdates = 8192;
inline constexpr int64_t kMostPrivateCopies = 16;

// Guards. A stage is not cut at their edges if, left whole, it takes at most this many times as long.

inline const double kAffordableGuards = env("AG", 1.1);
inline constexpr size_t kMostComparedPieces = 32;

// Small stages.

// Up to this many bytes of results are computed in straight-line code, and may stay in registers.
inline constexpr int64_t kLargestLocal = 512;
inline constexpr int64_t kMostStackBytes = 16 * 1024;
inline constexpr int64_t kMostUnrolledOperations = 640;
inline constexpr int64_t kMostShuffledSources = 4;

}  // namespace lazuli::plan::tuning
