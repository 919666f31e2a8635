#include "lazuli/compiler/driver/llvm_access.h"

#include <absl/strings/str_format.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "lazuli/runtime/buffer.h"
#include "lazuli/runtime/machine.h"

namespace lazuli::driver {
namespace {

// A job never ends if it was interrupted by a signal handler that exits, or left behind by a fork.
constexpr std::chrono::seconds kLongestWaitAtExit{5};

struct LlvmJobs {
  static LlvmJobs& shared() {
    static auto* const jobs = new LlvmJobs;
    return *jobs;
  }

  bool has_room_for(int64_t bytes) const {
    if (bytes == 0 || can_map(promised_bytes + bytes)) return true;
    release_cached_memory();
    return can_map(promised_bytes + bytes);
  }

  std::mutex mutex;
  std::condition_variable ended;
  int64_t count = 0;
  int64_t promised_bytes = 0;
  bool is_exiting = false;
};

struct ExitBarrier {
  ~ExitBarrier() {
    LlvmJobs& jobs = LlvmJobs::shared();
    std::unique_lock lock(jobs.mutex);
    if (std::exchange(jobs.is_exiting, true)) return;
    jobs.ended.wait_for(lock, kLongestWaitAtExit, [&] { return jobs.count == 0; });
  }
};

// A thread that exits destroys its own objects before any static one, even one that LLVM made just now.
[[maybe_unused]] const bool kMainThreadHasBarrier = [] {
  if (gettid() != getpid()) return false;
  thread_local const ExitBarrier barrier;
  return true;
}();

}  // namespace

LlvmAccess::LlvmAccess(int64_t bytes) : bytes_(bytes) {
  LlvmJobs& jobs = LlvmJobs::shared();
  std::unique_lock lock(jobs.mutex);
  bool has_room = false;
  jobs.ended.wait(lock, [&] {
    has_room = jobs.has_room_for(bytes);
    return has_room || jobs.count == 0;
  });
  if (jobs.is_exiting) {
    status_ = absl::CancelledError("nothing can be compiled while the process exits");
  } else if (!has_room) {
    status_ = absl::ResourceExhaustedError(
        absl::StrFormat("out of memory for the compiler, which needs %d MiB", bytes >> 20));
  } else {
    ++jobs.count;
    jobs.promised_bytes += bytes;
  }
}

LlvmAccess::~LlvmAccess() {
  if (!status_.ok()) return;
  // For an exit from another thread than the main one. It is destroyed before what the first job made.
  static const ExitBarrier barrier;
  LlvmJobs& jobs = LlvmJobs::shared();
  const std::scoped_lock lock(jobs.mutex);
  --jobs.count;
  jobs.promised_bytes -= bytes_;
  jobs.ended.notify_all();
}

}  // namespace lazuli::driver
