#include "lazuli/compiler/lazy/core/backlog.h"

#include <algorithm>

#include "lazuli/compiler/lazy/core/evaluate.h"
#include "lazuli/compiler/lazy/core/walk.h"
#include "lazuli/compiler/lazy/record.h"

namespace lazuli::lazy {
namespace {

// At twice either budget, the cut waits no longer for its mark.
constexpr uint32_t kDepthBudget = 256;
constexpr uint32_t kDataBudgetKiB = 128 << 10;

[[gnu::tls_model("initial-exec")]] constinit thread_local uint64_t data_made = 0;

uint32_t now() { return data_made >> 10; }
uint32_t age(const Backlog& backlog) { return now() - backlog.birth; }

// Storing a view, or a node with several results, would cut nothing.
bool is_cut_point(const Node& node) { return !node.recipe->is_free && node.recipe->build != nullptr; }
uint16_t mark_of(const Node& node) { return is_cut_point(node) ? node.hash >> 16 : UINT16_MAX; }

bool is_due(const Node& node) {
  const Backlog backlog = node.backlog.load(std::memory_order_relaxed);
  const uint32_t budgets = std::max(backlog.depth / kDepthBudget, age(backlog) / kDataBudgetKiB);
  return budgets >= 2 || (budgets == 1 && mark_of(node) <= backlog.least_mark);
}

// Replaces the estimates, which still count all that was evaluated since, with the facts.
void measure(Node& node) {
  const std::scoped_lock lock(graph_mutex());
  Walk walk;
  if (walk.add_root(node) != nullptr) return;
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
}

}  // namespace

Backlog backlog_of(const Node& node) {
  Backlog backlog{.depth = 1, .birth = now()};
  for (const NodeRef& operand : node.operands) {
    if (!operand->is_pending()) continue;
    const Backlog earlier = operand->backlog.load(std::memory_order_relaxed);
    if (age(earlier) > age(backlog)) backlog.birth = earlier.birth;
    if (earlier.depth < backlog.depth) continue;
    backlog.depth = std::min(earlier.depth + 1, UINT16_MAX);
    backlog.least_mark = std::min(earlier.least_mark, mark_of(*operand));
  }
  return backlog;
}

void count_new_data(int64_t bytes) { data_made += bytes; }

void flush_if_due(Node& node) {
  if (!node.is_pending() || !is_due(node) || is_tracing()) return;
  measure(node);
  if (is_due(node)) evaluate(NodeRef(node), Purpose::kFlush);
}

}  // namespace lazuli::lazy
