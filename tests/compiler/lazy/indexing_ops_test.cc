#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

using indexing::Ellipsis;
using indexing::None;
using indexing::Slice;
using testing::ElementsAre;

TEST(GatherTest, ASmallerIndexReadsTheLeadingCorner) {
  const Tensor m = counting({3, 4});
  EXPECT_THAT(m.gather(1, longs({{3, 0}, {1, 1}})), is_floats({{3, 0}, {5, 5}}));
  EXPECT_THAT(m.index_select(-1, tensor({2}, kInt32)), is_floats({{2}, {6}, {10}}));
  EXPECT_THAT(m.index_select(0, longs(1)), is_floats({{4, 5, 6, 7}}));
  EXPECT_THAT(m.t().take(longs({{1}, {-1}})), is_floats({{4}, {11}}));
  EXPECT_THAT(m.take_along_dim(longs({{1}}), 1), is_floats({{1}, {5}, {9}}));
  EXPECT_THAT(floats(7).gather(0, longs({0, 0})), is_floats({7, 7}));
  EXPECT_THAT(blank({0, 2}).index_select(0, empty({0}, kInt64)), matches(blank({0, 2})));
  EXPECT_REFUSED(m.gather(0, longs({0})), "gather: the index i64[1] must have the rank of f32[3, 4]");
  EXPECT_REFUSED(m.gather(1, zeros({4, 1}, kInt64)), "is larger than f32[3, 4] in dim 0");
  EXPECT_REFUSED(m.index_select(0, longs({{0}})), "index_select: the index must have rank 0 to 1");
  EXPECT_REFUSED(m.index_select(0, floats({0})), "the index must be i32 or i64");
  EXPECT_REFUSED(blank({0}).take(longs({0})), "points into an empty dim");
}

TEST(ScatterTest, RepeatedIndicesApplyOnceEachInOrder) {
  const Tensor source = floats({5, 6, 7, 8});
  EXPECT_THAT(blank({4}).scatter(0, longs({1, 1, 3}), source), is_floats({0, 6, 0, 7}));
  EXPECT_THAT(blank({4}).scatter_add(0, longs({1, 1, 3}), source), is_floats({0, 11, 0, 7}));
  EXPECT_THAT(source.scatter(0, longs({1, 1}), 2, "multiply"), is_floats({5, 24, 7, 8}));
  const Tensor x = longs({1, 2, 3});
  const Tensor twice = longs({2, 2, 0});
  EXPECT_THAT(x.index_add(0, twice, longs({10, 10, 10})), is_longs({11, 2, 23}));
  EXPECT_THAT(x.index_put({twice}, x.index({twice}) + 10), is_longs({11, 2, 13}));
  EXPECT_THAT(x.index_put({twice}, 10, /*accumulate=*/true), is_longs({11, 2, 23}));
  EXPECT_THAT(x.index_copy(0, twice, longs({7, 8, 9})), is_longs({9, 2, 8}));
  EXPECT_THAT(counting({2, 2}).index_fill(1, longs({-1}), 9), is_floats({{0, 9}, {2, 9}}));
  EXPECT_REFUSED(x.index_add(0, twice, longs({1})),
                 "index_add: the source must have the shape [3], but is i64[1]");
  EXPECT_REFUSED(x.scatter_add(0, twice, source), "must have the same dtype");
  EXPECT_REFUSED(x.expand({2, 3}).index_fill_(1, twice, 0), "index_fill_");
}

TEST(ScatterTest, AWriteInPlaceReadsRepeatedIndicesOnce) {
  const Tensor x = longs({1, 2, 3});
  const Tensor twice = longs({2, 2, 0});
  EXPECT_THAT(x.index_put_({twice}, x.index({twice}) + 10), is_longs({11, 2, 13}));
  EXPECT_THAT(blank({2}).index_put_({longs({1, 1})}, floats({5, 6})), is_floats({0, 6}));
}

TEST(GatherTest, NoIndicesIntoNoRowsGiveNoRows) {
  EXPECT_THAT(blank({0, 2}).index_select(0, tensor(std::vector<int64_t>())), matches(blank({0, 2})));
}

TEST(ScatterTest, ReductionsLeaveUntouchedElementsAlone) {
  const Tensor index = longs({0, 0, 2});
  EXPECT_THAT(blank({3}).scatter_reduce(0, index, floats({-4, -2, -kInf}), "amax", /*include_self=*/false),
              is_floats({-2, 0, -kInf}));
  EXPECT_THAT(longs({9, 9, 9}).scatter_reduce(0, index, longs({-3, -4, 1}), "mean", /*include_self=*/false),
              is_longs({-4, 9, 1}));
  EXPECT_THAT(counting({3, 2}).index_reduce(0, index, counting({3, 2}) * 3, "mean"),
              is_floats({{2, 13.0 / 3}, {2, 3}, {8, 10}}));
  const Tensor no_edges = empty({0}, kInt64);
  EXPECT_THAT(blank({1, 2}).index_add(0, no_edges, ones({1, 2}).index({no_edges})), is_floats({{0, 0}}));
  EXPECT_REFUSED(index.scatter_reduce(0, index, index, "max"), "must be one of sum, prod, mean, amax, amin");
}

