#include "lazuli/lowering/plan/stage_loops.h"

#include <algorithm>
#include <cmath>

#include "lazuli/lowering/plan/fold.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/reduction_loops.h"
#include "lazuli/lowering/plan/shuffles.h"
#include "lazuli/lowering/plan/tile_loop.h"

namespace lazuli::plan {
namespace {

constexpr double kLargestUnfetchedOperand = 256 * 1024;

// What the vector loop's next turn will pack.
struct NextPanel {
  Loop rows;
  int64_t columns;
  Prefetch first;  // In each row.
};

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
    const bool is_innermost_ordered = stage.loops[i].ordered && depth + 1 == stage.loops.size();
    if (is_innermost_ordered && stage.kind == Stage::Kind::kScan && tile.width > 1)
      return scan_in_lanes(stage, depth, out);
    if (is_innermost_ordered && gains_from_batches(stage, stage.loops[i]))
      return scatter_in_batches(stage, depth, out);
    // A second copy of a reduction's loops would cost more to compile than repeated rows cost to run.
    const bool repeats = !schedule_.reductions.empty() && tile.width == 1 && tile.unroll > 1;
    Accumulators none;
    tile_loop(exprs_, at_first_point(stage, depth)(stage.loops[i]), tile,
              repeats ? Remainder::kRepeat : Remainder::kNarrow, none, out,
              [&](const Turn& turn, Accumulators&, Statements& body) {
                turns_[i] = turn;
                if (!schedule_.packed.empty() && depth == schedule_.panel_depth)
                  prefetch_next_panels(stage.loops[i], tile, turn, body);
                descend(stage, depth + 1, body);
              });
  }

  // Each turn of the loop that reuses the panels fetches its share of the rows of the next ones.
  void prefetch_next_panels(const Loop& reuser, Tile tile, const Turn& turn, Statements& out) {
    const auto turns = static_cast<int64_t>(std::ceil(reuser.trips / tile.size()));
    const Index number = floor_div(turn.begin - reuser.begin, tile.size());
    for (const NextPanel& panel : next_panels_) {
      const Index share = ceil_div(panel.rows.end, turns);
      For rows{panel.rows.variable, number * share, min(number * share + share, panel.rows.end)};
      const int64_t line = kCacheLine / byte_width(workspace_.buffers[panel.first.buffer].dtype);
      for (int64_t column = 0; column < panel.columns; column += line) {
        rows.body.emplace_back(
            Prefetch{panel.first.buffer, panel.first.address + std::min(column + line, panel.columns) - 1});
      }
      out.emplace_back(std::move(rows));
    }
  }

  bool gains_from_batches(const Stage& stage, const Loop& loop) const {
    constexpr int64_t kFewestOperations = 4;
    if (stage.kind != Stage::Kind::kScatter || loop.trips < kShortestBatchedScatter) return false;
    const bool is_single_point =
        std::ranges::all_of(schedule_.tiles, [](const Tile& tile) { return tile.size() == 1; });
    return is_single_point &&
           std::ssize(stage.subexpressions(exprs_, Expr::Kind::kApply)) >= kFewestOperations;
  }

