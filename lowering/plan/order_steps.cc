#include <algorithm>
#include <set>

#include "lazuli/lowering/plan/blocks.h"
#include "lazuli/lowering/plan/masked_ranges.h"

namespace lazuli::plan {
namespace {

// How many waiting steps to look past for one that can go, which keeps the pass linear.
constexpr int kLookAhead = 64;

struct Task {
  std::vector<BufferId> needs;
  std::vector<BufferId> overwrites;  // If no later step needs them.
  std::vector<size_t> producers;
  std::vector<size_t> consumers;
  size_t waiting_for = 0;
  bool feeds_check = false;
};

std::vector<Task> tasks_of(Exprs& exprs, const Block& block, const BlockInputs& inputs) {
  absl::flat_hash_map<BufferId, BufferId> replaced_by_result;
  for (size_t i = 0; i < inputs.replaced.size(); ++i) {
    if (inputs.writable.contains(inputs.replaced[i]))
      replaced_by_result[block.results[i]] = inputs.replaced[i];
  }
  std::vector<Task> tasks(block.steps.size());
  absl::flat_hash_map<BufferId, size_t> writers;
  for (size_t i = 0; i < tasks.size(); ++i) {
    const Step& step = block.steps[i];
    Task& task = tasks[i];
    task.needs = step.needs(exprs);
    std::ranges::sort(task.needs);
    task.needs.erase(std::ranges::unique(task.needs).begin(), task.needs.end());
    for (const BufferId buffer : task.needs) {
      if (const auto writer = writers.find(buffer); writer != writers.end()) {
        task.producers.push_back(writer->second);
        tasks[writer->second].consumers.push_back(i);
      }
    }
    task.waiting_for = task.producers.size();
    task.feeds_check = step.kind == Step::Kind::kCheck;
    for (const Step::Seed& seed : step.seeds) {
      task.overwrites.push_back(seed.base);
      writers[seed.result] = i;
    }
    if (step.seeds.empty() && !step.stages.empty() && !step.stages.front().writes.empty()) {
      const Stage& stage = step.stages.front();
      if (const BufferId kept = buffer_kept_by_mask(exprs, stage, stage.writes.front()); kept >= 0)
        task.overwrites.push_back(kept);
    }
    for (const BufferId buffer : step.writes()) {
      writers[buffer] = i;
      if (const auto found = replaced_by_result.find(buffer); found != replaced_by_result.end())
        task.overwrites.push_back(found->second);
    }
  }
  for (size_t i = tasks.size(); i-- > 0;) {
    for (const size_t producer : tasks[i].producers) tasks[producer].feeds_check |= tasks[i].feeds_check;
  }
  return tasks;
}

}  // namespace

void order_steps(Workspace& workspace, Block& block, const BlockInputs& inputs) {
  std::vector<Task> tasks = tasks_of(workspace.exprs, block, inputs);
  absl::flat_hash_map<BufferId, int> readers_left;
  std::set<std::pair<bool, size_t>> ready;
  for (size_t i = 0; i < tasks.size(); ++i) {
    for (const BufferId buffer : tasks[i].needs) ++readers_left[buffer];
    if (tasks[i].waiting_for == 0) ready.emplace(!tasks[i].feeds_check, i);
  }
  const auto should_wait = [&](const Task& task) {
    if (!task.overwrites.empty() && !task.feeds_check && tasks[ready.begin()->second].feeds_check)
      return true;
    return std::ranges::any_of(task.overwrites, [&](BufferId buffer) {
      return readers_left[buffer] > (std::ranges::binary_search(task.needs, buffer) ? 1 : 0);
    });
  };

  std::vector<Step> ordered;
  while (!ready.empty()) {
    auto next = ready.begin();
    for (int skipped = 0; should_wait(tasks[next->second]); ++skipped) {
      if (++next == ready.end() || skipped == kLookAhead) {
        next = ready.begin();
        break;
      }
    }
    const size_t chosen = next->second;
    ready.erase(next);
    ordered.push_back(std::move(block.steps[chosen]));
    for (const BufferId buffer : tasks[chosen].needs) --readers_left[buffer];
    for (const size_t consumer : tasks[chosen].consumers) {
      if (--tasks[consumer].waiting_for == 0) ready.emplace(!tasks[consumer].feeds_check, consumer);
    }
  }
  block.steps = std::move(ordered);
}

}  // namespace lazuli::plan
