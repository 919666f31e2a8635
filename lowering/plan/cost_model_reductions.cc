// The part of the cost model that chooses a reduction's lanes, panels and unrolling.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/constant_panels.h"
#include "lazuli/lowering/plan/cost_model.h"
#include "lazuli/lowering/plan/plan.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {

bool CostModel::gains_from_panel(const Schedule& schedule, const Reduction& reduction,
                                 const Operation& operand, double reuses) const {
  const int vector_loop = schedule.vector_loop();
  const Tile& tile = schedule.tiles[vector_loop];
  if (copies(schedule, operand.loops, -1) != tile.unroll) return false;
  const double length = trips_of(reduction.expr->loops);
  const double bytes = length * tile.size() * byte_width(operand.expr->dtype);
  if (!can_block_ && bytes > 2 * static_cast<double>(workspace_.target.l2_bytes)) return false;
  if (operand.strides.empty()) return reuses >= tuning::kFewestPanelUses && operand.expr->dtype != kBool;
  const bool is_dense = operand.strides[vector_loop] == 1;
  if (is_dense && reduction.expr->loops.size() == 1 && std::abs(operand.strides.back()) <= 2 * tile.size())
    return false;
  if (is_packable_constant(workspace_, operand.expr)) return true;
  if (!is_dense) return reuses >= tuning::kFewestPanelUses;
  return reuses >= tuning::kFewestDensePanelUses && length >= tuning::kShortestDensePanel;
}

void CostModel::choose_panels(Schedule& schedule, const Reduction& reduction, int vector_loop) const {
  const size_t rank = stage_.loops.size();
  for (const Operation& operand : reduction.body) {
    if (operand.operand != operand.expr || !has(operand.loops, vector_loop)) continue;
    std::vector<size_t> order(rank);
    std::iota(order.begin(), order.end(), 0);
    const auto reusers = std::ranges::stable_partition(
        order, [&](size_t i) { return has(operand.loops, static_cast<int>(i)); });
    const size_t depth = rank - reusers.size();
    double reuses = 1;
    for (const size_t i : reusers) reuses *= turns(schedule, i);
    if (!gains_from_panel(schedule, reduction, operand, reuses)) continue;
    if (!schedule.packed.empty() && (order != schedule.order || depth != schedule.panel_depth)) continue;
    schedule.packed.push_back(operand.expr);
    schedule.order = std::move(order);
    schedule.panel_depth = depth;
  }
}

// Its share of the packing, which takes `cycles` unless it transposes, and the load from the panel.
double CostModel::cycles_when_packed(const Operation& operation, const Schedule& schedule,
                                     double cycles) const {
  double reuses = 1;
  for (const size_t i : std::span(schedule.order).subspan(schedule.panel_depth)) reuses *= turns(schedule, i);
  const bool is_transposed = ir::contains(operation.strides, 1) &&
                             operation.strides[schedule.vector_loop()] != kIrregular &&
                             cycles > 3 * tuning::kShuffle;
  const bool is_whole = operation.expr == operation.operand;
  const double packing = (is_whole ? tuning::kStore : 0) + (is_transposed ? 3 * tuning::kShuffle : cycles);
  return (is_whole ? tuning::kLoad : 0) +
         (is_packable_constant(workspace_, operation.operand) ? 0 : packing / reuses);
}

double CostModel::cycles_for_distant_rows(const Operation& operation, const Schedule& schedule, int lane_loop,
                                          bool has_own_lanes) {
  if (operation.strides.empty()) return 0;
  const int64_t distance = std::abs(operation.strides.back());
  if (has(operation.loops, lane_loop)) {
    // A walk down columns fetches ahead badly, unless each step covers much of a row.
    if (has_own_lanes || distance <= schedule.tiles[lane_loop].size()) return 0;
    return tuning::kRowJump / schedule.tiles[lane_loop].unroll;
  }
  // Broadcasts from distant rows fetch a line each, unless they are neighbours.
  if (distance < kCacheLine / operation.bytes) return 0;
  return tuning::kLoad / static_cast<double>(unrolled_run(operation, schedule.tiles));
}

