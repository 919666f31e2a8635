#include "lazuli/lowering/plan/cuts.h"

#include <algorithm>
#include <cmath>

#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/slabs.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

// Each task packs its own panel, so a loop that reuses one is cut only for cache, or for want of tasks.
double rows_for_panel(const Workspace& workspace, const Stage& stage, const Schedule& schedule, size_t depth,
                      double tasks) {
  double inner_rows = 1;
  for (const size_t i : std::span(schedule.order).subspan(depth + 1)) inner_rows *= stage.loops[i].trips;
  const double fitting = tuning::kPanelRowsShare * static_cast<double>(workspace.target.l2_bytes) /
                         (sizeof(float) * longest_reduction(workspace.exprs, stage) * inner_rows);
  const double trips = stage.loops[schedule.order[depth]].trips;
  return std::max(std::min(trips / std::ceil(tuning::kFewestPanelTasks / tasks), fitting),
                  tuning::kFewestPanelRows / inner_rows);
}

}  // namespace

std::vector<Cut> cut_by_schedule(const Workspace& workspace, const Stage& stage, const Schedule& schedule,
                                 double cycles) {
  std::vector<Cut> cuts;
  const double wanted = std::clamp(
      cycles / tuning::kWantedTasks,
      extent_of(stage.loops).is_constant() ? tuning::kSmallestTask : tuning::kCyclesWorthThreads / 2,
      tuning::kLargestTask);
  double tasks = 1;
  bool is_inside_ordered_loop = false;
  for (size_t depth = 0; depth < stage.loops.size(); ++depth) {
    const size_t i = schedule.order[depth];
    const Loop& loop = stage.loops[i];
    const int unit = schedule.tiles[i].size();
    is_inside_ordered_loop = is_inside_ordered_loop || loop.ordered;
    if (loop.ordered && cuts.empty()) continue;
    if (loop.ordered || !workspace.exprs.variables_of(loop.end).empty()) break;
    if (loop.end.is_constant() && loop.trips <= unit) continue;
    const bool reuses_panel = !schedule.packed.empty() && depth >= schedule.panel_depth;
    double rows = reuses_panel ? rows_for_panel(workspace, stage, schedule, depth, tasks)
                               : wanted * tasks * loop.trips / cycles;
    if (is_inside_ordered_loop) rows = std::max(rows, tuning::kFewestColumns);
    const int64_t size = block_size(loop.end, static_cast<int64_t>(std::min(rows, 1e9)), unit);
    if (loop.end.is_constant() && (size >= loop.end.constant() || rows >= loop.trips)) break;
    // The rows that all panels stream stay in cache if their blocks change slowest.
    cuts.insert(reuses_panel ? cuts.begin() : cuts.end(), {i, size});
    tasks *= std::ceil(loop.trips / static_cast<double>(size));
    if (size > unit || reuses_panel) break;
  }
  return cuts;
}

std::vector<Cut> cut_into_slabs(const Workspace& workspace, const Step& step) {
  const auto shared = std::span(step.stages.front().loops).first(step.shared_loops);
  const SlabNeeds needs = *slab_needs(workspace, step.stages, step.shared_loops);
  const auto fitting =
      static_cast<int64_t>(std::clamp(tuning::kSlabShare * static_cast<double>(workspace.target.l1_bytes) /
                                          std::max(needs.bytes_per_row, 1.0),
                                      1.0, tuning::kMostRowsInSlab));
  const int64_t rows = std::max(fitting, needs.least_rows);
  std::vector<Cut> cuts;
  for (size_t i = 0; i < shared.size(); ++i) cuts.push_back({i, 1});
  const Index& extent = shared.back().end;
  // Rounding to a whole vector of rows, or half of one, lets a stage put its lanes on them.
  cuts.back().size = block_size(extent, rows, rows >= 6 ? 8 : rows >= 3 ? 4 : 1);
  if (extent.is_constant()) cuts.back().size = std::min(cuts.back().size, extent.constant());
  return cuts;
}

}  // namespace lazuli::plan
