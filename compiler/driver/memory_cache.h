#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <future>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "lazuli/compiler/driver/jit.h"

namespace lazuli::driver {

// The programs that were used last, by their whole keys.
class MemoryCache {
 public:
  using Result = absl::StatusOr<LoadedProgramPtr>;

  // The bytes are those of keys and programs. The newest entry stays even if it alone exceeds them.
  MemoryCache(int64_t max_entries, int64_t max_bytes) : max_entries_(max_entries), max_bytes_(max_bytes) {}

  // On a miss, calls `make` with no lock held, while other threads that want this key wait for the result.
  // An error is not kept.
  Result find_or_make(const std::string& key, absl::FunctionRef<Result()> make);
  void clear();

 private:
  struct Entry {
    uint64_t hash;
    std::string key;
    std::shared_future<Result> result;
    bool is_finished = false;
    int64_t bytes = 0;
  };
  using Entries = std::list<Entry>;

  std::optional<Entries::iterator> find(uint64_t hash, const std::string& key);
  void finish(Entries::iterator entry, const Result& result);
  // Moves a finished entry to `removed`, so that its code can be unloaded outside the lock.
  void remove(Entries::iterator entry, Entries& removed);

  const int64_t max_entries_;
  const int64_t max_bytes_;
  std::mutex mutex_;
  Entries in_progress_;
  Entries finished_;  // The one that was used last comes first.
  std::unordered_multimap<uint64_t, Entries::iterator> by_hash_;
  int64_t bytes_ = 0;
};

}  // namespace lazuli::driver