  // The addresses and values of a batch are computed in vectors, and only applied one by one.
  void scatter_in_batches(Stage stage, size_t depth, Statements& out) {
    constexpr int64_t kBatch = 256;
    Rewriter here = at_first_point(stage, depth);
    stage.rewrite(here);
    const Loop& whole = stage.loops[schedule_.order[depth]];
    For batch{exprs_.variable(whole.begin, whole.end - 1), whole.begin, whole.end, kBatch};
    Loop entry{exprs_.variable(0, kBatch - 1), 0, min(whole.end - batch.variable, kBatch),
               std::min<double>(kBatch, whole.trips)};
    Stage compute{.loops = {entry}};
    const auto keep = [&](ExprRef value) {
      const BufferId buffer = workspace_.new_scratch(value->dtype, kBatch, "a batch of updates");
      compute.writes.push_back({buffer, entry.variable, value});
      return workspace_.load(buffer, entry.variable);
    };
    const Index last = workspace_.buffers[stage.writes.front().buffer].elements - 1;
    const DType dtype = last.upper_bound() <= INT32_MAX ? kInt32 : kInt64;
    ExprRef address =
        exprs_.convert(exprs_.index(stage.writes.front().address,
                                    fits_32_bits(stage.writes.front().address) ? kInt32 : kInt64),
                       dtype);
    address =
        keep(stage.condition ? exprs_.select(stage.condition, address, exprs_.constant(-1, dtype)) : address);
    entry.ordered = true;
    Stage apply{.kind = Stage::Kind::kScatter, .loops = {entry}, .fold = stage.fold};
    if (stage.condition) apply.condition = exprs_.apply(Op::kGe, {address, exprs_.constant(0, dtype)});
    for (const Write& write : stage.writes)
      apply.writes.push_back({write.buffer, exprs_.data(address, 0, last), keep(write.value)});

    Rewriter to_entry(exprs_);
    compute.rewrite(to_entry.bind(whole.id(), batch.variable + entry.variable));
    for (const Stage& part : {compute, apply})
      lower_stage(workspace_, part, choose_schedule(workspace_, part), batch.body);
    out.emplace_back(std::move(batch));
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
    const std::vector<int> last_lane(tile.width, tile.width - 1);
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
                                               {exprs_.shuffle(running, running, tile.width, last_lane)})
                                        .front();
                }
                body.emplace_back(Store{densify_stores(exprs_, part.writes)});
              });
  }

  // Copies what this turn of the vector loop reads of each packed load; returns the stage reading the copies.
  Stage pack(Stage stage, size_t depth, Statements& out) {
    const size_t across =
        std::ranges::max_element(schedule_.tiles, {}, &Tile::width) - schedule_.tiles.begin();
    const Turn& turn = turns_[across];
    const int64_t columns = schedule_.tiles[across].size();
    next_panels_.clear();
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
        const BufferId panel = workspace_.new_scratch(load->dtype, rows * columns, "a packed panel");
        to_panels.replace(load,
                          workspace_.load(panel, row * columns + stage.loops[across].variable - turn.begin));

        // Hardware follows a dense row, but not a narrow strip of many.
        const bool is_strip =
            copy.loops.size() == 1 && exprs_.stride_of(load->index, stage.loops[across].id()) == Index(1);
        if (is_strip && estimate(workspace_.buffers[load->number].bytes()) > kLargestUnfetchedOperand) {
          Rewriter ahead = at_first_point(stage, depth);
          ahead.bind(stage.loops[across].id(), turn.end);
          next_panels_.push_back({ahead(copy.loops.front()),
                                  columns,
                                  {static_cast<BufferId>(load->number), ahead(load->index)}});
        }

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
    if (schedule_.tiles[scanned].width > 1) return values;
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

  // For each reduction that a guard can make useless, an index that is negative if it does so for the whole
  // tile.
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
    Rewriter reduced = lower_reductions(exprs_, schedule_, tile.roots(exprs_), reductions_needed(stage), out);
    tile.rewrite(reduced);
    Rewriter dense = densify_loads(exprs_, tile.roots(exprs_));
    tile.rewrite(dense);
    out.emplace_back(Store{densify_stores(exprs_, tile.writes)});
  }

  Workspace& workspace_;
  Exprs& exprs_;
  const Schedule& schedule_;
  std::vector<Turn> turns_;  // For each loop that is open.
  std::vector<NextPanel> next_panels_;
};

}  // namespace

void lower_stage(Workspace& workspace, const Stage& stage, const Schedule& schedule, Statements& out) {
  StageNest(workspace, schedule).descend(stage, 0, out);
}

}  // namespace lazuli::plan
