// The expected values are PyTorch's.
#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

TEST(ExtremesTest, AHugeGradientLeavesTheWeightsFinite) {
  const Tensor w = floats({1, 1});
  Adam adam({w}, {.learning_rate = 0.1});
  adam.step({floats({1e20, 1e30})});
  adam.step({floats({1, 1})});
  EXPECT_THAT(w, is_floats({0.8329942, 1}));
}

TEST(ExtremesTest, TheNormalQuantileOfATinyProbabilityIsFinite) {
  EXPECT_THAT(special::ndtri(floats({1e-30, 1e-17, 0})), is_floats({-11.464024, -8.4937925, -kInf}));
}

TEST(ExtremesTest, TheSlopeOfI0DoesNotCancelNearZero) {
  EXPECT_THAT(grad([](const Tensor& x) { return x.i0().sum() * 1e8; }, floats({1e-8})), is_floats({0.5}));
}

TEST(ExtremesTest, PolesAreInfinite) {
  EXPECT_THAT(floats({0, -3}).polygamma(2), is_floats({-kInf, -kInf}));
  EXPECT_THAT(special::zeta(3, floats({0})), is_floats({kInf}));
}

TEST(ExtremesTest, IntegersAreAveragedExactly) {
  EXPECT_EQ(avg_pool2d(full({1, 2, 2}, 123456789, kInt64), 2).item<int64_t>(), 123456789);
  EXPECT_EQ(avg_pool2d(full({1, 2, 2}, 100, kInt8), 2).item<int64_t>(), 100);
}

TEST(ExtremesTest, TriangleIndicesNeedNoEvaluation) {
  const auto both = compile([] { return cat({tril_indices(2, 3), triu_indices(2, 3, 2)}, 1); });
  EXPECT_THAT(both(), holds({0, 1, 1, 0, 0, 0, 1, 2}));
}

TEST(ExtremesTest, TriangleIndicesAreCountedForEveryOffset) {
  for (const Tensor& all : {ones({2, 4}), ones({4, 2})}) {
    for (int64_t offset = -5; offset <= 5; ++offset) {
      EXPECT_EQ(tril_indices(all.size(0), all.size(1), offset).size(1),
                all.tril(offset).sum().item<int64_t>());
      EXPECT_EQ(triu_indices(all.size(0), all.size(1), offset).size(1),
                all.triu(offset).sum().item<int64_t>());
    }
  }
}

TEST(ExtremesTest, HuberLossTakesAnyDelta) {
  EXPECT_THAT(huber_loss(floats({2}), floats({0}), Reduction::None, kInf), is_floats({2}));
}

TEST(ExtremesTest, LinearInterpolationToTheSameSizeCopies) {
  const auto options = nn::functional::InterpolateFuncOptions().scale_factor(std::vector{1.1}).mode(kLinear);
  EXPECT_THAT(nn::functional::interpolate(counting({1, 1, 3}), options), holds({0, 1, 2}));
}

TEST(ExtremesTest, AHistogramNeedsAFiniteRange) {
  EXPECT_THAT(floats({1e10, 1e10}).histc(3), is_floats({0, 2, 0}));
  EXPECT_REFUSED(eval({floats({1, kNan}).histc(3)}), "histc: the range must be finite");
}

TEST(ExtremesTest, ABinaryTargetIsAProbability) {
  EXPECT_REFUSED(eval({binary_cross_entropy(floats({0.5}), floats({3}))}), "target must lie in [0, 1]");
}

}  // namespace
}  // namespace lazuli::test
