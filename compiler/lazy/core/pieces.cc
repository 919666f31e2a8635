#include "lazuli/compiler/lazy/core/pieces.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>

#include "lazuli/compiler/lazy/core/liveness.h"

namespace lazuli::lazy {
namespace {

// In the units of Recipe::weight. The first takes over half a second to compile, and is more than a chain of
// plain ops gathers before it is flushed.
constexpr int64_t kLargeGraphWeight = 1600;
constexpr int64_t kPieceWeight = 128;
constexpr int64_t kLeastRepeats = 16;
constexpr int64_t kLeastSaving = 3;

// Positions in a walk.
using Positions = std::vector<uint32_t>;

int64_t weight_of(const Node& node) {
  if (!node.is_pending()) return 0;
  int64_t weight = node.recipe->weight + std::ssize(node.operands);
  for (const BodyPtr& body : node.bodies) weight += std::ssize(body->graph->nodes());
  return weight;
}

int64_t weight_of(std::span<const Visit> visits) {
  int64_t weight = 0;
  for (const Visit& visit : visits) weight += weight_of(*visit.node);
  return weight;
}

// The occurrences of the op that most likely ends a loop's step: of those that repeat, the smallest and last.
Positions find_step_ends(std::span<const Visit> visits) {
  absl::flat_hash_map<uint32_t, Positions> by_hash;
  for (uint32_t i = 0; i < visits.size(); ++i) {
    const Node& node = *visits[i].node;
    if (node.is_pending() && is_cut_point(node)) by_hash[node.hash].push_back(i);
  }
  const auto cost = [&](const Positions& ends) {
    return std::pair(visits[ends.back()].node->byte_count(), visits.size() - ends.back());
  };
  Positions best;
  for (auto& [hash, ends] : by_hash) {
    if (std::ssize(ends) >= kLeastRepeats && (best.empty() || cost(ends) < cost(best)))
      best = std::move(ends);
  }
  return best;
}

// Where each piece starts, and then the walk's end.
Positions find_bounds(std::span<const Visit> visits, int64_t weight) {
  const Positions step_ends = find_step_ends(visits);
  // A power of two, so that longer and shorter runs of one loop have the same pieces.
  const size_t steps = std::bit_floor(std::max<size_t>(step_ends.size() * kPieceWeight / weight, 1));
  Positions bounds = {0};
  for (size_t done = steps; done < step_ends.size(); done += steps) bounds.push_back(step_ends[done - 1] + 1);
  bounds.push_back(visits.size());
  return bounds;
}

int64_t weight_of_distinct_pieces(std::span<const Visit> visits, const Positions& bounds) {
  absl::flat_hash_set<size_t> seen;
  int64_t weight = 0;
  for (size_t i = 1; i < bounds.size(); ++i) {
    const std::span<const Visit> piece = visits.subspan(bounds[i - 1], bounds[i] - bounds[i - 1]);
    size_t hash = 0;
    for (const Visit& visit : piece) {
      if (visit.node->is_pending()) hash = absl::HashOf(hash, visit.node->op_hash);
    }
    if (seen.insert(hash).second) weight += weight_of(piece);
  }
  return weight;
}

// Finds the roots of the pieces, from the last piece to the first.
class RootFinder {
 public:
  explicit RootFinder(const Walk& walk)
      : walk_(walk), last_use_(walk.visits().size()), is_computed_(walk.visits().size()) {}

  // The values of [begin, end) that nothing else there computes on its way. The next piece ends at
  // `next_end`.
  Positions roots_of(uint32_t begin, uint32_t end, uint32_t next_end) {
    Positions roots;
    for (uint32_t i = end; i-- > begin;) {
      const Visit& visit = walk_.visits()[i];
      if (!visit.node->is_pending()) continue;
      const bool is_stored = is_cut_point(*visit.node);
      if (is_stored && !is_computed_[i]) roots.push_back(i);
      if (is_stored && last_use_[i] >= next_end) lasting_bytes_ += visit.node->byte_count();
      for (const uint32_t operand : walk_.operands_of(visit)) {
        last_use_[operand] = std::max(last_use_[operand], is_stored ? i : std::max(i, last_use_[i]));
        if (operand >= begin && (is_stored || is_computed_[i])) is_computed_[operand] = true;
      }
    }
    std::ranges::reverse(roots);
    return roots;
  }

  // Of the values that outlast the piece after their own, and so pile up.
  int64_t lasting_bytes() const { return lasting_bytes_; }

 private:
  const Walk& walk_;
  Positions last_use_;
  std::vector<bool> is_computed_;
  int64_t lasting_bytes_ = 0;
};

int64_t bytes_in_and_out(const Walk& walk) {
  int64_t bytes = 0;
  for (const Visit& visit : walk.visits()) bytes += visit.node->buffer.size();
  for (const uint32_t root : walk.roots()) bytes += walk.visits()[root].node->byte_count();
  return bytes;
}

}  // namespace

std::vector<NodeRefs> find_pieces(const Walk& walk) {
  const std::span<const Visit> visits = walk.visits();
  if (std::ssize(visits) < kLeastRepeats) return {};
  const int64_t weight = weight_of(visits);
  if (weight < kLargeGraphWeight) return {};
  const Positions bounds = find_bounds(visits, weight);
  if (weight_of_distinct_pieces(visits, bounds) * kLeastSaving > weight) return {};

  RootFinder finder(walk);
  std::vector<Positions> roots(bounds.size() - 1);
  for (size_t i = roots.size(); i-- > 0;) {
    roots[i] = finder.roots_of(bounds[i], bounds[i + 1], bounds[std::min(i + 2, roots.size())]);
  }
  if (!is_affordable(finder.lasting_bytes(), bytes_in_and_out(walk))) return {};
  std::vector<NodeRefs> pieces(roots.size() - 1);
  for (size_t i = 0; i < pieces.size(); ++i) {
    for (const uint32_t root : roots[i]) pieces[i].emplace_back(*visits[root].node);
  }
  return pieces;
}

}  // namespace lazuli::lazy
