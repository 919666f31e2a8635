#include "lazuli/lowering/plan/memory.h"

#include <algorithm>
#include <map>

#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

using Home = BufferInfo::Home;

// In a count of steps, nested ones included.
struct Lifetime {
  int64_t first;
  int64_t last;
};

using Lifetimes = std::map<BufferId, Lifetime>;

void measure(const Workspace& workspace, const Block& block, int64_t& now, Lifetimes& lifetimes) {
  const auto touch = [&](const std::vector<BufferId>& buffers) {
    for (const BufferId buffer : buffers)
      lifetimes.try_emplace(workspace.owner(buffer), Lifetime{now, now}).first->second.last = now;
  };
  for (const Step& step : block.steps) {
    const std::vector<BufferId> needs = step.needs(workspace.exprs);
    ++now;
    touch(needs);
    touch(step.writes());
    if (step.blocks.empty()) continue;
    for (const Block& inner : step.blocks) measure(workspace, inner, now, lifetimes);
    touch(needs);
    touch(step.writes());
  }
  ++now;
  touch(block.results);
}

// A stretch of memory that buffers take in turn.
struct Slot {
  Index bytes;
  int64_t free_after;
  BufferId input = -1;
  std::vector<BufferId> tenants;
};

// Lower is better; nothing if the buffer cannot go there.
std::optional<double> misfit(const Workspace& workspace, const Slot& slot, const BufferInfo& buffer) {
  const double wanted = estimate(buffer.bytes());
  if (slot.input >= 0) {
    const BufferInfo& input = workspace.buffers[slot.input];
    return input.dtype == buffer.dtype && input.elements == buffer.elements ? std::optional(-1.0)
                                                                            : std::nullopt;
  }
  if (buffer.home == Home::kOutput) return std::nullopt;
  const bool is_comparable = surely_less_equal(padded(buffer.bytes()), slot.bytes) ||
                             surely_less_equal(slot.bytes, padded(buffer.bytes()));
  return is_comparable ? std::optional(std::abs(estimate(slot.bytes) - wanted)) : std::nullopt;
}

}  // namespace

Index padded(const Index& bytes) { return ceil_div(max(bytes, 1), kCacheLine) * kCacheLine; }

void place_outputs(Plan& plan, const absl::flat_hash_set<BufferId>& donated) {
  Workspace& workspace = plan.workspace;
  absl::flat_hash_set<BufferId> taken;
  for (int64_t number = 0; BufferId& result : plan.main.results) {
    BufferId owner = workspace.owner(result);
    const bool is_free = workspace.buffers[owner].home == Home::kTemporary || donated.contains(owner);
    if (!is_free || !taken.insert(owner).second) {
      const BufferInfo source = workspace.buffers[result];
      owner =
          workspace.new_buffer(source.dtype, source.elements, "a copy, as its value is kept elsewhere too");
      if (source.elements != 0) plan.main.steps.push_back(copy_step(workspace, result, owner));
      result = owner;
    }
    if (BufferInfo& buffer = workspace.buffers[owner]; buffer.home == Home::kTemporary) {
      buffer.home = Home::kOutput;
      buffer.number = number;
    }
    ++number;
  }
}

void assign_arena(Plan& plan, const absl::flat_hash_set<BufferId>& donated) {
  Workspace& workspace = plan.workspace;
  Lifetimes lifetimes;
  int64_t now = 0;
  measure(workspace, plan.main, now, lifetimes);
  std::vector<Slot> slots;
  for (BufferId input = 0; input < plan.inputs; ++input) {
    if (donated.contains(input))
      slots.push_back({.free_after = lifetimes.contains(input) ? lifetimes[input].last : 0, .input = input});
  }
  std::vector<std::pair<BufferId, Lifetime>> by_birth(lifetimes.begin(), lifetimes.end());
  std::ranges::stable_sort(by_birth, {}, [](const auto& entry) { return entry.second.first; });
  int64_t stack_bytes = 0;
  for (const auto& [id, lifetime] : by_birth) {
    BufferInfo& buffer = workspace.buffers[id];
    if (buffer.home != Home::kTemporary && buffer.home != Home::kOutput) continue;
    if (buffer.home == Home::kTemporary && buffer.fits_on_stack() && stack_bytes < tuning::kMostStackBytes) {
      buffer.home = Home::kLocal;
      stack_bytes += buffer.bytes().constant();
      continue;
    }
    Slot* best = nullptr;
    double least_misfit = 0;
    for (Slot& slot : slots) {
      const std::optional<double> score =
          slot.free_after < lifetime.first ? misfit(workspace, slot, buffer) : std::nullopt;
      if (score && (best == nullptr || *score < least_misfit))
        std::tie(best, least_misfit) = std::pair(&slot, *score);
    }
    if (best == nullptr && buffer.home == Home::kOutput) continue;
    if (best == nullptr) best = &slots.emplace_back();
    best->free_after = lifetime.last;
    best->bytes = max(best->bytes, padded(buffer.bytes()));
    best->tenants.push_back(id);
    buffer.host = best->input;
  }
  for (const Slot& slot : slots) {
    if (slot.input >= 0) continue;
    for (const BufferId tenant : slot.tenants) workspace.buffers[tenant].offset = plan.arena_bytes;
    // Large buffers start in different cache sets, so that a loop over several does not evict its own data.
    constexpr int64_t kStagger = 17 * kCacheLine;
    constexpr double kFewestStaggeredBytes = 65536;
    plan.arena_bytes += slot.bytes + (estimate(slot.bytes) >= kFewestStaggeredBytes ? kStagger : 0);
  }
}

}  // namespace lazuli::plan
