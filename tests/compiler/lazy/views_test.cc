#include <sstream>

#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

TEST(ViewsTest, SliceWrapsAndClampsItsBounds) {
  const Tensor x = counting({6});
  EXPECT_THAT(x.slice(0, -4, 100, 2), holds({2, 4}));
  EXPECT_THAT(x.slice(0, -100, -4), holds({0, 1}));
  EXPECT_THAT(x.slice(0, 4, 2), holds({}));
  EXPECT_THAT(x.slice(0, INT64_MIN, INT64_MAX, INT64_MAX), holds({0}));
  EXPECT_REFUSED(x.slice(0, 0, 6, 0), "slice: the step must be positive");
}

TEST(ViewsTest, NarrowAndSelectWrapButDoNotClamp) {
  const Tensor m = counting({3, 4});
  EXPECT_THAT(m.narrow(1, -2, 2), holds({2, 3, 6, 7, 10, 11}));
  EXPECT_THAT(m.narrow(0, 3, 0), holds({}));
  EXPECT_THAT(m.select(1, -1), holds({3, 7, 11}));
  EXPECT_REFUSED(m.narrow(1, 3, 2), "narrow: 2 elements from 3 do not fit in dim 1 of f32[3, 4]");
  EXPECT_REFUSED(m.narrow(1, 0, -1), "narrow");
  EXPECT_REFUSED(m.narrow(1, INT64_MAX, INT64_MAX), "narrow");
  EXPECT_REFUSED(m[3], "select: index 3 is out of range for dim 0 of f32[3, 4]");
  EXPECT_REFUSED(m[-4], "select");
  EXPECT_REFUSED(m.select(2, 0), "select: dim 2 is outside [-2, 1]");
  EXPECT_REFUSED(m[0][0][0], "has no dims");
}

TEST(ViewsTest, NarrowTakesATensorStart) {
  const Tensor x = counting({5});
  x.narrow(0, tensor(1) + 1, 2).fill_(9);
  EXPECT_THAT(x, holds({0, 1, 9, 9, 4}));
  EXPECT_REFUSED(x.narrow(0, tensor(4), 2), "do not fit");
  EXPECT_REFUSED(x.narrow(0, tensor(1.0), 2), "must be an integer scalar");
}

TEST(ViewsTest, DimsAreReorderedAddedAndDropped) {
  const Tensor x = counting({2, 1, 3});
  EXPECT_THAT(x.permute({2, 0, -2}), has_geometry({3, 2, 1}, {1, 3, 3}));
  EXPECT_THAT(x.movedim(0, 2), has_geometry({1, 3, 2}, {3, 1, 3}));
  EXPECT_THAT(x.squeeze(), has_geometry({2, 3}, {3, 1}));
  EXPECT_THAT(x.squeeze(0), has_geometry({2, 1, 3}, {3, 3, 1}));
  EXPECT_THAT(x.unsqueeze(-1), has_geometry({2, 1, 3, 1}, {3, 3, 1, 1}));
  EXPECT_THAT(x.flatten(1).unflatten(0, {1, -1}), has_geometry({1, 2, 3}, {6, 3, 1}));
  EXPECT_REFUSED(x.permute({0, 0, 1}), "names dim 0 twice");
  EXPECT_REFUSED(x.unsqueeze(4), "dim 4 is outside [-4, 3]");
  EXPECT_REFUSED(x.t(), "more than 2 dims");
}

TEST(ViewsTest, DiagonalShiftsAlongEitherDim) {
  const Tensor m = counting({3, 4});
  EXPECT_THAT(m.diagonal(1), holds({1, 6, 11}));
  EXPECT_THAT(m.diagonal(-1), holds({4, 9}));
  EXPECT_THAT(m.diagonal(4), holds({}));
  EXPECT_THAT(m.diagonal(INT64_MIN), holds({}));
  EXPECT_REFUSED(m.diagonal(0, 1, -1), "the two dims must differ");
}

