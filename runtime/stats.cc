#include "lazuli/runtime/stats.h"

#include <mutex>
#include <vector>

namespace lazuli {
namespace {

constexpr std::array<int64_t Stats::*, ThreadCounters::kCount> kFields = {
    &Stats::compiles,        &Stats::cache_hits,   &Stats::disk_hits,  &Stats::kernels_run,
    &Stats::bytes_allocated, &Stats::bytes_copied, &Stats::live_nodes, &Stats::pending_nodes};

struct Registry {
  std::mutex mutex;
  std::vector<const ThreadCounters*> threads;
  Stats ended_threads;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

}  // namespace

ThreadCounters::ThreadCounters() {
  const std::lock_guard lock(registry().mutex);
  registry().threads.push_back(this);
}

ThreadCounters::~ThreadCounters() {
  const std::lock_guard lock(registry().mutex);
  add_to(registry().ended_threads);
  std::erase(registry().threads, this);
}

void ThreadCounters::add_to(Stats& totals) const {
  for (int i = 0; i < kCount; ++i) totals.*kFields[i] += values_[i].load(std::memory_order_relaxed);
}

Stats stats() {
  const std::lock_guard lock(registry().mutex);
  Stats totals = registry().ended_threads;
  for (const ThreadCounters* thread : registry().threads) thread->add_to(totals);
  return totals;
}

Stats operator-(const Stats& after, const Stats& before) {
  Stats difference;
  for (const auto field : kFields) difference.*field = after.*field - before.*field;
  return difference;
}

}  // namespace lazuli
