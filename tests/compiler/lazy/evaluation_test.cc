// What an evaluation stores, overwrites and keys on.
#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

using KeyTest = ColdTest;

TEST_F(KeyTest, TellsWhichInputFeedsWhichOperand) {
  const Tensor a = tensor(2);
  const Tensor b = tensor(3);
  const Tensor c = tensor(5);
  const auto evaluated_last = [&](const Tensor& last) {
    eval({-a, -b, -c, last});
    return last.item<int>();
  };
  EXPECT_EQ(evaluated_last(a * b + c), 11);
  EXPECT_EQ(evaluated_last(a * c + b), 13);
  EXPECT_EQ((a + a).item<int>(), 4);
  EXPECT_EQ((a + b).item<int>(), 5);
}

TEST_F(KeyTest, TellsWhichSharedNodeFeedsWhichOperand) {
  for (const bool subtracts_first : {false, true}) {
    const Tensor p = tensor(2) + 1;
    const Tensor q = tensor(2) + 5;
    EXPECT_EQ((p * q - (subtracts_first ? p : q)).item<int>(), subtracts_first ? 18 : 14);
  }
}

TEST_F(KeyTest, HasTheDtypesAndTheOutputs) {
  EXPECT_THAT(tensor({-1}, kInt8).to(kFloat32) * 2, holds({-2}));
  EXPECT_THAT(tensor({255}, kUInt8).to(kFloat32) * 2, holds({510}));
  for (const bool wants_both : {true, false}) {
    const Tensor u = tensor({3.0}) + 1;
    const Tensor square = u * u;
    if (wants_both) eval({u, square});
    EXPECT_THAT(square, holds({16}));
    EXPECT_THAT(u, holds({4}));
  }
}

TEST_F(KeyTest, HasTheDonations) {
  const Tensor a = tensor({5});
  const Tensor b = tensor({7});
  eval({b.add_(a)});
  const Tensor c = b + a;
  EXPECT_THAT(c, holds({17}));
  EXPECT_THAT(b, holds({12}));
}

TEST(DonationTest, AWriteLeavesEqualLiteralsAlone) {
  const Tensor a = tensor(7);
  eval({a.add_(1)});
  EXPECT_EQ(a.item<int>(), 8);
  EXPECT_EQ(tensor(7).item<int>(), 7);
}

TEST(DonationTest, SparesWhatATensorOrAPendingValueCanReach) {
  const Tensor x = counting({4});
  const Tensor copy = x.clone();
  const Tensor pending = x + 1;
  eval({copy});
  eval({x.slice(0, 1).mul_(10)});
  EXPECT_THAT(copy, holds({0, 1, 2, 3}));
  EXPECT_THAT(pending, holds({1, 2, 3, 4}));
}

constexpr int64_t kRows = 4000;
constexpr int64_t kRowBytes = 64 * sizeof(float);

TEST(DonationTest, ASmallUpdateCostsItsOwnSize) {
  const Tensor table = blank({kRows, 64});
  const Meter meter;
  for (int t = 0; t < 20; ++t) {
    const Tensor next = table[t] + 1;
    table[t + 1] = next;
    eval({table});
  }
  EXPECT_LT(meter.reading().bytes_allocated + meter.reading().bytes_copied, kRows * kRowBytes / 4);
  EXPECT_EQ(table[20][63].item<float>(), 20);
}

TEST(DonationTest, APendingReadOfOneRowIsStoredToSpareACopy) {
  const Tensor table = counting({kRows, 64});
  const Meter meter;
  const Tensor unrelated = table[1] * 2;
  eval({table[1].zero_()});
  EXPECT_LT(meter.reading().bytes_allocated + meter.reading().bytes_copied, kRows * kRowBytes / 4);
  EXPECT_EQ(unrelated[0].item<float>(), 128);
}

TEST(StoresTest, NamedTemporariesCostNone) {
  const Tensor x = counting({kRows});
  const Meter meter;
  const Tensor shifted = x - 1;
  const Tensor doubled = shifted * 2;
  EXPECT_EQ(doubled.max().item<float>(), 2 * (kRows - 2));
  EXPECT_LT(meter.reading().bytes_allocated, kRows);
  EXPECT_EQ(shifted[0].item<float>(), -1);
}

TEST(StoresTest, AValueIsComputedAtMostTwice) {
  const Tensor shared = counting({9}) + 1;
  EXPECT_EQ(shared.sum().item<float>(), 45);
  EXPECT_EQ(shared.max().item<float>(), 9);
  const Meter meter;
  eval({shared});
  EXPECT_EQ(meter.reading().kernels_run + meter.reading().cache_hits + meter.compiles(), 0);
}

TEST(StoresTest, AllResultsOfAnOpComeTogether) {
  const auto [values, positions] = tensor({3.0, 1.0, 2.0}).sort();
  EXPECT_THAT(values, holds({1, 2, 3}));
  const Meter meter;
  EXPECT_THAT(positions, holds({1, 2, 0}));
  EXPECT_EQ(meter.reading().kernels_run, 0);
}

TEST(RoundingTest, AHeldProductRoundsAlikeInEveryEvaluation) {
  const Tensor scaled = tensor({3e11, 1e11, 2e11}) * 0.3;
  const Tensor top = scaled.max();
  eval({top});
  EXPECT_EQ((scaled - top)[0].item<float>(), 0);
  EXPECT_THAT((tensor({3e11, 1e11, 2e11}) * 0.3).softmax(0), holds({1, 0, 0}));
}

TEST(DepthTest, ALongChainIsReadOrDroppedWithoutRecursion) {
  constexpr int kLength = 200'000;
  const Meter meter;
  Tensor x = tensor(0);
  for (int i = 0; i < kLength; ++i) x = x + 1;
  EXPECT_LT(meter.reading().live_nodes, 2000);
  EXPECT_EQ(x.item<int>(), kLength);
  EXPECT_LE(meter.compiles(), 4);

  // Nothing cuts a chain while it is being traced.
  const auto abandoned = compile([](Tensor chain) {
    for (int i = 0; i < kLength; ++i) chain = -chain;
    chain.item();
  });
  EXPECT_REFUSED(abandoned(x), "cannot be read");
  x = Tensor();
  EXPECT_EQ(meter.reading().live_nodes, 0);
}

TEST(DepthTest, AChainOfCopiedViewsIsCutToo) {
  const Meter meter;
  Tensor x = counting({2, 2});
  for (int i = 0; i < 2001; ++i) x = x.t().contiguous();
  EXPECT_LT(meter.reading().live_nodes, 600);
  EXPECT_THAT(x, holds({0, 2, 1, 3}));
}

}  // namespace
}  // namespace lazuli::test
