// Host loops compile a few times at most, and reach a steady state.
#include <cmath>
#include <functional>

#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

constexpr int kSteps = 200;

class LoopTest : public ColdTest {
 protected:
  // The compiles of all the steps. The node count must be flat after the first few.
  static int64_t compiles_of(const std::function<void(int64_t)>& step) {
    const Meter meter;
    int64_t early_nodes = 0;
    for (int t = 0; t < kSteps; ++t) {
      step(t);
      if (t < 6) early_nodes = std::max(early_nodes, meter.reading().live_nodes);
    }
    EXPECT_LE(meter.reading().live_nodes, early_nodes);
    return meter.compiles();
  }
};

// Each test then runs again in a new process, which must find all its code on disk.
class RestartedLoopTest : public LoopTest {
 protected:
  void TearDown() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(std::_Exit(stats().compiles == 0 && stats().disk_hits > 0 ? 0 : 1),
                testing::ExitedWithCode(0), "");
  }
};

TEST_F(RestartedLoopTest, SmallChain) {
  const Tensor x = counting({65});
  const auto step = [&](int64_t) {
    const Tensor sum = ((x.slice(0, 1) - x.slice(0, 0, -1)) * x.slice(0, 1) + 100).tanh().sum();
    ASSERT_FLOAT_EQ(sum.item<float>(), 64);
  };
  EXPECT_EQ(compiles_of(step), 1);
}

TEST_F(RestartedLoopTest, HeatAtTwoSizes) {
  for (const int64_t n : {9, 21}) {
    // A plane is at rest.
    const Tensor u = counting({n, n});
    const auto block = [&](int64_t i, int64_t j) { return u.narrow(0, i, n - 2).narrow(1, j, n - 2); };
    const auto step = [&](int64_t) {
      eval({block(1, 1).add_(0.2 *
                             (block(0, 1) + block(2, 1) + block(1, 0) + block(1, 2) - 4 * block(1, 1)))});
    };
    EXPECT_EQ(compiles_of(step), 1);
    EXPECT_THAT(u, holds(counting({n, n}).to_vector<float>()));
  }
}

TEST_F(RestartedLoopTest, RowRecurrenceWrapsAround) {
  constexpr int64_t kRows = 150;
  const Tensor table = blank({kRows, 70});
  const auto step = [&](int64_t t) {
    const Tensor previous = table[t % (kRows - 1)];
    eval({table[t % (kRows - 1) + 1].copy_(previous * 2 + 1 - previous.mean())});
  };
  EXPECT_EQ(compiles_of(step), 2);
  EXPECT_THAT(table.select(1, 69), holds(counting({kRows}).to_vector<float>()));
}

TEST_F(RestartedLoopTest, AdamWithASchedule) {
  const Tensor w = blank({37});
  const Tensor m = zeros({37});
  const Tensor v = zeros({37});
  const Tensor target = counting({37}) / 100;
  eval({target});
  const auto step = [&](int64_t t) {
    const Tensor g = w - target;
    m.mul_(0.9).add_(g * 0.1);
    v.mul_(0.999).add_(g * g * 0.001);
    const Tensor m_hat = m / (1 - std::pow(0.9, t + 1));
    const Tensor v_hat = v / (1 - std::pow(0.999, t + 1));
    w.sub_(m_hat / (v_hat.sqrt() + 1e-3) * (0.1 / std::sqrt(t + 1)));
    eval({w, m, v});
  };
  EXPECT_EQ(compiles_of(step), 2);
  EXPECT_NEAR(w[36].item<float>(), 0.36, 1e-3);
}

TEST_F(RestartedLoopTest, GrowingAttentionWrapsAround) {
  constexpr int64_t kCapacity = 120;
  const Tensor keys = blank({2, kCapacity, 8});
  const Tensor values = blank({2, kCapacity, 8});
  const Tensor tokens = counting({kCapacity, 2, 8});
  const auto step = [&](int64_t t) {
    const int64_t at = t % kCapacity;
    const Tensor token = tokens[at];
    keys.select(1, at).copy_(token * 0);
    values.select(1, at).copy_(token);
    const Tensor scores = token.unsqueeze(1).matmul(keys.narrow(1, 0, at + 1).transpose(1, 2)) / 8;
    const Tensor mean = scores.softmax(-1).matmul(values.narrow(1, 0, at + 1));
    ASSERT_NEAR(mean[1][0][7].item<float>(), 15 + 8 * at, 1e-2);
  };
  EXPECT_LE(compiles_of(step), 4);
}

