// Compiled functions whose arguments have symbolic sizes.

#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

using SymbolicTest = ColdTest;

TEST_F(SymbolicTest, OneExecutableServesEverySizeWithinTheBounds) {
  const Size n = symbol("n", 0, 40);
  const auto spread =
      compile([](const Tensor& x,
                 const Tensor& row) { return (row.expand({x.sym_size(0), -1}) * x.unsqueeze(1)).t(); },
              {{n}, {2}});
  const Meter meter;
  for (const int64_t size : {0, 1, 7, 8, 9, 40}) {
    const Tensor result = spread(counting({size}), tensor({0.0, 1.0}));
    EXPECT_THAT(result, has_geometry({2, size}, {1, 2}));
    EXPECT_THAT(result[1], holds(counting({size}).to_vector<float>()));
  }
  EXPECT_EQ(meter.compiles(), 1);
  EXPECT_REFUSED(spread(counting({41}), counting({2})),
                 "argument 0 has the shape [41], but was declared [n]: n must be in [0, 40]");
  EXPECT_REFUSED(spread(counting({4}), counting({3})), "dim 0 must be 2");
}

TEST_F(SymbolicTest, ViewsFollowTheSizeOfEachCall) {
  const Size n = symbol("n", 1, 100);
  const auto differences = compile(
      [](const Tensor& x) {
        x[-1].mul_(2);
        return (x.slice(0, 1) - x.slice(0, 0, -1)).view({-1}) + x[2][0];
      },
      {{n, 2}});
  const Tensor x = counting({3, 2});
  EXPECT_THAT(differences(x), holds({10, 10, 14, 15}));
  EXPECT_THAT(x, holds({0, 1, 2, 3, 8, 10}));
  EXPECT_THAT(differences(counting({4, 2})), holds({6, 6, 6, 6, 12, 13}));
  EXPECT_REFUSED(differences(counting({2, 2})), "select: index 2 is out of range for dim 0 of f32[2, 2]");
}

TEST_F(SymbolicTest, ASizeSplitsWhereEachCallDividesIt) {
  const auto pairs = compile(
      [](const Tensor& x) {
        x.view({-1, 2}).select(1, 0).mul_(10);
        const Tensor sums = x.view({2, -1}).sum(1);
        return std::array{sums, (x + 1).unflatten(0, {-1, 2}).view({-1}) - x, x.reshape({-1, 2})};
      },
      {{symbol("n", 0, 100)}});
  const Meter meter;
  EXPECT_THAT(pairs(counting({4})),
              testing::ElementsAre(holds({1, 23}), holds({1, 1, 1, 1}), holds({0, 1, 20, 3})));
  EXPECT_THAT(pairs(counting({6}))[0], holds({21, 48}));
  EXPECT_THAT(pairs(counting({6}))[2], has_geometry({3, 2}, {2, 1}));
  EXPECT_EQ(meter.compiles(), 1);
  EXPECT_REFUSED(pairs(counting({5})), "view: cannot reshape f32[5]");
}

TEST_F(SymbolicTest, ASplitThatNeedsACopyIsCheckedToo) {
  const auto triples =
      compile([](const Tensor& x) { return x.t().reshape({-1, 3}).sum(1); }, {{symbol("n"), 2}});
  EXPECT_THAT(triples(counting({3, 2})), holds({6, 9}));
  EXPECT_REFUSED(triples(counting({4, 2})), "reshape: cannot reshape f32[2, 4]");
}

TEST_F(SymbolicTest, ShiftedSlicesMatchEvenIfTheDimMayBeEmpty) {
  const auto curvature =
      compile([](const Tensor& x) { return x.slice(0, 2) - 2 * x.slice(0, 1, -1) + x.slice(0, 0, -2); },
              {{symbol("n")}});
  EXPECT_THAT(curvature(tensor({0.0, 1.0, 4.0, 10.0})), holds({2, 3}));
  for (const int64_t size : {0, 1, 2}) EXPECT_THAT(curvature(counting({size})), holds({}));
}

TEST_F(SymbolicTest, ASizeTakesPartInArithmetic) {
  const auto times_size =
      compile([](const Tensor& x) { return x * size_tensor(x.sym_numel() + 1); }, {{symbol("n")}});
  EXPECT_THAT(times_size(counting({2})), holds({0, 3}));
  EXPECT_THAT(times_size(counting({3})), holds({0, 4, 8}));
}

TEST_F(SymbolicTest, SymbolsAreEqualOnlyToThemselves) {
  const Size n = symbol("n", 1, 8);
  const Size m = symbol("m", 1, 8);
  const Tensor one = counting({1});
  const auto expand_like = [](const Tensor& x, const Tensor& y) { return x.expand_as(y); };
  EXPECT_REFUSED(compile(expand_like, {{n}, {m}})(one, one),
                 "position 0 of [m] is m, but dim 0 of f32[n] is n");
  EXPECT_REFUSED(compile(expand_like, {{n}, {8}})(one, counting({8})), "only a dim of constant size 1");
  EXPECT_REFUSED(compile(expand_like, {{n}, {n}})(one, counting({2})), "dim 0 must be 1");
  EXPECT_REFUSED(compile([&](const Tensor& x) { return x.unsqueeze(0).expand({n - 2, -1}); }, {{n}})(one),
                 "can be negative");
  EXPECT_REFUSED(compile([](const Tensor& x) { return x * x.size(0); }, {{n}})(one),
                 "the size n is symbolic");
  EXPECT_REFUSED(one.expand({n}), "the size n has no value here");
  EXPECT_REFUSED(counting({20}).narrow(0, n, 1), "the size n has no value here");
  EXPECT_REFUSED(compile([&](const Tensor& x) { return x.slice(0, m); }, {{n}})(one),
                 "the size m has no value here");
  EXPECT_REFUSED(symbol("k", 3, 2), "0 <= low <= high");
}

}  // namespace
}  // namespace lazuli::test