TEST(ViewsTest, UnfoldAppendsTheWindow) {
  EXPECT_THAT(counting({6}).unfold(0, 3, 2), has_geometry({2, 3}, {2, 1}));
  EXPECT_THAT(counting({6}).unfold(0, 3, 2) * 1, holds({0, 1, 2, 2, 3, 4}));
  EXPECT_REFUSED(counting({6}).unfold(0, 7, 1), "a window of 7 does not fit");
}

TEST(ViewsTest, SplitsCoverTheDim) {
  const Tensor x = counting({5});
  EXPECT_THAT(x.split(2), testing::ElementsAre(holds({0, 1}), holds({2, 3}), holds({4})));
  EXPECT_THAT(x.chunk(2), testing::ElementsAre(holds({0, 1, 2}), holds({3, 4})));
  EXPECT_THAT(counting({2, 2}).unbind(1), testing::ElementsAre(holds({0, 2}), holds({1, 3})));
  EXPECT_REFUSED(x.split_with_sizes({2, 2}), "do not add up");
}

TEST(ViewsTest, ExpandAddsKeepsAndExpands) {
  const Tensor x = counting({3, 1});
  EXPECT_THAT(x.expand({2, -1, 4}), has_geometry({2, 3, 4}, {0, 1, 0}));
  EXPECT_THAT(tensor(5.0).expand({0, 2}), has_geometry({0, 2}, {0, 0}));
  EXPECT_REFUSED(x.expand({3, -2}), "position 1 of [3, -2] can be negative");
  EXPECT_REFUSED(x.expand({3}), "fewer entries");
  EXPECT_REFUSED(x.expand({-1, 3, 1}), "position 0 of [-1, 3, 1] is -1");
  EXPECT_REFUSED(x.expand({6, 1}), "position 0 of [6, 1] is 6, but dim 0 of f32[3, 1] is 3");
  EXPECT_REFUSED(x.expand({1, 1}), "only a dim of constant size 1 can change");
  EXPECT_REFUSED(counting({0}).expand({1}), "only a dim of constant size 1 can change");
  EXPECT_REFUSED(x.expand({INT64_MAX, 3, 1}), "overflows");
}

TEST(ViewsTest, ExpandReachesPastThirtyTwoBits) {
  constexpr int64_t kCount = (int64_t{1} << 31) + 5;
  EXPECT_EQ(tensor({1}, kInt8).expand(kCount).sum().item<int64_t>(), kCount);
}

TEST(AsStridedTest, LiesOverTheStorage) {
  const Tensor b = counting({10});
  EXPECT_THAT(b.slice(0, 4).as_strided({2, 2}, {1, 2}) * 1, holds({4, 6, 5, 7}));
  EXPECT_THAT(b.slice(0, 4).as_strided({2, 2}, {1, 2}, 0), holds({0, 2, 1, 3}));
  EXPECT_THAT(b.slice(0, 4, 6).as_strided({3}, {2}, 5), holds({5, 7, 9}));
  EXPECT_THAT(b.slice(0, 3).slice(0, 1).as_strided({2}, {2}), holds({4, 6}));
  EXPECT_THAT(b.as_strided({0}, {1}, 100) * 1, holds({}));
  EXPECT_THAT(b.as_strided({1, 2}, {1000, 1}, 0) * 1, holds({0, 1}));
  EXPECT_EQ(b.as_strided({}, {}, 9).item<float>(), 9);
  EXPECT_THAT((counting({2, 3}).t() + 10).as_strided({4}, {1}), holds({10, 13, 11, 14}));
}

TEST(AsStridedTest, RefusesBadGeometryAtTheCall) {
  const Tensor b = counting({10});
  EXPECT_REFUSED(b.slice(0, 4, 6).as_strided({3}, {2}, 6),
                 "the last address is 10, but the storage has 10 elements");
  EXPECT_REFUSED(ones({4}).as_strided({3, 3}, {2, 1}), "the last address is 6");
  EXPECT_REFUSED(b.as_strided({2, 2}, {1}), "equally long");
  EXPECT_REFUSED(b.as_strided({-1}, {1}), "negative size");
  EXPECT_REFUSED(b.as_strided({0}, {-1}), "a stride is negative");
  EXPECT_REFUSED(b.as_strided({1}, {1}, -1), "the offset is negative");
  EXPECT_REFUSED(b.as_strided({3}, {INT64_MAX}), "overflows");
  EXPECT_REFUSED(b.as_strided({INT64_MAX, 4}, {0, 0}), "overflows");
}

