// Blocks have sizes that depend on the shapes alone, so results have the same bits on any number of threads.
#include <algorithm>
#include <bit>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/blocks.h"
#include "lazuli/lowering/plan/fold.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

// Fewer independent results than this cannot keep the threads busy.
constexpr double kFewResults = 8;
constexpr double kWorthThreads = 32768;
constexpr double kLongestRunningSum = 65536;

// How to cut a reduction: the elements in a block, and where the loop over blocks goes among the others.
struct Blocking {
  double length;
  size_t place;
};

// Whether each operand is used often enough for arithmetic, rather than memory, to set the pace.
bool is_contraction(const ExprList& loads, const std::vector<Loop>& kept) {
  return std::ranges::count_if(loads, [&](ExprRef load) {
           double uses = 1;
           for (const Loop& loop : kept) uses *= load->depends_on(loop.id()) ? 1 : loop.trips;
           return uses > tuning::kMostStreamedUses;
         }) >= 2;
}

std::optional<Blocking> choose_blocking(const Exprs& exprs, ExprRef reduction,
                                        const std::vector<Loop>& kept) {
  const double length = trips_of(reduction->loops);
  const double results = trips_of(kept);
  const ExprList loads = streamed_loads(reduction);
  const double longest =
      std::ranges::all_of(reduction->loops,
                          [](const Loop& loop) { return loop.end.upper_bound() < INT32_MAX; })
          ? static_cast<double>(extent_of(reduction->loops).upper_bound())
          : 1e18;
  if (is_contraction(loads, kept)) {
    const bool lacks_tasks = longest >= 2048 && results <= tuning::kFewContractionResults;
    return lacks_tasks ? std::optional(Blocking{512, 0}) : std::nullopt;
  }
  const bool is_inexact = is_float(reduction->dtype) && reduction->fold.combiner == ir::Combiner::kAdd;
  const bool is_long = (is_inexact && length > kLongestRunningSum) ||
                       (results < kFewResults && longest * results >= kWorthThreads);

  const auto is_dense = [&](ExprRef load, const Loop& loop) {
    return exprs.stride_of(load->index, loop.id()) == Index(1);
  };
  for (size_t place = 0; place < kept.size(); ++place) {
    const Loop& column = kept[place];
    const auto walks_down = [&](ExprRef load) {
      return is_dense(load, column) && load->operands.empty() && !is_dense(load, reduction->loops.back());
    };
    const auto load = std::ranges::find_if(loads, walks_down);
    if (load == loads.end()) continue;
    // A few rows at a time are read as streams; whole columns are not. Loops that reuse them go inside.
    size_t outer = 0;
    while (outer < place && (*load)->depends_on(kept[outer].id())) ++outer;
    const double uses = trips_of(std::span(kept).subspan(outer, place - outer));
    const bool is_wide = column.trips > 64 || results / column.trips < kFewResults;
    const double rows = std::max(32 * uses, 16384 / column.trips);
    if (is_long || (is_wide && length * results >= 2 * kWorthThreads * uses && length >= 4 * rows))
      return Blocking{rows, outer};
  }
  return is_long ? std::optional(Blocking{8192, kept.size()}) : std::nullopt;
}

// As many as the updates pay for. Threads share a power of two evenly.
Index private_copies(const Index& updates, const Index& elements, const Index& steps) {
  const Index affordable = min(floor_div(updates, max(elements * 4, tuning::kFewestPrivateUpdates)), steps);
  if (affordable.is_constant())
    return static_cast<int64_t>(
        std::bit_floor<uint64_t>(std::clamp<int64_t>(affordable.constant(), 1, tuning::kMostPrivateCopies)));
  return clamp(floor_div(affordable, 2) * 2, 1, tuning::kMostPrivateCopies);
}

class Splitter {
 public:
  explicit Splitter(Workspace& workspace) : workspace_(workspace), exprs_(workspace.exprs) {}

  void add(Step step) {
    if (step.kind == Step::Kind::kKernel) {
      Stage& stage = step.stages.front();
      if (stage.kind == Stage::Kind::kScatter && privatize(step)) return;
      merge_reduction_loops(exprs_, stage);
      straighten_operands(stage);
      for (int round = 0; round < kMostRounds && split_reductions(stage); ++round) {
      }
    }
    steps.push_back(std::move(step));
  }

  std::vector<Step> steps;

