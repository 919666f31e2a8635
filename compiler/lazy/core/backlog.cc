#include "lazuli/compiler/lazy/core/backlog.h"

#include <algorithm>

#include "lazuli/compiler/lazy/core/evaluate.h"
#include "lazuli/compiler/lazy/core/walk.h"
#include "lazuli/compiler/lazy/record.h"
#include "lazuli/runtime/machine.h"

namespace lazuli::lazy {
namespace {

// At twice either budget, the cut waits no longer for its mark.
constexpr uint32_t kDepthBudget = 256;
constexpr uint32_t kDataBudgetKiB = 128 << 10;
constexpr int kMaxDepth = 4095;
// State that a loop's reads never need, such as a running average, is cut after this many steps. Its graph
// takes new inputs at each one, and so would be slow to compile at the depth budget.
constexpr int kMissedReadBudget = 4;

[[gnu::tls_model("initial-exec")]] constinit thread_local uint64_t data_made = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local uint32_t reads_made = 0;

uint32_t now() { return data_made >> 10; }
uint32_t age(const Backlog& backlog) { return now() - backlog.birth; }

uint16_t mark_of(const Node& node) { return is_cut_point(node) ? node.hash >> 16 : UINT16_MAX; }

bool is_due(const Node& node) {
  const Backlog backlog = node.backlog.load(std::memory_order_relaxed);
  const uint32_t budgets = std::max(backlog.depth / kDepthBudget, age(backlog) / kDataBudgetKiB);
  return budgets >= 2 || (budgets == 1 && mark_of(node) <= backlog.least_mark);
}

bool has_unread_state(const Node& node) {
  return node.backlog.load(std::memory_order_relaxed).missed_reads == kMissedReadBudget;
}

// A value that is too large exists only fused into its users.
bool can_be_stored(const Node& node) { return !node.can_fail || node.byte_count() <= memory_limit(); }

// The values at which the walk's paths use up their budget of missed reads.
NodeRefs find_unread_state(Walk& walk) {
  NodeRefs state;
  for (const Visit& visit : walk.visits()) {
    for (const NodeRef& operand : visit.node->operands) {
      if (!operand->is_pending() || operand->reads_before == visit.node->reads_before) continue;
      const int missed_reads = operand->backlog.load(std::memory_order_relaxed).missed_reads;
      if (missed_reads + 1 >= kMissedReadBudget && can_be_stored(*operand)) state.push_back(operand);
    }
  }
  return state;
}

// Replaces the estimates, which still count all that was evaluated since, with the facts. Returns the state
// that is due.
NodeRefs measure(Node& node) {
  const std::scoped_lock lock(graph_mutex());
  Walk walk;
  if (walk.add_root(node) != nullptr) return {};
  // Data that no tensor holds is alive only for the backlog. The largest is likely the loop's state.
  int64_t bytes = 0;
  int64_t largest = 0;
  for (const Visit& visit : walk.visits()) {
    if (!visit.node->is_filled() || visit.node->counts().holders > 0) continue;
    bytes += visit.node->byte_count();
    largest = std::max(largest, visit.node->byte_count());
  }
  const uint32_t birth = now() - std::min<int64_t>((bytes - largest) >> 10, 2 * kDataBudgetKiB);
  for (const Visit& visit : walk.visits()) {
    Backlog backlog = backlog_of(*visit.node);
    backlog.birth = birth;
    visit.node->backlog.store(backlog, std::memory_order_relaxed);
  }
  return find_unread_state(walk);
}

}  // namespace

bool is_cut_point(const Node& node) { return !node.recipe->is_free && node.recipe->build != nullptr; }

Backlog backlog_of(const Node& node) {
  Backlog backlog{.depth = 1, .birth = now()};
  for (const NodeRef& operand : node.operands) {
    if (!operand->is_pending()) continue;
    const Backlog earlier = operand->backlog.load(std::memory_order_relaxed);
    if (age(earlier) > age(backlog)) backlog.birth = earlier.birth;
    const int missed_reads = earlier.missed_reads + (operand->reads_before != node.reads_before ? 1 : 0);
    backlog.missed_reads = std::clamp<int>(missed_reads, backlog.missed_reads, kMissedReadBudget);
    if (earlier.depth < backlog.depth) continue;
    backlog.depth = std::min(earlier.depth + 1, kMaxDepth);
    backlog.least_mark = std::min(earlier.least_mark, mark_of(*operand));
  }
  return backlog;
}

void count_new_data(int64_t bytes) { data_made += bytes; }
void count_read() { ++reads_made; }
uint32_t read_count() { return reads_made; }

void flush_if_due(Node& node) {
  if (!node.is_pending() || !(is_due(node) || has_unread_state(node)) || is_tracing() || !can_be_stored(node))
    return;
  if (const NodeRefs state = measure(node); !state.empty()) return evaluate(state, Purpose::kFlush);
  if (is_due(node)) evaluate(NodeRef(node), Purpose::kFlush);
}

}  // namespace lazuli::lazy
