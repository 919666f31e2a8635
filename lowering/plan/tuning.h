// The planner's prices and main thresholds. A share is of the cache that the target describes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lazuli::plan::tuning {

// What a symbol counts as, within its bounds.
inline constexpr int64_t kTypicalSymbol = 1024;

// Fusion. Costs are in vector instructions for each element.

inline constexpr double kStoreCost = 3;
inline constexpr double kStageCost = 64;  // For the whole stage.
inline constexpr double kPadCost = 0.2;   // Most elements lie away from the edges.
inline constexpr double kCostliestScalarWork = 10;
inline constexpr double kCostliestPackedWork = 5;
// What is computed from gathered rows is computed again up to this cost and this often, rather than stored.
inline constexpr double kCostliestRepeatedRow = 16;
inline constexpr double kMostRowRepeats = 4;
inline constexpr double kWideRow = 16;
inline constexpr int64_t kLongestUnrolledReduction = 9;
// The same for an argmax or argmin along the last dim, of this many rows or more.
inline constexpr int64_t kLongestUnrolledSearch = 24;
inline constexpr double kFewestSearchedRows = 128;

// Code size. LLVM's time grows faster than a function's length, and each module has a fixed cost.

inline constexpr int kMostOpsInStage = 320;
inline constexpr size_t kMostMergedOps = 400;
inline constexpr size_t kMostMergedWrites = 12;
inline constexpr size_t kMostStagesInKernel = 16;
inline constexpr size_t kMostOpsInKernel = 1200;
inline constexpr int64_t kMostUnrolledOperations = 640;
inline constexpr int kMostTinyCopies = 16;
inline constexpr size_t kMostRowsInUnrolledSteps = 8;
inline constexpr double kCostlyTile = 3000;  // A tile of this many instructions must be twice as fast.
inline constexpr int64_t kModuleSize = 500;
inline constexpr int64_t kMostModules = 32;
inline constexpr int64_t kMostInlinedCode = 2000;
// A stage is not cut at the edges of its guards if, left whole, it takes at most this many times as long.
inline constexpr double kAffordableGuards = 1.1;
inline constexpr size_t kMostComparedPieces = 32;
inline constexpr double kSliver = 1.0 / 32;  // A piece this thin keeps its other guards.
// A run-time mask narrows loops from this length on; the last of a stage in steps of some columns.
inline constexpr double kShortestNarrowedLoop = 24;
inline constexpr int64_t kNarrowedColumnUnit = 16;

// Prices, in cycles, on a core that starts two or three vector instructions in each.

inline constexpr double kInstruction = 0.45;
inline constexpr double kLoad = 0.35;
inline constexpr double kStore = 1;
inline constexpr double kShuffle = 0.7;
inline constexpr double kLaneAccess = 1.1;
inline constexpr double kRowJump = 1.5;
inline constexpr double kLoopTurn = 0.7;
inline constexpr double kAccumulatorLatency = 4;
inline constexpr double kHiddenLatency = 24;
// Functions of this many instructions are applied to several registers at once.
inline constexpr int kLongFunction = 12;
inline constexpr int kMostJoinedRegisters = 4;
inline constexpr double kSpill = 2;
inline constexpr int64_t kCyclesPerKey = 24;  // Of a sort.
// A narrower tile still waits for its accumulators, so it saves less than its share.
inline constexpr double kIdleTileShare = 2.0 / 3;
inline constexpr int kMostAccumulatorCopies = 4;
inline constexpr double kMostTemporaries = 3;  // The registers that a reduction's step needs for itself.

// Threads.

inline constexpr double kCyclesWorthThreads = 10000;
inline constexpr double kElementsWorthThreads = 32768;
// Stages with no more bytes and operations than these gain nothing from threads.
inline constexpr double kFewBytes = 16 * 1024;
inline constexpr double kLittleWork = 160000;
inline constexpr double kFewestTasks = 4;
inline constexpr double kWantedTasks = 32;
inline constexpr double kSmallestTask = 2000;  // In cycles.
inline constexpr double kLargestTask = 200000;
inline constexpr double kFewestColumns = 256;  // Tasks that walk down the same rows should not share lines.