 private:
  static constexpr int kMostRounds = 3;

  // The operand that a contraction broadcasts is read where it lies. It is copied first, in the order of the
  // reduced loops, if its steps all fall into a few cache sets or it alone keeps those loops from merging.
  void straighten_operands(Stage& stage) {
    for (const ExprRef reduction : stage.subexpressions(exprs_, Expr::Kind::kReduce)) {
      const ExprList loads = streamed_loads(reduction);
      if (!is_contraction(loads, stage.loops) ||
          std::min(stage.loops.back().trips, trips_of(reduction->loops)) < tuning::kFewestStraightenedUses)
        continue;
      for (const ExprRef load : loads) {
        if (load->depends_on(stage.loops.back().id()) || !is_crooked(load, reduction, loads)) continue;
        Stage copy{.loops = ir::concatenated(stage.loops, reduction->loops)};
        std::erase_if(copy.loops, [&](const Loop& loop) { return !load->depends_on(loop.id()); });
        if (copy.points() > estimate(workspace_.buffers[load->number].elements)) continue;
        const BufferId buffer =
            workspace_.new_buffer(load->dtype, extent_of(copy.loops), "an operand, transposed");
        copy.writes = {{buffer, flatten(copy.loops), load}};
        stage.rewrite(Rewriter(exprs_).replace(load, workspace_.load(buffer, flatten(copy.loops))));
        steps.push_back(kernel_step(std::move(copy)));
      }
    }
    merge_reduction_loops(exprs_, stage);
  }

  bool is_crooked(ExprRef load, ExprRef reduction, const ExprList& loads) const {
    const std::vector<Loop>& loops = reduction->loops;
    const std::optional<Index> stride = exprs_.stride_of(load->index, loops.back().id());
    const auto is_straight = [&](ExprRef other) {
      return other == load || exprs_.stride_of(other->index, loops.back().id());
    };
    // It divides the loop's variable, which would split the loop.
    if (!stride) return load->operands.empty() && std::ranges::all_of(loads, is_straight);
    if (*stride == 0) return false;
    if (exact_quotient(*stride * byte_width(load->dtype), tuning::kConflictingStride))
      return loops.back().trips >= tuning::kFewestStraightenedUses;
    return loops.size() == 2 && std::ranges::all_of(loads, [&](ExprRef other) {
             return other == load || walks_as_one(exprs_, other->index, loops[0], loops[1]);
           });
  }

  bool split_reductions(Stage& stage) {
    Rewriter rewriter(exprs_);
    bool may_split_again = false;
    for (const ExprRef reduction : stage.subexpressions(exprs_, Expr::Kind::kReduce)) {
      if (!reduction->fold.may_reorder() || !exprs_.variables_of(reduction->loops.front().end).empty())
        continue;
      std::vector<Loop> kept = stage.loops;
      std::erase_if(kept, [&](const Loop& loop) { return !reduction->depends_on(loop.id()); });
      if (const std::optional<Blocking> cut = choose_blocking(exprs_, reduction, kept)) {
        if (const ExprRef rest = split(reduction, kept, *cut)) {
          rewriter.replace(reduction, rest);
          may_split_again = may_split_again || rest->loops.front().end.is_constant();
        }
      }
    }
    stage.rewrite(rewriter);
    return may_split_again;
  }

  // Adds a stage that reduces each block, and returns the reduction of those results.
  ExprRef split(ExprRef reduction, std::vector<Loop> kept, const Blocking& cut) {
    std::vector<Loop> loops = reduction->loops;
    const auto wanted = static_cast<int64_t>(cut.length / trips_of(std::span(loops).subspan(1)));
    Rewriter rewriter(exprs_);
    Loop blocks = loops.front();
    if (wanted <= 1 && loops.size() > 1) {
      loops.erase(loops.begin());
    } else {
      const int64_t size = block_size(blocks.end, wanted, wanted >= 256 ? 32 : 1);
      if (surely_less_equal(blocks.end, size)) return nullptr;
      blocks = cut_loop(exprs_, loops.front(), size, ceil_div(blocks.end, size), rewriter);
    }
    kept.insert(kept.begin() + static_cast<int64_t>(cut.place), blocks);
    const ExprRef partial =
        exprs_.reduce(reduction->fold, loops, rewriter(reduction->inputs()), reduction->initial_values());

    Stage stage{.loops = kept};
    ExprList loads;
    for (const ExprRef input : reduction->inputs()) {
      const BufferId buffer =
          workspace_.new_buffer(input->dtype, extent_of(kept), "the blocks of a long reduction");
      stage.writes.push_back({buffer, flatten(kept), exprs_.result(partial, std::ssize(loads))});
      loads.push_back(workspace_.load(buffer, flatten(kept)));
    }
    if (loops.size() < reduction->loops.size()) split_reductions(stage);
    steps.push_back(kernel_step(std::move(stage)));
    return exprs_.reduce({reduction->fold.combiner}, {blocks}, loads, reduction->initial_values());
  }

