// Two ranks run these tests side by side.
#include "lazuli/mpi.h"
#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

Tensor by_rank(const NestedList& first, const NestedList& second, DType dtype = kFloat32) {
  return tensor(mpi::rank() == 0 ? first : second, dtype);
}

TEST(CollectivesTest, AllReduceHasFiveReductions) {
  ASSERT_EQ(mpi::world_size(), 2);
  const Tensor x = by_rank({1, -2}, {3, -8});
  EXPECT_THAT(mpi::all_reduce(x), is_floats({4, -10}));
  EXPECT_THAT(mpi::all_reduce(x, "mean"), is_floats({2, -5}));
  EXPECT_THAT(mpi::all_reduce(x, "prod"), is_floats({3, 16}));
  EXPECT_THAT(mpi::all_reduce(x, "max"), is_floats({3, -2}));
  EXPECT_THAT(mpi::all_reduce(x, "min"), is_floats({1, -8}));
  EXPECT_THAT(x, matches(by_rank({1, -2}, {3, -8})));
}

TEST(CollectivesTest, ExtremesKeepANanFromEitherRank) {
  const Tensor x = by_rank({kNan, 1}, {2, kNan}, kFloat64);
  EXPECT_THAT(mpi::all_reduce(x, "max"), is(kFloat64, {kNan, kNan}));
  EXPECT_THAT(mpi::all_reduce(x, "min"), is(kFloat64, {kNan, kNan}));
}

TEST(CollectivesTest, EachDtypeKeepsItsArithmetic) {
  EXPECT_THAT(mpi::all_reduce({by_rank({100}, {100}, kInt8), by_rank({1.5}, {2}, kBFloat16),
                               by_rank({true, false}, {true, false}, kBool), zeros({0, 3})}),
              testing::ElementsAre(is(kInt8, {-56}), is(kBFloat16, {3.5}), is_bools({true, false}),
                                   matches(zeros({0, 3}))));
  EXPECT_THAT(mpi::all_reduce(by_rank({UINT64_MAX}, {1}, kUInt64), "max"), is(kUInt64, {UINT64_MAX}));
  EXPECT_THAT(mpi::all_reduce(by_rank({-1}, {1}, kInt64), "max"), is_longs({1}));
}

TEST(CollectivesTest, GatherScatterAndBroadcastFollowTheRanksOrder) {
  const Tensor x = by_rank({{1, 2}, {3, 4}}, {{10, 20}, {30, 40}}, kInt16).t();
  EXPECT_THAT(mpi::all_gather(x), is(kInt16, {{1, 3}, {2, 4}, {10, 30}, {20, 40}}));
  EXPECT_THAT(mpi::all_gather(by_rank(5, 6)), is_floats({5, 6}));
  EXPECT_THAT(mpi::reduce_scatter(x), matches(by_rank({{11, 33}}, {{22, 44}}, kInt16)));
  EXPECT_THAT(mpi::broadcast(x, 1), is(kInt16, {{10, 30}, {20, 40}}));
}

TEST(CollectivesTest, TheOrderOfReadingPlaysNoPart) {
  std::vector<Tensor> sums = {mpi::all_reduce(by_rank(1, 2) * 2), mpi::all_reduce(by_rank(10, 20) * 2)};
  eval(sums[mpi::rank()]);
  EXPECT_THAT(sums, testing::ElementsAre(is_floats(6), is_floats(60)));
}

TEST(CollectivesTest, EveryRankThrowsOnAMismatchAndMayGoOn) {
  const bool is_first = mpi::rank() == 0;
  const Tensor x = by_rank({1, 2}, {3, 4});
  EXPECT_REFUSED(
      mpi::all_reduce(is_first ? x : x.view({1, 2})),
      "rank 0 calls all_reduce with sum on f32[2], but rank 1 calls all_reduce with sum on f32[1, 2]");
  EXPECT_REFUSED(mpi::all_gather(is_first ? x : x.to(kInt32)), "rank 1 calls all_gather on i32[2]");
  EXPECT_REFUSED(mpi::all_reduce(x, is_first ? "sum" : "max"), "rank 1 calls all_reduce with max");
  EXPECT_REFUSED(mpi::broadcast(x, mpi::rank()), "rank 1 calls broadcast from root 1");
  EXPECT_REFUSED(is_first ? mpi::all_gather(x) : mpi::reduce_scatter(x), "rank 1 calls reduce_scatter");
  EXPECT_THAT(mpi::all_reduce(x), is_floats({4, 6}));
}