// Long reductions. With fewer results than these, the reduced loop is split between tasks.

inline constexpr double kFewResults = 8;
inline constexpr double kFewContractionResults = 16384;
inline constexpr double kLongestRunningSum = 65536;
inline constexpr double kReductionBlock = 8192;
inline constexpr double kContractionBlock = 512;
inline constexpr double kFewestRowsInBlock = 32;

// Slabs.

inline constexpr double kSlabShare = 0.5;         // Of the first level.
inline constexpr double kLargestSlabShare = 1.5;  // Of the second.
inline constexpr double kMostRowsInSlab = 4096;
// A slab has rows enough to use each element of a shared operand this often.
inline constexpr double kWantedReuse = 48;
// Such an operand may outgrow the cache if it is no larger than this many rows of what the slab computes.
inline constexpr double kMostRereadRows = 256;
inline constexpr int64_t kMaskedColumnUnit = 8;

// Contractions. Shares are of the second level.

// With no more uses of each element than this, an operand is streamed rather than packed.
inline constexpr double kMostStreamedUses = 8;
// A panel pays from this many uses on, and later if its operand is dense already.
inline constexpr double kFewestPanelUses = 2;
inline constexpr double kFewestDensePanelUses = 3;
inline constexpr double kShortestDensePanel = 32;
// Rows this far apart are separate streams, of which the hardware follows this many well.
inline constexpr double kDistantRowBytes = 2048;
inline constexpr double kFollowedStreams = 8;
inline constexpr double kSharedCacheShare = 16;  // What the third level is likely to keep for one kernel.
inline constexpr double kLargestPanelShare = 0.4;
inline constexpr double kBlockedPanelShare = 0.2;
// Of the first level, for operands read down their columns.
inline constexpr double kColumnBlockShare = 0.75;
inline constexpr double kPanelRowsShare = 8;  // For the rows that one packing of a panel serves.
inline constexpr double kFewestPanelRows = 96;
inline constexpr double kFewestPanelTasks = 16;
inline constexpr int kLongEpilogue = 16;  // In vector instructions.
// Loops are joined by divisions if that leaves at most this part of the cycles.
inline constexpr double kWorthJoining = 0.98;
inline constexpr int64_t kConflictingStride = 512;  // Steps of a multiple of it fall into a few cache sets.
inline constexpr double kFewestStraightenedUses = 128;

// Prefetching.

inline constexpr double kPrefetchDistance = 2048;  // In bytes.
// A loop shorter than this many distances would fetch too little ahead of its first rows.
inline constexpr double kFewestPrefetchedRounds = 4;
inline constexpr double kFewestStretchLines = 8;  // Shorter rows look like one stream to the hardware.
// A contraction fetches this many lines of the next panel at a time, at least this many steps apart.
inline constexpr double kLinesPerInterlude = 2;
inline constexpr double kShortestStretch = 24;
inline constexpr double kFewRows = 128;  // What a symbolic number of rows counts as in spacing them.

// Scatters.

// An innermost scalar loop this long, with this many operations, computes its updates in batches of vectors.
inline constexpr double kShortestBatchedScatter = 32;
inline constexpr int64_t kFewestBatchedOperations = 4;
inline constexpr double kNarrowestOwnedRow = 4;
inline constexpr int64_t kFewestPrivateUpdates = 8192;  // For each private copy of the target.
inline constexpr int64_t kMostPrivateCopies = 16;

// Small values.

inline constexpr int64_t kLargestLocal = 512;  // In bytes; it lives on the stack, or in registers.
inline constexpr int64_t kMostStackBytes = 16 * 1024;
inline constexpr int64_t kMostShuffledSources = 4;
inline constexpr double kFewestSwappedBytes = 1024;  // A loop copies less, which keeps its address constant.

}  // namespace lazuli::plan::tuning
