#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

Tensor uneven_doubles(SizeList shape) { return (counting(shape).to(kFloat64).square() * 0.37).sin(); }

MATCHER_P(agrees_with, expected, "agrees with " + testing::PrintToString(expected)) {
  const Tensor& actual = arg;
  return actual.sizes() == expected.sizes() && actual.allclose(expected, 0, 1e-12);
}

auto has_orthonormal_columns() {
  return testing::Truly(
      [](const Tensor& q) { return q.mT().matmul(q).allclose(eye(q.size(-1), kFloat64), 0, 1e-13); });
}

TEST(DecompositionTest, QrHasLapacksSigns) {
  const auto [q, r] = linalg_qr(floats({{3, 1}, {4, 2}, {0, 2}}));
  EXPECT_THAT(q, is_floats({{-0.6, 0.156893}, {-0.8, -0.11767}, {0, -0.980581}}));
  EXPECT_THAT(r, is_floats({{-5, -2.2}, {0, -2.039608}}));
}

TEST(DecompositionTest, QrFactorsTallAndWideMatrices) {
  for (const Tensor& a : {uneven_doubles({2, 11, 5}), uneven_doubles({2, 11, 5}).mT()}) {
    const auto [q, r] = linalg_qr(a, "complete");
    EXPECT_THAT(q, has_orthonormal_columns());
    EXPECT_EQ(q.size(-1), a.size(-2));
    EXPECT_THAT(q.matmul(r), agrees_with(a));
  }
}

TEST(DecompositionTest, EighReadsOneTriangleAndSortsTheValues) {
  EXPECT_THAT(linalg_eigvalsh(floats({{0, 9}, {2, 0}})), is_floats({-2, 2}));
  EXPECT_THAT(linalg_eigvalsh(floats({{0, 9}, {2, 0}}), "U"), is_floats({-9, 9}));
  const Tensor a = uneven_doubles({2, 9, 9}) + uneven_doubles({2, 9, 9}).mT();
  const auto [values, vectors] = linalg_eigh(a);
  EXPECT_THAT(vectors, has_orthonormal_columns());
  EXPECT_THAT(a.matmul(vectors), agrees_with(vectors * values.unsqueeze(1)));
}

TEST(DecompositionTest, TheLargestElementOfAVectorIsPositive) {
  const Tensor a = floats({{41, -12}, {-12, 34}});
  EXPECT_THAT(std::get<1>(linalg_eigh(a)), is_floats({{0.6, 0.8}, {0.8, -0.6}}));
  EXPECT_THAT(std::get<2>(linalg_svd(-a)), is_floats({{0.8, -0.6}, {0.6, 0.8}}));
}

TEST(DecompositionTest, SvdCompletesTheBasisOfADeficientMatrix) {
  const Tensor a = stack({uneven_doubles({4, 7}), ones({4, 7}, kFloat64), zeros({4, 7}, kFloat64)});
  const auto [u, s, vh] = linalg_svd(a);
  EXPECT_THAT(u, has_orthonormal_columns());
  EXPECT_THAT(vh, has_orthonormal_columns());
  EXPECT_THAT((u * s.unsqueeze(1)).matmul(vh.narrow(1, 0, 4)), agrees_with(a));
  EXPECT_THAT(s[1], is(kFloat64, {std::sqrt(28), 0, 0, 0}));
}

// 70 rows are more than two blocks.
TEST(DecompositionTest, LargeMatricesOfEveryKindOfSpectrum) {
  const Tensor u = std::get<0>(linalg_qr(uneven_doubles({70, 70}) + eye(70, kFloat64)));
  const Tensor v = std::get<0>(linalg_qr(uneven_doubles({75, 70})));
  EXPECT_THAT(v, has_orthonormal_columns());
  const Tensor i = arange(70, kFloat64);
  const Tensor spectra = stack(
      {1 - i / 70, pow(0.6, i), (i < 9).to(kFloat64), 1 - i * 1e-14, where(i < 30, 1, (200 - i) * 1e-12)});
  const Tensor symmetric = (u * spectra.unsqueeze(1)).matmul(u.t());
  const auto [values, vectors] = linalg_eigh(symmetric);
  EXPECT_THAT(values, agrees_with(spectra.flip(1)));
  EXPECT_THAT(vectors, has_orthonormal_columns());
  EXPECT_THAT(symmetric.matmul(vectors), agrees_with(vectors * values.unsqueeze(1)));

  const Tensor tall = (v * spectra.unsqueeze(1)).matmul(u.t());
  const auto [left, singular, right] = linalg_svd(tall);
  EXPECT_THAT(singular, agrees_with(spectra));
  EXPECT_THAT(left, has_orthonormal_columns());
  EXPECT_THAT(right, has_orthonormal_columns());
  EXPECT_THAT((left.narrow(2, 0, 70) * singular.unsqueeze(1)).matmul(right), agrees_with(tall));
}

