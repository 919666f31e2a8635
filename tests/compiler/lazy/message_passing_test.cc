#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

class MessagePassingTest : public ColdTest {
 protected:
  const Tensor x_ = floats({{1, -2}, {3, -4}, {3, -6}});
  const Tensor y_ = floats({{2}, {1}, {1}, {-1}});
  const Tensor src_ = longs({0, 1, 2, 0});
  const Tensor dst_ = longs({1, 1, 1, 0});
};

TEST_F(MessagePassingTest, EachReductionLeavesZeroInARowWithoutMessages) {
  EXPECT_THAT(send_u_recv(x_, src_, dst_), is_floats({{1, -2}, {7, -12}, {0, 0}}));
  EXPECT_THAT(send_u_recv(x_, src_, dst_, "mean"), is_floats({{1, -2}, {7.0 / 3, -4}, {0, 0}}));
  EXPECT_THAT(send_u_recv(x_, src_, dst_, "max"), is_floats({{1, -2}, {3, -2}, {0, 0}}));
  EXPECT_THAT(send_u_recv(x_, src_, dst_, "min"), is_floats({{1, -2}, {1, -6}, {0, 0}}));
}

TEST_F(MessagePassingTest, MessagesCombineNodesWithEdgesOrWithNodes) {
  EXPECT_THAT(send_ue_recv(x_, y_, src_, dst_, "mul", "sum", 2), is_floats({{-1, 2}, {8, -14}}));
  EXPECT_THAT(send_ue_recv(x_, y_, src_, dst_), is_floats({{0, -3}, {11, -8}, {0, 0}}));
  EXPECT_THAT(send_ue_recv(x_, y_, src_, dst_, "div", "min"), is_floats({{-1, 2}, {0.5, -6}, {0, 0}}));
  EXPECT_THAT(send_uv(x_, x_, src_, dst_, "sub"), is_floats({{-2, 2}, {0, 0}, {0, -2}, {0, 0}}));
}

TEST_F(MessagePassingTest, FeaturesBroadcastWithoutTheFirstDim) {
  EXPECT_THAT(send_ue_recv(x_, y_.squeeze(1), src_, dst_, "mul", "sum", 2), is_floats({{-1, 2}, {8, -14}}));
  const Tensor first = longs({0});
  EXPECT_THAT(send_uv(floats({{{10}, {20}}}), floats({{1, 2, 3}, {4, 5, 6}}), first, longs({1})),
              is_floats({{{14, 15, 16}, {24, 25, 26}}}));
  EXPECT_THAT(send_uv(floats({2}), floats({3}), first, first, "mul"), is_floats({6}));
  EXPECT_EQ(send_uv(ones({1, 1}), ones({1, 0}), first, first).sizes(), IntArrayRef({1, 0}));
}

TEST_F(MessagePassingTest, IndicesMayBeColumnsOfEitherWidth) {
  EXPECT_THAT(send_u_recv(x_, src_.to(kInt32).unsqueeze(1), dst_), is_floats({{1, -2}, {7, -12}, {0, 0}}));
}

TEST_F(MessagePassingTest, OutSizeCountsOnlyIfPositive) {
  EXPECT_THAT(send_u_recv(x_, src_, dst_, "max", 4), is_floats({{1, -2}, {3, -2}, {0, 0}, {0, 0}}));
  EXPECT_THAT(send_u_recv(x_, src_, dst_, "max", dst_.max() + 1), is_floats({{1, -2}, {3, -2}}));
  EXPECT_EQ(send_u_recv(x_, src_, dst_, "max", -1).size(0), 3);
  EXPECT_EQ(send_u_recv(x_, src_, dst_, "max", longs({0})).size(0), 3);
}

TEST_F(MessagePassingTest, AGraphWithoutEdgesGivesZeros) {
  const Tensor none = zeros({0}, kInt64);
  for (const char* reduce : {"sum", "mean", "max", "min"}) {
    EXPECT_THAT(send_u_recv(x_, none, none, reduce, 1), is_floats({{0, 0}})) << reduce;
  }
  EXPECT_EQ(segment_max(zeros({0, 2}), none).to_array().sizes, Ints({0, 2}));
  EXPECT_EQ(edge_softmax(zeros({0, 2}), none).to_array().sizes, Ints({0, 2}));
}

TEST_F(MessagePassingTest, SegmentsEndAtTheLastIdUnlessCounted) {
  const Tensor ids = longs({0, 0, 2});
  EXPECT_THAT(segment_max(floats({-1, -2, 5}), ids), is_floats({-1, 0, 5}));
  EXPECT_THAT(segment_min(floats({1, 2, 5}), ids), is_floats({1, 0, 5}));
  EXPECT_THAT(segment_sum(x_, ids, 4), is_floats({{4, -6}, {0, 0}, {3, -6}, {0, 0}}));
  EXPECT_THAT(segment_mean(x_, ids), is_floats({{2, -3}, {0, 0}, {3, -6}}));
}

TEST_F(MessagePassingTest, ExtremesKeepInfinitiesAndNan) {
  const Tensor ids = longs({0, 0, 2});
  EXPECT_THAT(segment_max(floats({-4, -2, -kInf}), ids), is_floats({-2, 0, -kInf}));
  EXPECT_THAT(segment_max(floats({kNan, 1, kInf}), ids), is_floats({kNan, 0, kInf}));
  EXPECT_THAT(segment_min(floats({1, kNan, kInf}), ids), is_floats({kNan, 0, kInf}));
}

