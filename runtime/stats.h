#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "lazuli/runtime/per_thread.h"

namespace lazuli {

// Totals over all threads since the process began.
struct Stats {
  int64_t compiles = 0;
  int64_t cache_hits = 0;  // Graphs found in memory.
  int64_t disk_hits = 0;   // Graphs found on disk.
  int64_t kernels_run = 0;
  int64_t bytes_allocated = 0;  // Asked of the allocator, whether or not it reused memory.
  int64_t bytes_copied = 0;
  int64_t live_nodes = 0;     // Lazy values that exist now.
  int64_t pending_nodes = 0;  // Those of them that are not evaluated.
};

Stats stats();
// What happened between two readings.
Stats operator-(const Stats& after, const Stats& before);

// In the order of the fields of Stats.
enum class Counter : uint8_t {
  kCompiles,
  kCacheHits,
  kDiskHits,
  kKernelsRun,
  kBytesAllocated,
  kBytesCopied,
  kLiveNodes,
  kPendingNodes,
};

// One thread's share of the totals. Only that thread writes it, so adding takes no locked instruction.
class ThreadCounters {
 public:
  static constexpr int kCount = static_cast<int>(Counter::kPendingNodes) + 1;

  ThreadCounters();
  ~ThreadCounters();

  void add(Counter counter, int64_t amount) {
    std::atomic<int64_t>& value = values_[static_cast<int>(counter)];
    value.store(value.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }
  void add_to(Stats& totals) const;

 private:
  alignas(64) std::array<std::atomic<int64_t>, kCount> values_{};
};

// Adds to a total. The amount may be negative.
inline void tally(Counter counter, int64_t amount = 1) {
  PerThread<ThreadCounters>::get().add(counter, amount);
}

}  // namespace lazuli