TEST(DecompositionTest, EachMatrixOfABatchIsOnItsOwn) {
  const Tensor a = uneven_doubles({5, 5});
  const auto beside = [&](const Tensor& other) { return linalg_svd(stack({a, other})); };
  const auto [u, s, vh] = beside(a * kNan);
  EXPECT_TRUE(s[1].isnan().all().item<bool>());
  EXPECT_TRUE(u[0].equal(std::get<0>(beside(a.t().exp()))[0]));
  EXPECT_THAT((u[0] * s[0]).matmul(vh[0]), agrees_with(a));
}

TEST(DecompositionTest, MatricesOfOneElementOrNone) {
  EXPECT_THAT(linalg_eigvalsh(floats({{-3}}).view({1, 1})), is_floats({-3}));
  EXPECT_THAT(linalg_svdvals(floats({{-3}}).view({1, 1})), is_floats({3}));
  EXPECT_EQ(std::get<1>(linalg_eigh(zeros({0, 0}))).sum().item<float>(), 0);
  EXPECT_EQ(std::get<0>(linalg_svd(zeros({3, 0}))).trace().item<float>(), 3);
}

TEST(DecompositionTest, SquaresOfHugeElementsDoNotOverflow) {
  EXPECT_THAT(linalg_svdvals(tensor({{0.0, 3e200}, {-4e200, 0.0}}, kFloat64)), is(kFloat64, {4e200, 3e200}));
}

TEST(DecompositionTest, LeastSquaresGivesTheShortestSolution) {
  const auto [x, residuals, rank, values] = linalg_lstsq(ones({3, 2}), floats({1, 2, 6}));
  EXPECT_THAT(x, is_floats({1.5, 1.5}));
  EXPECT_THAT(residuals, is_floats({14}));
  EXPECT_THAT(rank, is_longs(1));
}

TEST(DecompositionTest, MatrixNormsAndCovariances) {
  const Tensor a = floats({{0, -3}, {4, 0}, {1, 0}});
  EXPECT_THAT(stack({linalg_norm(a), linalg_norm(a, 1), linalg_norm(a, -kInf), linalg_norm(a, -2)}),
              is_floats({std::sqrt(26), 5, 1, 3}));
  EXPECT_THAT(cov(floats({{0, 1, 2}, {4, 2, 0}})), is_floats({{1, -2}, {-2, 4}}));
  EXPECT_THAT(corrcoef(floats({{0, 1, 2}, {4, 2, 0}})), is_floats({{1, -1}, {-1, 1}}));
  EXPECT_THAT(block_diag({floats({1, 2}), floats(3)}), is_floats({{1, 2, 0}, {0, 0, 3}}));
}

TEST(DecompositionTest, BadArgumentsAreRefused) {
  EXPECT_REFUSED(linalg_qr(ones({3})), "linalg_qr: the input must have rank 2 or more");
  EXPECT_REFUSED(linalg_eigh(ones({3, 2})), "it takes square matrices");
  EXPECT_REFUSED(linalg_svd(ones({3, 2}, kInt64)), "linalg_svd: it takes floats");
  EXPECT_REFUSED(linalg_lstsq(ones({3, 2}), ones({2})), "does not fit the right-hand side");
  EXPECT_REFUSED(grad([](const Tensor& a) { return std::get<0>(linalg_svd(a)).sum(); }, ones({3, 2})),
                 "ask for the reduced one");
}

}  // namespace
}  // namespace lazuli::test
