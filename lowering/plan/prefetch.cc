#include "lazuli/lowering/plan/prefetch.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

// Accesses to one buffer that differ by constants: elements `first` to `last` from `origin`.
struct Row {
  BufferId buffer;
  Index origin;
  int64_t first;
  int64_t last;
};

double turns_of(const For& loop) {
  const Index extent = loop.end - loop.begin;
  const bool is_counted = extent.as_atom() != nullptr && is_data(*extent.as_atom());
  const double trips = is_counted ? static_cast<double>(extent.upper_bound()) : estimate(extent);
  return std::ceil(trips / static_cast<double>(loop.step));
}

class Prefetcher {
 public:
  explicit Prefetcher(Workspace& workspace) : workspace_(workspace), exprs_(workspace.exprs) {}

  // `roots` are the values that the loop around `body` carries.
  void visit(Statements& body, ExprList roots) {
    std::vector<Row> rows;
    for (Statement& statement : body) {
      if (auto* branch = std::get_if<If>(&statement)) visit(branch->body, {});
      if (auto* loop = std::get_if<For>(&statement)) visit(*loop);
      const auto* store = std::get_if<Store>(&statement);
      for (const Write& write : store ? std::span(store->writes) : std::span<const Write>()) {
        roots.push_back(write.value);
        add_access(write.buffer, write.address, rows);
      }
    }
    for (const ExprRef expr : post_order(roots)) {
      if (expr->kind == Expr::Kind::kLoad) add_access(expr->buffer(), expr->index, rows);
    }
    Statements hints;
    for (const Row& row : rows) add_hints(row, hints);
    body.insert(body.begin(), hints.begin(), hints.end());
  }

 private:
  void visit(For& loop) {
    ExprList carried;
    for (const Carried& one : loop.carried) carried.push_back(one.next);
    open_.push_back(&loop);
    visit(loop.body, std::move(carried));
    open_.pop_back();
  }

  void add_access(BufferId buffer, const Index& address, std::vector<Row>& rows) const {
    if (exprs_.data_in(address).empty() || lane_stride(exprs_, address) != Index(1)) return;
    const Index bytes = workspace_.buffers[buffer].bytes();
    if (bytes.upper_bound() <= workspace_.target.l2_bytes) return;
    const ir::AtomPtr lane = lane_in(address);
    const int64_t first = address.constant();
    const Row access{buffer, address - Index(lane) - first, first, first + last_lane(*lane)};
    const auto is_near = [&](const Row& row) {
      return row.buffer == buffer && row.origin == access.origin && access.first <= row.last + 1 &&
             row.first <= access.last + 1;
    };
    const auto row = std::ranges::find_if(rows, is_near);
    if (row == rows.end()) return rows.push_back(access);
    *row = {buffer, row->origin, std::min(row->first, access.first), std::max(row->last, access.last)};
  }

  // Whether the data of a later turn can be read now.
  bool can_look_ahead(const For& loop, const ExprList& data) const {
    const absl::flat_hash_set<BufferId> stored = stored_in(loop.body);
    return std::ranges::none_of(post_order(data), [&](ExprRef expr) {
      return expr->kind == Expr::Kind::kRegister ||
             (expr->kind == Expr::Kind::kLoad && stored.contains(expr->number));
    });
  }

  // The row's origin in a later turn of the innermost loop that moves it and is long enough.
  std::optional<Index> origin_ahead(const Row& row, double bytes_per_turn) const {
    const ExprList data = exprs_.data_in(row.origin);
    Variables shaping;  // What the bounds of the loops further in depend on.
    for (const For* loop : std::views::reverse(open_)) {
      const VariableId id = id_of(loop->variable);
      if (ir::contains(shaping, id)) break;
      const bool moves = std::ranges::any_of(data, [&](ExprRef expr) { return expr->depends_on(id); });
      const double turns = std::ceil(tuning::kPrefetchDistance / bytes_per_turn);
      if (moves && turns_of(*loop) >= tuning::kFewestPrefetchedRounds * turns) {
        if (!can_look_ahead(*loop, data)) break;
        const Index later = min(loop->variable + static_cast<int64_t>(turns) * loop->step, loop->end - 1);
        return Rewriter(exprs_).bind(id, later)(row.origin);
      }
      bytes_per_turn *= turns_of(*loop);
      for (const Index& bound : {loop->begin, loop->end})
        std::ranges::copy(exprs_.variables_of(bound), std::back_inserter(shaping));
    }
    return std::nullopt;
  }

  void add_hints(const Row& row, Statements& hints) const {
    const int64_t element = byte_width(workspace_.buffers[row.buffer].dtype);
    const int64_t bytes = (row.last + 1 - row.first) * element;
    const std::optional<Index> origin = origin_ahead(row, static_cast<double>(std::max(bytes, kCacheLine)));
    if (!origin) return;
    for (int64_t offset = row.first; offset <= row.last; offset += kCacheLine / element)
      hints.emplace_back(Prefetch{row.buffer, *origin + offset, /*is_soon=*/true});
    const bool starts_on_line = exact_quotient((row.origin + row.first) * element, kCacheLine).has_value();
    if (!starts_on_line && bytes > kCacheLine)
      hints.emplace_back(Prefetch{row.buffer, *origin + row.last, true});
  }

  Workspace& workspace_;
  Exprs& exprs_;
  std::vector<const For*> open_;  // Outermost first.
};

}  // namespace

std::vector<Footprint> indexed_stretches(const Workspace& workspace, const Stage& stage, const Loop& loop,
                                         std::span<const Loop> inside) {
  std::vector<Footprint> stretches;
  const auto add = [&](BufferId buffer, const Index& address) {
    const auto with_data_at = [&](const Index Atom::* bound) {
      return address.substitute(
          [&](const Atom& leaf) { return is_data(leaf) ? std::optional(leaf.*bound) : std::nullopt; });
    };
    const Index origin = with_data_at(&Atom::first);
    if (origin == address || workspace.buffers[buffer].bytes().upper_bound() <= workspace.target.l2_bytes)
      return;
    const Variables moving = workspace.exprs.variables_of(origin);
    const auto is_open = [&](VariableId id) {
      return std::ranges::count(stage.loops, id, &Loop::id) > std::ranges::count(inside, id, &Loop::id);
    };
    if (!ir::contains(moving, loop.id()) || !std::ranges::all_of(moving, is_open)) return;
    const int64_t line = kCacheLine / byte_width(workspace.buffers[buffer].dtype);
    const int64_t most = workspace.target.l1_bytes / kCacheLine * line;
    const Index run = with_data_at(&Atom::second) + 1 - origin;
    const double lines = estimate(run) / static_cast<double>(line);
    const bool is_known = std::ranges::any_of(stretches, [&](const Footprint& other) {
      return other.buffer == buffer && (other.origin - origin).is_constant();
    });
    if (!is_known && workspace.exprs.variables_of(run).empty() && lines >= tuning::kFewestStretchLines &&
        estimate(run) <= static_cast<double>(most) && lines <= trips_of(inside))
      stretches.push_back({buffer, line, origin, min(run, most)});
  };
  for (const ExprRef load : stage.subexpressions(workspace.exprs, Expr::Kind::kLoad))
    add(load->buffer(), load->index);
  for (const Write& write : stage.writes) add(write.buffer, write.address);
  return stretches;
}

void prefetch_indexed_rows(Workspace& workspace, Statements& body) { Prefetcher(workspace).visit(body, {}); }

}  // namespace lazuli::plan
