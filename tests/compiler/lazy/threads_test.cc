// Eight threads record and evaluate at once, on tensors that they share.
#include <barrier>
#include <set>
#include <thread>

#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

using ThreadsTest = ColdTest;

constexpr int kThreads = 8;

// Gives each thread its number, once all have started.
void on_each_thread(const std::function<void(int)>& work) {
  std::barrier start(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      work(i);
    });
  }
}

TEST_F(ThreadsTest, SharePendingValuesAndTheirViews) {
  const Meter meter;
  for (int round = 0; round < 25; ++round) {
    const Tensor shared = counting({kThreads, 4});
    shared.slice(1, 1).add_(1);
    const Tensor doubled = shared * 2;
    const Tensor order = std::get<1>(doubled.sort(1, /*descending=*/true));
    on_each_thread([&](int i) {
      EXPECT_EQ(doubled[i].sum().item<float>(), 32 * i + 18);
      EXPECT_THAT(order[i], holds({3, 2, 1, 0}));
    });
  }
  EXPECT_EQ(meter.reading().live_nodes, 0);
}

TEST_F(ThreadsTest, CompileAGraphOnceAndShareTheWorkers) {
  const Tensor x = counting({512, 512});
  const Meter meter;
  on_each_thread([&](int i) {
    for (int step = 0; step < 10; ++step) EXPECT_EQ((x + i).max().item<float>(), 512 * 512 - 1 + i);
  });
  EXPECT_EQ(meter.compiles(), 1);
}

TEST_F(ThreadsTest, WriteTheirOwnCopiesOfASharedTensor) {
  const Tensor shared = counting({3}) + 1;
  on_each_thread([&](int i) {
    const Tensor own = shared.clone();
    for (int step = 0; step < 50; ++step) eval({own.add_(shared * i)});
    EXPECT_THAT(own / (50 * i + 1), holds({1, 2, 3}));
  });
  EXPECT_THAT(shared, holds({1, 2, 3}));
}

TEST_F(ThreadsTest, ShareACompiledFunctionAndWhatItCaptured) {
  const Tensor weights = counting({3}) * 2;
  const auto apply = compile([&](const Tensor& x) { return (x * weights).sum(); });
  on_each_thread([&](int i) {
    for (int step = 0; step < 50; ++step)
      EXPECT_EQ(apply(tensor({1, i, step})).item<float>(), 2 * i + 4 * step);
  });
}

TEST_F(ThreadsTest, LoseNoCompiledWriteToTheirOwnRows) {
  constexpr int kSteps = 300;
  const Tensor table = blank({kThreads, 4096});
  const auto count = compile([&](const Tensor& row) { table.narrow(0, row, 1).add_(1); });
  on_each_thread([&](int i) {
    for (int step = 0; step < kSteps; ++step) count(i);
  });
  EXPECT_THAT(table.amin(1), holds(Floats(kThreads, kSteps)));
}

TEST_F(ThreadsTest, DifferentiateSharedParameters) {
  const Tensor w = counting({3}) + 1;
  on_each_thread([&](int i) {
    for (int step = 0; step < 10; ++step)
      EXPECT_THAT(grad([&](const Tensor& p) { return (p * p * (i + 1)).sum(); }, w) / (i + 1),
                  holds({2, 4, 6}));
  });
}

TEST_F(ThreadsTest, DrawWhatOneThreadWould) {
  constexpr int kDraws = 20;
  manual_seed(5);
  std::multiset<float> expected;
  for (int i = 0; i < kThreads * kDraws; ++i) expected.insert(rand({1}).item<float>());
  manual_seed(5);
  Floats drawn(expected.size());
  on_each_thread([&](int i) {
    for (int k = 0; k < kDraws; ++k) drawn[i * kDraws + k] = rand({1}).item<float>();
  });
  EXPECT_EQ(std::multiset(drawn.begin(), drawn.end()), expected);
}

TEST_F(ThreadsTest, AllSeeASharedBadIndexAndKeepTheirState) {
  const Tensor bad = counting({3}).index_select(0, tensor({0, 7}));
  on_each_thread([&](int) {
    const Tensor own = counting({2});
    EXPECT_REFUSED(eval({own.add_(bad), bad}), "index 7");
    EXPECT_THAT(own, holds({0, 1}));
  });
}

TEST_F(ThreadsTest, RunWhileTheCachesAreEmptied) {
  const Tensor x = counting({5});
  on_each_thread([&](int i) {
    for (int step = 0; step < 10; ++step) {
      EXPECT_EQ((x * i).sum().item<float>(), 10 * i);
      if (step != i) continue;
      lazy::ProgramCache::shared().reset();
      clear_memory_cache();
      release_cached_memory();
    }
  });
}

}  // namespace
}  // namespace lazuli::test
