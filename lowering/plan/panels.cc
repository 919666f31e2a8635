#include "lazuli/lowering/plan/panels.h"

#include <algorithm>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/constant_panels.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/stage_loops.h"

namespace lazuli::plan {
namespace {

// Nothing if the load is not evenly spaced.
std::optional<Footprint> footprint_of(const Exprs& exprs, ExprRef load, std::vector<Loop> loops) {
  std::erase_if(loops, [&](const Loop& loop) { return !load->depends_on(loop.id()); });
  const auto is_even = [&](const Loop& loop) { return exprs.stride_of(load->index, loop.id()).has_value(); };
  if (loops.empty() || !std::ranges::all_of(loops, is_even)) return std::nullopt;
  const auto stride_along = [&](const Loop& loop) { return *exprs.stride_of(load->index, loop.id()); };
  const auto is_backward = [&](const Loop& loop) { return stride_along(loop).upper_bound() < 0; };
  const auto distance = [&](const Loop& loop) { return stride_along(loop) * (is_backward(loop) ? -1 : 1); };
  std::ranges::stable_sort(loops, {}, [&](const Loop& loop) { return estimate(distance(loop)); });

  Footprint rows{load->buffer(), kCacheLine / byte_width(load->dtype), load->index, 1};
  for (const Loop& loop : loops) {
    rows.origin +=
        stride_along(loop) * ((is_backward(loop) ? loop.longest() - 1 : loop.begin) - loop.variable);
    const bool extends_run = surely_less_equal(distance(loop), rows.run + rows.line) ||
                             estimate(distance(loop)) <= estimate(rows.run);
    if (rows.counts.empty() && extends_run) {
      rows.run += distance(loop) * (loop.longest() - 1);
    } else {
      rows.counts.insert(rows.counts.begin(), loop.longest());
      rows.strides.insert(rows.strides.begin(), distance(loop));
    }
  }
  return rows;
}

class Packer {
 public:
  Packer(Workspace& workspace, const Stage& stage, const Schedule& schedule, const Turn& turn,
         const Rewriter& here)
      : workspace_(workspace),
        exprs_(workspace.exprs),
        stage_(stage),
        across_(stage.loops[schedule.vector_loop()]),
        columns_(schedule.tiles[schedule.vector_loop()].size()),
        turn_(turn),
        here_(here) {}

  // Returns what reads the operand from its panel.
  ExprRef pack(ExprRef reduction, ExprRef operand, Statements& out) {
    std::vector<Loop> rows = loops_of(workspace_, operand, reduction->loops);
    if (const auto packed = pack_constant(workspace_, operand, stage_.loops, across_, rows, columns_)) {
      const Index panel = floor_div(turn_.begin, columns_);
      const Index start = packed->start + panel * packed->panel_size;
      add_upcoming({packed->buffer, kCacheLine / byte_width(operand->dtype),
                    Rewriter(here_)(start + packed->panel_size), packed->panel_size});
      return workspace_.load(packed->buffer,
                             start + packed->row * columns_ + across_.variable - panel * columns_);
    }
    note_next_reads(operand, rows);
    Index row = 0;
    Index row_count = 1;
    for (const Loop& loop : rows) {
      row = row * loop.longest() + loop.variable;
      row_count *= loop.longest();
    }
    const BufferId panel = workspace_.new_scratch(operand->dtype, row_count * columns_, "a packed panel");
    Stage copy{.loops = std::move(rows)};
    Loop& column = copy.loops.emplace_back(exprs_.loop(turn_.end - turn_.begin));
    column.trips = std::min<double>(column.end.upper_bound(), columns_);
    copy.writes.push_back({panel, row * columns_ + column.variable, operand});
    copy.rewrite(Rewriter(here_).bind(across_.id(), turn_.begin + column.variable));
    merge_loops(exprs_, copy, 0);
    lower_stage(workspace_, copy, choose_schedule(workspace_, copy), out);
    return workspace_.load(panel, row * columns_ + across_.variable - turn_.begin);
  }

  std::vector<Footprint> upcoming;

 private:
  void add_upcoming(Footprint rows) {
    const bool has_next = across_.variable.upper_bound() >= columns_;
    const bool is_cached =
        2 * estimate(workspace_.buffers[rows.buffer].bytes()) <= workspace_.target.l2_bytes;
    if (has_next && !is_cached) upcoming.push_back(std::move(rows));
  }

  void note_next_reads(ExprRef operand, std::vector<Loop> loops) {
    const Loop column = exprs_.loop(columns_);
    Rewriter ahead = here_;
    ahead.bind(across_.id(), turn_.end + column.variable);
    for (Loop& loop : loops) loop = ahead(loop);
    loops.push_back(column);
    for (const ExprRef load : post_order({&operand, 1})) {
      // The data in the next turn's addresses may lie out of bounds.
      if (load->kind != Expr::Kind::kLoad || !load->operands.empty() || !load->depends_on(across_.id()))
        continue;
      if (std::optional<Footprint> rows = footprint_of(exprs_, ahead(load), loops))
        add_upcoming(*std::move(rows));
    }
  }

  Workspace& workspace_;
  Exprs& exprs_;
  const Stage& stage_;
  const Loop& across_;
  int64_t columns_;
  const Turn& turn_;
  const Rewriter& here_;
};

}  // namespace

Index Footprint::lines_in_run() const { return max(ceil_div(run, line), 1); }

Statement Footprint::fetch_part(Exprs& exprs, const Index& number, const Index& parts) const {
  const Index share = ceil_div(lines(), max(parts, 1));
  const Index line_number = exprs.variable(0, lines() - 1);
  Shape shape = counts;
  shape.push_back(lines_in_run());
  const Shape position = unflatten(line_number, shape);
  // A run's first line is often the last of the run before it, which is why each hint names a line's end.
  Index address = origin + min(position.back() * line + line, run) - 1;
  for (size_t d = 0; d < counts.size(); ++d) address += position[d] * strides[d];
  return For{
      line_number, number * share, min(number * share + share, lines()), 1, {}, {Prefetch{buffer, address}}};
}

PackedStage pack_panels(Workspace& workspace, const Stage& stage, const Schedule& schedule, const Turn& turn,
                        const Rewriter& here, Statements& out) {
  Packer packer(workspace, stage, schedule, turn, here);
  Rewriter to_panels(workspace.exprs);
  for (const ExprRef reduction : stage.subexpressions(workspace.exprs, Expr::Kind::kReduce)) {
    for (const ExprRef operand : post_order(reduction->inputs())) {
      if (ir::contains(schedule.packed, operand))
        to_panels.replace(operand, packer.pack(reduction, operand, out));
    }
  }
  PackedStage packed{stage, std::move(packer.upcoming)};
  packed.stage.rewrite(to_panels);
  return packed;
}

}  // namespace lazuli::plan
