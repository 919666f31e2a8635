#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

using testing::FieldsAre;

Tensor sample() { return floats({{3, -1, 4}, {1, 5, 5}}); }

TEST(ReductionTest, DimsKeepdimAndDtypes) {
  const Tensor x = sample();
  EXPECT_THAT(x.sum(), is_floats(17));
  EXPECT_THAT(x.sum(-1, /*keepdim=*/true), is_floats({{6}, {11}}));
  EXPECT_THAT(x.mean(0), is_floats({2, 2, 4.5}));
  EXPECT_THAT(x.prod(1), is_floats({-12, 25}));
  EXPECT_THAT(x.amin({0, 1}), is_floats(-1));
  EXPECT_THAT(x.max(1), has_values_at({4, 5}, {2, 1}));
  EXPECT_THAT(x.argmax(), is_longs(4));
  EXPECT_THAT((x > 3).sum(1), is_longs({1, 2}));
  EXPECT_THAT(stack({(x > 4).any(0), (x > 0).all(0)}), is_bools({{0, 1, 1}, {1, 0, 1}}));
  EXPECT_THAT(tensor({200, 200}, kUInt8).sum(), is_longs(400));
  EXPECT_THAT(x.sum_to_size({3}), is_floats({4, 4, 9}));
  EXPECT_THAT(floats(2).sum(0), is_floats(2));
  EXPECT_REFUSED(x.sum(2), "sum: dim 2 is outside [-2, 1]");
  EXPECT_REFUSED(x.sum({0, -2}), "sum: dim 0 comes more than once");
  EXPECT_REFUSED(longs({1}).mean(), "pass a float dtype");
}

TEST(ReductionTest, Statistics) {
  const Tensor x = sample();
  EXPECT_THAT(x.var(1), is_floats({7, 16.0 / 3}));
  EXPECT_THAT(x.std(0, /*unbiased=*/false), is_floats({1, 3, 0.5}));
  EXPECT_THAT((x + 1e6).var(0), is_floats({2, 18, 0.5}));
  EXPECT_THAT(stack({x.norm(), x.norm(1), x.norm(3), x.norm(kInf), x.norm(0)}),
              is_floats({std::sqrt(77), 19, std::cbrt(343), 5, 6}));
  EXPECT_THAT(floats({{1000, 1000}, {-kInf, -kInf}}).logsumexp(1), is_floats({1000.6931, -kInf}));
  EXPECT_THAT(floats({1, kNan, 2}).nanmean(), is_floats(1.5));
  EXPECT_THAT(x.quantile(0.25, 1), is_floats({1, 3}));
}

TEST(ReductionTest, LongSumsDoNotStall) {
  EXPECT_THAT(floats({1}).expand({1 << 25}).sum(), holds({1 << 25}));
  // Even 64 running sums would each pass 2^24.
  EXPECT_THAT(tensor(Floats(64, 1)).expand({1 << 25, 64}).sum(), holds({1U << 31}));
  EXPECT_THAT(tensor({1}, kBFloat16).expand({1024}).sum(), is(kBFloat16, 1024));
  EXPECT_THAT(tensor({100}, kFloat16).expand({4096}).mean(), is(kFloat16, 100));
  EXPECT_THAT(tensor({1}, kBFloat16).expand({1024}).cumsum(0)[-1], is(kBFloat16, 1024));
  EXPECT_THAT(tensor({1}, kInt8).expand({(int64_t{1} << 31) + 5}).sum(), is_longs(2147483653));
}

TEST(ReductionTest, NanWinsAndSortsLast) {
  for (const DType dtype : {kFloat32, kFloat16, kBFloat16}) {
    const Tensor x = tensor({3, kNan, 9, kNan, 1}, dtype);
    EXPECT_THAT(stack({x.max(), x.median()}), is(dtype, {kNan, kNan}));
    EXPECT_THAT(stack({x.argmax(), x.argmin()}), is_longs({1, 1}));
    EXPECT_THAT(x.argsort(), is_longs({4, 0, 2, 1, 3}));
  }
}

TEST(ReductionTest, EmptyDims) {
  const Tensor z = blank({2, 0});
  EXPECT_THAT(z.cumsum(1), matches(z));
  EXPECT_THAT(std::get<0>(z.sort(1)), matches(z));
  EXPECT_THAT(z.softmax(1), matches(z));
  EXPECT_THAT(z.sum(1), is_floats({0, 0}));
  EXPECT_THAT(z.mean(1), is_floats({kNan, kNan}));
  EXPECT_THAT(z.matmul(z.t()), is_floats({{0, 0}, {0, 0}}));
  EXPECT_REFUSED(z.amax(1), "amax: dim 1 of f32[2, 0] is empty");
  EXPECT_REFUSED(z.argmin(), "argmin: dim 1 of f32[2, 0] is empty");
}

