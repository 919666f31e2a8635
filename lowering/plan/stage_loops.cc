#include "lazuli/lowering/plan/stage_loops.h"

#include <algorithm>
#include <cmath>

#include "lazuli/lowering/plan/clamped_loads.h"
#include "lazuli/lowering/plan/dense_accesses.h"
#include "lazuli/lowering/plan/fold.h"
#include "lazuli/lowering/plan/joined_rows.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/panels.h"
#include "lazuli/lowering/plan/prefetch.h"
#include "lazuli/lowering/plan/reduction_loops.h"
#include "lazuli/lowering/plan/scatter_batches.h"
#include "lazuli/lowering/plan/shuffles.h"
#include "lazuli/lowering/plan/tile_loop.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

class StageNest {
 public:
  StageNest(Workspace& workspace, const Schedule& schedule)
      : workspace_(workspace), exprs_(workspace.exprs), schedule_(schedule), turns_(schedule.tiles.size()) {}

  // Appends the loops from order[depth] on.
  void descend(const Stage& stage, size_t depth, Statements& out) {
    if (!schedule_.packed.empty() && depth == schedule_.panel_depth) {
      PackedStage packed = pack_panels(workspace_, stage, schedule_, turns_[schedule_.vector_loop()],
                                       at_first_point(stage, depth), out);
      upcoming_ = std::move(packed.upcoming);
      return open_loop(packed.stage, depth, out);
    }
    const auto decides_condition = [&](size_t i) { return stage.condition->depends_on(stage.loops[i].id()); };
    if (stage.condition == nullptr ||
        std::ranges::any_of(std::span(schedule_.order).subspan(depth), decides_condition)) {
      return open_loop(stage, depth, out);
    }
    If branch{at_first_point(stage, depth)(stage.condition)};
    Stage unconditional = stage;
    unconditional.condition = nullptr;
    open_loop(unconditional, depth, branch.body);
    out.emplace_back(std::move(branch));
  }

 private:
  Rewriter at_first_point(const Stage& stage, size_t depth) {
    Rewriter rewriter(exprs_);
    for (const size_t i : std::span(schedule_.order).first(depth))
      rewriter.bind(stage.loops[i].id(), turns_[i].begin);
    return rewriter;
  }

  bool has_ordered_lanes(const Stage& stage) const {
    return schedule_.vector_loop() >= 0 && stage.loops[schedule_.vector_loop()].ordered;
  }

  void open_loop(const Stage& stage, size_t depth, Statements& out) {
    if (depth == stage.loops.size()) return store_tile(stage, out);
    const size_t i = schedule_.order[depth];
    const Tile tile = schedule_.tiles[i];
    const bool is_innermost = depth + 1 == stage.loops.size();
    if (is_innermost && has_ordered_lanes(stage)) return scan_in_lanes(stage, depth, out);
    if (is_innermost && gains_from_batches(exprs_, stage, schedule_, stage.loops[i])) {
      Rewriter here = at_first_point(stage, depth);
      Stage inner = stage;
      inner.rewrite(here);
      return scatter_in_batches(workspace_, inner, inner.loops[i], out);
    }
    // A second copy of a reduction's loops would cost more to compile than repeated rows cost to run.
    const bool repeats = !schedule_.reductions.empty() && tile.width == 1 && tile.unroll > 1;
    Accumulators none;
    tile_loop(exprs_, at_first_point(stage, depth)(stage.loops[i]), tile,
              repeats ? Remainder::kRepeat : Remainder::kNarrow, none, out,
              [&](const Turn& turn, Accumulators&, Statements& body) {
                turns_[i] = turn;
                if (!is_innermost && tile.size() == 1) fetch_next_stretches(stage, depth, body);
                descend(stage, depth + 1, body);
              });
  }

  void fetch_next_stretches(const Stage& stage, size_t depth, Statements& out) {
    const size_t i = schedule_.order[depth];
    std::vector<Loop> inside;
    for (const size_t j : std::span(schedule_.order).subspan(depth + 1)) inside.push_back(stage.loops[j]);
    for (Footprint& stretch : indexed_stretches(workspace_, stage, stage.loops[i], inside)) {
      stretch.origin = at_first_point(stage, depth).bind(stage.loops[i].id(), turns_[i].end)(stretch.origin);
      out.push_back(stretch.fetch_part(exprs_, 0, 1));
    }
  }

