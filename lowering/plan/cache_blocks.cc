#include "lazuli/lowering/plan/cache_blocks.h"

#include <algorithm>
#include <cmath>

#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/plan.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

bool fills_registers(const Target& target, const Schedule& schedule) {
  int accumulators = 1;
  for (const Tile& tile : schedule.tiles) accumulators *= tile.unroll;
  return 2 * accumulators >= target.vector_registers;
}

// The steps in a block; nothing if the reduction is best left whole.
std::optional<double> block_length(const Workspace& workspace, const Stage& stage, const Schedule& schedule,
                                   ExprRef reduction) {
  const int across = schedule.vector_loop();
  const double length = trips_of(reduction->loops);
  const int columns = schedule.tiles[across].size();
  const auto cache = static_cast<double>(workspace.target.l2_bytes);
  const auto step_bytes = [&](ExprRef load) {
    const std::optional<Index> stride = workspace.exprs.stride_of(load->index, reduction->loops.back().id());
    return stride ? std::abs(estimate(*stride)) * byte_width(load->dtype) : 0;
  };
  double row_bytes = schedule.packed.empty() ? columns * byte_width(reduction->dtype) : 0;
  for (const ExprRef operand : schedule.packed) row_bytes += columns * byte_width(operand->dtype);
  // The tiles that follow each other share the lines of an operand that is read down its columns.
  const auto takes_lines = [&](ExprRef load) {
    return !load->depends_on(stage.loops[across].id()) && step_bytes(load) >= kCacheLine;
  };
  const double fitting =
      tuning::kColumnBlockShare * static_cast<double>(workspace.target.l1_bytes) / (kCacheLine + row_bytes);
  if (length > 1.5 * fitting && std::ranges::any_of(streamed_loads(reduction), takes_lines)) return fitting;
  if (!schedule.packed.empty()) {
    if (length * row_bytes <= tuning::kLargestPanelShare * cache) return std::nullopt;
    return tuning::kBlockedPanelShare * cache / row_bytes;
  }
  // A product's weights tend to come from memory even if they are few, since a model has many of them.
  const double uncached_bytes = cache * (reduction->fold.of_products ? 1 : tuning::kSharedCacheShare);
  const auto walks_down = [&](ExprRef load) {
    return step_bytes(load) >= tuning::kDistantRowBytes &&
           workspace.exprs.stride_of(load->index, stage.loops[across].id()) == Index(1) &&
           estimate(workspace.buffers[load->number].bytes()) > uncached_bytes;
  };
  const double rows = tuning::kFollowedStreams;
  if (length <= 2 * rows || stage.loops[across].trips < 4 * columns ||
      std::ranges::none_of(streamed_loads(reduction), walks_down)) {
    return std::nullopt;
  }
  return rows;
}

// Makes `total` add up blocks of the reduction, and returns one block's; null if the loops do not allow it.
ExprRef add_block_loop(Exprs& exprs, Stage& total, const Loop& across, ExprRef reduction, double length) {
  std::vector<Loop> steps = reduction->loops;
  const double wanted = std::max(length / trips_of(std::span(steps).subspan(1)), 1.0);
  const auto even =
      static_cast<int64_t>(std::ceil(steps.front().trips / std::ceil(steps.front().trips / wanted)));
  const int64_t size = block_size(steps.front().extent(), even, even >= 64 ? 16 : 1);
  Rewriter in_block(exprs);
  // An empty reduction still leaves its identity.
  Loop blocks =
      cut_loop(exprs, steps.front(), size, max(ceil_div(steps.front().extent(), size), 1), in_block);
  blocks.ordered = true;
  // The blocks go inside the loops that share no operand, and outside those that do.
  const ExprList loads = streamed_loads(reduction);
  const auto place = std::ranges::find_if(total.loops, [&](const Loop& loop) {
    return loop.id() == across.id() ||
           std::ranges::any_of(loads, [&](ExprRef load) { return !load->depends_on(loop.id()); });
  });
  const auto shapes_blocks = [&](const Loop& loop) { return exprs.depends_on(blocks.end, loop.id()); };
  if (std::any_of(place, total.loops.end(), shapes_blocks)) return nullptr;
  total.loops.insert(place, blocks);
  total.kind = Stage::Kind::kTotal;
  total.fold = {reduction->fold.combiner};
  return exprs.reduce(reduction->fold, steps, in_block(reduction->inputs()), reduction->initial_values());
}

}  // namespace