TEST_F(RestartedLoopTest, SampledEdges) {
  constexpr int64_t kMost = 300;
  const Tensor x = counting({2, 5});
  const Tensor weight = tensor(Floats(kMost, 2)).view({kMost, 1});
  const Tensor nodes = tensor(std::vector<int64_t>(kMost, 1));
  const auto step = [&](int64_t t) {
    const int64_t edges = kMost - t * 37 % (kMost / 2);
    const Tensor messages = x.index_select(0, nodes.narrow(0, 0, edges)) * weight.narrow(0, 0, edges);
    const Tensor out = zeros({2, 5}).index_add_(0, nodes.narrow(0, 0, edges), messages).relu();
    ASSERT_EQ(out[1][4].item<float>(), 18 * edges);
  };
  EXPECT_EQ(compiles_of(step), 2);
}

TEST_F(LoopTest, ScalarsPassThroughSpecialValues) {
  const Tensor x = counting({3});
  const auto step = [&](int64_t t) {
    const double rate = t % 3 * 0.5;
    ASSERT_EQ((x * rate + x * 0.5)[2].item<float>(), 2 * rate + 1);
  };
  EXPECT_EQ(compiles_of(step), 1);
}

TEST_F(LoopTest, SeedsNeverCompile) {
  float last = 0;
  const auto step = [&](int64_t) {
    const float sum = randn({5, 5}).sum().item<float>();
    ASSERT_NE(sum, std::exchange(last, sum));
  };
  EXPECT_EQ(compiles_of(step), 1);
}

TEST_F(LoopTest, EarlierWritesThroughAViewAreNotReplayed) {
  const Tensor a = blank({3, 3});
  const Tensor c = counting({4});
  EXPECT_EQ(compiles_of([&](int64_t) { eval({a.view(-1).slice(0, 0, 4).copy_(c)}); }), 1);
  EXPECT_THAT(a, holds({0, 1, 2, 3, 0, 0, 0, 0, 0}));
}

TEST_F(LoopTest, ACapturedIndexArrayIsNoConstantOfTheCode) {
  const Tensor x = counting({3});
  const Meter meter;
  for (const int32_t index : {1, 2}) {
    const Tensor indices = tensor(std::vector<int32_t>(1 << 20, index), kInt32);
    EXPECT_EQ(compile([&] { return x.index_select(0, indices).sum(); })().item<float>(), index << 20);
  }
  EXPECT_EQ(meter.compiles(), 1);
}

TEST_F(LoopTest, UnrelatedOffsets) {
  const Tensor data = counting({500});
  const Tensor out = blank({11, 16});
  const auto step = [&](int64_t t) {
    const int64_t offset = t * t % 400;
    out[t % 11] = data.narrow(0, offset, 16);
    ASSERT_EQ(out[t % 11][15].item<float>(), offset + 15);
  };
  EXPECT_LE(compiles_of(step), 3);
}

TEST_F(LoopTest, OffsetsThatWrapAroundAtDifferentTimes) {
  const Tensor data = counting({50});
  const auto step = [&](int64_t t) {
    ASSERT_EQ((data[t % 7] + data[t % 11 + 10] + data[t % 13 + 30]).item<float>(),
              t % 7 + t % 11 + t % 13 + 40);
  };
  EXPECT_EQ(compiles_of(step), 2);
}

TEST_F(LoopTest, ADiagonalThatMovesBelowTheMainOne) {
  const Tensor x = blank({30, 30}).add_(1);
  eval({x});
  const auto step = [&](int64_t t) {
    const int64_t side = 1 + t % 30;
    ASSERT_EQ(x.tril(side - 30).sum().item<float>(), side * (side + 1) / 2);
  };
  EXPECT_EQ(compiles_of(step), 2);
}

TEST_F(LoopTest, UnrelatedSizesAndTheirSumAndProduct) {
  const auto step = [&](int64_t t) {
    const int64_t n = 2 + t % 13;
    const int64_t m = 3 + t * t % 17;
    const Tensor joined = cat({counting({n}), counting({m})}) * 0 + ones({n + m});
    const Tensor pairs = (ones({n, 1}) * ones({m})).view({n * m});
    ASSERT_EQ((joined.sum() + pairs.slice(0, 1).sum()).item<float>(), n + m + n * m - 1);
  };
  EXPECT_LE(compiles_of(step), 4);
}