TEST(IndexValueTest, OnlySubscriptsWrapAndNothingReadsOutside) {
  const Tensor x = floats({4, 5, 6});
  const Tensor one = floats({1});
  EXPECT_THAT(x.index({longs({-1})}), is_floats({6}));
  EXPECT_REFUSED(eval(x.index_select(0, longs({-1}))), "index_select: index -1 is out of range [0, 3)");
  EXPECT_REFUSED(eval(x.gather(0, longs({-1}))), "gather: index -1 is out of range [0, 3)");
  EXPECT_REFUSED(eval(x.index_add(0, longs({-1}), one)), "index_add: index -1 is out of range [0, 3)");
  EXPECT_REFUSED(eval(x.index_add(0, longs({3}), one)), "index_add: index 3 is out of range [0, 3)");
  EXPECT_REFUSED(eval(x.scatter_add(0, longs({-1}), one)), "scatter_add: index -1 is out of range [0, 3)");
  EXPECT_REFUSED(eval(x.scatter_add(0, longs({3}), one)), "scatter_add: index 3 is out of range [0, 3)");
  EXPECT_REFUSED(eval(x.index({longs({3})})), "index: index 3 is out of range [-3, 3)");
  EXPECT_REFUSED(eval(x.take(longs({int64_t{1} << 32}))), "take: index 4294967296 is out of range");
  EXPECT_REFUSED(eval(x.index_put_({longs({0, -4})}, 1)), "index_put_: index -4 is out of range");
  EXPECT_THAT(x, is_floats({4, 5, 6}));
}

TEST(SubscriptTest, IntegersSlicesAndNoneGiveViews) {
  const Tensor x = counting({2, 3, 4});
  const Tensor view = x.index({-1, None, Ellipsis, Slice(1, None, 2)});
  EXPECT_THAT(view, is_floats({{{13, 15}, {17, 19}, {21, 23}}}));
  EXPECT_TRUE(view.is_alias_of(x));
  x.index_put_({"...", 0}, floats({-1, -2, -3}));
  x[longs(0)][0] = 9;
  EXPECT_THAT(x.index({0, Slice(None, 2)}), is_floats({{9, 9, 9, 9}, {-2, 5, 6, 7}}));
  EXPECT_REFUSED(x.index({0, 0, 0, 0}), "index: the subscripts name 4 dims, but the tensor is f32[2, 3, 4]");
  EXPECT_REFUSED(x[longs({0})], "use index() or index_put_()");
}

TEST(SubscriptTest, TensorsStayInPlaceOnlyIfAdjacent) {
  const Tensor x = counting({2, 3, 2});
  const Tensor pair = longs({1, 0});
  EXPECT_THAT(x.index({Slice(), longs({{0}, {2}}), pair}), is_floats({{{1, 0}, {5, 4}}, {{7, 6}, {11, 10}}}));
  EXPECT_THAT(x.index({pair, Slice(), pair}), is_floats({{7, 9, 11}, {0, 2, 4}}));
  EXPECT_REFUSED(x.index({pair, longs({0, 1, 2})}), "index: the shapes [2] and [3] do not broadcast");
  EXPECT_REFUSED(x.index_put_({pair}, ones({5})), "does not broadcast to the selected shape [2, 3, 2]");
}

TEST(MaskTest, SelectsTheRealCount) {
  const Tensor x = blank({40}).index_put_({longs({3, 20, 39})}, floats({1, 2, 6}));
  const Tensor y = x.index({x > 0});
  EXPECT_THAT(stack({y.cumsum(0), y.flip(0), y - y.mean()}), is_floats({{1, 3, 9}, {6, 2, 1}, {-2, -1, 3}}));
  EXPECT_THAT(diag(y).sizes(), ElementsAre(3, 3));
  EXPECT_THAT(x.masked_select(x > 9), matches(blank({0})));
  EXPECT_THAT(longs({{0, 4}, {5, 0}}).nonzero(), is_longs({{0, 1}, {1, 0}}));
  EXPECT_REFUSED(x.index({y > 0}), "index: the mask must have the shape [40], but is bool[3]");
  EXPECT_REFUSED(compile([](const Tensor& z) { return z.nonzero(); })(x),
                 "nonzero: the result's size depends on the data");
}

TEST(MaskTest, AWriteOfOneValueStaysLazyAndAListIsSpread) {
  const Tensor x = counting({2, 2});
  const Meter meter;
  x.index_put_({x.sum(1) > 2}, 7);
  EXPECT_EQ(meter.reading().kernels_run, 0);
  EXPECT_THAT(x.index_put_({x < 2}, floats({-1, -2})), is_floats({{-1, -2}, {7, 7}}));
  EXPECT_THAT(x.masked_scatter(x > 0, floats({3, 4, 5})), is_floats({{-1, -2}, {3, 4}}));
  EXPECT_REFUSED(eval(x.masked_scatter(x > 0, floats({3}))), "masked_scatter: the source has fewer elements");
}

