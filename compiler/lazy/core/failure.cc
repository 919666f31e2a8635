#include "lazuli/compiler/lazy/core/failure.h"

#include <algorithm>

#include "lazuli/compiler/lazy/core/recipes.h"

namespace lazuli::lazy {
namespace {

constinit std::atomic<uint32_t> failures = 0;

bool has_failed(const NodeRef& node) { return node->state() == Node::State::kFailed; }

NodeRef fallback_of(const Node& node) {
  if (!is_undoable_write(node)) return {};
  const NodeRef& before = node.operands[0];
  return has_failed(before) ? before->failure->fallback : before;
}

// Its operands are up to date.
void take_over_failure(Node& node, NodeRefs& released) {
  if (node.recipe == &kOverwrite && has_failed(node.operands[0])) {
    // The old value is only the fallback, so its failure is not this node's.
    const NodeRef& earlier = node.operands[0]->failure->fallback;
    released.push_back(std::exchange(node.operands[0], earlier ? earlier : node.operands[1]));
  }
  const auto cause = std::ranges::find_if(node.operands, has_failed);
  if (cause == node.operands.end()) return;

  node.fail({(*cause)->failure->message, fallback_of(node)}, released);
}

void spread_failures(Node& root, NodeRefs& released) {
  const uint32_t count = failure_count();
  const auto is_stale = [&](const Node& node) {
    return node.is_pending() && node.can_fail && node.failures_seen != count && !node.history.is_running;
  };
  std::vector<std::pair<Node*, size_t>> path;
  if (is_stale(root)) path.emplace_back(&root, 0);
  while (!path.empty()) {
    auto& [node, next_operand] = path.back();
    if (next_operand < node->operands.size()) {
      Node& operand = *node->operands[next_operand++];
      if (is_stale(operand)) path.emplace_back(&operand, 0);
    } else {
      node->failures_seen = count;
      take_over_failure(*node, released);
      path.pop_back();
    }
  }
}

}  // namespace

uint32_t failure_count() { return failures.load(std::memory_order_acquire); }
void count_failure() { ++failures; }

bool is_undoable_write(const Node& node) {
  return node.is_pending() && (node.recipe == &kUpdate || node.recipe == &kOverwrite);
}

void mark_failed(Node& node, const std::string& message) {
  NodeRefs released;
  const std::scoped_lock lock(graph_mutex());
  node.fail({message, fallback_of(node)}, released);
  count_failure();
}

NodeRef find_fallback(Node& node) {
  if (node.is_pending() && node.failures_seen == failure_count()) return {};
  NodeRefs released;
  const std::scoped_lock lock(graph_mutex());
  spread_failures(node, released);
  return node.failure != nullptr ? node.failure->fallback : NodeRef();
}

}  // namespace lazuli::lazy
