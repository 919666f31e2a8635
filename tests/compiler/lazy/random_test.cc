#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

using testing::ElementsAre;

TEST(RandomTest, ASeedRepeatsItsDrawsAndCompilesNothing) {
  manual_seed(7);
  const Tensor first = rand({8});
  const Floats values = first.to_vector<float>();
  const Meter meter;
  EXPECT_NE(rand({8}).to_vector<float>(), values);
  EXPECT_THAT(first, holds(values));
  manual_seed(8);
  EXPECT_NE(rand({8}).to_vector<float>(), values);
  manual_seed(7);
  EXPECT_THAT(rand({8}), holds(values));
  EXPECT_EQ(meter.compiles(), 0);
}

void expect_moments(const Tensor& x, double mean, double deviation) {
  const std::vector<double> moments = stack({x.mean(kFloat32), x.to(kFloat32).std()}).to_vector<double>();
  EXPECT_THAT(moments, ElementsAre(testing::DoubleNear(mean, 0.03 * deviation),
                                   testing::DoubleNear(deviation, 0.04 * deviation)));
}

TEST(RandomTest, DistributionsHaveTheirMoments) {
  constexpr int64_t kCount = 20000;
  manual_seed(1);
  expect_moments(empty({kCount}).uniform_(2, 8), 5, std::sqrt(3));
  expect_moments(empty({kCount}).normal_(3, 2), 3, 2);
  expect_moments(empty({kCount}).exponential_(4), 0.25, 0.25);
  expect_moments(randint(-1, 2, {kCount}), 0, std::sqrt(2.0 / 3));
  expect_moments(full({kCount}, 0.2).bernoulli(), 0.2, 0.4);
  expect_moments(dropout(ones({kCount}), 0.2, /*train=*/true), 1, 0.5);
  const Tensor weights = floats({0, 4, 0, 1, 0});
  expect_moments(weights.multinomial(kCount, /*replacement=*/true), 1.4, 0.8);
  expect_moments(weights.expand({kCount, 5}).multinomial(2).select(1, 0), 1.4, 0.8);
}

TEST(RandomTest, PermutationsAndErrors) {
  const Tensor order = randperm(100);
  EXPECT_FALSE(equal(order, arange(100)));
  EXPECT_THAT(std::get<0>(order.sort()), matches(arange(100)));
  EXPECT_REFUSED(rand({2}, kInt32), "rand: it gives floats, not i32");
  EXPECT_REFUSED(randint(3, 3, {2}), "randint: the range [3, 3) is empty");
  EXPECT_REFUSED(floats({1, 1}).multinomial(3), "multinomial: f32[2] cannot give 3 samples");
  EXPECT_REFUSED(eval(floats({1, -1, 1}).multinomial(1)),
                 "multinomial: the weights must be finite and not negative");
  EXPECT_REFUSED(eval(floats({1.5}).bernoulli()), "bernoulli: each probability must lie in [0, 1]");
  EXPECT_REFUSED(zeros({1}).expand({2}).uniform_(), "uniform_");
}

}  // namespace
}  // namespace lazuli::test
