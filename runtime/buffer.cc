// The caching allocator. Sizes are rounded up to classes. A freed small block waits in its thread's cache,
// and a larger one in a shared cache, so that a steady loop takes no page faults.
#include "lazuli/runtime/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <new>

#include "lazuli/runtime/machine.h"
#include "lazuli/runtime/per_thread.h"
#include "lazuli/runtime/sanitizers.h"
#include "lazuli/runtime/stats.h"

namespace lazuli {
namespace {

constexpr int64_t kLine = 64;
constexpr int64_t kPage = 4 << 10;
constexpr int64_t kHugePage = 2 << 20;
constexpr int64_t kMaxBytes = int64_t{1} << 48;

// Classes hold 1 to 8 lines, and from there grow in four steps for each doubling.
constexpr int size_class_of(int64_t bytes) {
  const uint64_t last_line = std::max<int64_t>(bytes - 1, 0) / kLine;
  const int shift = std::max(static_cast<int>(std::bit_width(last_line)) - 3, 0);
  return 4 * shift + static_cast<int>(last_line >> shift);
}

constexpr int64_t capacity_of(int size_class) {
  const int shift = std::max(size_class / 4 - 1, 0);
  return (int64_t{size_class - 4 * shift + 1} << shift) * kLine;
}

constexpr int kClassCount = size_class_of(kMaxBytes) + 1;
constexpr int kSmallClassCount = size_class_of(32 << 10) + 1;
constexpr int kFirstMappedClass = size_class_of(kHugePage / 2);

int64_t round_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

// Blocks start anywhere in this range of bytes. Otherwise equal positions of equal buffers would share a
// cache set, and a load would wait for an unrelated store with the same low address bits.
int64_t stagger_range(int size_class) {
  if (size_class >= kFirstMappedClass) return 16 * kPage;
  return size_class >= kSmallClassCount ? kPage : kLine;
}

int64_t next_stagger(int size_class) {
  // 39/64 is near the golden ratio, which keeps any few neighbours far apart within a page.
  constexpr uint64_t kStep = 5 * kPage + 39 * kLine;
  static std::atomic<uint64_t> position = 0;
  return position.fetch_add(kStep, std::memory_order_relaxed) % stagger_range(size_class);
}

// With the header, which takes the last line of the stagger range at the latest.
int64_t footprint_of(int size_class) {
  const int64_t bytes = capacity_of(size_class) + stagger_range(size_class);
  if (size_class < kFirstMappedClass) return bytes;
  const bool fills_half_of_last_page = bytes % kHugePage >= kHugePage / 2;
  return round_up(bytes, fills_half_of_last_page ? kHugePage : 16 * kPage);
}

void* map_huge_pages(int64_t bytes) {
  void* mapping =
      mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const int64_t lead = -reinterpret_cast<uintptr_t>(mapping) % kHugePage;
  std::byte* start = static_cast<std::byte*>(mapping) + lead;
  if (lead > 0) munmap(mapping, lead);
  munmap(start + bytes, kHugePage - lead);
  madvise(start, bytes, MADV_HUGEPAGE);
  return start;
}

BufferBlock* create_block(int size_class) {
  const int64_t bytes = footprint_of(size_class);
  void* start = size_class >= kFirstMappedClass ? map_huge_pages(bytes) : std::aligned_alloc(kLine, bytes);
  if (start == nullptr) return nullptr;
  std::byte* header = static_cast<std::byte*>(start) + next_stagger(size_class);
  sanitizers::forbid(start, bytes);
  sanitizers::allow(header, sizeof(BufferBlock));
  return new (header)
      BufferBlock{.data = header + sizeof(BufferBlock), .size_class = size_class, .start = start};
}

void destroy_block(BufferBlock* block) {
  if (block->size_class >= kFirstMappedClass) {
    sanitizers::allow(block->start, footprint_of(block->size_class));
    munmap(block->start, footprint_of(block->size_class));
  } else {
    std::free(block->start);
  }
}

class SmallBlockCache {
 public:
  ~SmallBlockCache() {
    for (int size_class = 0; size_class < kSmallClassCount; ++size_class) {
      while (free_[size_class] != nullptr) destroy_block(take(size_class));
    }
  }

  BufferBlock* take(int size_class) {
    BufferBlock* block = free_[size_class];
    if (block == nullptr) return create_block(size_class);
    free_[size_class] = block->next_free;
    bytes_[size_class] -= capacity_of(size_class);
    return block;
  }

  void give(BufferBlock* block) {
    const int size_class = block->size_class;
    if (bytes_[size_class] >= kBytesPerClass) return destroy_block(block);
    bytes_[size_class] += capacity_of(size_class);
    block->next_free = std::exchange(free_[size_class], block);
  }