  // The tiles that use the panels take turns to fetch the next ones, a few lines between stretches of work: a
  // burst would stall them.
  std::optional<Interlude> fetch_upcoming(const Stage& stage) {
    Rewriter here = at_first_point(stage, stage.loops.size());
    Index tile = 0;
    Index tiles = 1;
    double lines = 0;
    double tiles_estimate = 1;
    for (const size_t i : std::span(schedule_.order).subspan(schedule_.panel_depth)) {
      const Loop loop = here(stage.loops[i]);
      const int size = schedule_.tiles[i].size();
      const bool is_static = loop.longest().is_constant();
      const Index count = ceil_div(is_static ? Index(static_cast<int64_t>(loop.trips)) : loop.extent(), size);
      tile = tile * count + floor_div(turns_[i].begin - loop.begin, size);
      tiles *= count;
      tiles_estimate *= std::ceil((is_static ? loop.trips : std::min(loop.trips, tuning::kFewRows)) / size);
    }
    for (const Footprint& rows : upcoming_) lines += estimate(rows.lines());
    if (upcoming_.empty() || tiles == 1) return std::nullopt;
    return Interlude{lines / tiles_estimate / tuning::kLinesPerInterlude,
                     [=, this](const Index& number, const Index& count, Statements& out) {
                       for (const Footprint& rows : upcoming_)
                         out.push_back(rows.fetch_part(exprs_, tile * count + number, tiles * count));
                     }};
  }

  // A scan along its vector loop carries the total in a register, and one operation apart from the rest.
  void scan_in_lanes(const Stage& stage, size_t depth, Statements& out) {
    const size_t scanned = schedule_.order[depth];
    const Tile tile = schedule_.tiles[scanned];
    const DType dtype = stage.writes.front().value->dtype;
    const bool is_float_sum = is_float(dtype) && stage.fold.combiner == ir::Combiner::kAdd;
    const ExprRef nothing =
        is_float_sum ? exprs_.constant(-0.0, dtype) : identities(exprs_, stage.fold, dtype, dtype).front();
    size_t rows = 1;
    for (const size_t i : std::span(schedule_.order).first(depth)) rows *= turns_[i].points.size();
    Accumulators totals(rows, {nothing, tile.width});
    const std::vector<int> from_last_lane(tile.width, tile.width - 1);
    tile_loop(exprs_, stage.loops[scanned], tile, Remainder::kSameWidth, totals, out,
              [&](const Turn& turn, Accumulators& sums, Statements& body) {
                turns_[scanned] = turn;
                Stage part = tile_of(stage);
                Rewriter dense = densify_loads(exprs_, part.roots(exprs_));
                for (size_t row = 0; row < rows; ++row) {
                  const ExprRef running =
                      scan_lanes(exprs_, stage.fold, {dense(part.writes[row].value)}, tile.width).front();
                  const ExprList before = {sums[row].value};
                  part.writes[row].value = accumulate(exprs_, stage.fold, before, {running}).front();
                  sums[row].value = accumulate(exprs_, stage.fold, before,
                                               {exprs_.shuffle(running, running, tile.width, from_last_lane)})
                                        .front();
                }
                body.emplace_back(Store{densify_stores(exprs_, part.writes)});
              });
  }

  // The stage's writes at one point of the tile, which `choice` gives for each loop.
  std::vector<Write> writes_at(const Stage& stage, const std::vector<size_t>& choice) {
    Rewriter at_point(exprs_);
    for (size_t i = 0; i < choice.size(); ++i)
      at_point.bind(stage.loops[i].id(), turns_[i].points[choice[i]]);
    std::vector<Write> writes;
    ExprList values;
    ExprList before;
    for (const Write& write : stage.writes) {
      writes.push_back({write.buffer, at_point(write.address), nullptr});
      values.push_back(at_point(write.value));
      if (stage.kind == Stage::Kind::kScatter)
        before.push_back(workspace_.load(write.buffer, writes.back().address));
    }
    if (stage.kind == Stage::Kind::kScatter) values = accumulate(exprs_, stage.fold, before, values);
    const bool is_running = stage.kind == Stage::Kind::kScan || stage.kind == Stage::Kind::kTotal;
    if (is_running && !has_ordered_lanes(stage)) values = continue_scan(stage, choice, values);
    for (size_t i = 0; i < writes.size(); ++i) writes[i].value = values[i];
    return writes;
  }

