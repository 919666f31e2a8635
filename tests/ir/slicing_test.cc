#include "lazuli/tests/ir/building.h"

namespace lazuli::ir {
namespace {

using testing::HasSubstr;

class SlicingTest : public test::BuildingTest {
 protected:
  Handle matrix() { return input("i32[3, 4] [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]"); }
  Handle five() { return input("i32[5] [0, 1, 2, 3, 4]"); }
};

TEST_F(SlicingTest, SliceKeepsLeadingDimsWhole) {
  EXPECT_EQ(run(slice_in_minor_dims(matrix(), {1}, {3})), "i32[3, 2] [[1, 2], [5, 6], [9, 10]]");
  EXPECT_EQ(run(slice_in_minor_dims(matrix(), {2, 4}, {3, 4})), "i32[1, 0] []");
}

TEST_F(SlicingTest, SliceNeitherWrapsNorClamps) {
  EXPECT_EQ(
      run(slice_in_minor_dims(matrix(), {1}, {5})),
      "slice_in_minor_dims: the range [1, 5) in dim 1 of i32[3, 4] must satisfy 0 <= start <= end <= size");
  EXPECT_THAT(run(slice_in_minor_dims(matrix(), {-1}, {2})), HasSubstr("the range [-1, 2)"));
  EXPECT_THAT(run(slice_in_minor_dims(matrix(), {3}, {2})), HasSubstr("the range [3, 2)"));
  EXPECT_THAT(run(slice_in_minor_dims(matrix(), {0, 0}, {2})), HasSubstr("2 starts but 1 ends"));
  EXPECT_THAT(run(slice_in_minor_dims(five(), {0, 0}, {1, 1})),
              HasSubstr("2 starts are more than i32[5] has dims"));
}

TEST_F(SlicingTest, ConstantStartsAreClampedWithAllTheirBits) {
  const auto written_at = [&](int64_t start) {
    return run(update_slice(five(), input("i32[2] [8, 9]"), {start}));
  };
  EXPECT_EQ(written_at(1), "i32[5] [0, 8, 9, 3, 4]");
  EXPECT_EQ(written_at(4), "i32[5] [0, 1, 2, 8, 9]");
  EXPECT_EQ(written_at(-3), "i32[5] [8, 9, 2, 3, 4]");
  EXPECT_EQ(written_at((int64_t{1} << 32) + 1), "i32[5] [0, 1, 2, 8, 9]");
}

TEST_F(SlicingTest, ConstantStartsAreClampedToASymbolicSize) {
  for (const int64_t start : {int64_t{7}, INT64_MAX - 1}) {
    const Handle x = input({kInt32, {Dim::symbol("n")}}, "i32[4] 0");
    EXPECT_EQ(run(update_slice(x, input("i32[2] [8, 9]"), {start})), "i32[4] [0, 0, 8, 9]");
  }
}

TEST_F(SlicingTest, UpdateNeedNotFillTheLeadingDims) {
  constexpr char kExpected[] = "i32[3, 4] [[0, -1, -2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]";
  EXPECT_EQ(run(update_slice_in_minor_dims(matrix(), input("i32[1, 2] [-1, -2]"), {1})), kExpected);
  EXPECT_EQ(run(dynamic_update_slice_in_minor_dims(matrix(), input("i32[1, 2] [-1, -2]"), {input("i8 1")})),
            kExpected);
}

TEST_F(SlicingTest, UpdateMustSuitItsTarget) {
  for (const char* update : {"i32[6] 0", "i64[2] 0", "i32[1, 2] 0"}) {
    constexpr char kRule[] = "must have the dtype and rank of i32[5], and be no larger in any dim";
    EXPECT_THAT(run(update_slice(five(), input(update), {0})), HasSubstr(kRule));
    EXPECT_THAT(run(update_slice_in_minor_dims(five(), input(update), {0})), HasSubstr(kRule));
    EXPECT_THAT(run(dynamic_update_slice_in_minor_dims(five(), input(update), {input("i32 0")})),
                HasSubstr(kRule));
  }
  EXPECT_THAT(run(update_slice(matrix(), matrix(), {0})), HasSubstr("needs one start for each dim"));
  EXPECT_THAT(run(update_slice_in_minor_dims(five(), five(), {0, 0})), HasSubstr("2 starts are more"));
  EXPECT_THAT(run(dynamic_update_slice_in_minor_dims(five(), five(), {input("i32 0"), input("i32 0")})),
              HasSubstr("2 starts are more"));
}

TEST_F(SlicingTest, RunTimeStartsMoveTheWindowAndNeverWrap) {
  EXPECT_EQ(run(dynamic_slice_in_minor_dims(matrix(), {input("i32 3")}, {2})),
            "i32[3, 2] [[2, 3], [6, 7], [10, 11]]");
  const auto read_at = [&](const char* start) {
    return run(dynamic_slice_in_minor_dims(five(), {input(start)}, {2}));
  };
  EXPECT_EQ(read_at("i32 4"), "i32[2] [3, 4]");
  EXPECT_EQ(read_at("i64 4294967297"), "i32[2] [3, 4]");
  EXPECT_EQ(read_at("i32 -1"), "i32[2] [0, 1]");
  EXPECT_EQ(read_at("u8 130"), "i32[2] [3, 4]");
  EXPECT_EQ(read_at("u64 18446744073709551615"), "i32[2] [3, 4]");
  const auto written_at = [&](const char* start) {
    return run(dynamic_update_slice_in_minor_dims(five(), input("i32[2] [8, 9]"), {input(start)}));
  };
  EXPECT_EQ(written_at("i64 4"), "i32[5] [0, 1, 2, 8, 9]");
  EXPECT_EQ(written_at("i16 -3"), "i32[5] [8, 9, 2, 3, 4]");
}

TEST_F(SlicingTest, RunTimeStartsMayMixIntegerTypes) {
  EXPECT_EQ(run(dynamic_slice_in_minor_dims(matrix(), {input("u8 1"), input("i64 2")}, {1, 2})),
            "i32[1, 2] [[6, 7]]");
}

TEST_F(SlicingTest, DynamicSliceRefusesBadStartsAndSizes) {
  EXPECT_THAT(run(dynamic_slice_in_minor_dims(five(), {input("i32 0")}, {})),
              HasSubstr("1 starts but 0 sizes"));
  EXPECT_THAT(run(dynamic_slice_in_minor_dims(five(), {input("i32 0")}, {6})),
              HasSubstr("the size 6 in dim 0 of i32[5] must lie in [0, 5]"));
  EXPECT_THAT(run(dynamic_slice_in_minor_dims(five(), {input("i32 0")}, {-1})), HasSubstr("the size -1"));
  EXPECT_THAT(run(dynamic_slice_in_minor_dims(five(), {input("i32 0"), input("i32 0")}, {1, 1})),
              HasSubstr("2 starts are more"));
  for (const char* start : {"f32 0", "i32[1] 0", "bool true"}) {
    EXPECT_THAT(run(dynamic_slice_in_minor_dims(five(), {input(start)}, {1})),
                HasSubstr("start 0 must be an integer scalar"));
    EXPECT_THAT(run(dynamic_update_slice_in_minor_dims(five(), five(), {input(start)})),
                HasSubstr("start 0 must be an integer scalar"));
  }
}

TEST_F(SlicingTest, GatherReadsTheLeadingCornerAndClamps) {
  EXPECT_EQ(run(torch_gather(matrix(), input("i64[2, 2] [3, 0, 1, 1]"), 1)), "i32[2, 2] [[3, 0], [5, 5]]");
  EXPECT_EQ(run(torch_gather(matrix(), input("i32[4, 1] [2, 2, 0, 1]"), -2)),
            "i32[4, 1] [[8], [8], [0], [4]]");
  EXPECT_EQ(run(torch_gather(five(), input("i32[3] [-1, 2, 7]"), 0)), "i32[3] [0, 2, 4]");
}

TEST_F(SlicingTest, GatherRefusesBadIndices) {
  EXPECT_EQ(run(torch_gather(matrix(), input("i32[2] 0"), 0)),
            "torch_gather: the index i32[2] must have the rank of i32[3, 4]");
  EXPECT_THAT(run(torch_gather(matrix(), input("i32[4, 1] 0"), 1)),
              HasSubstr("larger than i32[3, 4] in dim 0"));
  EXPECT_THAT(run(torch_gather(matrix(), matrix(), 2)), HasSubstr("i32[3, 4] has no dim 2"));
  EXPECT_THAT(run(torch_gather(five(), input("f32[1] 0"), 0)), HasSubstr("must hold integers"));
}

TEST_F(SlicingTest, IndexSelectPutsAllIndexDimsInPlaceOfOne) {
  EXPECT_EQ(torch_index_select(matrix(), input("i32[2, 5] 0"), 0).shape(), (Shape{2, 5, 4}));
  EXPECT_EQ(run(torch_index_select(matrix(), input("i32[2, 1] [2, 0]"), 0)),
            "i32[2, 1, 4] [[[8, 9, 10, 11]], [[0, 1, 2, 3]]]");
  EXPECT_EQ(run(torch_index_select(matrix(), input("i32[1, 2] [3, 1]"), -1)),
            "i32[3, 1, 2] [[[3, 1]], [[7, 5]], [[11, 9]]]");
  EXPECT_EQ(run(torch_index_select(matrix(), input("i32 1"), 0)), "i32[4] [4, 5, 6, 7]");
}

TEST_F(SlicingTest, OnlyAnEmptyIndexSelectsFromAnEmptyDim) {
  EXPECT_EQ(run(torch_index_select(input("f32[0, 2] []"), input("i32[0] []"), 0)), "f32[0, 2] []");
  EXPECT_THAT(run(torch_index_select(input("f32[0, 2] []"), input("i32[1] 0"), 0)),
              HasSubstr("dim 0 of f32[0, 2] is empty"));
  EXPECT_THAT(run(torch_index_select(five(), five(), -2)), HasSubstr("has no dim -2"));
}

class ExpandTest : public test::BuildingTest {
 protected:
  std::string expanded(Shape from, const std::vector<SizeEntry>& to) {
    const Handle result = expand(builder_->parameter({kInt8, std::move(from)}), to);
    return result.valid() ? result.type().to_string() : run(result);
  }

