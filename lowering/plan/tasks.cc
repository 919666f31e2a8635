#include "lazuli/lowering/plan/tasks.h"

#include <algorithm>
#include <cmath>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/cache_blocks.h"
#include "lazuli/lowering/plan/cuts.h"
#include "lazuli/lowering/plan/early_loads.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/masked_columns.h"
#include "lazuli/lowering/plan/masked_ranges.h"
#include "lazuli/lowering/plan/prefetch.h"
#include "lazuli/lowering/plan/schedule.h"
#include "lazuli/lowering/plan/small_stage.h"
#include "lazuli/lowering/plan/stage_loops.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

// A stage's pieces, the largest first. It stays whole, with its guards, if that is nearly as fast: each piece
// is more code, and another walk over the same rows.
std::vector<Stage> static_pieces_of(Workspace& workspace, const Stage& stage) {
  std::vector<Stage> pieces = partition(workspace.exprs, stage);
  std::ranges::stable_sort(pieces, std::greater(), &Stage::points);
  if (pieces.size() < 2 || pieces.size() > tuning::kMostComparedPieces) return pieces;
  double cycles = 0;
  for (const Stage& piece : pieces) cycles += choose_schedule(workspace, piece).cycles;
  if (choose_schedule(workspace, stage).cycles <= tuning::kAffordableGuards * cycles) return {stage};
  return pieces;
}

std::vector<Stage> pieces_of(Workspace& workspace, const Stage& stage) {
  std::vector<Stage> pieces;
  for (Stage& piece : static_pieces_of(workspace, stage))
    std::ranges::move(skip_masked_ranges(workspace, std::move(piece)), std::back_inserter(pieces));
  return pieces;
}

// The rows that share a panel may fill whole tiles only when taken together, as a small image's pixels do.
void join_panel_rows(Workspace& workspace, Stage& stage, size_t first) {
  if (stage.loops.size() < first + 3 || stage.subexpressions(workspace.exprs, Expr::Kind::kReduce).empty())
    return;
  for (Schedule schedule = choose_schedule(workspace, stage); !schedule.packed.empty();) {
    const auto rows = std::span(schedule.order).subspan(schedule.panel_depth);
    if (rows.size() < 2 || rows.back() != rows.end()[-2] + 1 || rows.back() <= first) return;
    Stage joined = stage;
    if (!join_loops(workspace.exprs, joined, rows.back() - 1)) return;
    Schedule other = choose_schedule(workspace, joined);
    if (other.cycles > tuning::kWorthJoining * schedule.cycles) return;
    stage = std::move(joined);
    schedule = std::move(other);
  }
}

// Scales an estimate to the sizes that the stage has at run time.
Index cycles_at_run_time(const Exprs& exprs, const Stage& stage, double cycles) {
  constexpr int64_t kPrecision = 64;
  const auto in_first_block = [](const Index& extent) {
    return extent.substitute([](const Atom& leaf) {
      return leaf.kind == Atom::Kind::kVariable ? std::optional<Index>(0) : std::nullopt;
    });
  };
  Index points = 1;
  for (const ExprRef reduction : stage.subexpressions(exprs, Expr::Kind::kReduce))
    points += extent_of(reduction->loops);
  points = in_first_block(points * extent_of(stage.loops));
  if (points.is_constant()) return static_cast<int64_t>(std::min(cycles, 1e15));
  return floor_div(
      points * static_cast<int64_t>(std::ceil(cycles * kPrecision / std::max(estimate(points), 1.0))),
      kPrecision);
}

bool is_worth_threads(const Index& cycles) {
  return static_cast<double>(cycles.upper_bound()) >= tuning::kCyclesWorthThreads;
}

// A range that data narrows is split differently at each turn of a loop, so its rows would keep changing
// cores. That costs more than threads gain, as long as one core's cache holds them.
bool stays_on_one_core(const Workspace& workspace, const Step& step, const Stage& piece) {
  std::vector<Loop> loops = piece.loops;
  for (const ExprRef reduction : piece.subexpressions(workspace.exprs, Expr::Kind::kReduce))
    loops = ir::concatenated(loops, reduction->loops);
  const auto is_fixed = [&](const Loop& loop) { return workspace.exprs.data_in(loop.extent()).empty(); };
  if (std::ranges::all_of(loops, is_fixed)) return false;
  absl::flat_hash_set<BufferId> owners;
  int64_t room = workspace.target.l2_bytes;
  for (const BufferId buffer : ir::concatenated(step.reads(workspace.exprs), step.writes())) {
    if (room >= 0 && owners.insert(workspace.owner(buffer)).second)
      room -= workspace.buffers[buffer].bytes().upper_bound();
  }
  return room >= 0;
}

