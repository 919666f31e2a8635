#pragma once

#include <cstddef>
#include <cstdint>

#include "lazuli/runtime/call.h"

namespace lazuli {

// One block for a run: the arena, then each thread's scratch.
class Workspace {
 public:
  // A smaller block goes on the stack.
  static constexpr int64_t kStackBytes = 4096;
  static constexpr int64_t kAlignment = 64;
  // Positions in the list that a SizesFunction writes.
  static constexpr int kArena = 0;
  static constexpr int kScratch = 1;
  static constexpr int kFirstOutput = 2;

  Workspace(const int64_t* byte_counts, int64_t threads)
      : scratch_offset_(round_to_line_pairs(byte_counts[kArena])),
        scratch_stride_(round_to_line_pairs(byte_counts[kScratch])),
        threads_(threads) {
    if (__builtin_mul_overflow(scratch_stride_, threads, &bytes_) ||
        __builtin_add_overflow(bytes_, scratch_offset_, &bytes_)) {
      bytes_ = INT64_MAX;
    }
  }

  int64_t bytes() const { return bytes_; }

  // `memory` has bytes(), and is aligned.
  void lend(std::byte* memory, Call& call) const {
    call.arena = memory;
    call.scratch = memory + scratch_offset_;
    call.scratch_stride = scratch_stride_;
    call.threads = threads_;
  }

 private:
  // CPUs fetch cache lines in pairs, which two threads should not share.
  static int64_t round_to_line_pairs(int64_t bytes) { return (bytes + 127) & -128; }

  int64_t scratch_offset_;
  int64_t scratch_stride_;
  int64_t threads_;
  int64_t bytes_ = 0;
};

}  // namespace lazuli