TEST(CollectivesTest, AFailureOnOneRankReachesTheOther) {
  const Tensor picked = floats({1, 2}).index_select(0, by_rank({0}, {7}, kInt64));
  EXPECT_REFUSED(mpi::all_reduce(picked), "rank 1 failed (index_select: index 7 is out of range");
  EXPECT_REFUSED(mpi::broadcast(mpi::rank() == 0 ? Tensor() : ones({1})),
                 "rank 0 failed (the tensor is undefined");
  mpi::barrier();
}

TEST(CollectivesTest, AGradientIsThatOfTheSumOfAllRanksLosses) {
  const Tensor own = by_rank({1, 2}, {3, 4});
  const auto slope = [&](const std::function<Tensor(const Tensor&)>& collective, const Tensor& weights) {
    return grad([&](const Tensor& x) { return (collective(x) * weights).sum(); }, own);
  };
  EXPECT_THAT(slope([](const Tensor& x) { return mpi::all_reduce(x * x, "mean"); }, own),
              matches(own * floats({4, 6})));
  EXPECT_THAT(slope(mpi::all_gather, by_rank({1, 2, 3, 4}, {10, 20, 30, 40})),
              matches(by_rank({11, 22}, {33, 44})));
  EXPECT_THAT(slope([](const Tensor& x) { return mpi::reduce_scatter(x, "mean"); }, by_rank(2, 6)),
              is_floats({1, 3}));
  EXPECT_THAT(slope([](const Tensor& x) { return mpi::broadcast(x, 1); }, own),
              matches(by_rank({0, 0}, {4, 6})));
}

TEST(CollectivesTest, AGradientIsNeverDroppedSilently) {
  const Tensor own = by_rank(1, 2);
  EXPECT_REFUSED(grad([](const Tensor& x) { return mpi::all_reduce(x, "max"); }, own), "it has no gradient");
  const auto one_sided = [](const Tensor& x) { return mpi::all_reduce(mpi::rank() == 0 ? x : x.detach()); };
  EXPECT_REFUSED(grad(one_sided, own), "f32[] with a gradient, but rank 1");
  const auto unused = [](const Tensor& x) {
    const Tensor sum = mpi::all_reduce(x);
    return mpi::rank() == 0 ? sum : x;
  };
  EXPECT_REFUSED(mpi::all_reduce(grad(unused, own)), "rank 0 takes the gradient of all_reduce, but rank 1");
  EXPECT_THAT(grad([](const Tensor& x) { return x * mpi::all_reduce(x.detach()); }, own), is_floats(3));
}

TEST(CollectivesTest, BadArgumentsAreRefused) {
  EXPECT_REFUSED(mpi::all_reduce(ones({2}), "median"), "reduce is \"median\"");
  EXPECT_REFUSED(mpi::all_reduce(longs({1}), "mean"), "i64[1]");
  EXPECT_REFUSED(mpi::reduce_scatter(ones({3})), "dim 0 of f32[3] must divide among 2 ranks");
  EXPECT_REFUSED(mpi::broadcast(ones({1}), 2), "root 2 is outside [0, 2)");
  EXPECT_REFUSED(mpi::all_gather(ones({1}).expand({int64_t{1} << 31})), "has more than 2147483647 elements");
  EXPECT_REFUSED(compile([](const Tensor& x) { return mpi::all_reduce(x); })(ones({1})), "traced function");
}

}  // namespace
}  // namespace lazuli::test
