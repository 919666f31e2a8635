#include "lazuli/lowering/plan/scatter_batches.h"

#include <algorithm>

#include "lazuli/lowering/plan/stage_loops.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {

bool gains_from_batches(const Exprs& exprs, const Stage& stage, const Schedule& schedule, const Loop& loop) {
  if (stage.kind != Stage::Kind::kScatter || loop.trips < tuning::kShortestBatchedScatter) return false;
  const bool is_single_point =
      std::ranges::all_of(schedule.tiles, [](const Tile& tile) { return tile.size() == 1; });
  return is_single_point &&
         std::ssize(stage.subexpressions(exprs, Expr::Kind::kApply)) >= tuning::kFewestBatchedOperations;
}

void scatter_in_batches(Workspace& workspace, const Stage& stage, const Loop& loop, Statements& out) {
  constexpr int64_t kBatch = 256;
  Exprs& exprs = workspace.exprs;
  For batch{exprs.variable(loop.begin, loop.end - 1), loop.begin, loop.end, kBatch};
  Loop entry{exprs.variable(0, kBatch - 1), 0, min(loop.end - batch.variable, kBatch),
             std::min<double>(kBatch, loop.trips)};
  Stage compute{.loops = {entry}};
  const auto keep = [&](ExprRef value) {
    const BufferId buffer = workspace.new_scratch(value->dtype, kBatch, "a batch of updates");
    compute.writes.push_back({buffer, entry.variable, value});
    return workspace.load(buffer, entry.variable);
  };
  const Index last = workspace.buffers[stage.writes.front().buffer].elements - 1;
  const DType dtype = last.upper_bound() <= INT32_MAX ? kInt32 : kInt64;
  ExprRef address = exprs.convert(
      exprs.index(stage.writes.front().address, fits_32_bits(stage.writes.front().address) ? kInt32 : kInt64),
      dtype);
  address =
      keep(stage.condition ? exprs.select(stage.condition, address, exprs.constant(-1, dtype)) : address);
  entry.ordered = true;
  Stage apply{.kind = Stage::Kind::kScatter, .loops = {entry}, .fold = stage.fold};
  if (stage.condition) apply.condition = exprs.apply(Op::kGe, {address, exprs.constant(0, dtype)});
  Rewriter to_entry(exprs);
  to_entry.bind(loop.id(), batch.variable + entry.variable);
  for (const Write& write : stage.writes) {
    const bool is_at_hand = write.value->operands.empty();
    apply.writes.push_back(
        {write.buffer, exprs.data(address, 0, last), is_at_hand ? to_entry(write.value) : keep(write.value)});
  }
  compute.rewrite(to_entry);
  for (const Stage& part : {compute, apply})
    lower_stage(workspace, part, choose_schedule(workspace, part), batch.body);
  out.emplace_back(std::move(batch));
}

}  // namespace lazuli::plan
