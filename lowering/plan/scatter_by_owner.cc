#include <algorithm>

#include "lazuli/lowering/plan/schedule.h"
#include "lazuli/lowering/plan/stage_loops.h"
#include "lazuli/lowering/plan/tasks.h"
#include "lazuli/lowering/plan/tile_loop.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

constexpr int64_t kBatch = 512;

// The data in an address that has the most values.
ir::AtomPtr widest_data(const Index& address) {
  ir::AtomPtr widest;
  address.for_each_leaf([&](const ir::AtomPtr& leaf) {
    if (is_data(*leaf) && (!widest || estimate(leaf->second) > estimate(widest->second))) widest = leaf;
  });
  return widest;
}

}  // namespace

std::optional<Kernel> scatter_by_owner(Workspace& workspace, const Stage& stage) {
  if (stage.kind != Stage::Kind::kScatter || stage.loops.empty() || !stage.loops.front().ordered)
    return std::nullopt;
  Exprs& exprs = workspace.exprs;
  const Loop& updates = stage.loops.front();
  const auto row = std::span(stage.loops).subspan(1);
  const ir::AtomPtr destination = widest_data(stage.writes.front().address);
  if (!destination || trips_of(row) < tuning::kNarrowestOwnedRow || depends_on_any(stage.condition, row) ||
      depends_on_any(exprs.data_of(*destination), row)) {
    return std::nullopt;
  }

  Kernel kernel{.task = exprs.variable(0, thread_count() - 1), .tasks = thread_count(), .is_parallel = true};
  const Index share = ceil_div(destination->second + 1, thread_count());
  const Index first = kernel.task * share;
  const ExprRef place = exprs.data_of(*destination);
  const ExprRef past_first =
      exprs.apply(Op::kSub, {exprs.convert(place, kInt64), exprs.index(first, kInt64)});
  Rewriter is_inside(exprs);  // What a thread owns lies inside the target.
  is_inside.replace(exprs.lies_below(place, destination->second + 1), exprs.constant(true, kBool));
  const ExprRef is_owned = exprs.both(
      is_inside(stage.condition), exprs.lies_below(past_first, min(share, destination->second + 1 - first)));
  const BufferId list = workspace.new_scratch(kInt64, kBatch, "the updates that a thread owns");

  // Each batch is first sifted without a branch, which would be mispredicted half of the time.
  For batch{exprs.variable(0, updates.end - 1), 0, updates.end, kBatch};
  Accumulators owned = {{exprs.constant(0, kInt64), 1}};
  tile_loop(exprs, exprs.loop(batch.variable, min(batch.variable + kBatch, updates.end)), {},
            Remainder::kNarrow, owned, batch.body,
            [&](const Turn& turn, Accumulators& count, Statements& body) {
              const ExprRef before = count.front().value;
              body.emplace_back(
                  Store{{{list, exprs.data(before, 0, kBatch - 1), exprs.index(turn.begin, kInt64)}}});
              const ExprRef counts = Rewriter(exprs).bind(updates.id(), turn.begin)(is_owned);
              count.front().value = exprs.apply(Op::kAdd, {before, exprs.convert(counts, kInt64)});
            });

  Stage listed = stage;
  listed.condition = nullptr;
  Loop& entry = listed.loops.front();
  entry = {exprs.variable(0, kBatch - 1), 0, exprs.data(owned.front().value, 0, kBatch), kBatch / 2.0, true};
  Rewriter to_list(exprs);
  listed.rewrite(
      to_list.bind(updates.id(), exprs.data(workspace.load(list, entry.variable), 0, updates.end - 1)));
  const Schedule schedule = choose_schedule(workspace, listed);
  kernel.notes = {describe(listed, schedule) + ", by the owner of each destination"};
  lower_stage(workspace, listed, schedule, batch.body);
  kernel.body = {std::move(batch)};
  return kernel;
}

}  // namespace lazuli::plan