TEST(JoinTest, PromotesAndChecksShapes) {
  const Tensor x = counting({2, 2});
  EXPECT_THAT(cat({x, blank({0}), longs({{8}, {9}})}, -1), is_floats({{0, 1, 8}, {2, 3, 9}}));
  EXPECT_THAT(stack({x[0], x[1]}, 1), is_floats({{0, 2}, {1, 3}}));
  EXPECT_THAT(vstack({x[1], x}), is_floats({{2, 3}, {0, 1}, {2, 3}}));
  EXPECT_THAT(meshgrid({x[0], x[1]}, "xy"),
              ElementsAre(is_floats({{0, 1}, {0, 1}}), is_floats({{2, 2}, {3, 3}})));
  EXPECT_THAT(counting({3}).tensor_split(2), ElementsAre(is_floats({0, 1}), is_floats({2})));
  EXPECT_REFUSED(cat({x, blank({2, 3})}),
                 "cat: f32[2, 2] and f32[2, 3] must have the same sizes outside dim 0");
  EXPECT_REFUSED(stack({x, x[0]}), "stack: each tensor must have the shape [2, 2]");
  EXPECT_REFUSED(cat(std::vector<Tensor>()), "cat: it needs at least one tensor");
}

TEST(RearrangeTest, GivesCopies) {
  const Tensor x = counting({2, 3});
  EXPECT_THAT(x.flip({0, 1}), is_floats({{5, 4, 3}, {2, 1, 0}}));
  EXPECT_THAT(x.roll({1, -4}, {0, 1}), is_floats({{4, 5, 3}, {1, 2, 0}}));
  EXPECT_THAT(x.roll(1), is_floats({{5, 0, 1}, {2, 3, 4}}));
  EXPECT_THAT(x.rot90(), is_floats({{2, 5}, {1, 4}, {0, 3}}));
  EXPECT_THAT(x[0].repeat({1, 2}), is_floats({{0, 1, 2, 0, 1, 2}}));
  EXPECT_THAT(x[0].repeat_interleave(2), is_floats({0, 0, 1, 1, 2, 2}));
  EXPECT_THAT(x[1].repeat_interleave(longs({2, 0, 1})), is_floats({3, 3, 5}));
  EXPECT_THAT(stack({x.tril(), x.triu(1)}), is_floats({{{0, 0, 0}, {3, 4, 0}}, {{0, 1, 2}, {0, 0, 5}}}));
  EXPECT_THAT(floats({7}).diag(1), is_floats({{0, 7}, {0, 0}}));
  EXPECT_FALSE(x.repeat({1, 1}).is_alias_of(x));
  EXPECT_FALSE(x.roll(0, 0).is_alias_of(x));
  EXPECT_REFUSED(x.repeat({2}), "repeat: f32[2, 3] needs a count for each dim");
  EXPECT_REFUSED(eval(x[0].repeat_interleave(longs({2, -1, 1}))), "the repeats must not be negative");
}

TEST(RearrangeTest, ViewsOverListsOfDimsAndInPlace) {
  const Tensor x = counting({1, 2, 1, 3});
  EXPECT_THAT(x.movedim({1, -1}, {3, 0}), has_geometry({3, 1, 1, 2}, {1, 6, 3, 3}));
  EXPECT_THAT(x.squeeze({0, 1}).sizes(), ElementsAre(2, 1, 3));
  x.squeeze_().t_().add_(floats({10, 20}));
  EXPECT_THAT(x, is_floats({{10, 23}, {11, 24}, {12, 25}}));
}

TEST(PadTest, EveryMode) {
  const Tensor x = floats({{1, 2, 3}});
  EXPECT_THAT(pad(x, {-1, 1, 1, 0}, "constant", 9), is_floats({{9, 9, 9}, {2, 3, 9}}));
  EXPECT_THAT(pad(x, {2, 1}, "reflect"), is_floats({{3, 2, 1, 2, 3, 2}}));
  EXPECT_THAT(pad(x, {2, 1}, "replicate"), is_floats({{1, 1, 1, 2, 3, 3}}));
  EXPECT_THAT(pad(x, {2, 1}, "circular"), is_floats({{2, 3, 1, 2, 3, 1}}));
  EXPECT_REFUSED(pad(x, {3, 0}, "reflect"), "pad: padding by 3 needs 4 elements in dim 1 of f32[1, 3]");
  EXPECT_REFUSED(pad(x, {1}), "must be pairs");
  EXPECT_REFUSED(pad(x, {-2, -2}), "pad: the amounts [-2, -2]");
}

}  // namespace
}  // namespace lazuli::test