class TaskBuilder {
 public:
  TaskBuilder(Workspace& workspace, std::span<const Loop> loops, std::vector<Cut> cuts)
      : workspace_(workspace), exprs_(workspace.exprs), cuts_(std::move(cuts)) {
    for (const Cut& cut : cuts_) {
      counts_.push_back(ceil_div(max(loops[cut.loop].end, 0), cut.size));
      blocks_.push_back(counts_.back() == 1 ? 0 : exprs_.variable(0, counts_.back() - 1));
    }
  }

  // Makes the scratch buffers that `stages` write hold one slab.
  void shrink_scratch(std::span<const Stage> stages) {
    const auto shared = std::span(stages.front().loops).first(cuts_.size());
    Index first_slab = 0;
    for (const Cut& cut : cuts_)
      first_slab = first_slab * shared[cut.loop].end + blocks_[cut.loop] * cut.size;
    for (const Stage& stage : stages) {
      const Index slab = extent_of(std::span(stage.loops).subspan(shared.size()));
      for (const Write& write : stage.writes) {
        BufferInfo& buffer = workspace_.buffers[write.buffer];
        if (buffer.home != BufferInfo::Home::kScratch) continue;
        origins_[write.buffer] = first_slab * slab;
        buffer.elements = slab * cuts_.back().size;
      }
    }
  }

  // The part of a piece that one task runs.
  Stage restrict(Stage piece) {
    for (size_t i = 0; i < cuts_.size(); ++i) {
      Loop& loop = piece.loops[cuts_[i].loop];
      const int64_t size = cuts_[i].size;
      extents_[loop.id()] = size;
      const bool is_whole = loop.begin == 0 && ceil_div(loop.end, size) == counts_[i];
      if (is_whole && loop.end.is_constant()) loop.last_block = loop.end.constant() % size;
      loop.begin = max(loop.begin, blocks_[i] * size);
      loop.end = is_whole && size == 1 ? loop.begin + 1 : min(loop.end, blocks_[i] * size + size);
      loop.trips = std::min(loop.trips, static_cast<double>(size));
      if (loop.trips < static_cast<double>(size)) loop.last_block.reset();
    }
    if (origins_.empty()) return piece;
    Rewriter to_slab(exprs_, [&](ExprRef expr) {
      const auto origin = expr->kind == Expr::Kind::kLoad ? origins_.find(expr->number) : origins_.end();
      return origin == origins_.end() ? expr : workspace_.load(origin->first, expr->index - origin->second);
    });
    piece.rewrite(to_slab);
    for (Write& write : piece.writes)
      write.address -= origins_.contains(write.buffer) ? origins_[write.buffer] : 0;
    return piece;
  }

  void add(const Stage& piece, const Schedule& schedule) {
    // What an empty stage would read may not exist, even where that is the same for all its points.
    If has_points{exprs_.constant(true, kBool)};
    for (const Loop& loop : piece.loops) {
      if (exprs_.variables_of(loop.extent()).empty())
        has_points.condition = exprs_.both(has_points.condition, exprs_.guard(loop.extent() - 1));
    }
    if (has_points.condition == exprs_.constant(true, kBool)) return lower(piece, schedule, kernel_.body);
    lower(piece, schedule, has_points.body);
    kernel_.body.emplace_back(std::move(has_points));
  }

  void add(const Stage& whole_piece) {
    const Stage piece = restrict(whole_piece);
    add(piece, choose_schedule(workspace_, piece));
  }

  Kernel finish(const Index& cycles) {
    kernel_.tasks = product(counts_);
    if (kernel_.tasks.lower_bound() < 1)
      kernel_.body = {If{exprs_.guard(kernel_.tasks - 1), std::move(kernel_.body)}};
    kernel_.task = exprs_.variable(0, kernel_.tasks - 1);
    const Shape position = unflatten(kernel_.task, counts_);
    for (size_t i = cuts_.size(); i-- > 0;) {
      if (blocks_[i] != 0)
        kernel_.body = {For{blocks_[i], position[i], position[i] + 1, 1, {}, std::move(kernel_.body)}};
    }
    kernel_.cycles = cycles;
    kernel_.is_parallel = kernel_.tasks != 1 && is_worth_threads(cycles);
    return std::move(kernel_);
  }

 private:
  void lower(const Stage& stage, const Schedule& schedule, Statements& out) {
    const std::vector<Stage> parts = block_for_cache(workspace_, stage, schedule, extents_);
    for (const Stage& part : parts) lower(part, choose_schedule(workspace_, part), out);
    if (!parts.empty()) return;
    kernel_.notes.push_back(describe(stage, schedule));
    lower_stage(workspace_, stage, schedule, out);
  }