  const Dim n_ = Dim::symbol("n", 1, 8);
  const Dim m_ = Dim::symbol("m", 1, 8);
};

TEST_F(ExpandTest, AddsKeepsAndExpands) {
  EXPECT_EQ(run(expand(input("i8[2, 1] [1, 2]"), {2, -1, 3})),
            "i8[2, 2, 3] [[[1, 1, 1], [2, 2, 2]], [[1, 1, 1], [2, 2, 2]]]");
  EXPECT_EQ(expanded({3, 1}, {2, -1, 4}), "i8[2, 3, 4]");
  EXPECT_EQ(expanded({1, 3, 1}, {n_, 4, -1, 5}), "i8[n, 4, 3, 5]");
  EXPECT_EQ(expanded({n_, m_, 1, 1}, {-1, m_, n_, 0}), "i8[n, m, n, 0]");
}

TEST_F(ExpandTest, TakesScalarsAndAddedDimsThatCanBeEmpty) {
  EXPECT_EQ(expanded({}, {Dim::symbol("k", 0, 4), 0}), "i8[k, 0]");
}

TEST_F(ExpandTest, EqualBoundsMakeASymbolAConstant) {
  EXPECT_EQ(expanded({Dim::symbol("one", 1, 1)}, {5}), "i8[5]");
}

TEST_F(ExpandTest, ASizeValueBecomesAnOperandAndLendsItsSymbol) {
  const Handle other = input({kFloat32, {n_}}, "f32[2] 0");
  const Handle count = builder_->size_parameter(m_, kInt32);
  arguments_.emplace_back("i32 3");
  const Handle result = expand(input("i8[1] [7]"), {size_of(other, -1), count});
  EXPECT_EQ(result.shape(), (Shape{n_, m_}));
  EXPECT_EQ(result.value().node->operands().size(), 3);
  EXPECT_EQ(run(result), "i8[2, 3] [[7, 7, 7], [7, 7, 7]]");
}

TEST_F(ExpandTest, ASizeOutsideItsBoundsIsAnError) {
  const Handle count = builder_->size_parameter(n_);
  arguments_.emplace_back("i64 9");
  EXPECT_EQ(run(expand(input("i8 7"), {count})),
            "argument 0 (n) is i64[], but the graph takes i64[], where n must be in [1, 8] and not 9");
}

TEST_F(ExpandTest, RefusesWhatCanBeNegative) {
  EXPECT_EQ(expanded({1}, {-2}), "expand: the entry -2 at position 0 can be negative");
  EXPECT_EQ(expanded({1}, {3, n_ - 2}), "expand: the entry n - 2 at position 1 can be negative");
  EXPECT_EQ(expanded({n_ - 2}, {-1}), "expand: the input dim n - 2 at position 0 can be negative");
}

TEST_F(ExpandTest, RefusesBadEntries) {
  EXPECT_EQ(expanded({2, 3}, {3}), "expand: the shape has 1 entries, fewer than i8[2, 3] has dims");
  EXPECT_EQ(expanded({3}, {-1, 3}), "expand: position 0 is an added dim, so it cannot be -1");
  EXPECT_THAT(expanded({1}, {input("i64 3")}), HasSubstr("the value i64[] at position 0 is no size"));
}

TEST_F(ExpandTest, OnlyTheConstantOneGrows) {
  EXPECT_EQ(
      expanded({3}, {2, 6}),
      "expand: position 1 of [2, 6] is 6, but dim 0 of i8[3] is 3; only a dim of constant size 1 can change");
  EXPECT_THAT(expanded({3}, {1}), HasSubstr("is 1, but dim 0 of i8[3] is 3"));
  EXPECT_THAT(expanded({0}, {1}), HasSubstr("is 1, but dim 0 of i8[0] is 0"));
  EXPECT_THAT(expanded({n_}, {m_}), HasSubstr("is m, but dim 0 of i8[n] is n"));
  EXPECT_THAT(expanded({n_}, {8}), HasSubstr("is 8, but dim 0 of i8[n] is n"));
}

}  // namespace
}  // namespace lazuli::ir
