#pragma once

#include "lazuli/lowering/plan/schedule.h"

namespace lazuli::plan {

// The emitter handles no wider vectors.
inline constexpr double kMostLanes = 64;

// The bytes of a lane: those of the widest type that matters to the stage.
int widest_bytes(const Exprs& exprs, const Stage& stage);

// Estimates the cycles of a stage under different tiles.
class CostModel {
 public:
  CostModel(const Workspace& workspace, const Stage& stage);

  // Chooses all that follows from the tiles, and prices the result.
  Schedule complete(std::vector<Tile> tiles) const;

  // The lanes of one register, for the widest type that matters.
  int native_width() const { return native_width_; }
  bool has_reduction() const { return !reductions_.empty(); }
  size_t operation_count() const { return operations_.size(); }
  // Whether some access is dense along `loop`, and not along `lanes`.
  bool is_transposed(int loop, int lanes) const;

 private:
  using LoopSet = uint64_t;  // A bit for each loop: the stage's, then those of the operation's reduction.
  static constexpr int64_t kIrregular = INT64_MAX;
  static constexpr int64_t kClamped = INT64_MAX - 1;  // It is 1, but for a clamp.
  static constexpr int64_t kLongStride = INT32_MAX;

  struct Operation {
    ExprRef expr = nullptr;  // Null for a store.
    LoopSet loops = 0;
    int bytes = 0;
    double cycles = 0;             // For each register, if it is no access.
    std::vector<int64_t> strides;  // Of an access, for each loop.
    // In a reduction: the largest expression around this one that a loop of the stage could reuse.
    ExprRef operand = nullptr;
    int neighbours = 1;  // The accesses at constant distances from this one, itself included.
  };

  struct Reduction {
    ExprRef expr;
    LoopSet loops;
    std::vector<Operation> body;
  };

  struct Price {
    double cycles = 0;
    double instructions = 0;
  };

  static bool has(LoopSet set, int loop) { return loop >= 0 && (set >> loop & 1) != 0; }
  Operation describe(ExprRef expr, std::span<const Loop> loops) const;
  Operation describe_access(const Index& address, DType dtype, std::span<const Loop> loops) const;
  static int64_t unrolled_run(const Operation& access, const std::vector<Tile>& tiles);
  double cycles_of(const Operation& operation, const std::vector<Tile>& tiles, int lane_loop,
                   int width) const;
  double cycles_in_tile(const Operation& operation, const Schedule& schedule) const;
  double registers(int bytes, int width) const;
  double turns(const Schedule& schedule, size_t loop) const;
  double copies(const Schedule& schedule, LoopSet loops, int unrolled_lanes) const;
  void mark_operands(Reduction& reduction) const;
  void order_loops();

  // In cost_model_reductions.cc.
  bool gains_from_panel(const Schedule& schedule, const Reduction& reduction, const Operation& operand,
                        double reuses) const;
  void choose_panels(Schedule& schedule, const Reduction& reduction, int vector_loop) const;
  double cycles_when_packed(const Operation& operation, const Schedule& schedule, double cycles) const;
  static double cycles_for_distant_rows(const Operation& operation, const Schedule& schedule, int lane_loop,
                                        bool has_own_lanes);
  Price price_reduction(const Schedule& schedule, const Reduction& reduction, int vector_loop,
                        ReductionSchedule& choice) const;
  Price schedule_reduction(Schedule& schedule, const Reduction& reduction, int vector_loop) const;

  const Workspace& workspace_;
  const Stage& stage_;
  std::vector<Operation> operations_;  // Outside any reduction.
  std::vector<Reduction> reductions_;
  std::vector<size_t> order_;  // Of the loops, unless panels decide it.
  int native_width_ = 1;
  bool can_block_ = false;
  bool finishes_apart_ = false;  // Then the tiles of a contraction hold no copies of its epilogue.

  double latency_ = 0;  // Of the longest chain of operations outside any reduction.
};

}  // namespace lazuli::plan