TEST(SoftmaxTest, IsStableOnLargeInputs) {
  EXPECT_THAT((floats({3e11, 1e11, 2e11}) * 0.3).softmax(0), holds({1, 0, 0}));
  EXPECT_THAT(floats({{1, 3, 0}}).log().softmax(-1), is_floats({{0.25, 0.75, 0}}));
  EXPECT_THAT(floats({1000, 0}).log_softmax(0), is_floats({0, -1000}));
}

TEST(ScanTest, RunningReductions) {
  const Tensor x = sample();
  EXPECT_THAT(x.cumsum(1), is_floats({{3, 2, 6}, {1, 6, 11}}));
  EXPECT_THAT(x.cumprod(0), is_floats({{3, -1, 4}, {3, -5, 20}}));
  EXPECT_THAT(x.cummax(1), has_values_at({{3, 3, 4}, {1, 5, 5}}, {{0, 0, 2}, {0, 1, 2}}));
  EXPECT_THAT(floats({2, 1, kNan, 0}).cummin(0), has_values_at({2, 1, kNan, kNan}, {0, 1, 2, 2}));
  EXPECT_THAT(floats({0, 1, 2}).log().logcumsumexp(0).exp(), is_floats({0, 1, 3}));
  EXPECT_THAT(tensor({true, false, true}).cumsum(0), is_longs({1, 1, 2}));
  EXPECT_THAT(x.diff(2), is_floats({{9}, {-4}}));
}

TEST(ScanTest, ARunningExtremeStaysWithTheLatestNan) {
  const Tensor x = tensor({-0.0, 0.0, kNan, 9.0, kNan, 1.0});
  EXPECT_THAT(std::get<1>(x.cummax(0)), is_longs({0, 1, 2, 2, 4, 4}));
  EXPECT_THAT(std::get<1>(x.cummin(0)), is_longs({0, 1, 2, 2, 4, 4}));
}

TEST(SortTest, IsStableInBothDirections) {
  const Tensor x = floats({2, 7, 2, 7, 0});
  EXPECT_THAT(x.sort(), has_values_at({0, 2, 2, 7, 7}, {4, 0, 2, 1, 3}));
  EXPECT_THAT(x.sort(/*stable=*/true, 0, /*descending=*/true),
              has_values_at({7, 7, 2, 2, 0}, {1, 3, 0, 2, 4}));
  EXPECT_THAT(sample().topk(1, 0), has_values_at({{3, 5, 5}}, {{0, 1, 1}}));
  EXPECT_THAT(x.kthvalue(4), has_values_at(7, 1));
  EXPECT_THAT(sample().median(0), has_values_at({1, -1, 4}, {1, 0, 0}));
  EXPECT_REFUSED(x.topk(6), "topk: k is 6, but dim 0 of f32[5] has 5 elements");
}

TEST(SortTest, TheKthValueOfALongRowIsThatOfAStableSort) {
  const Tensor waves = (counting({3, 150}) * 1.7).sin() * 40;
  for (const DType dtype : {kFloat64, kBFloat16, kInt64, kUInt8}) {
    const Tensor x =
        is_float(dtype) ? waves.masked_fill(waves > 38, kNan).to(dtype) : waves.to(kInt64).to(dtype);
    const Tensor order = x.argsort(1);
    for (const int64_t k : {1, 2, 75, 149, 150}) {
      EXPECT_EQ(std::get<1>(x.t().kthvalue(k, 0)).to_vector<int64_t>(),
                order.select(1, k - 1).to_vector<int64_t>())
          << name_of(dtype) << " " << k;
    }
  }
}

TEST(SortTest, SearchingAndCounting) {
  const Tensor sorted = longs({1, 3, 3, 8});
  EXPECT_THAT(searchsorted(sorted, floats({0, 3, 3.5, 9})), is_longs({0, 1, 3, 4}));
  EXPECT_THAT(bucketize(longs({3}), sorted, /*out_int32=*/true, /*right=*/true), is(kInt32, {3}));
  EXPECT_THAT(longs({3, 1, 3}).bincount(), is_longs({0, 1, 0, 2}));
  EXPECT_THAT(sample().histc(2, 0, 4), is_floats({1, 2}));
  EXPECT_THAT(_unique2(longs({5, 2, 5})), FieldsAre(is_longs({2, 5}), is_longs({1, 0, 1}), is_longs({1, 2})));
  EXPECT_REFUSED(eval(longs({-1, 1}).bincount()), "bincount: index -1 is out of range");
}

