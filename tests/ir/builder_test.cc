#include "lazuli/tests/ir/building.h"

namespace lazuli::ir {
namespace {

using test::FailsWith;
using test::graph_of;
using testing::HasSubstr;
using BuilderTest = test::BuildingTest;

TEST_F(BuilderTest, KeepsTheFirstErrorWithItsOpAndSite) {
  const Handle x = input("f32[2] 0");
  const Handle y = input("f32[3] 0");
  const int line = Site::current().line() + 1;
  const Handle bad = x + y;
  const Handle later = transpose(x, {5});
  EXPECT_FALSE(bad.valid() || later.valid() || exp(x).valid());
  const std::string error =
      absl::StrCat("builder_test.cc:", line, ": add: the shapes [2] and [3] do not broadcast");
  EXPECT_THAT(builder_->type_of(x), FailsWith(error));
  EXPECT_THAT(builder_->build({x}), FailsWith(error));
}

TEST_F(BuilderTest, CanFailImmediately) {
  builder_->fail_immediately();
  EXPECT_THROW(exp(input("i32 0")), std::invalid_argument);
}

TEST_F(BuilderTest, EveryFunctionTakesInvalidHandles) {
  const Handle x;
  const auto same = [](const Handles& values, const Handles&) { return values; };
  const Handles results = {
      x + 1,
      matmul(x, x),
      argmax(x, 0),
      slice_in_dim(x, 0, 0, 1),
      broadcast_in_dim(x, {2}, {0}),
      reshape(x, {-1}),
      check_range(x, 0, 1, "op"),
      torch_gather(x, x, 0),
      expand(x, {x}),
      scan({x}, 0, same)[0],
      cond(
          x, [&] { return Handles{x}; }, [&] { return Handles{x}; })[0],
      while_loop({x}, [](const Handles& now) { return now[0]; }, [](const Handles& now) { return now; })[0]};
  for (const Handle& result : results) EXPECT_FALSE(result.valid());
  EXPECT_EQ(run(input("f32 1") + x), "add: operand 1 is an invalid handle");
}

TEST_F(BuilderTest, OperatorsBroadcastAndTakeNumbers) {
  const Handle column = input("f32[2, 1] [1, 2]");
  const Handle row = input("f32[3] [10, 20, 30]");
  EXPECT_EQ(run(1 - (column * row + 0.5) / 2), "f32[2, 3] [[-4.25, -9.25, -14.25], [-9.25, -19.25, -29.25]]");
  const Handle x = input("u8[2] [3, 200]");
  EXPECT_EQ(run({~x, -x, (x & 6) | 8, x ^ 1, x % 7}),
            "u8[2] [252, 55]; u8[2] [253, 56]; u8[2] [10, 8]; u8[2] [2, 201]; u8[2] [3, 4]");
  EXPECT_EQ(run(select(input("bool[2] [true, false]"), 1, 2)), "i64[2] [1, 2]");
  EXPECT_EQ(run(clamp(input("i8[3] [-5, 1, 9]"), 0, 3)), "i8[3] [0, 1, 3]");
}

TEST_F(BuilderTest, NothingConvertsSilently) {
  EXPECT_THAT(run(input("i32 1") * 0.5), HasSubstr("the number 0.5 is no value of i32"));
  EXPECT_THAT(run(input("i32 1") + input("i64 1")), HasSubstr("their dtypes must be equal"));
}

TEST_F(BuilderTest, SymbolsWithEqualBoundsDiffer) {
  const Handle x = builder_->parameter({kFloat32, {Dim::symbol("n", 1, 8)}});
  const Handle y = builder_->parameter({kFloat32, {Dim::symbol("m", 1, 8)}});
  EXPECT_EQ(run(x + y), "add: the shapes [n] and [m] do not broadcast: m is neither n nor 1");
}

TEST_F(BuilderTest, BroadcastInDimMayReorder) {
  EXPECT_EQ(run(broadcast_in_dim(input("i8[2, 2] [1, 2, 3, 4]"), {2, 2, 2}, {2, 0})),
            "i8[2, 2, 2] [[[1, 3], [1, 3]], [[2, 4], [2, 4]]]");
}

TEST_F(BuilderTest, ReshapeInfersOneDim) {
  EXPECT_EQ(run(reshape(input({kInt8, {Dim::symbol("n"), 2}}, "i8[2, 2] [1, 2, 3, 4]"), {1, -1})),
            "i8[1, 4] [[1, 2, 3, 4]]");
  EXPECT_THAT(run(reshape(input("i8[4] 0"), {-1, -1})), HasSubstr("only one entry"));
  EXPECT_THAT(run(reshape(input("i8[4] 0"), {-1, 3})), HasSubstr("no one size"));
  EXPECT_THAT(run(reshape(input("i8[0] []"), {-1, 0})), HasSubstr("no one size"));
}

TEST_F(BuilderTest, MatmulTakesVectorsAndBroadcastsBatches) {
  constexpr char kMatrix[] = "i32[2, 2] [1, 2, 3, 4]";
  EXPECT_EQ(run(matmul(input("i32[2] [1, 10]"), input(kMatrix))), "i32[2] [31, 42]");
  EXPECT_EQ(run(matmul(input(kMatrix), input("i32[2] [1, 10]"))), "i32[2] [21, 43]");
  EXPECT_EQ(run(matmul(input(kMatrix), input("i32[2, 2, 1] [1, 0, 0, 1]"))),
            "i32[2, 2, 1] [[[1], [3]], [[2], [4]]]");
}

TEST_F(BuilderTest, CustomCombinersFoldInOrder) {
  const auto digits = [](const Handles& so_far, const Handles& next) {
    return Handles{so_far[0] * 10 + next[0]};
  };
  const Handles x = {input("i32[3] [1, 2, 3]")};
  const Handles nine = {input("i32 9")};
  const Handle index = input("i32[3] [0, 2, 0]");
  EXPECT_EQ(run({reduce(x, nine, {0}, digits)[0], scan(x, 0, digits)[0],
                 scatter(x, x, {index}, {0}, {-1}, digits)[0]}),
            "i32[] 9123; i32[3] [1, 12, 123]; i32[3] [113, 2, 32]");
}

TEST_F(BuilderTest, ACombinerCannotCapture) {
  const Handle scale = input("i32 2");
  const auto scaled = [&](const Handles& so_far, const Handles&) { return Handles{so_far[0] * scale}; };
  EXPECT_THAT(run(scan({input("i32[2] 0")}, 0, scaled)), HasSubstr("may use no value from outside"));
}

TEST_F(BuilderTest, NestedLoopsCaptureOuterValues) {
  const Handle limit = input("i32 3");
  const Handle step = input("i32 5") * 2;
  const Handle zero = builder_->scalar(0, kInt32);
  const auto outer_body = [&](const Handles& outer) {
    const Handles inner = while_loop(
        {zero, outer[1]}, [&](const Handles& now) { return le(now[0], outer[0]); },
        [&](const Handles& now) { return Handles{now[0] + 1, now[1] + step}; });
    return Handles{outer[0] + 1, inner[1]};
  };
  const Handles results =
      while_loop({zero, zero}, [&](const Handles& now) { return lt(now[0], limit); }, outer_body);
  EXPECT_EQ(results[0].value().node->operands().size(), 4);
  EXPECT_EQ(run(results), "i32[] 3; i32[] 60");
}

TEST_F(BuilderTest, ALoopMustKeepItsTypes) {
  const Handles results = while_loop(
      {input("i32 0")}, [](const Handles& now) { return lt(now[0], 1); },
      [](const Handles& now) { return Handles{convert(now[0], kInt64)}; });
  EXPECT_EQ(run(results), "while: the body must return (i32[]), not (i64[])");
}

TEST_F(BuilderTest, OnlyTheChosenBranchRuns) {
  const auto choose = [&](const char* condition) {
    const Handle x = input("i32 7");
    return run(cond(
        input(condition), [&] { return Handles{check_range(x, 0, 5, "take")}; }, [&] { return Handles{x}; }));
  };
  EXPECT_EQ(choose("bool false"), "i32[] 7");
  EXPECT_EQ(choose("bool true"), "take: index 7 is out of range [0, 5)");
}

TEST_F(BuilderTest, CheckRangeNamesTheFirstBadValue) {
  const auto checked = [&](const char* indices) { return run(check_range(input(indices), -3, 3, "index")); };
  EXPECT_EQ(checked("i64[2] [-3, 2]"), "i64[2] [-3, 2]");
  EXPECT_EQ(checked("i8[2, 2] [0, 3, -9, 1]"), "index: index 3 is out of range [-3, 3)");
  EXPECT_EQ(checked("i64 4294967296"), "index: index 4294967296 is out of range [-3, 3)");
  EXPECT_THAT(checked("u64 18446744073709551615"), HasSubstr("out of range"));
  EXPECT_EQ(checked("i32[0] []"), "i32[0] []");
}

TEST_F(BuilderTest, CheckRangeTakesSymbols) {
  const Dim n = Dim::symbol("n");
  EXPECT_EQ(run(check_range(input({kInt32, {n}}, "i32[0] []"), 0, n, "take")), "i32[0] []");
  EXPECT_EQ(run(check_range(input({kInt32, {n}}, "i32[2] [1, 2]"), 0, n, "take")),
            "take: index 2 is out of range [0, 2)");
}

constexpr char kHalves[] = R"(
  symbol n in [1, 8]
  %x = parameter i32[2*n]
  %y = reshape %x, [2, n]
  return %y)";

TEST_F(BuilderTest, CallGivesSymbolsTheSizesOfTheArguments) {
  EXPECT_EQ(run(builder_->call(*graph_of(kHalves), {input("i32[4] [1, 2, 3, 4]")})),
            "i32[2, 2] [[1, 2], [3, 4]]");
  const Dim n = Dim::symbol("n", 1, 4);
  const Handles results = builder_->call(*graph_of(kHalves), {input({kInt32, {4 * n}}, "i32[4] 5")});
  EXPECT_EQ(results[0].shape(), (Shape{2, 2 * n}));
  EXPECT_EQ(run(results), "i32[2, 2] [[5, 5], [5, 5]]");
}

TEST_F(BuilderTest, CallRefusesArgumentsThatNeedNotFit) {
  EXPECT_THAT(run(builder_->call(*graph_of(kHalves), {input("i32[3] 0")})),
              HasSubstr("2*n does not match 3"));
  EXPECT_THAT(run(builder_->call(*graph_of(kHalves), {input("i32[18] 0")})),
              HasSubstr("n must be in [1, 8], which 9 is not"));
  EXPECT_THAT(run(builder_->call(*graph_of(kHalves), {input({kInt32, {2 * Dim::symbol("m")}}, "")})),
              HasSubstr("which m need not be"));
  EXPECT_EQ(run(builder_->call(*graph_of(kHalves), {})), "call: the graph takes 1 arguments, but got 0");
}

}  // namespace
}  // namespace lazuli::ir
