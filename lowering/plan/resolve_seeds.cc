#include <algorithm>
#include <numeric>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/blocks.h"

namespace lazuli::plan {
namespace {

// Whether the stage could read an element of `base` that another of its points has overwritten.
bool reads_what_it_overwrites(Exprs& exprs, const Stage& stage, BufferId base) {
  const ExprList loads = stage.subexpressions(exprs, Expr::Kind::kLoad);
  Rewriter at_another_point(exprs);
  for (const Loop& loop : stage.loops)
    at_another_point.bind(loop.id(), exprs.variable(loop.begin, loop.end - 1));
  const bool visits_once =
      stage.kind == Stage::Kind::kUpdate && std::ranges::none_of(stage.loops, &Loop::ordered);
  return std::ranges::any_of(loads, [&](ExprRef load) {
    if (load->number != base) return false;
    const Index& written = stage.writes.front().address;
    if (visits_once && load->index == written) return false;
    const Index distance = load->index - at_another_point(written);
    if (surely_less_equal(1, distance) || surely_less_equal(distance, -1)) return false;
    // Different columns, or the odd and the even elements.
    int64_t period = 0;
    for (const ir::Term& term : distance.terms()) period = std::gcd(period, term.coefficient);
    return period == 0 || distance.constant() % period == 0;
  });
}

// The update as a map over the whole result, which takes the base's elements outside the region.
Step whole_map(Workspace& workspace, const Step& step) {
  Exprs& exprs = workspace.exprs;
  const Region& region = *step.region;
  Stage stage;
  const Shape position = open_loops(exprs, region.whole, stage.loops);
  Rewriter rewriter(exprs);
  ExprRef inside = exprs.constant(true, kBool);
  for (size_t d = 0; d < position.size(); ++d) {
    const Index within = position[d] - region.starts[d];
    inside = exprs.both(exprs.both(inside, exprs.guard(within)), exprs.guard(region.sizes[d] - 1 - within));
    if (region.position[d] != 0)
      rewriter.bind(id_of(region.position[d]), clamp(within, 0, region.sizes[d] - 1));
  }
  const Index address = flatten(stage.loops);
  const ExprRef update = rewriter(step.stages.front().writes.front().value);
  const Step::Seed& seed = step.seeds.front();
  stage.writes.push_back(
      {seed.result, address, exprs.select(inside, update, workspace.load(seed.base, address))});
  workspace.buffers[seed.result].reason += "; its target is read elsewhere, so it is written whole";
  return kernel_step(std::move(stage));
}

bool reads(ExprRef root, BufferId buffer) {
  return std::ranges::any_of(post_order({&root, 1}),
                             [&](ExprRef e) { return e->kind == Expr::Kind::kLoad && e->number == buffer; });
}

// Moves all that the stage computes from `base` into steps before it.
void compute_first(Workspace& workspace, Stage& stage, BufferId base, std::vector<Step>& steps) {
  Exprs& exprs = workspace.exprs;
  Rewriter rewriter(exprs);
  absl::flat_hash_set<ExprRef> done;
  for (const ExprRef root : stage.roots(exprs)) {
    if (!reads(root, base) || !done.insert(root).second) continue;
    const ExprRef stored = store_first(workspace, root, loops_of(workspace, root, stage.loops),
                                       "an update reads what it overwrites", steps);
    rewriter.replace(root, stored);
    steps.back().bytes_copied = workspace.buffers[stored->buffer()].bytes();
  }
  stage.rewrite(rewriter);
}

}  // namespace

void resolve_seeds(Workspace& workspace, Block& block, const BlockInputs& inputs) {
  const auto last_read = last_reads(workspace.exprs, block);
  std::vector<Step> steps;
  for (size_t i = 0; i < block.steps.size(); ++i) {
    Step& step = block.steps[i];
    if (!step.stages.empty() && step.stages.front().writes.empty()) step.stages.clear();
    const auto is_hazard = [&](const Step::Seed& seed) {
      return !step.stages.empty() &&
             reads_what_it_overwrites(workspace.exprs, step.stages.front(), seed.base);
    };
    const auto can_take = [&](const Step::Seed& seed) {
      return inputs.may_overwrite(workspace, seed.base) && last_read.at(seed.base) == i &&
             !ir::contains(step.operands, seed.base) &&
             workspace.buffers[seed.result].home != BufferInfo::Home::kLocal;
    };
    // A loop's small state is written in whole vectors, as the next turn reads it.
    const auto gains_as_map = [&](const Step::Seed& seed) {
      return !can_take(seed) || is_hazard(seed) ||
             (inputs.is_loop_body && workspace.buffers[seed.base].fits_on_stack());
    };
    if (step.region && !step.stages.empty() && gains_as_map(step.seeds.front()) &&
        2 * estimate(product(step.region->sizes)) >= estimate(product(step.region->whole))) {
      steps.push_back(whole_map(workspace, step));
      continue;
    }
    absl::flat_hash_set<BufferId> taken;
    for (const Step::Seed& seed : step.seeds) {
      if (!can_take(seed) || !taken.insert(seed.base).second) {
        steps.push_back(copy_step(workspace, seed.base, seed.result));
        continue;
      }
      if (is_hazard(seed)) compute_first(workspace, step.stages.front(), seed.base, steps);
      workspace.buffers[seed.result].host = seed.base;
    }
    steps.push_back(std::move(step));
  }
  block.steps = std::move(steps);
}

}  // namespace lazuli::plan
