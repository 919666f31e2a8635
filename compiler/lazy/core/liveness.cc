#include "lazuli/compiler/lazy/core/liveness.h"

#include <algorithm>
#include <ranges>

namespace lazuli::lazy {
namespace {

constexpr int64_t kLargeBufferBytes = 32 << 10;
constexpr int64_t kSliversPerBuffer = 4;
// On a mere guess, no value is stored that dwarfs the graph's inputs, such as all pairs of them.
constexpr int64_t kAlwaysAffordableBytes = 16 << 20;
constexpr int64_t kAffordableGrowth = 8;

bool has_several_results(const Node& node) { return node.recipe != nullptr && node.recipe->build == nullptr; }

bool is_source(const Node& node) {
  return std::ranges::all_of(node.operands, [](const NodeRef& operand) { return operand->is_host_scalar(); });
}

// Whether computing it again costs nothing. A view that a tensor holds could be a link in an endless chain.
bool is_free(const Node& node) {
  return node.recipe->is_free && (node.counts().holders == 0 || is_source(node));
}

class Chooser {
 public:
  Chooser(Walk& walk, Purpose purpose, Stores stores)
      : walk_(walk), purpose_(purpose), stores_(stores), keeps_all_held_(purpose == Purpose::kFlush) {}

  void choose() {
    const std::span<Visit> visits = walk_.visits();
    for (const uint32_t root : walk_.roots()) visits[root].is_output = true;
    for (const Visit& visit : visits) look_for_carried_values(visit);
    for (Visit& visit : std::views::reverse(visits)) {
      const Node::Counts counts = visit.node->counts();
      const bool is_held = counts.holders > 0;
      const bool is_used_outside = counts.references - counts.holders > visit.uses;
      visit.survives |= is_held || is_used_outside;
      visit.is_needed |= is_used_outside;
      if (visit.node->is_filled()) {
        visit.is_donated = !visit.survives && visit.node->was_overwritten && visit.node->buffer.is_unique() &&
                           purpose_ != Purpose::kBlame;
      } else {
        visit.node->history.was_shared |= is_held || is_used_outside || visit.uses > 1;
        decide(visit, is_held);
        visit.node->history.was_computed = true;
      }
    }
  }

 private:
  // Finds the values that an earlier step of a loop left for this one.
  void look_for_carried_values(const Visit& visit) {
    const Node& node = *visit.node;
    if (node.is_filled() && node.history.was_kept) carried_.push_back(&node);
    if (node.history.was_computed) return;
    for (const uint32_t position : walk_.operands_of(visit)) {
      Visit& operand = walk_.visits()[position];
      const Node& value = *operand.node;
      if (!value.history.was_computed || !value.is_pending() || operand.is_recomputed || is_free(value))
        continue;
      operand.is_recomputed = true;
      carried_.push_back(&value);
      // Its variable has moved on, so this is a loop whose state is not known yet. The next step shows which
      // of the values that are held now it needs.
      keeps_all_held_ |= value.counts().holders == 0;
    }
  }

  void decide(Visit& visit, bool is_held) {
    Node& node = *visit.node;
    if (stores_ == Stores::kLikelyNeeded && visit.survives && !visit.is_output &&
        !has_several_results(node)) {
      node.history.was_kept = is_held && !node.was_written && is_likely_state(visit);
      visit.is_output = node.history.was_kept || (is_held && is_lasting(node)) || frees_a_buffer(node) ||
                        (visit.is_needed && !is_free(node) && is_affordable(node));
    }
    if (visit.is_output || !visit.survives) return;
    for (const uint32_t position : walk_.operands_of(visit)) {
      walk_.visits()[position].survives = true;
      walk_.visits()[position].is_needed |= visit.is_needed;
    }
  }

  bool is_likely_state(const Visit& visit) {
    const Node& node = *visit.node;
    if (is_free(node)) return false;
    if (node.history.was_computed) return visit.is_recomputed;
    const auto is_predecessor = [&](const Node* earlier) {
      if (earlier->op_hash != node.op_hash || earlier->shape.size() != node.shape.size()) return false;
      return earlier->shape == node.shape || earlier->counts().holders == 0;
    };
    return std::ranges::any_of(carried_, is_predecessor) || (keeps_all_held_ && is_affordable(node));
  }

  // Written storage, a costly source such as random numbers, or one of an op's several results.
  static bool is_lasting(const Node& node) {
    if (node.was_written) return true;
    return is_source(node) ? !node.recipe->is_free : has_several_results(*node.operands[0]);
  }

  static bool frees_a_buffer(const Node& node) {
    return std::ranges::any_of(node.operands, [&](const NodeRef& source) {
      return source->was_overwritten && source->counts().holders == 0 && is_sliver_of(node, *source);
    });
  }

  bool is_affordable(const Node& node) {
    if (!input_bytes_) {
      input_bytes_ = 0;
      for (const Visit& visit : walk_.visits()) *input_bytes_ += visit.node->buffer.size();
    }
    return lazy::is_affordable(node.byte_count(), *input_bytes_);
  }

  Walk& walk_;
  const Purpose purpose_;
  const Stores stores_;
  bool keeps_all_held_;
  absl::InlinedVector<const Node*, 8> carried_;
  std::optional<int64_t> input_bytes_;
};

}  // namespace

bool is_sliver_of(const Node& reader, const Node& source) {
  const int64_t bytes = source.byte_count();
  return bytes >= kLargeBufferBytes && reader.byte_count() * kSliversPerBuffer <= bytes;
}

bool is_affordable(int64_t bytes, int64_t input_bytes) {
  return bytes <= std::max(kAlwaysAffordableBytes, input_bytes * kAffordableGrowth);
}

void add_watchers(Walk& walk, NodeRefs& added) {
  const size_t count = walk.visits().size();
  for (size_t i = 0; i < count; ++i) {
    const Node& node = *walk.visits()[i].node;
    if (node.first_watcher() == nullptr) continue;
    const bool takes_all = has_several_results(node);
    if (!takes_all && (!node.was_overwritten || node.counts().holders > 0)) continue;

    // Each sliver is one more output, and past a few a copy of the buffer costs less than compiling for them.
    absl::InlinedVector<Node*, 4> outside;
    for (Node* watcher = node.first_watcher(); watcher != nullptr; watcher = watcher->next_watcher()) {
      if (!walk.has_watcher(*watcher) && !watcher->history.is_running) outside.push_back(watcher);
    }
    if (!takes_all && std::ssize(outside) > kSliversPerBuffer) continue;
    for (Node* watcher : outside) {
      if (NodeRef root = watcher->try_retain()) walk.add_root(*added.emplace_back(std::move(root)));
    }
  }
}

void choose_outputs(Walk& walk, Purpose purpose, Stores stores) { Chooser(walk, purpose, stores).choose(); }

}  // namespace lazuli::lazy