  // Many updates to a small target: each block of them gets a copy of its own, and the copies are folded.
  bool privatize(Step& step) {
    Stage stage = step.stages.front();
    if (!ir::is_elementwise(stage.fold.combiner) || stage.writes.empty()) return false;
    merge_loops(exprs_, stage, 0);
    if (stage.loops.empty() || !stage.loops.front().ordered) return false;
    const Step::Seed seed = step.seeds.front();
    const DType dtype = workspace_.buffers[seed.result].dtype;
    const Index elements = workspace_.buffers[seed.result].elements;
    const BufferInfo target = workspace_.buffers[seed.base];
    // Threads can share out the destinations of rows, which needs no memory.
    const double row = trips_of(std::span(stage.loops).subspan(1));
    const bool is_large = target.bytes().upper_bound() > workspace_.target.l2_bytes;
    const bool may_be_small =
        row < tuning::kWideRow && target.bytes().lower_bound() <= workspace_.target.l2_bytes;
    if (is_large && !may_be_small && row >= tuning::kNarrowestOwnedRow) return false;
    Index count = private_copies(extent_of(stage.loops), elements, stage.loops.front().end);
    // If its size turns out large, two copies still use two threads and little memory.
    if (is_large && row >= tuning::kNarrowestOwnedRow)
      count = max(min(count, floor_div(4 * workspace_.target.l2_bytes, max(2 * target.bytes(), 1)) * 2), 2);
    // A few updates to an argument must not cost passes over all of it.
    const bool may_be_wasted = !count.is_constant() && target.home != BufferInfo::Home::kTemporary &&
                               target.bytes().upper_bound() > workspace_.target.l1_bytes;
    if (count.upper_bound() < 2 || may_be_wasted || is_half(dtype) || elements.lower_bound() < 1)
      return false;

    Rewriter rewriter(exprs_);
    const Index share = max(ceil_div(stage.loops.front().end, count), 1);
    Loop copies = cut_loop(exprs_, stage.loops.front(), share, count, rewriter);
    if (!count.is_constant()) copies.trips = static_cast<double>(count.upper_bound());
    stage.rewrite(rewriter);
    stage.loops.insert(stage.loops.begin(), copies);
    const auto new_copies = [&] {
      return workspace_.new_buffer(dtype, copies.end * elements, "private copies of a scatter's target");
    };
    const BufferId empty = new_copies();
    const BufferId filled = new_copies();
    const ExprList identity = identities(exprs_, stage.fold, dtype, dtype);

    const Loop all = exprs_.loop(copies.end * elements);
    steps.push_back(kernel_step({.loops = {all}, .writes = {{empty, all.variable, identity.front()}}}));

    const Loop element = exprs_.loop(elements);
    const ExprList parts = {workspace_.load(filled, copies.variable * elements + element.variable)};
    const ExprRef folded = exprs_.result(exprs_.reduce(stage.fold, {copies}, parts, identity), 0);
    const ExprRef total =
        merge(exprs_, stage.fold, {workspace_.load(seed.base, element.variable)}, {folded}).front();

    Write& write = stage.writes.front();
    write = {filled, copies.variable * elements + write.address, write.value};
    steps.emplace_back(kernel_step(std::move(stage))).seeds = {{filled, empty}};
    steps.push_back(kernel_step({.loops = {element}, .writes = {{seed.result, element.variable, total}}}));
    return true;
  }

  Workspace& workspace_;
  Exprs& exprs_;
};

}  // namespace

void split_long_steps(Workspace& workspace, Block& block) {
  Splitter splitter(workspace);
  for (Step& step : block.steps) splitter.add(std::move(step));
  block.steps = std::move(splitter.steps);
}

}  // namespace lazuli::plan
