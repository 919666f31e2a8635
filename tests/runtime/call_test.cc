#include "lazuli/runtime/call.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "lazuli/runtime/sanitizers.h"

namespace lazuli {
namespace {

constexpr int64_t kManyCycles = 1'000'000'000;

// Counts how often each task runs, and how often a kernel finds its scratch part in use.
class Visits {
 public:
  explicit Visits(int64_t tasks, bool nests = false) : counts_(tasks), nests_(nests) {}

  bool each_task_runs_once(int64_t threads, int64_t cycles) {
    std::vector<std::atomic<int>> scratch(threads);
    Call call{.scratch = reinterpret_cast<std::byte*>(scratch.data()),
              .scratch_stride = sizeof(scratch[0]),
              .threads = threads};
    Visits* self = this;
    lazuli_parallel_for(&call, kernel, static_cast<void*>(&self), std::ssize(counts_), cycles);
    return faults_ == 0 && std::ranges::all_of(counts_, [](int count) { return count == 1; });
  }

  int kernel_calls() const { return kernel_calls_; }

 private:
  static void kernel(const void* arguments, int64_t begin, int64_t end, std::byte* scratch) {
    Visits& visits = **static_cast<Visits* const*>(arguments);
    auto& users = *reinterpret_cast<std::atomic<int>*>(scratch);
    if (users++ != 0 || begin >= end) ++visits.faults_;
    ++visits.kernel_calls_;
    for (int64_t task = begin; task < end; ++task) ++visits.counts_[task];
    if (visits.nests_ && !Visits(5).each_task_runs_once(2, kManyCycles)) ++visits.faults_;
    --users;
  }

  std::vector<std::atomic<int>> counts_;
  bool nests_;
  std::atomic<int> faults_ = 0;
  std::atomic<int> kernel_calls_ = 0;
};

TEST(ParallelForTest, RunsEachTaskOnceOnAnyNumberOfThreads) {
  for (const int64_t threads : {1, 2, 3}) {
    for (const int64_t tasks : {0, 1, 2, 7, 1001}) {
      for (const int64_t cycles : {int64_t{0}, int64_t{20'000}, kManyCycles}) {
        EXPECT_TRUE(Visits(tasks).each_task_runs_once(threads, cycles)) << threads << " " << tasks;
      }
    }
  }
}

TEST(ParallelForTest, SplitsOnlyWorkThatRepaysIt) {
  Visits cheap(1000);
  Visits costly(1000);
  ASSERT_TRUE(cheap.each_task_runs_once(2, 5000));
  ASSERT_TRUE(costly.each_task_runs_once(2, 20'000));
  EXPECT_EQ(cheap.kernel_calls(), 1);
  EXPECT_EQ(costly.kernel_calls(), 2);
}

TEST(ParallelForTest, NestsAndServesSeveralCallers) {
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      for (int i = 0; i < 20; ++i)
        EXPECT_TRUE(Visits(100, /*nests=*/true).each_task_runs_once(2, kManyCycles));
    });
  }
}

TEST(ParallelForTest, WorksInAForkedChild) {
  if (sanitizers::kChecksThreads) GTEST_SKIP() << "it allows no new thread after a fork";
  ASSERT_TRUE(Visits(100).each_task_runs_once(2, kManyCycles));
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(Visits(100).each_task_runs_once(2, kManyCycles) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace lazuli
