#pragma once

#include <cstddef>
#include <cstdint>

namespace lazuli {

// A counted reference to uninitialized memory from the caching allocator, aligned to 64 bytes. Even a
// buffer of no bytes has 64 readable ones, so that a kernel may hoist a load out of an empty loop.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer& other);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer other) noexcept;
  ~Buffer();

  // Null if the memory cannot be had.
  static Buffer allocate(int64_t bytes);

  explicit operator bool() const { return block_ != nullptr; }
  std::byte* data() const;
  int64_t size() const;
  // Whether this is the only reference, so that the memory may be overwritten.
  bool is_unique() const;

 private:
  struct Block;
  Block* block_ = nullptr;
};

}  // namespace lazuli
