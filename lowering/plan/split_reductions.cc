// Blocks have sizes that depend on the shapes alone, so results have the same bits on any number of threads.
#include <algorithm>

#include "lazuli/lowering/plan/blocks.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

// How to cut a reduction: the elements in a block, and where the loop over blocks goes among the others.
struct Blocking {
  double length;
  size_t place;
};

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
    const bool lacks_tasks =
        longest >= 4 * tuning::kContractionBlock && results <= tuning::kFewContractionResults;
    return lacks_tasks ? std::optional(Blocking{tuning::kContractionBlock, 0}) : std::nullopt;
  }
  const bool is_inexact = is_float(reduction->dtype) && reduction->fold.combiner == ir::Combiner::kAdd;
  const bool is_long = (is_inexact && length > tuning::kLongestRunningSum) ||
                       (results < tuning::kFewResults && longest * results >= tuning::kElementsWorthThreads);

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
    const bool is_wide = column.trips > 64 || results / column.trips < tuning::kFewResults;
    const double rows =
        std::max(tuning::kFewestRowsInBlock * uses, 2 * tuning::kReductionBlock / column.trips);
    if (is_long ||
        (is_wide && length * results >= 2 * tuning::kElementsWorthThreads * uses && length >= 4 * rows))
      return Blocking{rows, outer};
  }
  return is_long ? std::optional(Blocking{tuning::kReductionBlock, kept.size()}) : std::nullopt;
}

class Splitter {
 public:
  Splitter(Workspace& workspace, std::vector<Step>& steps)
      : workspace_(workspace), exprs_(workspace.exprs), steps_(steps) {}

  // Returns whether what remains may need splitting too.
  bool split_reductions(Stage& stage) {
    Rewriter rewriter(exprs_);
    bool may_split_again = false;
    for (const ExprRef reduction : stage.subexpressions(exprs_, Expr::Kind::kReduce)) {
      if (!reduction->fold.may_reorder() || !exprs_.variables_of(reduction->loops.front().end).empty())
        continue;
      const std::vector<Loop> kept = loops_of(workspace_, reduction, stage.loops);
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

 private:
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
    steps_.push_back(kernel_step(std::move(stage)));
    return exprs_.reduce({reduction->fold.combiner}, {blocks}, loads, reduction->initial_values());
  }

  Workspace& workspace_;
  Exprs& exprs_;
  std::vector<Step>& steps_;
};

}  // namespace

void split_long_reductions(Workspace& workspace, Block& block) {
  constexpr int kMostRounds = 3;
  prepend_steps(block, [&](Step& kernel, std::vector<Step>& steps) {
    Splitter splitter(workspace, steps);
    for (int round = 0; round < kMostRounds && splitter.split_reductions(kernel.stages.front()); ++round) {
    }
  });
}

}  // namespace lazuli::plan
