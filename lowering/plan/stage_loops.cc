#include "lazuli/lowering/plan/stage_loops.h"

#include <algorithm>

#include "lazuli/lowering/plan/fold.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/reduction_loops.h"
#include "lazuli/lowering/plan/shuffles.h"
#include "lazuli/lowering/plan/tile_loop.h"

namespace lazuli::plan {
namespace {

class StageNest {
 public:
  StageNest(Workspace& workspace, const Schedule& schedule)
      : workspace_(workspace), exprs_(workspace.exprs), schedule_(schedule), turns_(schedule.tiles.size()) {}

  // Appends the loops from order[depth] on.
  void descend(const Stage& stage, size_t depth, Statements& out) {
    if (!schedule_.packed.empty() && depth == schedule_.panel_depth)
      return open_loop(pack(stage, depth, out), depth, out);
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

  void open_loop(const Stage& stage, size_t depth, Statements& out) {
    if (depth == stage.loops.size()) return store_tile(stage, out);
    const size_t i = schedule_.order[depth];
    const Tile tile = schedule_.tiles[i];
    // A second copy of a reduction's loops would cost more to compile than repeated rows cost to run.
    const bool repeats = !schedule_.reductions.empty() && tile.width == 1 && tile.unroll > 1;
    Accumulators none;
    tile_loop(exprs_, at_first_point(stage, depth)(stage.loops[i]), tile,
              repeats ? Remainder::kRepeat : Remainder::kNarrow, none, out,
              [&](const Turn& turn, Accumulators&, Statements& body) {
                turns_[i] = turn;
                descend(stage, depth + 1, body);
              });
  }

  // Copies what this turn of the vector loop reads of each packed load; returns the stage reading the copies.
  Stage pack(Stage stage, size_t depth, Statements& out) {
    const size_t across =
        std::ranges::max_element(schedule_.tiles, {}, &Tile::width) - schedule_.tiles.begin();
    const Turn& turn = turns_[across];
    const int64_t columns = schedule_.tiles[across].size();
    Rewriter to_panels(exprs_);
    for (const ExprRef reduction : stage.subexpressions(exprs_, Expr::Kind::kReduce)) {
      for (const ExprRef load : streamed_loads(reduction)) {
        if (std::ranges::count(schedule_.packed, load) == 0) continue;
        Stage copy;
        Index row = 0;
        Index rows = 1;
        for (const Loop& loop : reduction->loops) {
          if (!load->depends_on(loop.id())) continue;
          const Index longest = loop.variable.as_atom()->second + 1;
          copy.loops.push_back(loop);
          row = row * longest + loop.variable;
          rows *= longest;
        }
        const BufferId panel = workspace_.new_buffer(load->dtype, rows * columns, "a packed panel");
        workspace_.buffers[panel].home = BufferInfo::Home::kScratch;
        to_panels.replace(load,
                          workspace_.load(panel, row * columns + stage.loops[across].variable - turn.begin));

        Loop& column = copy.loops.emplace_back(exprs_.loop(turn.end - turn.begin));
        column.trips = std::min<double>(column.end.upper_bound(), columns);
        copy.writes.push_back({panel, row * columns + column.variable, load});
        Rewriter here = at_first_point(stage, depth);
        copy.rewrite(here.bind(stage.loops[across].id(), turn.begin + column.variable));
        merge_loops(exprs_, copy, 0);
        lower_stage(workspace_, copy, choose_schedule(workspace_, copy), out);
      }
    }
    stage.rewrite(to_panels);
    return stage;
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
    if (stage.kind == Stage::Kind::kScan) values = continue_scan(stage, choice, values);
    for (size_t i = 0; i < writes.size(); ++i) writes[i].value = values[i];
    return writes;
  }

  // The element before this turn's holds the fold of all before it.
  ExprList continue_scan(const Stage& stage, const std::vector<size_t>& choice, ExprList values) {
    const size_t scanned = std::ranges::find_if(stage.loops, &Loop::ordered) - stage.loops.begin();
    const Turn& turn = turns_[scanned];
    if (const ir::AtomPtr lane = lane_in(turn.points.front()))
      values = scan_lanes(exprs_, stage.fold, values, lane_width(*lane));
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

  void store_tile(const Stage& stage, Statements& out) {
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
    Rewriter reduced = lower_reductions(exprs_, schedule_, tile.roots(exprs_), out);
    tile.rewrite(reduced);
    Rewriter dense = densify_loads(exprs_, tile.roots(exprs_));
    tile.rewrite(dense);
    out.emplace_back(Store{densify_stores(exprs_, tile.writes)});
  }

  Workspace& workspace_;
  Exprs& exprs_;
  const Schedule& schedule_;
  std::vector<Turn> turns_;  // For each loop that is open.
};

}  // namespace

void lower_stage(Workspace& workspace, const Stage& stage, const Schedule& schedule, Statements& out) {
  StageNest(workspace, schedule).descend(stage, 0, out);
}

}  // namespace lazuli::plan
