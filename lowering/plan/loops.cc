#include "lazuli/lowering/plan/loops.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

using Kind = Expr::Kind;

std::vector<Index> indices_in(const Exprs& exprs, const Stage& stage) {
  std::vector<Index> indices;
  for (const Write& write : stage.writes) indices.push_back(write.address);
  for (const ExprRef expr : post_order(stage.roots(exprs))) {
    if (!expr->index.is_constant()) indices.push_back(expr->index);
  }
  return indices;
}

// Whether a loop can be replaced by others that cover the same points in the same order.
bool is_reshapable(const Exprs& exprs, const Stage& stage, const Loop& loop) {
  return loop.begin == 0 && exprs.variables_of(loop.end).empty() && !shapes_other_loops(exprs, stage, loop) &&
         !(loop.ordered && stage.kind == Stage::Kind::kScan);
}

// Puts `new_loops` where `old_loops` are, in the stage or in a reduction; `values` are the old variables.
void replace_loops(Exprs& exprs, Stage& stage, const std::vector<Loop>& old_loops,
                   std::vector<Loop> new_loops, const Shape& values) {
  for (Loop& loop : new_loops) loop.ordered = old_loops.front().ordered;
  const auto splice = [&](std::vector<Loop> loops) {
    const auto first = std::ranges::find(loops, old_loops.front().id(), &Loop::id);
    if (first != loops.end())
      loops.insert(loops.erase(first, first + std::ssize(old_loops)), new_loops.begin(), new_loops.end());
    return loops;
  };
  Rewriter rewriter(exprs, [&](ExprRef expr) {
    if (expr->kind != Kind::kReduce) return expr;
    return exprs.reduce(expr->fold, splice(expr->loops), expr->inputs(), expr->initial_values());
  });
  for (size_t i = 0; i < old_loops.size(); ++i) rewriter.bind(old_loops[i].id(), values[i]);
  stage.rewrite(rewriter);
  stage.loops = splice(stage.loops);
}

void collect_divisions(const Index& index, std::vector<ir::AtomPtr>& divisions) {
  for (const ir::Term& term : index.terms()) {
    for (const ir::AtomPtr& atom : term.factors) {
      if (atom->is_leaf()) continue;
      if (atom->kind == Atom::Kind::kFloorDiv) divisions.push_back(atom);
      collect_divisions(atom->first, divisions);
      collect_divisions(atom->second, divisions);
    }
  }
}

// After how many steps of the loop the division's remainder repeats.
std::optional<Index> period_of(const Exprs& exprs, const Atom& division, const Loop& loop) {
  const std::optional<Index> stride = exprs.stride_of(division.first, loop.id());
  if (!stride || *stride == 0) return std::nullopt;
  if (!stride->is_constant() || !division.second.is_constant())
    return exact_quotient(division.second, *stride);
  return division.second.constant() / std::gcd(division.second.constant(), stride->constant());
}

bool split_one(Exprs& exprs, Stage& stage) {
  std::vector<ir::AtomPtr> divisions;
  for (const Index& index : indices_in(exprs, stage)) collect_divisions(index, divisions);
  if (divisions.empty()) return false;
  std::vector<Loop> loops = stage.loops;
  for (const ExprRef reduction : stage.subexpressions(exprs, Kind::kReduce)) {
    loops.insert(loops.end(), reduction->loops.begin(), reduction->loops.end());
  }
  for (const Loop& loop : loops) {
    if (loop.is_tiny() || !is_reshapable(exprs, stage, loop)) continue;
    for (const ir::AtomPtr& division : divisions) {
      const std::optional<Index> period = period_of(exprs, *division, loop);
      if (!period || *period == 1 || period->lower_bound() < 0) continue;
      const std::optional<Index> periods = exact_quotient(loop.end, *period);
      if (!periods || *periods == 1) continue;
      const Loop outer = exprs.loop(*periods);
      const Loop inner = exprs.loop(*period);
      replace_loops(exprs, stage, {loop}, {outer, inner}, {outer.variable * *period + inner.variable});
      return true;
    }
  }
  return false;
}