bool has_long_epilogue(const Exprs& exprs, const Stage& stage, ExprRef reduction) {
  absl::flat_hash_set<ExprRef> after = {reduction};
  int cost = 0;
  for (const ExprRef expr : post_order(stage.roots(exprs))) {
    if (std::ranges::none_of(expr->operands, [&](ExprRef operand) { return after.contains(operand); }))
      continue;
    after.insert(expr);
    cost += expr->kind == Expr::Kind::kApply ? ir::info(expr->op).cost : 0;
  }
  return cost >= tuning::kLongEpilogue;
}

bool can_block_for_cache(const Exprs& exprs, const Stage& stage) {
  const ExprList reductions = stage.subexpressions(exprs, Expr::Kind::kReduce);
  const auto is_plain = [](ExprRef reduction) { return ir::is_elementwise(reduction->fold.combiner); };
  return std::ranges::all_of(reductions, is_plain) && std::ranges::none_of(stage.loops, &Loop::ordered);
}

std::vector<Stage> block_for_cache(Workspace& workspace, const Stage& stage, const Schedule& schedule,
                                   const Extents& extents) {
  Exprs& exprs = workspace.exprs;
  if (!can_block_for_cache(exprs, stage) || schedule.vector_loop() < 0) return {};
  const Loop& across = stage.loops[schedule.vector_loop()];
  const ExprList reductions = stage.subexpressions(exprs, Expr::Kind::kReduce);
  const auto is_tiled = [&](ExprRef reduction) {
    return reduction->depends_on(across.id()) &&
           schedule.reductions.at(reduction->loops.front().id()).tile.width == 1;
  };
  if (reductions.empty() || !is_tiled(reductions.front())) return {};
  ExprRef reduction = reductions.front();

  Stage first;
  Index address = 0;
  Index elements = 1;
  const auto add_dim = [&](const Loop& loop) {
    const auto cut = extents.find(loop.id());
    const Index extent = cut == extents.end() ? loop.longest() : cut->second;
    address = address * extent + loop.variable - loop.begin;
    elements *= extent;
  };
  for (const Loop& loop : stage.loops) {
    if (reduction->depends_on(loop.id())) first.loops.push_back(loop);
    if (reduction->depends_on(loop.id()) && &loop != &across) add_dim(loop);
  }
  add_dim(across);

  const ExprRef result = exprs.result(reduction, 0);
  const bool fits_cache =
      elements.upper_bound() <= workspace.target.l2_bytes / 2 / byte_width(reduction->dtype);
  const bool is_crowded = reductions.size() > 1 ? schedule.packed.size() > 1
                                                : fills_registers(workspace.target, schedule) &&
                                                      has_long_epilogue(exprs, stage, reduction);
  if (const std::optional<double> length =
          reductions.size() > 1 ? std::nullopt : block_length(workspace, stage, schedule, reduction)) {
    reduction = add_block_loop(exprs, first, across, reduction, *length);
  } else if (!reduction->fold.of_products || !fits_cache || !is_crowded) {
    return {};
  }
  if (reduction == nullptr) return {};
  const BufferId sums = workspace.new_scratch(reduction->dtype, elements, "a task's sums");
  first.writes = {{sums, address, exprs.result(reduction, 0)}};
  Stage rest = stage;
  rest.rewrite(Rewriter(exprs).replace(result, workspace.load(sums, address)));
  return {first, rest};
}

}  // namespace lazuli::plan
