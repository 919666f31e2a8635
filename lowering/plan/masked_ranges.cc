#include "lazuli/lowering/plan/masked_ranges.h"

#include <algorithm>

#include "lazuli/lowering/plan/blocks.h"
#include "lazuli/lowering/plan/fold.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

// The part of a loop before or after an edge.
struct Side {
  Edge edge;
  bool is_after;

  Rewriter assumption(Exprs& exprs) const {
    return Rewriter(exprs).replace(edge.guard, exprs.constant(is_after == edge.holds_after, kBool));
  }
  Stage assumed_in(Exprs& exprs, Stage stage) const {
    Rewriter rewriter = assumption(exprs);
    stage.rewrite(rewriter);
    return stage;
  }
  Side opposite() const { return {edge, !is_after}; }

  // Narrows the loop to this side of `cut`.
  void narrow(std::vector<Loop>& loops, const Index& cut) const {
    Loop& loop = loops[edge.loop];
    if (is_after) loop.begin = max(loop.begin, cut);
    if (!is_after) loop.end = min(loop.end, cut);
  }

  // The multiple of `unit` that is nearest to the edge and lies on this side.
  Index cut_in_units(std::span<const Loop> loops, int64_t unit) const {
    const Index longest = loops[edge.loop].longest();
    const auto units = [&](const Index& x) { return is_after ? ceil_div(x, unit) : floor_div(x, unit); };
    return clamp(units(edge.position), 0, units(longest)) * unit;
  }
};

std::vector<Side> masked_sides(const Exprs& exprs, std::span<const ExprRef> roots,
                               std::span<const Loop> loops) {
  std::vector<Side> sides;
  for (const ExprRef guard : post_order(roots)) {
    if (guard->kind != Expr::Kind::kGuard || guard->operands.empty()) continue;
    const std::optional<Edge> edge = edge_of(exprs, loops, guard);
    if (edge && loops[edge->loop].trips >= tuning::kShortestNarrowedLoop)
      sides.insert(sides.end(), {{*edge, false}, {*edge, true}});
  }
  return sides;
}

BufferId buffer_copied_by(const Write& write) {
  const bool copies = write.value->kind == Expr::Kind::kLoad && write.value->index == write.address;
  return copies ? write.value->buffer() : -1;
}

bool changes_nothing(const Workspace& workspace, const Stage& stage) {
  return std::ranges::all_of(stage.writes, [&](const Write& write) {
    const BufferId host = workspace.buffers[write.buffer].host;
    return host >= 0 && host == buffer_copied_by(write);
  });
}

bool reduces(const Exprs& exprs, const Stage& stage) {
  return !stage.subexpressions(exprs, Expr::Kind::kReduce).empty();
}

ExprRef without_idle_terms(Exprs& exprs, ExprRef reduction) {
  const Fold& fold = reduction->fold;
  if (!ir::is_elementwise(fold.combiner)) return reduction;
  const ExprRef identity = identities(exprs, fold, reduction->dtype, reduction->dtype).front();
  const auto adds_nothing = [&](ExprRef term) {
    const bool is_product = term->kind == Expr::Kind::kApply && term->op == Op::kMul;
    return term == identity || (is_product && fold.combiner == ir::Combiner::kAdd &&
                                term->operands == ExprList{identity, identity});
  };
  std::vector<Loop> loops = reduction->loops;
  ExprRef term = reduction->inputs().front();
  for (const Side& side : masked_sides(exprs, reduction->inputs(), loops)) {
    if (!adds_nothing(side.assumption(exprs)(term))) continue;
    side.opposite().narrow(loops, side.edge.position);
    term = side.opposite().assumption(exprs)(term);
  }
  return exprs.reduce(fold, std::move(loops), {&term, 1}, reduction->initial_values());
}

}  // namespace

BufferId buffer_kept_by_mask(Exprs& exprs, const Stage& stage, const Write& write) {
  for (const Side& side : masked_sides(exprs, {&write.value, 1}, stage.loops)) {
    const BufferId kept =
        buffer_copied_by({write.buffer, write.address, side.assumption(exprs)(write.value)});
    if (kept >= 0) return kept;
  }
  return -1;
}

void detach_small_reads(Workspace& workspace, Block& block, const BlockInputs& inputs) {
  Exprs& exprs = workspace.exprs;
  prepend_steps(block, [&](Step& kernel, std::vector<Step>& steps) {
    if (kernel.stages.empty() || kernel.stages.front().kind != Stage::Kind::kMap) return;
    Stage& stage = kernel.stages.front();
    const Write write = stage.writes.front();
    const BufferId kept = buffer_kept_by_mask(exprs, stage, write);
    if (kept < 0 || !inputs.may_overwrite(workspace, kept)) return;
    const auto is_of_stage = [&](VariableId id) {
      return std::ranges::count(stage.loops, id, &Loop::id) > 0;
    };
    Rewriter rewriter(exprs);
    for (const ExprRef load : stage.subexpressions(exprs, Expr::Kind::kLoad)) {
      if (load->number != kept || !std::ranges::all_of(load->variables, is_of_stage)) continue;
      const std::vector<Loop> loops = loops_of(workspace, load, stage.loops);
      if (loops.size() < stage.loops.size())
        rewriter.replace(load, store_first(workspace, load, loops, "its source is overwritten", steps));
    }
    stage.rewrite(rewriter);
  });
}

std::vector<Stage> skip_masked_ranges(Workspace& workspace, Stage stage) {
  Exprs& exprs = workspace.exprs;
  std::vector<Stage> pieces;
  const bool can_cut = stage.kind == Stage::Kind::kMap || stage.kind == Stage::Kind::kUpdate;
  for (const Side& side : masked_sides(exprs, can_cut ? stage.roots(exprs) : ExprList(), stage.loops)) {
    Stage masked = side.assumed_in(exprs, stage);
    const bool is_idle = changes_nothing(workspace, masked);
    // Tiles skip a masked reduction by themselves, but only after they have packed its operands.
    const bool is_cheap = reduces(exprs, stage) && !reduces(exprs, masked);
    if (!is_idle && !is_cheap) continue;
    // The last loop is cut between whole vectors, so the main piece keeps its mask.
    const int64_t unit = side.edge.loop + 1 == stage.loops.size() ? tuning::kNarrowedColumnUnit : 1;
    if (unit == 1) stage = side.opposite().assumed_in(exprs, stage);
    const Index cut = side.cut_in_units(stage.loops, unit);
    side.narrow(masked.loops, cut);
    side.opposite().narrow(stage.loops, cut);
    if (!is_idle) pieces.push_back(std::move(masked));
  }
  Rewriter rewriter(exprs);
  for (const ExprRef reduction : stage.subexpressions(exprs, Expr::Kind::kReduce))
    rewriter.replace(reduction, without_idle_terms(exprs, reduction));
  stage.rewrite(rewriter);
  pieces.insert(pieces.begin(), std::move(stage));
  return pieces;
}

}  // namespace lazuli::plan