bool merge_pair(Exprs& exprs, Stage& stage, std::span<const Loop> loops) {
  if (loops.size() < 2) return false;
  const std::vector<Index> indices = indices_in(exprs, stage);
  for (size_t i = 0; i + 1 < loops.size(); ++i) {
    const Loop& outer = loops[i];
    const Loop& inner = loops[i + 1];
    const auto allows = [&](const Index& index) { return walks_as_one(exprs, index, outer, inner); };
    if (outer.ordered != inner.ordered || !std::ranges::all_of(indices, allows)) continue;
    if (!is_reshapable(exprs, stage, outer) || !is_reshapable(exprs, stage, inner)) continue;
    const Loop merged = exprs.loop(outer.end * inner.end);
    replace_loops(exprs, stage, {outer, inner}, {merged}, {0, merged.variable});
    return true;
  }
  return false;
}

// Whether cuts along the other loops have left too little for more code to pay.
bool is_sliver(const Stage& piece, const Stage& whole, size_t loop) {
  return piece.points() / piece.loops[loop].trips <
         tuning::kSliver * whole.points() / whole.loops[loop].trips;
}

// How far an edge lies inside its loop. Cutting at the deepest leaves the others in one thin piece.
double depth_of(const Stage& piece, const Edge& edge) {
  const Loop& loop = piece.loops[edge.loop];
  return std::min(estimate(edge.position - loop.begin), estimate(loop.end - edge.position));
}

Stage piece_of(Exprs& exprs, Stage stage, const Edge& edge, bool after) {
  const Loop whole = stage.loops[edge.loop];
  const Loop part = after ? exprs.loop(max(whole.begin, edge.position), whole.end)
                          : exprs.loop(whole.begin, min(whole.end, edge.position));
  Rewriter rewriter(exprs);
  rewriter.bind(whole.id(), part.variable)
      .replace(edge.guard, exprs.constant(after == edge.holds_after, kBool));
  stage.rewrite(rewriter);
  stage.loops[edge.loop] = part;
  return stage;
}

}  // namespace

bool walks_as_one(const Exprs& exprs, const Index& index, const Loop& outer, const Loop& inner) {
  const std::optional<Index> step = exprs.direct_stride_of(index, inner.id());
  return step && exprs.direct_stride_of(index, outer.id()) == *step * inner.end;
}

void split_at_divisions(Exprs& exprs, Stage& stage) {
  constexpr int kMostSplits = 12;
  for (int i = 0; i < kMostSplits && split_one(exprs, stage); ++i) {
  }
}

void merge_loops(Exprs& exprs, Stage& stage, size_t first) {
  while (merge_pair(exprs, stage, std::span(stage.loops).subspan(first))) {
  }
}

bool join_loops(Exprs& exprs, Stage& stage, size_t first) {
  const Loop outer = stage.loops[first];
  const Loop inner = stage.loops[first + 1];
  const auto is_free = [&](const Loop& loop) { return !loop.ordered && is_reshapable(exprs, stage, loop); };
  if (!is_free(outer) || !is_free(inner) || !inner.end.is_constant()) return false;
  const Loop joined = exprs.loop(outer.end * inner.end);
  replace_loops(exprs, stage, {outer, inner}, {joined},
                {floor_div(joined.variable, inner.end), mod(joined.variable, inner.end)});
  return true;
}

void merge_reduction_loops(Exprs& exprs, Stage& stage) {
  const auto merges = [&](ExprRef reduction) { return merge_pair(exprs, stage, reduction->loops); };
  while (std::ranges::any_of(stage.subexpressions(exprs, Kind::kReduce), merges)) {
  }
}

std::optional<Edge> edge_of(const Exprs& exprs, std::span<const Loop> loops, ExprRef guard) {
  if (guard->variables.size() != 1) return std::nullopt;
  const auto loop = std::ranges::find(loops, guard->variables.front(), &Loop::id);
  if (loop == loops.end() || loop->ordered || loop->is_tiny()) return std::nullopt;
  const std::optional<Index> stride = exprs.stride_of(guard->index, loop->id());
  if (!stride || !stride->is_constant() || *stride == 0) return std::nullopt;
  const Index rest = guard->index - *stride * loop->variable;
  const bool rising = stride->constant() > 0;
  return Edge{guard, static_cast<size_t>(loop - loops.begin()),
              rising ? ceil_div(-rest, *stride) : floor_div(rest, -*stride) + 1, rising};
}

