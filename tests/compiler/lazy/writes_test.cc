#include <thread>

#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

constexpr char kOverlapError[] = "may have one address";

TEST(WritesTest, AliasesSeeAWriteAndEarlierValuesDoNot) {
  const Tensor b = counting({6});
  const Tensor v = b.slice(0, 2, 4);
  const Tensor y = v * 2;
  b.add_(10);
  EXPECT_THAT(v, holds({12, 13}));
  EXPECT_THAT(y, holds({4, 6}));
}

TEST(WritesTest, GoThroughAChainOfViews) {
  const Tensor x = blank({3, 4});
  x.t().slice(0, 1, 3).diagonal().fill_(1);
  EXPECT_THAT(x, holds({0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0}));
}

TEST(WritesTest, ViewsStayAttachedAcrossEvaluations) {
  const Tensor x = zeros({4});
  const Tensor v = x.view({2, 2});
  eval({x, v});
  v[1][0] = 5;
  eval({v});
  x[0] = tensor(7.0);
  EXPECT_THAT(x, holds({7, 0, 5, 0}));
  EXPECT_THAT(v, holds({7, 0, 5, 0}));
}

TEST(WritesTest, AnIdentityOpIsNoAlias) {
  for (const bool evaluates_first : {false, true}) {
    const Tensor x = tensor({1.0, 2.0});
    for (const Tensor& y : {x * 1, x.clone()}) {
      if (evaluates_first) eval({y});
      y.add_(5);
      EXPECT_THAT(y, holds({6, 7}));
    }
    EXPECT_THAT(x, holds({1, 2}));
  }
}

TEST(WritesTest, AsStridedWritesReachOutsideTheReceiver) {
  const Tensor x = counting({8}) * 10;
  x.slice(0, 5, 7).as_strided({3}, {2}, 1).add_(1);
  EXPECT_THAT(x, holds({0, 11, 20, 31, 40, 51, 60, 70}));
}

TEST(WritesTest, AsStridedScatterLeavesGaps) {
  const Tensor base = blank({8});
  const Tensor source = tensor({{1.0, 2.0}, {3.0, 4.0}});
  EXPECT_THAT(base.as_strided_scatter(source, {2, 2}, {1, 2}, 1), holds({0, 1, 3, 2, 4, 0, 0, 0}));
  EXPECT_THAT(base.as_strided_scatter(source, {2, 2}, {4, 1}, 1), holds({0, 1, 2, 0, 0, 3, 4, 0}));
  EXPECT_THAT(base, holds(Floats(8)));
  EXPECT_REFUSED(base.as_strided_scatter(source, {2, 2}, {4, 1}, 3), "the last address is 8");
  EXPECT_REFUSED(base.as_strided_scatter(source[0], {2, 2}, {4, 1}), "must have the view's shape [2, 2]");
  EXPECT_REFUSED(base.as_strided_scatter(source, {2, 2}, {0, 1}), kOverlapError);
}

TEST(WritesTest, ScattersIntoViewsGiveCopies) {
  const Tensor base = blank({2, 2});
  const Tensor source = tensor({1.0, 2.0});
  EXPECT_THAT(base.select_scatter(source, 1, 0), holds({1, 0, 2, 0}));
  EXPECT_THAT(base.slice_scatter(source.unsqueeze(0), 0, 1), holds({0, 0, 1, 2}));
  EXPECT_THAT(base.diagonal_scatter(source), holds({1, 0, 0, 2}));
}

TEST(WritesTest, TheDestinationKeepsItsShapeAndDtype) {
  const Tensor integers = tensor({0, 0, 0});
  EXPECT_THAT(integers.copy_(tensor({1.9, -1.9, 0.5})), holds({1, -1, 0}));
  EXPECT_THAT(integers.copy_(tensor({4})), holds({4, 4, 4}));
  EXPECT_REFUSED(integers.copy_(blank({1, 3})),
                 "copy_: f32[1, 3] does not broadcast to the destination i64[3]");
  EXPECT_REFUSED(integers.add_(0.5), "add_: the result is f32[3], which cannot be stored in i64[3]");
  EXPECT_THAT(integers, holds({4, 4, 4}));
}

TEST(WritesTest, ANumberMustFitTheDtype) {
  const Tensor bytes = tensor({1, 2}, kUInt8);
  EXPECT_REFUSED(bytes.fill_(300), "fill_: the value 300 does not fit in u8");
  EXPECT_REFUSED(bytes.fill_(-0.5), "does not fit in u8");
  EXPECT_REFUSED(bytes[0] = 256, "does not fit in u8");
  EXPECT_REFUSED(bytes.index_put_({bytes > 1}, 300), "index_put_: the value 300");
  EXPECT_REFUSED(bytes.expand({1, 2}).fill_diagonal_(300), "does not fit in u8");
  EXPECT_REFUSED(bytes.add_(bytes, 300), "add: the value 300");
  EXPECT_REFUSED(bytes.addcmul_(bytes, bytes, 300), "addcmul: the value 300");
  EXPECT_REFUSED(bytes.addmv_(bytes.outer(bytes), bytes, 1, 300), "addmv: the value 300");
  EXPECT_REFUSED(bytes.index_add_(0, tensor({0, 1}), bytes, 300), "index_add: the value 300");
  EXPECT_REFUSED(tensor({300}, kUInt8), "tensor: the value 300");
  EXPECT_REFUSED(tensor({1}).fill_(0x1p63), "does not fit in i64");
  EXPECT_REFUSED(tensor({1}).fill_(NAN), "does not fit in i64");
  EXPECT_REFUSED(tensor({1}, kFloat16).fill_(1e9), "does not fit in f16");
  EXPECT_THAT(bytes, holds({1, 2}));
}

