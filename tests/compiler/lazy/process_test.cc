// Lazuli's threads through the life of a process: idle, scarce, forked and at exit.
#include <sys/wait.h>

#include <chrono>
#include <ctime>
#include <thread>

#include "lazuli/runtime/sanitizers.h"
#include "lazuli/runtime/threads.h"
#include "lazuli/tests/compiler/lazy/tensors.h"
#include "lazuli/tests/support/process.h"

namespace lazuli::test {
namespace {

using namespace std::chrono_literals;

// Large enough for several threads.
bool sums_in_parallel(const Tensor& x) {
  return (x * 0 + 1).sum().item<float>() == static_cast<float>(x.numel());
}

// Each number gives another graph, and the same result.
bool runs_graph(int number) {
  Tensor x = counting({3});
  for (; number > 0; number /= 2) x = number % 2 == 0 ? x.abs() : x.relu();
  return x.cumsum(0)[2].item<float>() == 3;
}

// Each test runs in a new process, which must compile all that it runs.
class ProcessTest : public testing::Test {
 protected:
  ProcessTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static void expect_success(bool (*program)()) {
    EXPECT_EXIT(
        {
          alarm(120);
          setenv("LAZULI_CACHE_MB", "0", 1);
          set_thread_count(2);
          std::exit(program() ? 0 : 1);
        },
        testing::ExitedWithCode(0), "");
  }
};

TEST_F(ProcessTest, IdleWorkersFallAsleep) {
  expect_success([] {
    if (!sums_in_parallel(blank({1 << 18}))) return false;
    // A worker that spins uses most of each pause, and one that never stops meets the alarm.
    for (;;) {
      const std::clock_t before = std::clock();
      std::this_thread::sleep_for(100ms);
      if (std::clock() - before < CLOCKS_PER_SEC / 500) return true;
    }
  });
}

TEST_F(ProcessTest, RunsWithTheThreadsThatCanStart) {
  if (sanitizers::kIsActive) GTEST_SKIP() << "a sanitizer cannot work within a limit on the address space";
  expect_success([] {
    const Tensor x = blank({1 << 18});
    if (!sums_in_parallel(x)) return false;
    set_thread_count(kMaxThreads);
    const auto limit = ScopedLimit::of_spare_memory(32 * kMiB);
    return sums_in_parallel(x);
  });
}

TEST_F(ProcessTest, AForkedChildCompilesAndRuns) {
  if (sanitizers::kChecksThreads) GTEST_SKIP() << "it allows no new thread after a fork";
  expect_success([] {
    const Tensor x = blank({1 << 18});
    if (!sums_in_parallel(x)) return false;
    if (fork() == 0) {
      const bool works = sums_in_parallel(x) && runs_graph(1);
      // The parent's pool cannot be freed without its threads, and would count as a leak.
      if (sanitizers::kChecksAddresses) std::_Exit(works ? 0 : 1);
      return works;
    }
    int status = -1;
    wait(&status);
    return status == 0 && sums_in_parallel(x);
  });
}

TEST_F(ProcessTest, AStaticObjectMayEvaluateAsItIsDestroyed) {
  struct Late {
    ~Late() {
      if (!runs_graph(2) || pending.sum().item<float>() != 6) std::_Exit(1);
    }
    Tensor pending = counting({3}) * 2;
  };
  expect_success([] {
    static const Late late;
    return runs_graph(1);
  });
}

TEST_F(ProcessTest, ExitsWhileAnotherThreadCompiles) {
  if (sanitizers::kIsActive) GTEST_SKIP() << "a thread that outlives the process counts as a leak";
  expect_success([] {
    std::thread([] {
      for (int number = 1; runs_graph(number); ++number) {
      }
      std::_Exit(1);
    }).detach();
    // Keeps the process alive until the thread has gone on past the start of its exit.
    std::atexit([] { std::this_thread::sleep_for(50ms); });
    while (stats().compiles < 3) std::this_thread::sleep_for(1ms);
    return true;
  });
}

}  // namespace
}  // namespace lazuli::test
