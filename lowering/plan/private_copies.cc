// Many updates to a small target: each block of them gets a copy of its own, and the copies are folded. Their
// number depends on the shapes alone, so results have the same bits on any number of threads.
#include <algorithm>
#include <bit>

#include "lazuli/lowering/plan/blocks.h"
#include "lazuli/lowering/plan/fold.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

// As many as the updates pay for. Threads share a power of two evenly.
Index affordable_copies(const Stage& stage, const Index& elements) {
  const Index affordable =
      min(floor_div(extent_of(stage.loops), max(elements * 4, tuning::kFewestPrivateUpdates)),
          stage.loops.front().end);
  if (!affordable.is_constant()) return clamp(floor_div(affordable, 2) * 2, 1, tuning::kMostPrivateCopies);
  const uint64_t count = std::clamp<int64_t>(affordable.constant(), 1, tuning::kMostPrivateCopies);
  return static_cast<int64_t>(std::bit_floor(count));
}

// Nothing if the scatter is better off without.
std::optional<Index> count_copies(const Target& cpu, const Stage& stage, const BufferInfo& target) {
  if (is_half(target.dtype) || target.elements.lower_bound() < 1) return std::nullopt;
  Index count = affordable_copies(stage, target.elements);
  const double row = trips_of(std::span(stage.loops).subspan(1));
  if (row >= tuning::kNarrowestOwnedRow && target.bytes().upper_bound() > cpu.l2_bytes) {
    // Threads can share out the destinations of rows instead, which needs no memory.
    if (row >= tuning::kWideRow || target.bytes().lower_bound() > cpu.l2_bytes) return std::nullopt;
    // If the target turns out large, two copies still use two threads and little memory.
    count = max(min(count, floor_div(2 * cpu.l2_bytes, target.bytes()) * 2), 2);
  }
  // A few updates to an argument must not cost passes over all of it.
  const bool may_be_wasted = !count.is_constant() && target.home != BufferInfo::Home::kTemporary &&
                             target.bytes().upper_bound() > cpu.l1_bytes;
  if (count.upper_bound() < 2 || may_be_wasted) return std::nullopt;
  return min(count, stage.loops.front().end);
}

void privatize(Workspace& workspace, Step& step, std::vector<Step>& steps) {
  Exprs& exprs = workspace.exprs;
  Stage stage = step.stages.front();
  if (stage.kind != Stage::Kind::kScatter || !ir::is_elementwise(stage.fold.combiner) || stage.writes.empty())
    return;
  merge_loops(exprs, stage, 0);
  if (stage.loops.empty() || !stage.loops.front().ordered) return;
  const Step::Seed seed = step.seeds.front();
  const DType dtype = workspace.buffers[seed.result].dtype;
  const Index elements = workspace.buffers[seed.result].elements;
  const std::optional<Index> count = count_copies(workspace.target, stage, workspace.buffers[seed.base]);
  if (!count) return;

  Rewriter rewriter(exprs);
  const Index share = max(ceil_div(stage.loops.front().end, max(*count, 1)), 1);
  Loop copies = cut_loop(exprs, stage.loops.front(), share, *count, rewriter);
  copies.trips = static_cast<double>(count->upper_bound());
  stage.rewrite(rewriter);
  stage.loops.insert(stage.loops.begin(), copies);
  const auto new_copies = [&] {
    return workspace.new_buffer(dtype, copies.end * elements, "private copies of a scatter's target");
  };
  const BufferId empty = new_copies();
  const BufferId filled = new_copies();
  const ExprList identity = identities(exprs, stage.fold, dtype, dtype);

  const Loop all = exprs.loop(copies.end * elements);
  steps.push_back(kernel_step({.loops = {all}, .writes = {{empty, all.variable, identity.front()}}}));

  const Loop element = exprs.loop(elements);
  const ExprList parts = {workspace.load(filled, copies.variable * elements + element.variable)};
  const ExprRef folded = exprs.result(exprs.reduce(stage.fold, {copies}, parts, identity), 0);
  const ExprRef total =
      merge(exprs, stage.fold, {workspace.load(seed.base, element.variable)}, {folded}).front();

  Write& write = stage.writes.front();
  write = {filled, copies.variable * elements + write.address, write.value};
  steps.emplace_back(kernel_step(std::move(stage))).seeds = {{filled, empty}};
  step = kernel_step({.loops = {element}, .writes = {{seed.result, element.variable, total}}});
}

}  // namespace

void privatize_scatters(Workspace& workspace, Block& block) {
  prepend_steps(block, [&](Step& kernel, std::vector<Step>& steps) { privatize(workspace, kernel, steps); });
}

}  // namespace lazuli::plan
