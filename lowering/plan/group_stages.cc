#include <algorithm>
#include <cmath>
#include <ranges>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/blocks.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/slabs.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

using Kind = Expr::Kind;

constexpr size_t kLookBack = 6;

bool fills_its_buffers(const Step& step) {
  return step.kind == Step::Kind::kKernel && step.seeds.empty() && step.bytes_copied == 0;
}

bool overlap(const std::vector<BufferId>& a, const std::vector<BufferId>& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

// Offers each step to the kernels just before it. The two meet at either's place, if nothing between objects.
void attach_steps(const Exprs& exprs, Block& block, absl::FunctionRef<bool(Step&, const Stage&)> attach) {
  std::vector<Step> steps;
  for (Step& step : block.steps) {
    const std::vector<BufferId> reads = step.reads(exprs);
    std::vector<BufferId> read_since;
    bool can_move_back = true;
    bool attached = false;
    for (size_t back = 1; fills_its_buffers(step) && !attached && back <= std::min(kLookBack, steps.size());
         ++back) {
      const auto earlier = steps.end() - static_cast<int64_t>(back);
      if (!fills_its_buffers(*earlier)) break;
      const std::vector<BufferId> written = earlier->writes();
      const bool can_move_up = !overlap(written, read_since);
      attached = (can_move_up || can_move_back) && attach(*earlier, step.stages.front());
      std::ranges::copy(earlier->reads(exprs), std::back_inserter(read_since));
      can_move_back = can_move_back && !overlap(written, reads);
      if (attached && can_move_up) std::rotate(earlier, earlier + 1, steps.end());
    }
    if (!attached) steps.push_back(std::move(step));
  }
  block.steps = std::move(steps);
}

int common_loops(const Stage& a, const Stage& b) {
  const auto can_share = [](const Loop& x, const Loop& y) {
    return x.end == y.end && !x.ordered && !y.ordered;
  };
  return static_cast<int>(std::ranges::mismatch(a.loops, b.loops, can_share).in1 - a.loops.begin());
}

size_t op_count(const Exprs& exprs, const Stage& stage) { return post_order(stage.roots(exprs)).size(); }

// Computes `later` in the body of `earlier`, where it takes that one's values from registers.
bool merge_into(Exprs& exprs, Stage& earlier, Stage later) {
  if (earlier.kind != Stage::Kind::kMap || later.kind != Stage::Kind::kMap) return false;
  if (earlier.loops.size() != later.loops.size() || common_loops(earlier, later) < std::ssize(later.loops))
    return false;
  if (earlier.writes.size() + later.writes.size() > tuning::kMostMergedWrites) return false;
  // Accumulators fill the registers.
  if (!later.subexpressions(exprs, Kind::kReduce).empty()) return false;

  Rewriter renamer(exprs);
  for (size_t i = 0; i < later.loops.size(); ++i)
    renamer.bind(later.loops[i].id(), earlier.loops[i].variable);
  later.rewrite(renamer);
  const ExprList earlier_loads = earlier.subexpressions(exprs, Kind::kLoad);
  Rewriter forwarder(exprs);
  bool shares_work = later.loops.empty();
  for (const ExprRef load : later.subexpressions(exprs, Kind::kLoad)) {
    const auto write = std::ranges::find(earlier.writes, load->number, &Write::buffer);
    if (write != earlier.writes.end()) {
      if (load->index != write->address) return false;
      forwarder.replace(load, write->value);
    }
    shares_work |=
        write != earlier.writes.end() || (!load->variables.empty() && ir::contains(earlier_loads, load));
  }
  if (!shares_work) return false;
  later.rewrite(forwarder);
  Stage merged = earlier;
  merged.writes.insert(merged.writes.end(), later.writes.begin(), later.writes.end());
  if (op_count(exprs, merged) > tuning::kMostMergedOps) return false;
  earlier = std::move(merged);
  return true;
}

void drop_unread_writes(const Exprs& exprs, Block& block) {
  absl::flat_hash_set<BufferId> needed(block.results.begin(), block.results.end());
  for (Step& step : block.steps | std::views::reverse) {
    if (fills_its_buffers(step) && step.stages.front().kind == Stage::Kind::kMap) {
      std::erase_if(step.stages.front().writes,
                    [&](const Write& write) { return !needed.contains(write.buffer); });
    }
    for (const BufferId buffer : step.needs(exprs)) needed.insert(buffer);
  }
  std::erase_if(block.steps, [](const Step& step) {
    return fills_its_buffers(step) && step.stages.front().writes.empty();
  });
}

bool gains_from_slabs(const Workspace& workspace, const Step& kernel, const Stage& stage, int depth) {
  const std::vector<BufferId> written = kernel.writes();
  const std::vector<BufferId> read = kernel.reads(workspace.exprs);
  const auto is_row_major = [&](int64_t buffer) {
    return std::ranges::all_of(kernel.stages, [&](const Stage& writer) {
      return std::ranges::count(writer.writes, buffer, &Write::buffer) == 0 || writer.is_row_major();
    });
  };
  bool gains = false;
  for (const ExprRef load : stage.subexpressions(workspace.exprs, Kind::kLoad)) {
    const bool is_written = ir::contains(written, load->number);
    if (!is_written && !ir::contains(read, load->number)) continue;
    const bool stays = stays_in_slab(workspace, stage, depth, load);
    if (is_written && (!stays || !is_row_major(load->number))) return false;
    gains = gains || stays;
  }
  return gains;
}

// The stage with its loops in the order in which its reduction finds the kernel's last result, if that
// differs.
std::optional<Stage> in_order_of_operand(const Exprs& exprs, const Step& kernel, Stage stage) {
  const ExprList reductions = stage.subexpressions(exprs, Kind::kReduce);
  if (stage.kind != Stage::Kind::kMap || reductions.size() != 1) return std::nullopt;
  const ExprList loads = streamed_loads(reductions.front());
  const auto load = std::ranges::find(loads, kernel.stages.back().writes.front().buffer, &Expr::number);
  if (load == loads.end() || !reductions.front()->fold.of_products) return std::nullopt;
  const auto stride = [&](const Loop& loop) {
    return estimate(exprs.stride_of((*load)->index, loop.id()).value_or(0));
  };
  if (std::ranges::is_sorted(stage.loops, std::greater(), stride)) return std::nullopt;
  std::ranges::stable_sort(stage.loops, std::greater(), stride);
  return stage;
}

double work_of(const Exprs& exprs, std::span<const Stage> stages) {
  double work = 0;
  for (const Stage& stage : stages) work += stage.points() * longest_reduction(exprs, stage);
  return work;
}

bool has_room(const Exprs& exprs, const Step& kernel, const Stage& stage) {
  size_t ops = op_count(exprs, stage);
  for (const Stage& member : kernel.stages) ops += op_count(exprs, member);
  return kernel.stages.size() < tuning::kMostStagesInKernel && ops <= tuning::kMostOpsInKernel;
}

bool join_kernel(const Workspace& workspace, Step& kernel, const Stage& stage) {
  if (!has_room(workspace.exprs, kernel, stage)) return false;
  int depth = common_loops(kernel.stages.front(), stage);
  if (kernel.stages.size() > 1) depth = std::min(depth, kernel.shared_loops);
  for (; depth > 0; --depth) {
    if (!gains_from_slabs(workspace, kernel, stage, depth)) continue;
    std::vector<Stage> stages = kernel.stages;
    stages.push_back(stage);
    const std::optional<SlabNeeds> needs = slab_needs(workspace, stages, depth);
    if (!needs) continue;
    const double rows = stage.loops[depth - 1].trips;
    const double block = std::min<double>(needs->least_rows, rows);
    const double slabs = trips_of(std::span(stage.loops).first(depth));
    const bool is_small = slabs * needs->bytes_per_row <= tuning::kFewBytes &&
                          work_of(workspace.exprs, stages) <= tuning::kLittleWork;
    if (!is_small && slabs / rows * std::floor(rows / block) < tuning::kFewestTasks) continue;
    if (block * needs->bytes_per_row >
            tuning::kLargestSlabShare * static_cast<double>(workspace.target.l2_bytes) &&
        depth < kernel.shared_loops)
      continue;
    kernel.stages = std::move(stages);
    kernel.shared_loops = depth;
    return true;
  }
  return false;
}

}  // namespace

void group_stages(Workspace& workspace, Block& block) {
  Exprs& exprs = workspace.exprs;
  attach_steps(exprs, block, [&](Step& kernel, const Stage& stage) {
    return merge_into(exprs, kernel.stages.front(), stage);
  });
  drop_unread_writes(exprs, block);
  attach_steps(exprs, block, [&](Step& kernel, const Stage& stage) {
    if (join_kernel(workspace, kernel, stage)) return true;
    const std::optional<Stage> reordered = in_order_of_operand(exprs, kernel, stage);
    return reordered && join_kernel(workspace, kernel, *reordered);
  });
}

}  // namespace lazuli::plan