std::vector<Stage> partition(Exprs& exprs, const Stage& stage) {
  const size_t most_pieces = 16 + stage.subexpressions(exprs, Kind::kGuard).size();
  std::vector<Stage> pieces;
  std::vector<Stage> pending = {stage};
  while (!pending.empty()) {
    // The largest goes first, so that only slivers keep their guards when the budget runs out.
    const auto largest = std::ranges::max_element(pending, {}, &Stage::points);
    Stage piece = std::move(*largest);
    pending.erase(largest);
    std::optional<Edge> edge;
    for (const ExprRef guard : piece.subexpressions(exprs, Kind::kGuard)) {
      const std::optional<Edge> other = edge_of(exprs, piece.loops, guard);
      if (!other || !guard->operands.empty() || is_sliver(piece, stage, other->loop)) continue;
      if (!edge || (other->loop == edge->loop && depth_of(piece, *other) > depth_of(piece, *edge)))
        edge = other;
    }
    if (!edge || pieces.size() + pending.size() >= most_pieces) {
      pieces.push_back(std::move(piece));
      continue;
    }
    for (const bool after : {false, true}) {
      Stage part = piece_of(exprs, piece, *edge, after);
      if (!surely_less_equal(part.loops[edge->loop].extent(), 0)) pending.push_back(std::move(part));
    }
  }
  return pieces;
}

bool shapes_other_loops(const Exprs& exprs, const Stage& stage, const Loop& loop) {
  const auto is_shaped = [&](const Loop& other) { return exprs.depends_on(other.end, loop.id()); };
  return std::ranges::any_of(stage.loops, is_shaped) ||
         std::ranges::any_of(stage.subexpressions(exprs, Kind::kReduce), [&](ExprRef reduction) {
           return std::ranges::any_of(reduction->loops, is_shaped);
         });
}

double longest_reduction(const Exprs& exprs, const Stage& stage) {
  double length = 1;
  for (const ExprRef reduction : stage.subexpressions(exprs, Expr::Kind::kReduce))
    length = std::max(length, trips_of(reduction->loops));
  return length;
}

bool is_contraction(const ExprList& loads, const std::vector<Loop>& kept) {
  return std::ranges::count_if(loads, [&](ExprRef load) {
           double uses = 1;
           for (const Loop& loop : kept) uses *= load->depends_on(loop.id()) ? 1 : loop.trips;
           return uses > tuning::kMostStreamedUses;
         }) >= 2;
}

ExprList streamed_loads(ExprRef reduction) {
  ExprList loads = post_order(reduction->inputs());
  std::erase_if(loads, [&](ExprRef expr) {
    return expr->kind != Kind::kLoad || !depends_on_any(expr, reduction->loops);
  });
  return loads;
}

Loop cut_loop(Exprs& exprs, Loop& loop, const Index& size, const Index& count, Rewriter& rewriter) {
  Loop blocks = exprs.loop(count);
  blocks.trips = std::ceil(loop.trips / estimate(size));
  const Index first = loop.begin + blocks.variable * size;
  const Loop within{exprs.variable(0, size - 1), 0, min(loop.end - first, size),
                    std::min(estimate(size), loop.trips), loop.ordered};
  rewriter.bind(loop.id(), first + within.variable);
  loop = within;
  return blocks;
}

int64_t block_size(const Index& extent, int64_t wanted, int64_t unit) {
  const int64_t units = std::max<int64_t>((wanted + unit - 1) / unit, 1);
  if (!extent.is_constant()) return units * unit;
  for (int64_t distance = 0; distance <= std::min<int64_t>(units / 2, 256); ++distance) {
    for (const int64_t size : {(units + distance) * unit, (units - distance) * unit}) {
      if (extent.constant() % size == 0) return size;
    }
  }
  return units * unit;
}

}  // namespace lazuli::plan
