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

// The expected values are PyTorch's.
TEST(AwkwardPointsTest, KinksAndTiesFollowPyTorch) {
  const auto slopes = [](const NestedList& values, const std::function<Tensor(const Tensor&)>& function) {
    const TensorVector x = {floats(values)};
    return interpreted(
        [&](const TensorVector& p) {
          return grad([&](const TensorVector& a) { return function(a[0]).sum(); }, p);
        },
        x)(x)[0];
  };
#define EXPECT_SLOPES(expression, values, expected)                                  \
  EXPECT_THAT(slopes(NestedList values, [](const Tensor& x) { return expression; }), \
              matches(floats(NestedList expected)))                                  \
      << #expression
  EXPECT_SLOPES(x.relu() + x.abs() + x.sinc() + x.norm() + x.norm(0.5) + x.std(), ({0, 0}), ({0, 0}));
  EXPECT_SLOPES(x.amax(), ({3, 3, 1}), ({0.5, 0.5, 0}));
  EXPECT_SLOPES(std::get<0>(x.max(0)), ({3, 3, 1}), ({1, 0, 0}));
  EXPECT_SLOPES(max_pool1d(x, 2), ({{3, 3, 1, 1}}), ({{1, 0, 1, 0}}));
  EXPECT_SLOPES(std::get<0>(x.cummax(0)), ({1, 1, 0}), ({1, 2, 0}));
  EXPECT_SLOPES(ones({2}).index_reduce(0, longs({0, 0, 1}), x, "amax", false), ({3, 3, -kInf}),
                ({0.5, 0.5, 1}));
  EXPECT_SLOPES(x.maximum(ones({})), ({0, 1, 2}), ({0, 0.5, 1}));
  EXPECT_SLOPES(x.clamp(0, 1), ({0, 0.5, 1}), ({0, 1, 0}));
  EXPECT_SLOPES(hardswish(x) + softshrink(x, 3), ({-3, 3}), ({0, 1}));
  EXPECT_SLOPES(elu(x, 2) + softplus(x) + log_sigmoid(x), ({-1000, 0, 1000}), ({1, 3, 2}));
  EXPECT_SLOPES(x.prod(), ({2, 0, 3}), ({0, 6, 0}));
  EXPECT_SLOPES(x.cumprod(0), ({2, 0, 3}), ({1, 8, 0}));
  EXPECT_SLOPES(ones({1}).index_reduce(0, longs({0, 0, 0}), x, "prod"), ({2, 0, 3}), ({0, 6, 0}));
  EXPECT_SLOPES(x.pow(floats({0, 2})) + x.xlogy(1) + smooth_l1_loss(x, x * 0, Reduction::Sum, 0), ({0, 0}),
                ({0, 0}));
  EXPECT_SLOPES(x.logsumexp(0), ({1000, 1000, -kInf}), ({0.5, 0.5, 0}));
  EXPECT_SLOPES(x.softmax(0)[0], ({1000, 1000, -kInf}), ({0.25, -0.25, 0}));
  EXPECT_SLOPES(cross_entropy_loss(x, longs({0, -100})), ({{9, 9, -kInf}, {1, 2, 3}}),
                ({{-0.5, 0.5, 0}, {0, 0, 0}}));
  EXPECT_SLOPES(binary_cross_entropy(x, floats({0, 1})), ({0, 1}), ({0, 0}));
  EXPECT_SLOPES(embedding(x, longs({0, 1, 1}), /*padding_idx=*/0), ({{5}, {6}}), ({{0}, {2}}));
  EXPECT_SLOPES(scaled_dot_product_attention(x, x, x, floats({{0, 0}, {1, 0}}) > 0), ({{5}, {6}}),
                ({{1}, {0}}));
#undef EXPECT_SLOPES
}

}  // namespace
}  // namespace lazuli::test