TEST_F(MessagePassingTest, IntegersTruncateAndNeverTrap) {
  EXPECT_THAT(segment_mean(longs({-3, -4}), longs({0, 0})), is_longs({-3}));
  const Tensor ids = longs({0, 1, 2});
  EXPECT_THAT(send_uv(tensor({-7, 1, INT32_MIN}, kInt32), tensor({2, 0, -1}, kInt32), ids, ids, "div"),
              is(kInt32, {-3, -1, INT32_MIN}));
}

TEST_F(MessagePassingTest, NarrowFloatsAccumulateInF32) {
  EXPECT_THAT(segment_sum(ones({1024}, kBFloat16), zeros({1024}, kInt32), 1), is(kBFloat16, {1024}));
}

TEST_F(MessagePassingTest, EdgeSoftmaxNormalizesOverEachDestination) {
  const Tensor scores = floats({{1000, 0}, {1000, -kInf}, {-1000, std::log(3)}, {-500, 7}});
  EXPECT_THAT(edge_softmax(scores, dst_), is_floats({{0.5, 0.25}, {0.5, 0}, {0, 0.75}, {1, 1}}));
}

TEST_F(MessagePassingTest, BadIndicesFailTheEvaluation) {
  EXPECT_REFUSED(eval(send_u_recv(x_, src_ + 1, dst_)), "send_u_recv: src: index 3 is out of range [0, 3)");
  EXPECT_REFUSED(eval(send_ue_recv(x_, y_, src_, dst_, "add", "max", 1)),
                 "send_ue_recv: dst: index 1 is out of range [0, 1)");
  EXPECT_REFUSED(eval(send_uv(x_, y_, src_, dst_ - 1)), "send_uv: dst: index -1 is out of range [0, 4)");
  EXPECT_REFUSED(eval(segment_sum(x_, longs({0, 2, 1}))), "ids must not decrease, but do at position 2");
  EXPECT_REFUSED(eval(segment_sum(x_, longs({-1, 0, 1}))), "segment_sum: ids: index -1 is out of range");
  EXPECT_REFUSED(eval(edge_softmax(y_, dst_, 1)), "edge_softmax: dst: index 1 is out of range [0, 1)");
}

TEST_F(MessagePassingTest, BadArgumentsAreRefusedAtTheCall) {
  EXPECT_REFUSED(send_u_recv(x_, src_, dst_, "prod"), "reduce is \"prod\", but must be one of sum, mean");
  EXPECT_REFUSED(send_uv(x_, x_, src_, dst_, "pow"), "message_op is \"pow\"");
  EXPECT_REFUSED(send_u_recv(x_, y_, dst_), "src must be i32 or i64, shaped [E] or [E, 1], but is f32[4, 1]");
  EXPECT_REFUSED(send_u_recv(x_, src_, dst_.view({2, 2})), "dst must be i32 or i64, shaped [E] or [E, 1]");
  EXPECT_REFUSED(send_u_recv(x_, src_, longs({0})), "dst i64[1] must have a row for each of the 4 entries");
  EXPECT_REFUSED(send_ue_recv(x_, ones({1, 2}), src_, dst_), "y f32[1, 2] must have a row for each of the 4");
  EXPECT_REFUSED(send_ue_recv(x_, ones({4, 3}), src_, dst_),
                 "features of x f32[3, 2] and y f32[4, 3] do not");
  EXPECT_REFUSED(send_ue_recv(x_, src_, src_, dst_), "x f32[3, 2] and y i64[4] must have the same dtype");
  EXPECT_REFUSED(send_uv(x_, x_.sum(), src_, dst_), "y must have rank 1 or more");
  EXPECT_REFUSED(send_u_recv(x_ > 0, src_, dst_), "x must hold numbers");
  EXPECT_REFUSED(send_u_recv(zeros({0, 2}), src_, dst_), "src is not empty, but addresses 0 rows");
  EXPECT_REFUSED(send_u_recv(x_, src_, dst_, "sum", dst_), "out_size must hold one integer, but is i64[4]");
  EXPECT_REFUSED(send_u_recv(x_, src_, dst_, "max", INT64_MAX), "send_u_recv: ");
  EXPECT_REFUSED(segment_sum(x_, longs({-3, -2, -2})), "segment_sum: index -2 is out of range");
  EXPECT_REFUSED(segment_sum(x_, longs({0, 0, 0}), -1), "negative");
  EXPECT_REFUSED(edge_softmax(src_, dst_), "scores must hold floats");
}

TEST_F(MessagePassingTest, OneExecutableServesBoundedCounts) {
  const Size edges = symbol("edges", 0, 100);
  const Size graphs = symbol("graphs", 1, 8);
  const auto pool = compile([](const Tensor& data, const Tensor& ids,
                               const Tensor& like) { return segment_max(data, ids, like.sym_size(0)); },
                            {{edges}, {edges}, {graphs}});
  const Meter meter;
  EXPECT_THAT(pool(floats({-1, -2, 5}), longs({0, 0, 2}), blank({3})), is_floats({-1, 0, 5}));
  EXPECT_THAT(pool(blank({0}), tensor(std::vector<int64_t>()), blank({2})), is_floats({0, 0}));
  EXPECT_EQ(meter.compiles(), 1);
  const auto uncounted =
      compile([](const Tensor& data, const Tensor& ids) { return segment_sum(data, ids); });
  EXPECT_REFUSED(uncounted(y_, dst_), "give num_segments as an integer or a size");
}

}  // namespace
}  // namespace lazuli::test
