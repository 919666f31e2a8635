#include "lazuli/lowering/plan/shuffles.h"

#include <algorithm>

#include "lazuli/lowering/plan/fold.h"

namespace lazuli::plan {
namespace {

ExprList shuffle_each(Exprs& exprs, const ExprList& a, const ExprList& b, int width,
                      const std::vector<int>& mask) {
  ExprList results;
  for (size_t i = 0; i < a.size(); ++i) results.push_back(exprs.shuffle(a[i], b[i], width, mask));
  return results;
}

}  // namespace

std::vector<int> mask_of(int width, absl::FunctionRef<int(int lane)> source) {
  std::vector<int> mask(width);
  for (int lane = 0; lane < width; ++lane) mask[lane] = source(lane);
  return mask;
}

ExprRef take_lanes(Exprs& exprs, ExprRef a, ExprRef b, int width, int first, int count) {
  return exprs.shuffle(a, b, width, mask_of(count, [&](int lane) { return first + lane; }));
}

ExprRef side_by_side(Exprs& exprs, ExprList parts, int width) {
  for (; parts.size() > 1; width *= 2) {
    for (size_t i = 0; i < parts.size() / 2; ++i)
      parts[i] = take_lanes(exprs, parts[2 * i], parts[2 * i + 1], width, 0, 2 * width);
    parts.resize(parts.size() / 2);
  }
  return parts.front();
}

ExprRef collect_lanes(Exprs& exprs, const ExprList& sources, int width,
                      absl::FunctionRef<std::pair<int, int>(int)> source) {
  ExprRef result = sources.front();
  for (int next = sources.size() == 1 ? 0 : 1; next < std::ssize(sources); ++next) {
    result =
        exprs.shuffle(result, sources[next], width, mask_of(width, [&](int lane) {
                        const auto [from, from_lane] = source(lane);
                        return from == next ? width + from_lane : from == 0 && next == 1 ? from_lane : lane;
                      }));
  }
  return result;
}

ExprList fold_lanes(Exprs& exprs, const Fold& fold, std::vector<ExprList> rows, int width) {
  const int result_width = static_cast<int>(rows.size());
  for (int distance = 1; distance < width; distance *= 2) {
    // Pairs of lanes within each group first, and then pairs of groups.
    const int unit = distance < kGroup ? 1 : kGroup;
    const int span = distance < kGroup ? std::min(kGroup, width) : width;
    const auto side = [&](int odd) {
      return mask_of(width, [&](int lane) {
        const int within = lane % span;
        return within / (span / 2) * width + lane - within + (within % (span / 2) / unit * 2 + odd) * unit +
               lane % unit;
      });
    };
    std::vector<ExprList> halved;
    for (size_t i = 0; i < rows.size(); i += 2) {
      const ExprList& partner = rows[std::min(i + 1, rows.size() - 1)];
      halved.push_back(merge(exprs, fold, shuffle_each(exprs, rows[i], partner, width, side(0)),
                             shuffle_each(exprs, rows[i], partner, width, side(1))));
    }
    rows = std::move(halved);
  }
  if (result_width == width) return rows.front();
  return shuffle_each(exprs, rows.front(), rows.front(), width,
                      mask_of(result_width, [](int lane) { return lane; }));
}

ExprList scan_lanes(Exprs& exprs, const Fold& fold, ExprList values, int width) {
  for (int half = 1; half < width; half *= 2) {
    // In each block, the upper half takes in the last lane of the lower.
    const auto last_of_lower = mask_of(width, [&](int lane) { return (lane & ~(2 * half - 1)) + half - 1; });
    const ExprList joined =
        accumulate(exprs, fold, shuffle_each(exprs, values, values, width, last_of_lower), values);
    values = shuffle_each(exprs, values, joined, width,
                          mask_of(width, [&](int lane) { return (lane & half) != 0 ? width + lane : lane; }));
  }
  return values;
}

}  // namespace lazuli::plan
