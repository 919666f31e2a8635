// What keeps a core from waiting: state in registers, and rows fetched ahead.
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "lazuli/tests/lowering/plan/trial.h"

namespace lazuli::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

TEST(LatencyTest, ASmallMapShiftsAlignedVectors) {
  for (const char* size : {"2", "7", "8", "21", "48"}) {
    const Trial trial = check_graph(absl::StrReplaceAll(R"(
      %x = parameter f32[2, $n]
      %head = slice %x, starts=[0, 0], shape=[2, 1]  %tail = slice %x, starts=[0, 1], shape=[2, $n - 1]
      %rolled = concatenate %tail, %head, dim=1
      %flipped = reverse %x, [0, 1]
      %y = sub %rolled, %flipped
      return %y)",
                                                        {{"$n", size}}));
    EXPECT_THAT(trial.plan, HasSubstr("in aligned vectors")) << size;
  }
}

TEST(LatencyTest, ShortRowsShareAVector) {
  const auto plan = plan_of(R"(
    %x = parameter f32[999, 32, 4]  %m = parameter f32[32, 1]  %g = parameter f32[32, 4]
    %means = expand %m, [999, 32, 4]  %gains = expand %g, [999, 32, 4]
    %centered = sub %x, %means  %scaled = mul %centered, %gains
    %y = tanh %scaled
    return %y)");
  EXPECT_THAT(print(*plan), HasSubstr("joined"));
}

TEST(LatencyTest, TheEdgeOfAPadIsAMaskedLoadWhereTheTargetHasThose) {
  const std::string padding = R"(
    %x = parameter f32[500, 14]
    %zero = constant f32[] 0
    %padded = pad %x, %zero, low=[0, 1], high=[0, 1]
    %y = tanh %padded
    return %y)";
  EXPECT_THAT(print(*plan_of(padding, {.triple = "x86_64"})), HasSubstr(" where "));
  EXPECT_THAT(print(*plan_of(padding, {.triple = "aarch64", .vector_bytes = 16})), Not(HasSubstr(" where ")));
}

TEST(LatencyTest, OneShuffleBothPicksAndWidensAChannel) {
  for (const char* pixels : {"u8[203, 3]", "i8[203, 4]", "i8[203, 2]", "i16[203, 2]", "u16[203, 2]"}) {
    const std::string text = absl::StrCat("%bytes = parameter ", pixels, R"(
      %pixels = mul %bytes, 7  %stored = scan %pixels, 0, add
      %wide = convert %stored, f32  %planes = transpose %wide, [1, 0]
      return %planes)");
    check_graph(text);
    EXPECT_THAT(print(*plan_of(text)), HasSubstr("i32x8 = shuffle")) << pixels;
  }
}

TEST(LatencyTest, PixelsThatRunBackwardAreLoadedDensely) {
  for (const char* pixels : {"u8[9, 77, 3]", "i16[9, 77, 2]", "f32[9, 77, 3]"}) {
    const std::string text = absl::StrCat("%x = parameter ", pixels, R"(
      %flipped = reverse %x, [1]  %wide = convert %flipped, f32  %planes = transpose %wide, [2, 0, 1]
      return %planes)");
    check_graph(text);
    EXPECT_THAT(print(*plan_of(text)), Not(testing::ContainsRegex("- [23]\\*lanes\\((8 of 8|32 of 32)")))
        << pixels;
  }
}

TEST(LatencyTest, TheMathFunctionsOfAReductionTakeTurns) {
  const std::string text = R"(
    %x = parameter f32[40, 500]  %e = exp %x  %y = reduce %e, [1], add
    return %y)";
  check_graph(text, {}, 32);
  EXPECT_THAT(print(*plan_of(text)), testing::ContainsRegex("f32x(16|32) = exp"));
}

TEST(LatencyTest, AnArgmaxOfManyShortRowsGivesEachALane) {
  const std::string text = R"(
    %x = parameter f32[203, 21]  %j = iota i32[203, 21], 1
    %best, %place = reduce %x, %j, [1], argmax
    return %place)";
  check_graph(text);
  EXPECT_THAT(print(*plan_of(text)), testing::AllOf(HasSubstr("lanes]"), Not(HasSubstr("reduced"))));
}

std::string bag_of(const char* rows) {
  return absl::StrReplaceAll(R"(
    %table = parameter f32[$rows, 64]  %i = parameter i32[4000, 20, 1]
    %indices = expand %i, [4000, 20, 64]
    %picked = gather %table, %indices, dims=[0], along=[-1, 2]
    %y = reduce %picked, [1], add
    return %y)",
                             {{"$rows", rows}});
}

TEST(LatencyTest, GatheredRowsArePrefetchedIfTheirTableOutgrowsTheCache) {
  EXPECT_THAT(print(*plan_of(bag_of("50000"))), HasSubstr("prefetch"));
  EXPECT_THAT(print(*plan_of(bag_of("500"))), Not(HasSubstr("prefetch")));
  EXPECT_THAT(print(*plan_of(bag_of("50000"), {.l2_bytes = 16 << 20})), Not(HasSubstr("prefetch")));
}

TEST(LatencyTest, ScatteredRowsArePrefetchedAndNeedNoPrivateCopies) {
  const auto plan = plan_of(R"(
    %table = parameter f32[10000, 32]  %i = parameter i32[200000, 1]  %rows = parameter f32[200000, 32]
    %indices = expand %i, [200000, 32]
    %y = scatter %table, %rows, %indices, dims=[0], along=[-1, 1], combiner=add
    return %y)");
  EXPECT_EQ(plan->arena_bytes, 0);
  EXPECT_THAT(print(*plan), HasSubstr("prefetch"));
}

TEST(LatencyTest, AMaximumComesFromItsArgmax) {
  const Trial trial = check_graph(R"(
    %x = parameter f32[40, 50]
    %peak = reduce %x, [0], max
    %positions = iota i32[40, 50], 0
    %same, %place = reduce %x, %positions, [0], argmax
    return %peak, %place)");
  EXPECT_EQ(trial.counts.kernels_run, 1);
  EXPECT_THAT(trial.plan, Not(ContainsRegex("reduced(.|\n)*reduced")));
}

}  // namespace
}  // namespace lazuli::test
