// The operand that a contraction broadcasts is read where it lies, unless its steps all fall into a few cache
// sets, or it alone keeps the reduced loops from merging.
#include <algorithm>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/blocks.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

bool is_crooked(const Exprs& exprs, ExprRef load, ExprRef reduction, const ExprList& loads) {
  const std::vector<Loop>& loops = reduction->loops;
  const std::optional<Index> stride = exprs.stride_of(load->index, loops.back().id());
  const auto is_straight = [&](ExprRef other) {
    return other == load || exprs.stride_of(other->index, loops.back().id());
  };
  // It divides the loop's variable, which would split the loop.
  if (!stride) return load->operands.empty() && std::ranges::all_of(loads, is_straight);
  if (*stride == 0) return false;
  if (exact_quotient(*stride * byte_width(load->dtype), tuning::kConflictingStride))
    return loops.back().trips >= tuning::kFewestStraightenedUses;
  return loops.size() == 2 && std::ranges::all_of(loads, [&](ExprRef other) {
           return other == load || walks_as_one(exprs, other->index, loops[0], loops[1]);
         });
}

void straighten(Workspace& workspace, Stage& stage, std::vector<Step>& steps) {
  Exprs& exprs = workspace.exprs;
  merge_reduction_loops(exprs, stage);
  for (const ExprRef reduction : stage.subexpressions(exprs, Expr::Kind::kReduce)) {
    const ExprList loads = streamed_loads(reduction);
    if (!is_contraction(loads, stage.loops) ||
        std::min(stage.loops.back().trips, trips_of(reduction->loops)) < tuning::kFewestStraightenedUses)
      continue;
    for (const ExprRef load : loads) {
      if (load->depends_on(stage.loops.back().id()) || !is_crooked(exprs, load, reduction, loads)) continue;
      const std::vector<Loop> loops =
          loops_of(workspace, load, ir::concatenated(stage.loops, reduction->loops));
      if (trips_of(loops) > estimate(workspace.buffers[load->number].elements)) continue;
      const ExprRef copy = store_first(workspace, load, loops, "an operand, transposed", steps);
      stage.rewrite(Rewriter(exprs).replace(load, copy));
    }
  }
  merge_reduction_loops(exprs, stage);
}

}  // namespace

void straighten_operands(Workspace& workspace, Block& block) {
  prepend_steps(block, [&](Step& kernel, std::vector<Step>& steps) {
    straighten(workspace, kernel.stages.front(), steps);
  });
}

}  // namespace lazuli::plan
