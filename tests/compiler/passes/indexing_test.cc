#include <random>

#include "lazuli/tests/compiler/passes/pass_test.h"

namespace lazuli::passes {
namespace {

using namespace ir;

class IndexingTest : public PassTest {
 protected:
  Handle iota(Shape shape, int64_t dim, DType dtype = kInt32) {
    return builder_.iota({dtype, std::move(shape)}, dim);
  }
  Handle start(Scalar value) { return builder_.scalar(value, value.dtype()); }
};

TEST_F(IndexingTest, KnownStartsAreClampedAndStatic) {
  const Handle x = input(kFloat32, {6, 8});
  const Handle patch = input(kFloat32, {2, 3});
  EXPECT_EQ(optimized({dynamic_slice(x, {start(-3), start(UINT64_MAX)}, {2, 3})}), "slice");
  EXPECT_EQ(optimized({dynamic_update_slice(x, patch, {start(5), start(1)})}), "update_slice");
  EXPECT_EQ(optimized({dynamic_slice(x, {input(kInt32, {}, {2}), start(1)}, {2, 3})}), "dynamic_slice");
}

TEST_F(IndexingTest, NormalizingIndicesThatCannotBeNegativeFoldsAway) {
  const Handle x = input(kFloat32, {900});
  const Handle index = iota({400}, 0) * 2 + 1;
  EXPECT_EQ(optimized({gather(x, {select(lt(index, 0), index + 900, index)}, {0}, {-1})}), "slice");
}

TEST_F(IndexingTest, RegularGathersAreViews) {
  const Handle x = input(kFloat32, {6, 6});
  EXPECT_EQ(optimized({gather(x, {5 - iota({3, 6}, 0) * 2}, {0}, {-1, 1})}), "slice reverse");
  EXPECT_EQ(optimized({gather(x, {iota({6}, 0), iota({6}, 0)}, {0, 1}, {-1, -1})}), "as_strided");
  const Handle rows = broadcast_to(literal(kInt64, {2, 1}, {1, 4}), {2, 6});
  EXPECT_EQ(optimized({gather(x, {rows}, {0}, {-1, 1})}), "slice");
  const Handle row = broadcast_to(input(kUInt8, {1}, {130}), {6});
  EXPECT_EQ(optimized({gather(x, {row}, {0}, {-1, 0})}), "reshape dynamic_slice reshape");
}

TEST_F(IndexingTest, GathersThatClampOrWrapStay) {
  const Handle x = input(kFloat32, {300});
  EXPECT_EQ(optimized({gather(x, {iota({9}, 0) - 1}, {0}, {-1})}), "iota sub gather");
  EXPECT_EQ(optimized({gather(x, {iota({9}, 0, kUInt8) + 250}, {0}, {-1})}), "iota add gather");
  EXPECT_EQ(optimized({gather(x, {literal(kInt32, {3}, {0, 1, 3})}, {0}, {-1})}), "gather");
}

TEST_F(IndexingTest, ScatterAtAConstantIsAnUpdate) {
  const Handle x = input(kFloat32, {6, 8});
  const Handle patch = input(kFloat32, {4, 6});
  const Handle corner = concatenate({builder_.full(1, {kInt32, {1}}), builder_.full(2, {kInt32, {1}})}, 0);
  const Handles indices = {broadcast_to(slice(corner, {0}, {1}), {4, 6}),
                           broadcast_to(slice(corner, {1}, {1}), {4, 6})};
  EXPECT_EQ(optimized({scatter(x, patch, indices, {0, 1}, {0, 1})}), "update_slice");
  EXPECT_EQ(optimized({scatter(x, patch, indices, {0, 1}, {0, 1}, Combiner::kAdd)}),
            "slice add update_slice");
  EXPECT_EQ(optimized({scatter(x, patch, {indices[0] + 2}, {0}, {0, 1})}), "expand scatter");
}

TEST_F(IndexingTest, ScatterAtARunTimeScalarStillDrops) {
  const Handle x = input(kFloat32, {6, 8});
  const Handle row = input(kFloat32, {8});
  for (const int position : {-1, 0, 5, 6}) {
    const Handle index = broadcast_to(input(kInt32, {}, {position}), {8});
    EXPECT_THAT(optimized({scatter(x, row, {index}, {0}, {-1, 0}, Combiner::kMax)}),
                testing::EndsWith("max select dynamic_update_slice"));
  }
}

TEST_F(IndexingTest, ScatterRunsAlongAnIndexThatCounts) {
  const Handle updates = input(kFloat32, {3, 2});
  const Handle columns = input(kInt32, {3, 2}, {4, 4, -1, 0, 5, 2});
  const Handle rows = builder_.iota({kInt32, {3, 2}}, 0);
  const auto into = [&](int64_t height, const Handle& row_index) {
    return optimized({scatter(input(kFloat32, {height, 5}), updates, {row_index, columns}, {0, 1}, {-1, -1},
                              Combiner::kAdd)});
  };
  EXPECT_EQ(into(3, rows), "scatter");
  EXPECT_EQ(into(4, rows), "scatter");
  EXPECT_THAT(into(2, rows), testing::HasSubstr("iota"));
  EXPECT_THAT(into(4, rows + 1), testing::HasSubstr("iota"));
}

TEST_F(IndexingTest, RandomRegularIndicesKeepTheirMeaning) {
  std::mt19937 random(1);
  const auto between = [&](int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); };
  const Handle x = input(kInt32, {7, 9});
  const Handles scalars = {input(kInt8, {}, {-1}), input(kInt64, {}, {2}), input(kUInt32, {}, {6})};
  int rewritten = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const Shape shape = {between(1, 3), between(1, 3)};
    Handles indices;
    for (int d = 0; d < 2; ++d) {
      Handle index = builder_.full(between(-1, 6), {kInt32, shape});
      for (int term = between(0, 2); term > 0; --term)
        index = index + iota(shape, between(0, 1)) * between(-1, 2);
      indices.push_back(between(0, 4) == 0 ? broadcast_to(scalars[between(0, 2)], shape) : index);
    }
    Ints along = {between(-1, 1), between(-1, 1)};
    if (along[0] == along[1]) along[0] = -1;
    const Handle updates = iota(shape, 0) * 10 + iota(shape, 1) + 100;
    const Combiner combiner = trial % 2 == 0 ? Combiner::kAssign : Combiner::kAdd;
    rewritten += !optimized({gather(x, indices, {0, 1}, along)}).ends_with("gather");
    rewritten += !optimized({scatter(x, updates, indices, {0, 1}, along, combiner)}).ends_with("scatter");
  }
  EXPECT_GT(rewritten, 200);
}

TEST_F(IndexingTest, AnInteriorPadIsAWriteWithSteps) {
  const Handle x = input(kInt32, {3, 5});
  EXPECT_EQ(optimized({pad(x, 7, {1, 2}, {0, 1}, {0, 2})}), "expand update_slice");
  for (const int low : {-1, -3, -4}) {
    EXPECT_EQ(optimized({pad(x, 7, {-1, low}, {2, -2}, {1, 2})}), "expand slice update_slice");
  }
  EXPECT_EQ(optimized({pad(x, 7, {0, -4}, {0, -7}, {0, 2})}), "pad");
}

}  // namespace
}  // namespace lazuli::passes