// For one tile of the stage. It also settles how far `choice` unrolls.
CostModel::Price CostModel::price_reduction(const Schedule& schedule, const Reduction& reduction,
                                            int vector_loop, ReductionSchedule& choice) const {
  const Expr& expr = *reduction.expr;
  const bool has_own_lanes = choice.tile.width > 1;
  const int lane_loop =
      has_own_lanes ? static_cast<int>(stage_.loops.size() + choice.innermost) : vector_loop;
  const int width = has_own_lanes     ? choice.tile.width
                    : vector_loop < 0 ? 1
                                      : schedule.tiles[vector_loop].width;
  const int unrolled_lanes = has_own_lanes ? vector_loop : -1;

  double accumulators = 0;
  for (const ExprRef input : expr.inputs()) accumulators += registers(byte_width(input->dtype), width);
  const double rows = copies(schedule, reduction.loops, unrolled_lanes);
  const double fold_instructions = rows * accumulators * (expr.fold.combiner == ir::Combiner::kAdd ? 1 : 3);
  Price turn{fold_instructions * (tuning::kInstruction + 0.05), fold_instructions};
  accumulators *= rows;
  double shared_vectors = 0;
  double temporaries = 1;
  for (const Operation& operation : reduction.body) {
    const double count = copies(schedule, operation.loops, unrolled_lanes);
    const bool is_packed = !has_own_lanes && ir::contains(schedule.packed, operation.operand);
    double cycles = cycles_of(operation, schedule.tiles, lane_loop, width);
    if (is_packed) {
      cycles = cycles_when_packed(operation, schedule, cycles);
    } else {
      cycles += cycles_for_distant_rows(operation, schedule, lane_loop, has_own_lanes);
    }
    if (!is_packed && operation.strides.empty() && has(operation.loops, lane_loop)) ++temporaries;
    turn.cycles += count * cycles;
    turn.instructions += count * cycles / tuning::kInstruction;
    if (count < rows && has(operation.loops, lane_loop)) shared_vectors = std::max(shared_vectors, count);
  }
  turn.cycles += tuning::kSpill * std::max(0.0, accumulators + shared_vectors +
                                                    std::min(temporaries, tuning::kMostTemporaries) -
                                                    workspace_.target.vector_registers);

  const double steps = std::ceil(expr.loops[choice.innermost].trips / choice.tile.width);
  const double outer_steps = trips_of(expr.loops) / expr.loops[choice.innermost].trips;
  int& unroll = choice.tile.unroll;
  const bool is_cheap_to_merge = expr.inputs().size() == 1 || has_own_lanes;
  while (expr.fold.may_reorder() && is_cheap_to_merge && unroll < tuning::kMostAccumulatorCopies &&
         turn.cycles * unroll < 1.5 * tuning::kAccumulatorLatency &&
         4 * accumulators * unroll <= workspace_.target.vector_registers &&
         steps * outer_steps >= 8 * unroll && steps >= 2 * unroll) {
    unroll *= 2;
  }
  const double cycles_per_step =
      std::max(turn.cycles + tuning::kLoopTurn / unroll, tuning::kAccumulatorLatency / unroll);
  const double lane_merges = has_own_lanes ? rows + std::log2(width) : 0;
  const double finish =
      lane_merges * fold_instructions / rows * (tuning::kInstruction + 2 * tuning::kShuffle) +
      accumulators * unroll * tuning::kInstruction;
  return {outer_steps * (steps * cycles_per_step + 2 * tuning::kLoopTurn) + finish,
          turn.instructions * unroll + finish / tuning::kInstruction};
}

CostModel::Price CostModel::schedule_reduction(Schedule& schedule, const Reduction& reduction,
                                               int vector_loop) const {
  const Expr& expr = *reduction.expr;
  Schedule with_panels = schedule;
  choose_panels(with_panels, reduction, vector_loop);
  ReductionSchedule best{.innermost = expr.loops.size() - 1};
  Price lowest = price_reduction(with_panels, reduction, vector_loop, best);
  const int rows = has(reduction.loops, vector_loop) ? schedule.tiles[vector_loop].width : 1;
  for (size_t i = 0; expr.fold.may_reorder() && i < expr.loops.size(); ++i) {
    const int width = std::min<int>(
        native_width_, std::bit_ceil(static_cast<uint64_t>(std::min(expr.loops[i].trips, kMostLanes))));
    if (width < std::max(rows, 2)) continue;
    ReductionSchedule choice{i, {.width = width}};
    const Price price = price_reduction(schedule, reduction, vector_loop, choice);
    if (price.cycles < lowest.cycles) std::tie(best, lowest) = std::pair(choice, price);
  }
  if (best.tile.width == 1) schedule = std::move(with_panels);
  schedule.reductions[expr.loops.front().id()] = best;
  return lowest;
}

}  // namespace lazuli::plan
