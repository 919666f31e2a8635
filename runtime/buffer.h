#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace lazuli {

// A buffer's header. The allocator puts it just before the memory.
struct alignas(64) BufferBlock {
  std::atomic<int64_t> references = 1;
  int64_t size = 0;
  std::byte* data = nullptr;
  void (*dispose)(BufferBlock*) = nullptr;  // Only of foreign memory, which is never written to.
  int size_class = 0;
  void* start = nullptr;             // Of the memory that the system gave.
  BufferBlock* next_free = nullptr;  // While it waits in a thread's cache.
};

// A counted reference to uninitialized memory from the caching allocator, aligned to 64 bytes. Even a
// buffer of no bytes has 64 readable ones, so that a kernel may hoist a load out of an empty loop.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer& other) : block_(other.block_) {
    if (block_ != nullptr) block_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Buffer(Buffer&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Buffer() {
    if (block_ != nullptr) release(block_);
  }

  // Null if the memory cannot be had.
  static Buffer allocate(int64_t bytes);
  // Takes over the reference to a block of foreign memory, which has some bytes and may have any alignment.
  static Buffer adopt(BufferBlock* block) {
    Buffer buffer;
    buffer.block_ = block;
    return buffer;
  }

  explicit operator bool() const { return block_ != nullptr; }
  std::byte* data() const { return block_ != nullptr ? block_->data : nullptr; }
  int64_t size() const { return block_ != nullptr ? block_->size : 0; }
  // Whether this is the only reference to the allocator's memory, so that it may be overwritten.
  bool is_unique() const {
    return block_ != nullptr && block_->dispose == nullptr &&
           block_->references.load(std::memory_order_acquire) == 1;
  }

 private:
  static void release(BufferBlock* block);

  BufferBlock* block_ = nullptr;
};

// The bytes that the allocator holds for reuse, beside each thread's few small blocks.
int64_t cached_bytes();
// Gives those bytes back to the system.
void release_cached_memory();

}  // namespace lazuli