  // The element before this turn's holds the fold of all before it.
  ExprList continue_scan(const Stage& stage, const std::vector<size_t>& choice, ExprList values) {
    const size_t scanned = std::ranges::find_if(stage.loops, &Loop::ordered) - stage.loops.begin();
    const Turn& turn = turns_[scanned];

    Rewriter one_back(exprs_);
    for (size_t i = 0; i < choice.size(); ++i) {
      one_back.bind(stage.loops[i].id(), i == scanned ? max(turn.begin - 1, 0) : turns_[i].points[choice[i]]);
    }
    ExprList before;
    for (const Write& write : stage.writes)
      before.push_back(workspace_.load(write.buffer, one_back(write.address)));
    const ExprList joined = accumulate(exprs_, stage.fold, before, values);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = exprs_.select(exprs_.guard(turn.begin - 1), joined[i], values[i]);
    return values;
  }

  // The writes of all the points that the open loops' turns cover.
  Stage tile_of(const Stage& stage) {
    // The vectors vary fastest: then a contraction holds them in registers while it broadcasts one row at a
    // time.
    std::vector<size_t> fastest_first(schedule_.order.rbegin(), schedule_.order.rend());
    std::ranges::stable_partition(fastest_first, [&](size_t i) { return schedule_.tiles[i].width > 1; });
    Stage tile;
    std::vector<size_t> choice(stage.loops.size());
    for (bool more = true; more;) {
      std::ranges::move(writes_at(stage, choice), std::back_inserter(tile.writes));
      more = std::ranges::any_of(fastest_first, [&](size_t i) {
        return (choice[i] = (choice[i] + 1) % turns_[i].points.size()) != 0;
      });
    }
    return tile;
  }

  // For each reduction that a guard can make useless, an index that is negative if the whole tile is so.
  absl::flat_hash_map<VariableId, Index> reductions_needed(const Stage& stage) {
    absl::flat_hash_map<VariableId, Index> needed;
    for (const auto& [reduction, slack] : guarded_reductions(stage.roots(exprs_))) {
      Rewriter at_best(exprs_);
      bool is_monotonic = true;
      for (size_t i = 0; i < stage.loops.size(); ++i) {
        const std::optional<Index> stride = exprs_.stride_of(slack, stage.loops[i].id());
        is_monotonic = is_monotonic && stride && stride->is_constant();
        if (is_monotonic)
          at_best.bind(stage.loops[i].id(), stride->constant() > 0 ? turns_[i].end - 1 : turns_[i].begin);
      }
      if (is_monotonic) needed[reduction->loops.front().id()] = at_best(slack);
    }
    return needed;
  }

  void store_tile(const Stage& stage, Statements& out) {
    Stage tile = tile_of(stage);
    Rewriter reduced = lower_reductions(workspace_, schedule_, tile.roots(exprs_), reductions_needed(stage),
                                        fetch_upcoming(stage), out);
    tile.rewrite(reduced);
    ExprList values;
    for (const Write& write : tile.writes) values.push_back(write.value);
    values = mask_clamped_loads(exprs_, workspace_.target, values);
    for (size_t i = 0; i < values.size(); ++i) tile.writes[i].value = values[i];
    Rewriter dense = densify_loads(exprs_, tile.roots(exprs_));
    tile.rewrite(dense);
    if (std::ranges::any_of(schedule_.tiles, &Tile::is_joined)) {
      const int width = lane_width(*lane_in(turns_[schedule_.vector_loop()].points.front()));
      tile.writes = join_rows(exprs_, tile.writes, stage.writes.size(), width);
    }
    out.emplace_back(Store{densify_stores(exprs_, tile.writes)});
  }

  Workspace& workspace_;
  Exprs& exprs_;
  const Schedule& schedule_;
  std::vector<Turn> turns_;  // For each loop that is open.
  std::vector<Footprint> upcoming_;
};

}  // namespace

void lower_stage(Workspace& workspace, const Stage& stage, const Schedule& schedule, Statements& out) {
  StageNest(workspace, schedule).descend(stage, 0, out);
}

}  // namespace lazuli::plan
