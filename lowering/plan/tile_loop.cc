#include "lazuli/lowering/plan/tile_loop.h"

#include <bit>

namespace lazuli::plan {
namespace {

class Tiler {
 public:
  Tiler(Exprs& exprs, Tile tile, Remainder remainder, Accumulators& accumulators, Statements& out,
        TurnBody body)
      : exprs_(exprs),
        tile_(tile),
        remainder_(remainder),
        accumulators_(accumulators),
        out_(out),
        body_(body) {}

  void cover(const Loop& loop) {
    const int size = tile_.size();
    const Index extent = loop.extent();
    if (surely_less_equal(extent, 0)) return;
    const bool has_full_blocks = loop.last_block && static_cast<int64_t>(loop.trips) % size == 0;
    std::optional<int64_t> rest;
    if (has_full_blocks) rest = *loop.last_block % size;
    if (const Index remainder = mod(extent, size); remainder.is_constant()) rest = remainder.constant();

    if (remainder_ == Remainder::kRepeat && rest != 0) {
      return repeat(loop.begin, loop.end, size, [&](const Index& at) {
        Turn turn = constant_turn(at, size);
        for (Index& point : turn.points) point = min(point, loop.end - 1);
        return turn;
      });
    }
    repeat(loop.begin, loop.end - (size - 1), size, [&](const Index& at) { return constant_turn(at, size); });
    if (rest == 0) return;
    const auto covered_by = [&](int step) { return loop.begin + floor_div(max(extent, 0), step) * step; };
    const auto finish = [&](int step, int64_t length) {
      repeat(covered_by(step), loop.end, step, [&](const Index& at) { return constant_turn(at, length); });
    };
    if (rest) return finish(size, *rest);
    // Single registers, so that a masked access stays one instruction.
    const int width = narrowest();
    const Index odd = mod(extent, width);
    if (!odd.is_constant()) {
      return repeat(covered_by(size), loop.end, width, [&](const Index& at) {
        const Index count = min(loop.end - at, width);
        return Turn{at, at + count, {at + lanes(width, count)}};
      });
    }
    repeat(covered_by(size), loop.end - odd, width,
           [&](const Index& at) { return constant_turn(at, width); });
    if (odd != 0) finish(width, odd.constant());
  }

 private:
  int narrowest() const {
    return remainder_ == Remainder::kNarrow && tile_.tail_width > 0 ? tile_.tail_width : tile_.width;
  }

  Turn constant_turn(const Index& begin, int64_t length) const {
    Turn turn{begin, begin + length};
    for (int64_t offset = 0; offset < length;) {
      auto count = static_cast<unsigned>(std::min<int64_t>(tile_.width, length - offset));
      if (count > narrowest()) count = std::bit_floor(count);
      const int width =
          remainder_ == Remainder::kSameWidth ? tile_.width : static_cast<int>(std::bit_ceil(count));
      turn.points.push_back(begin + offset + (width == 1 ? 0 : lanes(width, count)));
      offset += count;
    }
    return turn;
  }

  void repeat(const Index& begin, const Index& end, int64_t step,
              absl::FunctionRef<Turn(const Index&)> turn_at) {
    const Index extent = end - begin;
    if (surely_less_equal(extent, 0)) return;
    if (extent.is_constant() && extent.constant() <= step) return body_(turn_at(begin), accumulators_, out_);
    For loop{exprs_.variable(begin, end - 1), begin, end, step};
    Accumulators inside = accumulators_;
    for (Accumulator& accumulator : inside) {
      const auto new_register = [&] {
        return exprs_.new_register(accumulator.value->dtype, accumulator.width);
      };
      loop.carried.push_back(
          {.inside = new_register(), .after = new_register(), .initial = accumulator.value});
      accumulator.value = loop.carried.back().inside;
    }
    body_(turn_at(loop.variable), inside, loop.body);
    for (size_t i = 0; i < inside.size(); ++i) {
      loop.carried[i].next = inside[i].value;
      accumulators_[i].value = loop.carried[i].after;
    }
    out_.emplace_back(std::move(loop));
  }

  Exprs& exprs_;
  Tile tile_;
  Remainder remainder_;
  Accumulators& accumulators_;
  Statements& out_;
  TurnBody body_;
};

}  // namespace

void tile_loop(Exprs& exprs, const Loop& loop, Tile tile, Remainder remainder, Accumulators& accumulators,
               Statements& out, TurnBody body) {
  Tiler(exprs, tile, remainder, accumulators, out, body).cover(loop);
}

}  // namespace lazuli::plan