TEST(ProductTest, MatmulForEveryRank) {
  const Tensor x = sample();
  const Tensor v = floats({1, 0, 2});
  EXPECT_THAT(x.mm(x.t()), is_floats({{26, 18}, {18, 51}}));
  EXPECT_THAT(stack({x.mv(v), v.matmul(x.t())}), is_floats({{11, 11}, {11, 11}}));
  EXPECT_THAT(v.dot(v), is_floats(5));
  EXPECT_THAT(v.view({1, 3}).matmul(counting({2, 3, 1})), is_floats({{{4}}, {{13}}}));
  EXPECT_THAT(addmm(floats({1, kNan}), x, x.t(), /*beta=*/0, /*alpha=*/2), is_floats({{52, 36}, {36, 102}}));
  EXPECT_THAT(addmv(floats({1, 2}), x, v, /*beta=*/3), is_floats({14, 17}));
  EXPECT_THAT(kron(floats({1, 2}), v), is_floats({1, 0, 2, 2, 0, 4}));
  EXPECT_THAT(cross(x[0], v), is_floats({-2, -2, 1}));
  EXPECT_THAT(cdist(x, x.flip(0), 1), is_floats({{9, 0}, {0, 9}}));
  EXPECT_REFUSED(x.matmul(x), "matmul: lhs f32[2, 3] has 3 columns but rhs f32[2, 3] has 2 rows");
  EXPECT_REFUSED(x.mv(longs({1, 2, 3})), "mv: f32[2, 3] and i64[3] must have the same dtype");
  EXPECT_REFUSED(x.bmm(x), "bmm: lhs must have rank 3");
}

TEST(ProductTest, Einsum) {
  const Tensor x = sample();
  EXPECT_THAT(einsum("ij,kj", {x, x}), is_floats({{26, 18}, {18, 51}}));
  EXPECT_THAT(einsum("ij, ij -> j", {x, floats({{1, 0, 2}})}), is_floats({4, 0, 18}));
  EXPECT_THAT(einsum("...ii->...", {counting({2, 2, 2})}), is_floats({3, 11}));
  EXPECT_THAT(einsum("i,ij,j->", {floats({1, 2}), x, floats({1, 0, 2})}), is_floats(33));
  EXPECT_THAT(einsum("i,j->ji", {floats({1, 2}), floats({3, 4})}), is_floats({{3, 6}, {4, 8}}));
  EXPECT_THAT(tensordot(x, x.t(), {0, 1}, {1, 0}), is_floats(77));
  EXPECT_REFUSED(einsum("ij,jk", {x, x}), "einsum: dim 0 of f32[2, 3] has size 2");
  EXPECT_REFUSED(einsum("ijk", {x}), "do not fit the dims of f32[2, 3]");
  EXPECT_REFUSED(einsum("ij->k", {x}), "the result's subscript k");
  EXPECT_REFUSED(einsum("i\xc3\xa9", {x}), "may hold only letters");
  EXPECT_REFUSED(einsum("ij,ij", {x}), "names 2 operands, but got 1");
}

TEST(LinalgTest, FactorsAndSolves) {
  const Tensor a = floats({{4, 2}, {2, 10}});
  const Tensor lower = linalg_cholesky(a);
  EXPECT_THAT(lower, is_floats({{2, 0}, {1, 3}}));
  EXPECT_THAT(linalg_solve(a, floats({8, 22})), is_floats({1, 2}));
  EXPECT_THAT(cholesky_solve(floats({{8}, {22}}), lower), is_floats({{1}, {2}}));
  EXPECT_THAT(linalg_solve_triangular(a, floats({{8}, {20}}), /*upper=*/true), is_floats({{1}, {2}}));
  EXPECT_THAT(stack({a, a.flip(0)}).det(), is_floats({36, -36}));
  EXPECT_THAT(a.matrix_power(-2).mm(a.matrix_power(3)), matches(a));
  EXPECT_REFUSED(eval(linalg_cholesky(-a)), "cholesky: the matrix is not positive definite");
  EXPECT_REFUSED(eval(floats({{1, 2}, {2, 4}}).inverse()), "inverse: the matrix is singular");
  EXPECT_REFUSED(sample().det(), "det: it takes square matrices, but got f32[2, 3]");
}

}  // namespace
}  // namespace lazuli::test
