#include "lazuli/compiler/driver/memory_cache.h"

#include <algorithm>
#include <new>

#include "lazuli/compiler/driver/key_hash.h"
#include "lazuli/runtime/stats.h"

namespace lazuli::driver {
namespace {

// Other threads wait for this result, so there must be one.
MemoryCache::Result make_without_throwing(absl::FunctionRef<MemoryCache::Result()> make) {
  try {
    return make();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory while compiling");
  } catch (const std::exception& error) {
    return absl::InternalError(std::string("the compiler failed: ") + error.what());
  }
}

}  // namespace

MemoryCache::Result MemoryCache::find_or_make(const std::string& key, absl::FunctionRef<Result()> make) {
  const uint64_t hash = hash_key(key);
  std::unique_lock lock(mutex_);
  if (const auto entry = find(hash, key)) {
    if ((*entry)->is_finished) finished_.splice(finished_.begin(), finished_, *entry);
    const std::shared_future<Result> result = (*entry)->result;
    lock.unlock();
    if (result.get().ok()) tally(Counter::kCacheHits);
    return result.get();
  }
  std::promise<Result> promise;
  const auto entry = in_progress_.insert(in_progress_.end(), {hash, key, promise.get_future()});
  by_hash_.emplace(hash, entry);
  lock.unlock();

  Result result = make_without_throwing(make);
  promise.set_value(result);
  finish(entry, result);
  return result;
}

void MemoryCache::clear() {
  Entries removed;
  const std::lock_guard lock(mutex_);
  while (!finished_.empty()) remove(finished_.begin(), removed);
}

std::optional<MemoryCache::Entries::iterator> MemoryCache::find(uint64_t hash, const std::string& key) {
  const auto [begin, end] = by_hash_.equal_range(hash);
  const auto found = std::find_if(begin, end, [&](const auto& item) { return item.second->key == key; });
  return found != end ? std::optional(found->second) : std::nullopt;
}

void MemoryCache::finish(Entries::iterator entry, const Result& result) {
  Entries removed;
  const std::lock_guard lock(mutex_);
  finished_.splice(finished_.begin(), in_progress_, entry);
  entry->is_finished = true;
  if (!result.ok()) return remove(entry, removed);
  entry->bytes = std::ssize(entry->key) + (*result)->bytes;
  bytes_ += entry->bytes;
  while (finished_.size() > 1 && (std::ssize(finished_) > max_entries_ || bytes_ > max_bytes_)) {
    remove(std::prev(finished_.end()), removed);
  }
}

void MemoryCache::remove(Entries::iterator entry, Entries& removed) {
  const auto [begin, end] = by_hash_.equal_range(entry->hash);
  by_hash_.erase(std::find_if(begin, end, [&](const auto& item) { return &*item.second == &*entry; }));
  bytes_ -= entry->bytes;
  removed.splice(removed.end(), finished_, entry);
}

}  // namespace lazuli::driver
