// One masked column is always kept. It holds any NaN that the others get from their row, as when the whole
// row is masked, so results differ only by an inf or NaN in masked-out data.
#include "lazuli/lowering/plan/masked_columns.h"

#include <algorithm>

#include "lazuli/lowering/plan/mask_flow.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

// The columns to keep, in units.
struct Window {
  Index first;
  Index end;
};

// Narrows the window to where `slack` is not negative for some row of the slab. False if it has no such edge.
bool narrow(Exprs& exprs, Index slack, const Stage& stage, size_t shared_loops, Window& window) {
  const Loop& column = stage.loops.back();
  const std::optional<Index> slope = exprs.stride_of(slack, column.id());
  if (!slope || !slope->is_constant() || *slope == 0) return false;
  slack -= *slope * column.variable;
  for (const Loop& row : std::span(stage.loops).first(shared_loops)) {
    const std::optional<Index> step = exprs.stride_of(slack, row.id());
    if (!step || !step->is_constant()) return false;
    slack += *step * ((step->constant() > 0 ? row.end - 1 : row.begin) - row.variable);
  }
  if (std::ranges::any_of(stage.loops, [&](const Loop& loop) { return exprs.depends_on(slack, loop.id()); }))
    return false;
  if (slope->constant() < 0) {
    window.end = min(window.end, max(ceil_div(floor_div(slack, -*slope) + 2, tuning::kMaskedColumnUnit), 1));
  } else {
    window.first = max(window.first, floor_div(ceil_div(-slack, *slope) - 1, tuning::kMaskedColumnUnit));
  }
  return true;
}

// Adds a stage that tests the premise for the whole slab, and opens the window wide where it fails.
void test_premise(Workspace& workspace, std::vector<Stage>& stages, size_t shared_loops,
                  const MaskFlow::Premise& premise, const Window& whole, Window& window) {
  Exprs& exprs = workspace.exprs;
  const std::vector<Loop>& loops = stages[premise.stage].loops;
  const ExprList fails = {exprs.convert(exprs.apply(Op::kNot, {premise.holds}), kInt32)};
  const ExprList none = {exprs.constant(0, kInt32)};
  const ExprRef any =
      exprs.reduce({ir::Combiner::kOr}, {loops.begin(), loops.begin() + shared_loops}, fails, none);
  const BufferId flag = workspace.new_scratch(kInt32, 1, "whether masked columns have weight");
  stages.insert(stages.begin() + premise.stage, Stage{.writes = {{flag, 0, exprs.result(any, 0)}}});
  const Index widening = exprs.data(workspace.load(flag, 0), 0, 1) * whole.end;
  window = {min(window.first, whole.end) - widening, min(window.end + widening, whole.end)};
}

void narrow_loops(Exprs& exprs, std::span<Stage> stages, const absl::flat_hash_set<VariableId>& columns,
                  const Window& window) {
  const auto narrowed = [&](std::vector<Loop> loops) {
    if (loops.empty() || !columns.contains(loops.back().id())) return loops;
    Loop& loop = loops.back();
    const Index end = window.end * tuning::kMaskedColumnUnit;
    loop.begin = max(min(window.first, window.end - 1), 0) * tuning::kMaskedColumnUnit;
    loop.end = exact_quotient(loop.end, tuning::kMaskedColumnUnit) ? end : min(loop.end, end);
    loop.trips = std::min(loop.trips, static_cast<double>(loop.extent().upper_bound()));
    return loops;
  };
  Rewriter rewriter(exprs, [&](ExprRef expr) {
    if (expr->kind != Expr::Kind::kReduce) return expr;
    return exprs.reduce(expr->fold, narrowed(expr->loops), expr->inputs(), expr->initial_values());
  });
  for (Stage& stage : stages) {
    stage.rewrite(rewriter);
    stage.loops = narrowed(stage.loops);
  }
}

bool skip_columns_masked_by(Workspace& workspace, std::vector<Stage>& stages, size_t first,
                            size_t shared_loops) {
  Exprs& exprs = workspace.exprs;
  const Stage masking = stages[first];
  if (masking.loops.size() <= shared_loops || masking.loops.back().begin != 0) return false;
  const Window whole{0, ceil_div(masking.loops.back().end, tuning::kMaskedColumnUnit)};
  Window window = whole;
  std::optional<MaskFlow> found;
  for (const ExprRef guard : masking.subexpressions(exprs, Expr::Kind::kGuard)) {
    for (const bool masks_if : {false, true}) {
      stages[first].rewrite(Rewriter(exprs).replace(guard, exprs.constant(masks_if, kBool)));
      std::optional<MaskFlow> flow = follow_mask(workspace, stages, first, shared_loops);
      stages[first] = masking;
      const Index slack = masks_if ? -guard->index - 1 : guard->index;
      if (flow && (!found || found == flow) && narrow(exprs, slack, masking, shared_loops, window))
        found = std::move(flow);
    }
  }
  if (!found) return false;
  if (found->premise) test_premise(workspace, stages, shared_loops, *found->premise, whole, window);
  narrow_loops(exprs, stages, found->columns, window);
  return true;
}

}  // namespace

bool skip_masked_columns(Workspace& workspace, std::vector<Stage>& stages, size_t shared_loops) {
  bool skips = false;
  for (size_t first = 0; first + 1 < stages.size(); ++first)
    skips = skip_columns_masked_by(workspace, stages, first, shared_loops) || skips;
  return skips;
}

}  // namespace lazuli::plan
