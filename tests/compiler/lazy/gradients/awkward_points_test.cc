// Gradients where finite differences cannot go, or where a formula's own chain rule fails.
#include "lazuli/tests/compiler/lazy/gradients/differences.h"

namespace lazuli::test {
namespace {

using OfTensor = std::function<Tensor(const Tensor&)>;

Tensor curvature_at(const OfTensor& f, const Tensor& x) {
  return slope_at([&](const Tensor& a) { return slope_at(f, a)[0]; }, x);
}

TEST(AwkwardPointsTest, ASingularMatrixHasItsCofactors) {
  const OfTensor det = [](const Tensor& a) { return a.det(); };
  const Tensor matrices = floats({{{1, 2, 3}, {2, 4, 6}, {1, 0, 1}}, {{0, 1, 0}, {0, 0, 1}, {0, 0, 0}}});
  EXPECT_THAT(slope_at(det, matrices),
              is_floats({{{4, 4, -4}, {-2, -2, 2}, {0, 0, 0}}, {{0, 0, 0}, {0, 0, 0}, {1, 0, 0}}}));
  EXPECT_THAT(slope_at(det, floats({{0}})), is_floats({{1}}));
}

TEST(AwkwardPointsTest, RepeatedValuesLeaveTheirOwnGradientFinite) {
  const Tensor identity = eye(2);
  EXPECT_THAT(slope_at([](const Tensor& a) { return linalg_eigvalsh(a); }, identity), matches(identity));
  EXPECT_THAT(slope_at(linalg_svdvals, identity), matches(identity));
  EXPECT_THAT(slope_at([](const Tensor& a) { return linalg_pinv(a); }, identity), matches(-ones({2, 2})));
}

TEST(AwkwardPointsTest, AResidualThatOnlyEndsALoopTakesNoPart) {
  const OfTensor halve_until_exact = [](const Tensor& x) {
    const auto step = [&](const TensorVector& now) {
      return TensorVector{now[0] / 2, (now[0] / 2 - x / 4).square().sqrt()};
    };
    return while_loop([](const TensorVector& now) { return now[1] > 0; }, step, {x, ones_like(x)})[0];
  };
  EXPECT_THAT(slope_at(halve_until_exact, floats(8)), is_floats(0.25));
}

TEST(AwkwardPointsTest, SmoothFunctionsKeepTheirCurvatureAtATie) {
  EXPECT_THAT(curvature_at([](const Tensor& x) { return huber_loss(x, zeros({1})); }, floats({0})),
              is_floats({1}));
  EXPECT_THAT(curvature_at([](const Tensor& x) { return x.logcumsumexp(0); }, floats({1, 1})),
              is_floats({0.25, -0.25}));
}

TEST(AwkwardPointsTest, NoStepOnTheWayOverflows) {
  EXPECT_THAT(slope_at([](const Tensor& x) { return x.pow(-2); }, floats({1e-10, kInf})),
              is_floats({-2e30, 0}));
  EXPECT_THAT(slope_at([](const Tensor& x) { return x.logit(); }, floats({0, 1})), is_floats({kInf, kInf}));
  EXPECT_THAT(slope_at(special_entr, floats({0, 1})), is_floats({kInf, -1}));
  EXPECT_THAT(slope_at([](const Tensor& x) { return x.floor_divide(0.0); }, floats({1})), is_floats({0}));
}

TEST(AwkwardPointsTest, TiesAreSplitAndANanIsFollowed) {
  EXPECT_THAT(slope_at([](const Tensor& x) { return x.fmax(floats({1, kNan, 1})); }, floats({1, 2, kNan})),
              is_floats({0.5, 1, 0}));
  EXPECT_THAT(slope_at([](const Tensor& x) { return x.max(); }, floats({1, kNan})), is_floats({0, 1}));
}

}  // namespace
}  // namespace lazuli::test
