// Long runs settle in their memory, mappings and descriptors.
#include <cstdio>

#include "lazuli/tests/compiler/lazy/tensors.h"
#include "lazuli/tests/support/process.h"
#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli::test {
namespace {

constexpr int64_t kSteps = 1'000'000;

// The first quarter fills the caches.
void expect_flat(int64_t steps, int64_t slack_bytes, const std::function<void(int64_t)>& step) {
  Footprint warm;
  for (int64_t t = 0; t < steps; ++t) {
    if (t == steps / 4) warm = Footprint::now();
    step(t);
  }
  const Footprint end = Footprint::now();
  std::printf("resident KiB %ld -> %ld, mappings %ld -> %ld, descriptors %ld -> %ld\n",
              warm.resident_bytes >> 10, end.resident_bytes >> 10, warm.mappings, end.mappings,
              warm.descriptors, end.descriptors);
  EXPECT_LE(end.resident_bytes, warm.resident_bytes + slack_bytes);
  EXPECT_LE(end.mappings, warm.mappings + warm.mappings / 10);
  EXPECT_EQ(end.descriptors, warm.descriptors);
}

// The parameter says whether each step evaluates.
class MillionStepsTest : public testing::TestWithParam<bool> {
 protected:
  static void run(const std::function<Tensor(int64_t)>& step) {
    expect_flat(kSteps, 2 * kMiB, [&](int64_t t) {
      const Tensor state = step(t);
      if (GetParam()) eval({state});
    });
  }
};

INSTANTIATE_TEST_SUITE_P(Loops, MillionStepsTest, testing::Bool(),
                         [](const auto& mode) { return mode.param ? "Evaluated" : "Unread"; });

TEST_P(MillionStepsTest, NewValuesWithChangingScalars) {
  Tensor x = zeros({16}, kInt64);
  run([&](int64_t t) { return x = x + t; });
  EXPECT_EQ(x[15].item<int64_t>(), kSteps * (kSteps - 1) / 2);
}

TEST_P(MillionStepsTest, WritesAtChangingOffsets) {
  const Tensor table = blank({1000, 16});
  run([&](int64_t t) { return table[t % 1000].add_(1); });
  EXPECT_THAT(table.amin(1) * 1000, holds(Floats(1000, kSteps)));
}

TEST_P(MillionStepsTest, CompiledCallsWithDraws) {
  const Tensor count = blank({16});
  const auto step = compile([&](const Tensor& scale) { count.add_((rand({16}) * scale >= 0).to(kFloat32)); });
  run([&](int64_t t) {
    step(t);
    return count;
  });
  EXPECT_THAT(count, holds(Floats(16, kSteps)));
}

TEST_P(MillionStepsTest, GradientDescent) {
  const Tensor target = counting({4});
  const Tensor w = blank({4});
  run([&](int64_t) {
    return w.sub_(grad([&](const Tensor& p) { return (p - target).square().sum(); }, w) * 0.5);
  });
  EXPECT_THAT(w, holds({0, 1, 2, 3}));
}

TEST(ManyGraphsTest, TheCachesKeepToTheirBounds) {
  const TemporaryFolder cache;
  const ScopedVariable folder("LAZULI_CACHE_DIR", cache.path());
  const ScopedVariable bound("LAZULI_CACHE_MB", "4");
  constexpr int64_t kGraphs = 10'000;
  const Meter meter;
  expect_flat(kGraphs, 16 * kMiB, [](int64_t number) {
    const auto spell = [number](Tensor x) {
      for (int bit = 0; bit < 14; ++bit) x = (number >> bit) % 2 == 0 ? x + x : x + x + 1;
      return x;
    };
    const Tensor zero = tensor({0});
    const Tensor reversed = number % 2 == 0 ? spell(zero) : compile(spell)(zero);
    int64_t expected = 0;
    for (int bit = 0; bit < 14; ++bit) expected = 2 * expected + (number >> bit) % 2;
    ASSERT_EQ(reversed.item<int64_t>(), expected);
  });
  EXPECT_EQ(meter.compiles(), kGraphs);
  int64_t disk_bytes = 0;
  for (const std::string& name : cache.names()) disk_bytes += std::ssize(cache.read(name));
  EXPECT_LE(disk_bytes, 4 * kMiB);
}

}  // namespace
}  // namespace lazuli::test
