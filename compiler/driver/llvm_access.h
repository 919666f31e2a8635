#pragma once

#include <absl/status/status.h>

#include <cstdint>

namespace lazuli::driver {

// Held while this thread uses LLVM or MLIR. They end the process when an allocation fails, and exit()
// destroys their static objects under any thread that still works.
class LlvmAccess {
 public:
  // The memory that a small job may take.
  static constexpr int64_t kSmallJobBytes = 32 << 20;

  // Waits for other threads' jobs if only they keep the system from having `bytes` to give.
  explicit LlvmAccess(int64_t bytes);
  LlvmAccess(const LlvmAccess&) = delete;
  ~LlvmAccess();

  // Unless it is OK, LLVM must be left alone. It is Cancelled once the process has begun to exit.
  const absl::Status& status() const { return status_; }

 private:
  int64_t bytes_;
  absl::Status status_;
};

}  // namespace lazuli::driver
