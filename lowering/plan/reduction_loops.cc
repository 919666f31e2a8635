#include "lazuli/lowering/plan/reduction_loops.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <utility>

#include "lazuli/lowering/plan/dense_accesses.h"
#include "lazuli/lowering/plan/fold.h"
#include "lazuli/lowering/plan/joined_functions.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/shuffles.h"
#include "lazuli/lowering/plan/tile_loop.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

ir::AtomPtr lane_under(ExprRef root) {
  for (const ExprRef expr : post_order({&root, 1})) {
    if (ir::AtomPtr lane = lane_in(expr->index)) return lane;
  }
  return nullptr;
}

// One loop nest for all the copies of a reduction. A row is what one set of accumulators folds: a copy, or
// one lane of a copy if the reduction has lanes of its own.
class Nest {
 public:
  Nest(Workspace& workspace, const ExprList& copies, const ReductionSchedule& schedule)
      : exprs_(workspace.exprs),
        target_(workspace.target),
        fold_(copies.front()->fold),
        loops_(copies.front()->loops),
        tile_(schedule.tile),
        arity_(copies.front()->inputs().size()) {
    const auto innermost = loops_.begin() + static_cast<int64_t>(schedule.innermost);
    std::rotate(innermost, innermost + 1, loops_.end());
    for (const ExprRef copy : copies) {
      const ir::AtomPtr lane = tile_.width > 1 ? lane_under(copy) : nullptr;
      if (!lane) rows_.push_back(copy);
      for (int i = 0; lane && i < copy->width; ++i)
        rows_.push_back(Rewriter(exprs_).bind(lane->id, min(i, lane->second))(copy));
    }
  }

  void run_only_if(const Index& slack) { loops_.insert(loops_.begin(), exprs_.loop(clamp(slack + 1, 0, 1))); }

  void interleave(Interlude interlude) {
    double steps = std::max(trips_of(loops_) / interlude.count, tuning::kShortestStretch);
    size_t depth = loops_.size();
    for (; depth > 0 && loops_[depth - 1].trips <= 1.5 * steps; --depth) steps /= loops_[depth - 1].trips;
    if (depth > 0 && steps >= 2) {
      Loop& loop = loops_[depth - 1];
      const int64_t size =
          block_size(loop.extent(), std::lround(steps), depth == loops_.size() ? tile_.size() : 1);
      Loop stretches = exprs_.loop(ceil_div(loop.longest(), size));
      stretches.end = ceil_div(loop.extent(), size);
      loop.begin += stretches.variable * size;
      loop.end = min(loop.end, loop.begin + size);
      loops_.insert(loops_.begin() + static_cast<int64_t>(depth) - 1, stretches);
    }
    interlude_ = std::move(interlude);
    interlude_depth_ = depth;
  }

  // The results of each copy.
  std::vector<ExprList> lower(const ExprList& copies, Statements& out) {
    Accumulators accumulators;
    for (int i = 0; i < tile_.unroll; ++i) {
      for (const ExprRef row : rows_) {
        for (const ExprRef value : row->initial_values())
          accumulators.push_back({value, std::max(tile_.width, row->width)});
      }
    }
    Shape outer_points;
    descend(outer_points, accumulators, out);

    std::vector<ExprList> results;
    size_t row = 0;
    for (const ExprRef copy : copies) {
      std::vector<ExprList> totals(tile_.width > 1 ? copy->width : 1);
      for (ExprList& total : totals) {
        total = partial(accumulators, 0, row);
        for (int i = 1; i < tile_.unroll; ++i)
          total = merge(exprs_, fold_, total, partial(accumulators, i, row));
        ++row;
      }
      results.push_back(fold_lanes(exprs_, fold_, std::move(totals), tile_.width));
    }
    return results;
  }

 private:
  size_t place(size_t unrolled, size_t row) const { return (unrolled * rows_.size() + row) * arity_; }

  ExprList partial(const Accumulators& accumulators, size_t unrolled, size_t row) const {
    ExprList values;
    for (size_t i = 0; i < arity_; ++i) values.push_back(accumulators[place(unrolled, row) + i].value);
    return values;
  }

  // A large tile has no registers left for loads that unrolled steps would share.
  bool can_unroll(const Loop& loop) const {
    if (tile_.size() > 1) return false;
    if (rows_.size() <= tuning::kMostRowsInUnrolledSteps) return true;
    const ExprList all = post_order(rows_);
    const absl::flat_hash_set<ExprRef> known(all.begin(), all.end());
    for (int64_t distance = 1; distance < loop.extent().constant(); ++distance) {
      Rewriter later(exprs_);
      later.bind(loop.id(), loop.variable + distance);
      const auto is_shared = [&](ExprRef expr) {
        return expr->kind == Expr::Kind::kLoad && expr->depends_on(loop.id()) && known.contains(later(expr));
      };
      if (std::ranges::any_of(all, is_shared)) return false;
    }
    return true;
  }