TEST(WritesTest, NumbersAtTheEdgeOfADtypeAreTakenAsInLibtorch) {
  EXPECT_THAT(tensor({0}, kUInt8).fill_(-1), holds({255}));
  EXPECT_THAT(tensor({0}, kUInt8).fill_(255.5), holds({255}));
  EXPECT_EQ(tensor({0}).fill_(uint64_t{INT64_MAX}).item<int64_t>(), INT64_MAX);
  const Tensor halves = tensor({0, 0}, kFloat16);
  halves[0] = 1e9;
  halves.index_put_({1}, -1e9);
  EXPECT_THAT(halves, holds({INFINITY, -INFINITY}));
}

TEST(OverlapTest, RepeatedElementsTakeOnlyAFill) {
  const Tensor x = blank({2});
  const Tensor repeated = x.expand({3, 2});
  repeated.fill_(4);
  repeated.copy_(x.expand({3, 2}));
  EXPECT_REFUSED(repeated.copy_(blank({3, 2})), kOverlapError);
  EXPECT_REFUSED(repeated.add_(1), kOverlapError);
  EXPECT_REFUSED(repeated.neg_(), kOverlapError);
  EXPECT_REFUSED(repeated.uniform_(), kOverlapError);
  EXPECT_REFUSED(repeated.masked_fill_(repeated > 0, 1), kOverlapError);
  EXPECT_REFUSED(repeated.index_add_(0, tensor({0}), blank({1, 2})), kOverlapError);
  EXPECT_THAT(x, holds({4, 4}));
}

TEST(OverlapTest, AnExpandedViewWithNoRepeatsLeftTakesAnyWrite) {
  const Tensor x = counting({3});
  const Tensor repeated = x.expand({2, 3});
  repeated[1][2] = 9;
  EXPECT_THAT(repeated, holds({0, 1, 9, 0, 1, 9}));
  x.expand({1, 3}).add_(1);
  repeated.narrow(1, 0, 0).add_(1);
  EXPECT_THAT(x, holds({1, 2, 10}));
}

TEST(OverlapTest, OverlappingWindowsTakeAFillAndACopy) {
  const Tensor x = blank({5});
  x.as_strided({3, 2}, {1, 2}).copy_(counting({3, 2}) + 1);
  EXPECT_THAT(x, holds({1, 3, 5, 4, 6}));
  x.slice(0, 1).unfold(0, 3, 1).fill_(7);
  EXPECT_THAT(x, holds({1, 7, 7, 7, 7}));
  EXPECT_REFUSED(x.unfold(0, 3, 1).add_(1), kOverlapError);
}

TEST(OverlapTest, InterleavedStridesNeedNotOverlap) {
  const Tensor x = blank({8});
  x.as_strided({3, 2}, {2, 3}).add_(1);
  EXPECT_THAT(x, holds({1, 0, 1, 1, 1, 1, 0, 1}));
}

TEST(SnapshotTest, AllIsReadBeforeAnythingIsStored) {
  const Tensor b = counting({5});
  EXPECT_THAT(b.add_(b), holds({0, 2, 4, 6, 8}));
  b.slice(0, 1) = b.slice(0, 0, -1);
  EXPECT_THAT(b, holds({0, 0, 2, 4, 6}));
  b.slice(0, 1) = b.slice(0, 0, -1).clone();
  EXPECT_THAT(b, holds({0, 0, 0, 2, 4}));

  const Tensor m = counting({3, 3});
  m.slice(1, 1) = m.slice(1, 0, -1);
  EXPECT_THAT(m, holds({0, 0, 1, 3, 3, 4, 6, 6, 7}));
  EXPECT_THAT(m.copy_(m.t()), holds({0, 3, 6, 0, 3, 6, 1, 4, 7}));
}

TEST(ResizeTest, ShrinkingKeepsTheRestOfTheStorage) {
  const Tensor x = counting({6});
  const Tensor part = x.slice(0, 1).resize_({1, 2});
  part.fill_(9);
  EXPECT_THAT(x, holds({0, 9, 9, 3, 4, 5}));
}

TEST(ResizeTest, GrowingAddsZerosAndKeepsAliases) {
  const Tensor x = counting({3}) + 1;
  const Tensor grown = x.slice(0, 1).resize_({2, 2});
  EXPECT_THAT(grown, holds({2, 3, 0, 0}));
  x.mul_(2);
  EXPECT_THAT(x, holds({2, 4, 6}));
  EXPECT_THAT(grown, holds({4, 6, 0, 0}));
}

TEST(ResizeTest, TheSameShapeChangesNothing) {
  EXPECT_THAT(counting({2, 3}).t().resize_({3, 2}), has_geometry({3, 2}, {1, 3}));
}

TEST(WritesTest, ThreadsWriteDisjointRowsOfOneStorage) {
  constexpr int kThreads = 4;
  const Tensor table = blank({kThreads, 2});
  {
    std::vector<std::jthread> threads;
    for (int row = 0; row < kThreads; ++row) {
      threads.emplace_back([&, row] { table[row].fill_(row + 1); });
    }
  }
  EXPECT_THAT(table, holds({1, 1, 2, 2, 3, 3, 4, 4}));
}

}  // namespace
}  // namespace lazuli::test