TEST(ReshapeTest, ResolvesOneUnknownSize) {
  const Tensor m = counting({3, 4});
  EXPECT_THAT(m.view({-1, 6}), has_geometry({2, 6}, {6, 1}));
  EXPECT_REFUSED(m.view({-1, -1}), "more than one -1");
  EXPECT_REFUSED(m.view({-2, -6}), "negative size");
  EXPECT_REFUSED(counting({0, 4}).view({0, -1}), "could be any size");
  EXPECT_REFUSED(m.reshape({5, -1}),
                 "reshape: cannot reshape f32[3, 4]: the shape [5, -1] does not have 12 elements");
}

TEST(ReshapeTest, CopiesExactlyWhereViewFails) {
  const Tensor m = counting({2, 3});
  EXPECT_TRUE(m.reshape({6}).is_alias_of(m));
  EXPECT_REFUSED(m.t().view({6}), "reshape() copies");
  const Tensor copy = m.t().reshape({6});
  m.zero_();
  EXPECT_THAT(copy, holds({0, 3, 1, 4, 2, 5}));
}

TEST(ReshapeTest, ComputedResultsAreRowMajor) {
  const Tensor transposed = counting({2, 3}).t();
  EXPECT_FALSE(transposed.is_contiguous());
  EXPECT_THAT(transposed.clone(), has_geometry({3, 2}, {2, 1}));
  EXPECT_THAT((transposed + 0).view(-1), holds({0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(transposed.narrow(0, 0, 0).is_contiguous());
}

TEST(HostDataTest, ImportCopiesAndInfersTheDtype) {
  Floats host(256);
  const Tensor x = tensor(host);
  const Tensor y = x + 1;
  host[0] = 9;
  EXPECT_EQ(x[0].item<float>(), 0);
  EXPECT_EQ(y[0].item<float>(), 1);
  EXPECT_EQ(tensor({{1, 2}, {3, 4}}).dtype(), kInt64);
  EXPECT_EQ(tensor({1, 2.5}).dtype(), kFloat32);
  EXPECT_EQ(tensor({true}).dtype(), kBool);
  EXPECT_EQ(tensor(0.1, kFloat64).item<double>(), 0.1);
  EXPECT_REFUSED(tensor({{1, 2}, {3}}), "one row has the shape [2], but another has [1]");
}

TEST(HostDataTest, ReadsSayWhatIsWrong) {
  EXPECT_REFUSED(counting({2}).item<float>(), "item: f32[2] does not have exactly one element");
  EXPECT_REFUSED(counting({2}).span<int>(), "span: the elements of f32[2] are not i32");
  EXPECT_REFUSED(Tensor().dim(), "undefined");
}

TEST(HostDataTest, ASpanOutlivesWritesAndItsTensor) {
  Tensor x = counting({4}) * 2;
  const Span<float> before = x.slice(0, 1).span<float>();
  x[1].add_(1);
  EXPECT_THAT(x, holds({0, 3, 4, 6}));
  x = Tensor();
  EXPECT_THAT(before, testing::ElementsAre(2, 4, 6));
}

TEST(HostDataTest, PrintsTypeAndRows) {
  std::ostringstream text;
  text << tensor({{1, 2}, {3, 4}}).t();
  EXPECT_EQ(text.str(), "i64[2, 2]\n[[1, 3],\n [2, 4]]");
}

TEST(SpellingTest, AccessorsFollowStridesAndCopiesAreOwn) {
  const Tensor x = counting({2, 3}).t();
  EXPECT_EQ((x.accessor<float, 2>()[2][1]), 5);
  EXPECT_REFUSED((x.accessor<float, 1>()), "accessor: the tensor must have rank 1");
  EXPECT_FALSE(x.to(kF32, false, /*copy=*/true).is_alias_of(x));
  EXPECT_THAT(x.sizes().slice(1), testing::ElementsAre(2));
  EXPECT_REFUSED(x.sizes().slice(3), "too short");
}

}  // namespace
}  // namespace lazuli::test