TEST_F(LoopTest, SizesThatSettleBecomeConstantsOnce) {
  const auto sum_below = [](int64_t n) { return counting({n}).sum().item<float>(); };
  const Meter meter;
  EXPECT_EQ(sum_below(5), 10);
  for (int t = 0; t < 1000; ++t) ASSERT_EQ(sum_below(7), 21);
  EXPECT_EQ(meter.compiles(), 3);
  EXPECT_EQ(sum_below(9), 36);
  EXPECT_EQ(meter.compiles(), 3);
}

struct Style {
  bool writes_in_place;
  bool reads_before_update;
};

class TrainingTest : public LoopTest, public testing::WithParamInterface<Style> {};

TEST_P(TrainingTest, ReadingOnlyTheLossRecomputesNothing) {
  const Tensor x = tensor({{1.0, 0.0}, {0.0, 1.0}, {1.0, 1.0}});
  const Tensor y = tensor({1.0, 2.0, 3.0});
  Tensor w = tensor({0.0, 0.0});
  float last_loss = 0;
  const auto step = [&](int64_t t) {
    const Tensor error = x.matmul(w) - y;
    const Tensor loss = (error * error).sum();
    if (GetParam().reads_before_update) last_loss = loss.item<float>();
    const Tensor change = error.matmul(x) * 0.1;
    w = GetParam().writes_in_place ? w.sub_(change) : w - change;
    last_loss = loss.item<float>();

    // Were the error not stored, the next step would compute it again for the update.
    const Meter lookups;
    if (t == kSteps - 1) {
      eval({error});
      EXPECT_EQ(lookups.reading().cache_hits + lookups.compiles(), 0);
    }
  };
  EXPECT_LE(compiles_of(step), 3);
  EXPECT_LT(last_loss, 1e-8);
}

INSTANTIATE_TEST_SUITE_P(Styles, TrainingTest,
                         testing::Values(Style{false, false}, Style{false, true}, Style{true, false},
                                         Style{true, true}));

TEST_F(LoopTest, StateThatOnlyAVariableHoldsIsKept) {
  Tensor previous = blank({5});
  Tensor current = blank({5});
  const auto step = [&](int64_t t) {
    const Tensor next = current * 2 - previous + 1;
    ASSERT_EQ(next.max().item<float>(), (t + 1) * (t + 2) / 2);
    previous = std::exchange(current, next);
  };
  EXPECT_LE(compiles_of(step), 4);
}

TEST_F(LoopTest, StateThatNoReadNeedsIsCutAfterAFewSteps) {
  const Tensor w = blank({5});
  const Tensor total = blank({5});
  const Meter meter;
  for (int t = 1; t <= kSteps; ++t) {
    ASSERT_EQ(w.add_(1).max().item<float>(), t);
    total.add_(w * 2);
    ASSERT_LT(meter.reading().pending_nodes, 30);
  }
  EXPECT_LE(meter.compiles(), 4);
  EXPECT_EQ(total[4].item<float>(), kSteps * (kSteps + 1));
}

TEST_F(LoopTest, ALoopThatNeverReadsIsCutAlike) {
  const Tensor position = blank({5});
  Tensor speed = blank({5});
  const Meter meter;
  int64_t most_nodes = 0;
  for (int t = 0; t < 3000; ++t) {
    speed = (speed + position * 0).abs() + 1;
    position.slice(0, 1).add_(speed.slice(0, 1) - speed.slice(0, 0, -1) + 2);
    most_nodes = std::max(most_nodes, meter.reading().live_nodes);
  }
  EXPECT_LE(meter.compiles(), 4);
  EXPECT_LT(most_nodes, 2000);
  EXPECT_THAT(position, holds({0, 6000, 6000, 6000, 6000}));
}

TEST_F(LoopTest, ALoopThatNeverReadsLetsGoOfItsData) {
  constexpr int64_t kCount = 4 << 20;
  Tensor total = tensor(0.0);
  const Meter meter;
  for (int t = 0; t < 60; ++t) {
    const Array batch = *Array::allocate(kFloat32, {kCount});
    batch.elements<float>()[0] = 1;
    total = total + Tensor(batch)[0];
    ASSERT_LT(meter.reading().pending_nodes, 40);
  }
  EXPECT_EQ(total.item<float>(), 60);
}

}  // namespace
}  // namespace lazuli::test