 private:
  // Quick reuse would hide a use after free.
  static constexpr int64_t kBytesPerClass = sanitizers::kChecksAddresses ? 0 : 256 << 10;

  std::array<BufferBlock*, kSmallClassCount> free_{};
  std::array<int64_t, kSmallClassCount> bytes_{};
};

// Hands out the block that was freed last, which is the likeliest to be in the CPU's caches, and drops the
// one that was freed first.
class LargeBlockCache {
 public:
  static LargeBlockCache& instance() {
    static auto* const cache = new LargeBlockCache;
    return *cache;
  }

  BufferBlock* take(int size_class, int64_t bytes) {
    const std::lock_guard lock(mutex_);
    BufferBlock* block = free_[size_class].empty() ? create(size_class, bytes) : reuse(size_class);
    if (block == nullptr) return nullptr;
    used_bytes_ += bytes;
    peak_bytes_ = std::max(peak_bytes_, used_bytes_);
    return block;
  }

  void give(BufferBlock* block) {
    sanitizers::forbid(block->data, capacity_of(block->size_class));
    const std::lock_guard lock(mutex_);
    used_bytes_ -= block->size;
    try {
      free_[block->size_class].push_back({block, ++clock_});
    } catch (const std::bad_alloc&) {
      return destroy_block(block);
    }
    cached_bytes_ += capacity_of(block->size_class);
    shrink_to(std::min(std::max(2 * peak_bytes_, kAlwaysAllowedBytes), limit_ / 8));
  }

  int64_t cached_bytes() {
    const std::lock_guard lock(mutex_);
    return cached_bytes_;
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    shrink_to(0);
    peak_bytes_ = used_bytes_;
  }

 private:
  static constexpr int64_t kAlwaysAllowedBytes = 64 << 20;

  struct Entry {
    BufferBlock* block;
    int64_t freed_at;
  };

  BufferBlock* reuse(int size_class) {
    BufferBlock* block = free_[size_class].back().block;
    free_[size_class].pop_back();
    cached_bytes_ -= capacity_of(size_class);
    return block;
  }

  BufferBlock* create(int size_class, int64_t bytes) {
    limit_ = memory_limit();
    // A system that overcommits would grant more, and kill the process once it is written.
    const int64_t spare_bytes = limit_ - used_bytes_ - bytes;
    if (spare_bytes < 0) return nullptr;
    shrink_to(spare_bytes);
    if (BufferBlock* block = create_block(size_class)) return block;
    shrink_to(0);
    return create_block(size_class);
  }

  void shrink_to(int64_t limit) {
    const auto first_freed_at = [](const std::deque<Entry>& blocks) {
      return blocks.empty() ? INT64_MAX : blocks.front().freed_at;
    };
    while (cached_bytes_ > limit) {
      std::deque<Entry>& oldest = *std::ranges::min_element(free_, {}, first_freed_at);
      cached_bytes_ -= capacity_of(oldest.front().block->size_class);
      destroy_block(oldest.front().block);
      oldest.pop_front();
    }
  }

  std::mutex mutex_;
  std::array<std::deque<Entry>, kClassCount> free_;
  int64_t clock_ = 0;
  int64_t limit_ = 0;
  int64_t cached_bytes_ = 0;
  int64_t used_bytes_ = 0;
  int64_t peak_bytes_ = 0;
};

BufferBlock* take_block(int64_t bytes) {
  if (bytes < 0 || bytes > kMaxBytes) return nullptr;
  const int size_class = size_class_of(bytes);
  if (size_class >= kSmallClassCount) return LargeBlockCache::instance().take(size_class, bytes);
  if (BufferBlock* block = PerThread<SmallBlockCache>::get().take(size_class)) return block;
  release_cached_memory();
  return create_block(size_class);
}

}  // namespace

Buffer Buffer::allocate(int64_t bytes) {
  Buffer buffer = adopt(take_block(bytes));
  if (buffer) {
    buffer.block_->references.store(1, std::memory_order_relaxed);
    buffer.block_->size = bytes;
    sanitizers::allow(buffer.data(), std::max(bytes, kLine));
    tally(Counter::kBytesAllocated, bytes);
  }
  return buffer;
}

void Buffer::release(BufferBlock* block) {
  // A sole owner needs no locked instruction.
  const bool is_last = block->references.load(std::memory_order_acquire) == 1 ||
                       block->references.fetch_sub(1, std::memory_order_acq_rel) == 1;
  if (!is_last) return;
  if (block->dispose != nullptr) {
    block->dispose(block);
  } else if (block->size_class < kSmallClassCount) {
    PerThread<SmallBlockCache>::get().give(block);
  } else {
    LargeBlockCache::instance().give(block);
  }
}

int64_t cached_bytes() { return LargeBlockCache::instance().cached_bytes(); }

void release_cached_memory() { LargeBlockCache::instance().clear(); }

}  // namespace lazuli