  void descend(Shape& points, Accumulators& accumulators, Statements& out) {
    Rewriter here(exprs_);
    for (size_t i = 0; i < points.size(); ++i) here.bind(loops_[i].id(), points[i]);
    if (interlude_ && points.size() == interlude_depth_) {
      Shape counts;
      for (const Loop& loop : std::span(loops_).first(interlude_depth_)) counts.push_back(loop.longest());
      interlude_->append(flatten(points, counts), product(counts), out);
    }
    const Loop loop = here(loops_[points.size()]);
    const bool is_innermost = points.size() + 1 == loops_.size();
    if (is_innermost && loop.is_tiny() && can_unroll(loop)) {
      for (int64_t i = 0; i < loop.extent().constant(); ++i)
        fold_turn(points, {.points = {loop.begin + i}}, accumulators);
      return;
    }
    tile_loop(exprs_, loop, is_innermost ? tile_ : Tile(), Remainder::kSameWidth, accumulators, out,
              [&](const Turn& turn, Accumulators& inner, Statements& body) {
                if (is_innermost) return fold_turn(points, turn, inner);
                points.push_back(turn.begin);
                descend(points, inner, body);
                points.pop_back();
              });
  }

  void fold_turn(const Shape& outer_points, const Turn& turn, Accumulators& accumulators) {
    ExprList next;
    for (size_t unrolled = 0; unrolled < turn.points.size(); ++unrolled) {
      Rewriter at_point(exprs_);
      for (size_t i = 0; i < outer_points.size(); ++i) at_point.bind(loops_[i].id(), outer_points[i]);
      at_point.bind(loops_.back().id(), turn.points[unrolled]);
      const ir::AtomPtr lane = lane_in(turn.points[unrolled]);
      const ExprRef in_use = lane ? exprs_.lane_mask(Index(lane)) : exprs_.constant(true, kBool);
      for (size_t row = 0; row < rows_.size(); ++row) {
        const ExprList before = partial(accumulators, unrolled, row);
        const ExprList after = accumulate(exprs_, fold_, before, at_point(rows_[row]->inputs()));
        for (size_t i = 0; i < arity_; ++i) next.push_back(exprs_.select(in_use, after[i], before[i]));
      }
    }
    next = join_functions(exprs_, target_, densify_loads(exprs_, next)(next));
    for (size_t i = 0; i < next.size(); ++i) accumulators[i].value = next[i];
  }

  Exprs& exprs_;
  const Target& target_;
  Fold fold_;
  std::vector<Loop> loops_;
  Tile tile_;
  size_t arity_;
  ExprList rows_;
  std::optional<Interlude> interlude_;
  size_t interlude_depth_ = 0;
};

}  // namespace

std::vector<std::pair<ExprRef, Index>> guarded_reductions(std::span<const ExprRef> roots) {
  absl::flat_hash_map<ExprRef, Index> used_if;  // 0 stands for always.
  const auto use = [&](ExprRef expr, const Index& slack) {
    Index& known = used_if.try_emplace(expr, slack).first->second;
    if (known != slack) known = 0;
  };
  for (const ExprRef root : roots) use(root, 0);
  std::vector<std::pair<ExprRef, Index>> guarded;
  for (const ExprList all = post_order(roots); const ExprRef expr : std::views::reverse(all)) {
    const Index slack = used_if.at(expr);
    if (expr->kind == Expr::Kind::kReduce && slack != 0) guarded.emplace_back(expr, slack);
    const bool chooses = expr->kind == Expr::Kind::kApply && expr->op == Op::kSelect &&
                         expr->operands[0]->kind == Expr::Kind::kGuard;
    for (size_t i = 0; i < expr->operands.size(); ++i) {
      const Index& condition = expr->operands[0]->index;
      use(expr->operands[i], !chooses || i == 0 ? slack : i == 1 ? condition : -condition - 1);
    }
  }
  return guarded;
}

Rewriter lower_reductions(Workspace& workspace, const Schedule& schedule, std::span<const ExprRef> roots,
                          const absl::flat_hash_map<VariableId, Index>& needed,
                          std::optional<Interlude> interlude, Statements& out) {
  Exprs& exprs = workspace.exprs;
  std::map<VariableId, ExprList> copies_by_loop;
  for (const ExprRef expr : post_order(roots)) {
    if (expr->kind == Expr::Kind::kReduce) copies_by_loop[expr->loops.front().id()].push_back(expr);
  }
  Rewriter rewriter(exprs);
  for (const auto& [loop, copies] : copies_by_loop) {
    Nest nest(workspace, copies, schedule.reductions.at(loop));
    if (const auto slack = needed.find(loop); slack != needed.end()) {
      nest.run_only_if(slack->second);
    } else if (interlude) {
      nest.interleave(*std::exchange(interlude, std::nullopt));
    }
    const std::vector<ExprList> results = nest.lower(copies, out);
    for (size_t copy = 0; copy < copies.size(); ++copy) {
      for (int64_t i = 0; i < std::ssize(results[copy]); ++i)
        rewriter.replace(exprs.result(copies[copy], i), results[copy][i]);
    }
  }
  return rewriter;
}

}  // namespace lazuli::plan
