// Blocks have sizes that depend on the shapes alone, so results have the same bits on any number of threads.
#include <algorithm>
#include <bit>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/blocks.h"
#include "lazuli/lowering/plan/fold.h"
#include "lazuli/lowering/plan/loops.h"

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

bool is_contraction(const ExprList& loads, const std::vector<Loop>& kept) {
  return std::ranges::count_if(loads, [&](ExprRef load) {
           return std::ranges::any_of(
               kept, [&](const Loop& loop) { return !loop.is_tiny() && !load->depends_on(loop.id()); });
         }) >= 2;
}

std::optional<Blocking> choose_blocking(const Exprs& exprs, ExprRef reduction,
                                        const std::vector<Loop>& kept) {
  const double length = trips_of(reduction->loops);
  const double results = trips_of(kept);
  const ExprList loads = streamed_loads(reduction);
  if (is_contraction(loads, kept)) {  // Short blocks keep the packed operand in cache.
    return length >= 2048 && results <= 262144 ? std::optional(Blocking{512, 0}) : std::nullopt;
  }
  const double longest =
      std::ranges::all_of(reduction->loops,
                          [](const Loop& loop) { return loop.end.upper_bound() < INT32_MAX; })
          ? static_cast<double>(extent_of(reduction->loops).upper_bound())
          : 1e18;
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
    if (std::ranges::none_of(loads, walks_down)) continue;
    // A few rows at a time are read as streams; whole columns are not.
    const bool is_wide = column.trips > 64 || results / column.trips < kFewResults;
    const double rows = std::max(32.0, 16384 / column.trips);
    if (is_long || (is_wide && length * results >= 2 * kWorthThreads && length >= 4 * rows))
      return Blocking{rows, place};
  }
  return is_long ? std::optional(Blocking{8192, kept.size()}) : std::nullopt;
}

// Replaces `loop` by a block of it, and returns the loop over the blocks.
Loop cut_loop(Exprs& exprs, Loop& loop, int64_t size, Rewriter& rewriter) {
  const Loop blocks = exprs.loop(ceil_div(loop.end, size));
  const Index first = blocks.variable * size;
  const Loop within{exprs.variable(0, size - 1), 0, min(loop.end - first, size),
                    std::min<double>(size, loop.trips), loop.ordered};
  rewriter.bind(loop.id(), first + within.variable);
  loop = within;
  return blocks;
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

  // The operand that a contraction broadcasts is read where it lies. If its steps all fall into a few cache
  // sets, it is copied first, with the reduced loop innermost.
  void straighten_operands(Stage& stage) {
    constexpr int64_t kConflictingStride = 512;
    constexpr double kFewestReuses = 128;
    Rewriter rewriter(exprs_);
    for (const ExprRef reduction : stage.subexpressions(exprs_, Expr::Kind::kReduce)) {
      const ExprList loads = streamed_loads(reduction);
      if (!is_contraction(loads, stage.loops) ||
          std::min(stage.loops.back().trips, reduction->loops.back().trips) < kFewestReuses)
        continue;
      for (const ExprRef load : loads) {
        const std::optional<Index> stride = exprs_.stride_of(load->index, reduction->loops.back().id());
        if (load->depends_on(stage.loops.back().id()) || !stride || *stride == 0) continue;
        if (!exact_quotient(*stride * byte_width(load->dtype), kConflictingStride)) continue;
        Stage copy{.loops = ir::concatenated(stage.loops, reduction->loops)};
        std::erase_if(copy.loops, [&](const Loop& loop) { return !load->depends_on(loop.id()); });
        if (copy.points() > estimate(workspace_.buffers[load->number].elements)) continue;
        const BufferId buffer =
            workspace_.new_buffer(load->dtype, extent_of(copy.loops), "an operand, transposed");
        copy.writes = {{buffer, flatten(copy.loops), load}};
        rewriter.replace(load, workspace_.load(buffer, flatten(copy.loops)));
        steps.push_back(kernel_step(std::move(copy)));
      }
    }
    stage.rewrite(rewriter);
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
      blocks = cut_loop(exprs_, loops.front(), size, rewriter);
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
    const double affordable = std::min(
        {stage.points() / estimate(elements) / 4, stage.points() / 8192, stage.loops.front().trips, 16.0});
    if (affordable < 2 || is_half(dtype) || elements.lower_bound() < 1) return false;

    const auto count = static_cast<double>(std::bit_floor(static_cast<uint64_t>(affordable)));
    Rewriter rewriter(exprs_);
    const Loop copies =
        cut_loop(exprs_, stage.loops.front(), std::ceil(stage.loops.front().trips / count), rewriter);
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
