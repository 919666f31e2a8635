#include "lazuli/lowering/plan/schedule.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <bit>

#include "lazuli/lowering/plan/cost_model.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

class Search {
 public:
  Search(const Workspace& workspace, const Stage& stage) : stage_(stage), model_(workspace, stage) {
    for (const Loop& loop : stage.loops) {
      const bool decides_condition = stage.condition != nullptr && stage.condition->depends_on(loop.id());
      can_tile_.push_back(loop.trips > 1 && !decides_condition &&
                          !shapes_other_loops(workspace.exprs, stage, loop));
    }
    consider(with_tiny_loops_unrolled(-1), -1);
    for (int i = 0; i < std::ssize(stage.loops); ++i) {
      const bool scans_in_lanes =
          stage.kind == Stage::Kind::kScan && stage.fold.may_reorder() && i + 1 == std::ssize(stage.loops);
      if (can_tile_[i] && (!stage.loops[i].ordered || scans_in_lanes)) consider_lanes_on(i);
    }
  }

  std::optional<Schedule> best;

 private:
  std::vector<Tile> with_tiny_loops_unrolled(int vector_loop) const {
    std::vector<Tile> tiles(stage_.loops.size());
    size_t copies = 1;
    for (int i = static_cast<int>(tiles.size()) - 1; i >= 0; --i) {
      if (i == vector_loop || !can_tile_[i] || !stage_.loops[i].is_tiny()) continue;
      const auto extent = static_cast<size_t>(stage_.loops[i].trips);
      if (copies * extent > tuning::kMostTinyCopies ||
          copies * extent * model_.operation_count() > tuning::kMostUnrolledOperations)
        break;
      copies *= extent;
      tiles[i].unroll = static_cast<int>(extent);
    }
    return tiles;
  }

  void consider_lanes_on(int loop) {
    const std::vector<Tile> unrolled = with_tiny_loops_unrolled(loop);
    consider_lanes_on(loop, unrolled);
    // A reduction may have better use for the registers.
    const bool has_copies = std::ranges::any_of(unrolled, [](const Tile& tile) { return tile.unroll > 1; });
    if (model_.has_reduction() && has_copies) consider_lanes_on(loop, std::vector<Tile>(unrolled.size()));
  }

  void consider_lanes_on(int loop, std::vector<Tile> tiles) {
    const double trips = stage_.loops[loop].trips;
    const int needed = static_cast<int>(std::bit_ceil(static_cast<uint64_t>(std::min(trips, kMostLanes))));
    const int native = std::min(model_.native_width(), needed);
    const auto try_tile = [&](Tile tile) {
      tiles[loop] = tile;
      consider(tiles, loop);
    };
    try_tile({1, native});
    if (!model_.has_reduction()) {
      for (int width = 2 * native; width <= std::min({4.0 * native, kMostLanes, trips}); width *= 2)
        try_tile({1, width, native});
      if (loop > 0 && loop + 1 == std::ssize(tiles)) consider_joined_rows(needed);
      return;
    }
    if (native > 2) try_tile({1, native / 2});
    for (const int unroll : {2, 3, 4, 8}) {
      if ((unroll - 1) * native < trips) try_tile({unroll, native});
    }
  }

  // If one vector of `width` lanes covers the last loop, several turns of the loop before it can share a
  // wider one.
  void consider_joined_rows(int width) {
    std::vector<Tile> tiles(stage_.loops.size());
    const size_t rows = tiles.size() - 2;
    const Loop& last = stage_.loops.back();
    if (!can_tile_[rows] || stage_.loops[rows].ordered || last.ordered || !last.extent().is_constant() ||
        width < std::max(last.trips, 2.0))
      return;
    tiles.back().width = width;
    for (int count = 2; count * width <= 4 * model_.native_width() && count <= stage_.loops[rows].trips;
         count *= 2) {
      tiles[rows] = {.unroll = count, .is_joined = true};
      price(tiles);
    }
  }

  // Tries these tiles alone, and with one more loop unrolled.
  void consider(const std::vector<Tile>& tiles, int vector_loop) {
    price(tiles);
    for (int i = 0; i < std::ssize(tiles); ++i) {
      const Loop& loop = stage_.loops[i];
      if (i == vector_loop || !can_tile_[i] || loop.ordered || tiles[i].unroll > 1) continue;
      if (!model_.has_reduction() && (vector_loop < 0 || !model_.is_transposed(i, vector_loop))) continue;
      for (const int unroll : {2, 3, 4, 5, 6, 7, 8, 12, 16}) {
        if (unroll > loop.trips || (!model_.has_reduction() && unroll % kTransposedRun != 0)) continue;
        std::vector<Tile> unrolled = tiles;
        unrolled[i].unroll = unroll;
        price(std::move(unrolled));
      }
    }
  }

  void price(std::vector<Tile> tiles) {
    const auto score = [](const Schedule& s) {
      return s.cycles * (1 + s.instructions / tuning::kCostlyTile);
    };
    Schedule schedule = model_.complete(std::move(tiles));
    if (!best || score(schedule) < score(*best)) best = std::move(schedule);
  }

  const Stage& stage_;
  CostModel model_;
  std::vector<bool> can_tile_;
};

void append_tile(std::string& text, const Tile& tile) {
  if (tile.unroll > 1) absl::StrAppend(&text, tile.is_joined ? " joined " : " unrolled ", tile.unroll);
  if (tile.width > 1) absl::StrAppend(&text, " in ", tile.width, " lanes");
}

}  // namespace

int Schedule::vector_loop() const {
  const auto found = std::ranges::find_if(tiles, [](const Tile& tile) { return tile.width > 1; });
  return found == tiles.end() ? -1 : static_cast<int>(found - tiles.begin());
}

Schedule choose_schedule(const Workspace& workspace, const Stage& stage) {
  return *Search(workspace, stage).best;
}

std::string describe(const Stage& stage, const Schedule& schedule) {
  constexpr const char* kKinds[] = {"map", "scan", "total", "update", "scatter"};
  std::string text = absl::StrCat(kKinds[static_cast<int>(stage.kind)], " [");
  for (const size_t i : schedule.order) {
    absl::StrAppend(&text, i == schedule.order.front() ? "" : ", ", stage.loops[i].trips);
    append_tile(text, schedule.tiles[i]);
  }
  text += "]";
  if (!schedule.reductions.empty()) absl::StrAppend(&text, ", ", schedule.reductions.size(), " reduced");
  if (!schedule.packed.empty()) absl::StrAppend(&text, ", ", schedule.packed.size(), " packed");
  return text;
}

}  // namespace lazuli::plan