  Workspace& workspace_;
  Exprs& exprs_;
  std::vector<Cut> cuts_;
  Shape counts_;
  Shape blocks_;  // For each cut, the task's block.
  absl::flat_hash_map<BufferId, Index> origins_;
  Extents extents_;
  Kernel kernel_;
};

Kernel lower_single_stage(Workspace& workspace, const Step& step) {
  Exprs& exprs = workspace.exprs;
  Stage stage = step.stages.front();
  merge_loops(exprs, stage, 0);
  if (std::optional<Kernel> kernel = lower_small_stage(workspace, stage)) return *std::move(kernel);
  join_panel_rows(workspace, stage, 0);
  const std::vector<Stage> pieces = pieces_of(workspace, stage);
  if (pieces.empty()) return TaskBuilder(workspace, {}, {}).finish(0);
  const Schedule schedule = choose_schedule(workspace, pieces.front());
  const double estimated_cycles = schedule.cycles * stage.points() / pieces.front().points();
  const Index cycles = cycles_at_run_time(exprs, stage, estimated_cycles);
  std::vector<Cut> cuts;
  if (is_worth_threads(cycles) && !stays_on_one_core(workspace, step, pieces.front())) {
    if (std::optional<Kernel> kernel = scatter_by_owner(workspace, stage)) {
      kernel->cycles = cycles;
      return *std::move(kernel);
    }
    cuts = cut_by_schedule(workspace, stage, schedule, estimated_cycles);
  }
  TaskBuilder builder(workspace, stage.loops, std::move(cuts));
  builder.add(builder.restrict(pieces.front()), schedule);
  for (const Stage& piece : std::span(pieces).subspan(1)) builder.add(piece);
  return builder.finish(cycles);
}

Kernel lower_slabs(Workspace& workspace, const Step& step) {
  TaskBuilder builder(workspace, step.stages.front().loops, cut_into_slabs(workspace, step));
  builder.shrink_scratch(step.stages);
  std::vector<Stage> narrowed;
  for (const Stage& stage : step.stages) narrowed.push_back(builder.restrict(stage));
  const double slabs = step.stages.front().points() / narrowed.front().points();
  if (skip_masked_columns(workspace, narrowed, step.shared_loops)) {
    double slab_cycles = 0;
    for (const Stage& stage : narrowed) {
      const Schedule schedule = choose_schedule(workspace, stage);
      builder.add(stage, schedule);
      slab_cycles += schedule.cycles;
    }
    const Stage& first = step.stages.front();
    Kernel kernel = builder.finish(cycles_at_run_time(workspace.exprs, first, slab_cycles * slabs));
    kernel.notes.emplace_back("masked columns are skipped");
    return kernel;
  }
  Index cycles = 0;
  bool is_serial = false;
  for (Stage stage : step.stages) {
    merge_loops(workspace.exprs, stage, step.shared_loops);
    join_panel_rows(workspace, stage, step.shared_loops);
    for (const Stage& whole : pieces_of(workspace, stage)) {
      is_serial = is_serial || stays_on_one_core(workspace, step, whole);
      const Stage piece = builder.restrict(whole);
      const Schedule schedule = choose_schedule(workspace, piece);
      builder.add(piece, schedule);
      cycles += cycles_at_run_time(workspace.exprs, whole, schedule.cycles * whole.points() / piece.points());
    }
  }
  Kernel kernel = builder.finish(cycles);
  kernel.is_parallel = kernel.is_parallel && !is_serial;
  return kernel;
}

Kernel lower_sort(Workspace& workspace, const Step& step) {
  const Index& length = step.sizes[1];
  const BufferId scratch =
      workspace.new_scratch(kUInt8, length * kSortScratchPerKey, "the keys of a row being sorted");

  Kernel kernel{.task = workspace.exprs.variable(0, step.sizes[0] - 1),
                .tasks = step.sizes[0],
                .cycles = step.sizes[0] * length * tuning::kCyclesPerKey};
  kernel.body = {
      SortRow{step.operands.front(), step.results.front(), scratch, kernel.task, length, step.sizes[2]}};
  kernel.is_parallel = kernel.tasks != 1 && is_worth_threads(kernel.cycles);
  return kernel;
}

}  // namespace

Kernel lower_step(Workspace& workspace, const Step& step) {
  if (step.kind == Step::Kind::kSort) return lower_sort(workspace, step);
  Kernel kernel =
      step.stages.size() == 1 ? lower_single_stage(workspace, step) : lower_slabs(workspace, step);
  prefetch_indexed_rows(workspace, kernel.body);
  keep_unsafe_loads_in_loops(workspace, kernel.body);
  return kernel;
}

}  // namespace lazuli::plan
