// Masks that compare a position with a run-time number.
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lazuli/tests/lowering/plan/trial.h"

namespace lazuli::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr char kLoopFromData[] = "for i[0-9]+ in [^.]*%[0-9]+[^.]* \\.\\. ";
constexpr char kLoopToData[] = "for i[0-9]+ in [^.]* \\.\\. [^w\n]*%[0-9]+";

// Runs `step`, which makes %next of %x, for each %k from before the first position to past the last.
Trial check_steps(const std::string& step, const std::string& shape, const ir::SymbolMap& sizes = {}) {
  const std::string text = absl::StrCat(sizes.empty() ? "" : "symbol n in [0, 100]", R"(
    %start = parameter f32[$shape]  %first = constant i32[] -2
    %last, %y = while %first, %start {
      %k = parameter i32[]  %x = parameter f32[$shape]
      %more = lt %k, 75  return %more
    } {
      %k = parameter i32[]  %x = parameter f32[$shape]
      %i = iota i32[$shape], 0  %j = iota i32[$shape], 1
      )",
                                        step, R"(
      %after = add %k, 1  return %after, %next
    }
    return %y)");
  return check_graph(absl::StrReplaceAll(text, {{"$shape", shape}}), sizes);
}

constexpr char kShrinkingUpdate[] = R"(
  %below = gt %i, %k  %right = lt %k, %j  %open = and %below, %right
  %raised = add %x, 1  %next = select %open, %raised, %x)";

TEST(MaskedRangesTest, AnUpdateInPlaceSkipsWhatItLeavesAlone) {
  const Trial trial = check_steps(kShrinkingUpdate, "50, 70");
  EXPECT_THAT(trial.plan, ContainsRegex(kLoopFromData));
  EXPECT_EQ(trial.temporary_bytes, 0);
  for (const int64_t n : {0, 1, 37, 64}) check_steps(kShrinkingUpdate, "n, n", {{"n", n}});
}

TEST(MaskedRangesTest, AnUpdateThatReadsOneOfItsRowsStaysInPlace) {
  const Trial trial = check_steps(R"(
    %zero = constant i32[] 0
    %row = dynamic_slice %x, %k, %zero, shape=[1, 70]  %rows = expand %row, [50, 70]
    %raised = max %x, %rows  %above = le %i, %k  %next = select %above, %raised, %x)",
                                  "50, 70");
  EXPECT_THAT(trial.plan, ContainsRegex(kLoopToData));
  EXPECT_LT(trial.temporary_bytes, 4 * 4 * 70);
}

TEST(MaskedRangesTest, ARowThatEqualityPicksIsWrittenAlone) {
  const Trial trial =
      check_steps("%raised = add %x, 1  %others = ne %i, %k  %next = select %others, %x, %raised", "50, 70");
  EXPECT_THAT(trial.plan, testing::AllOf(ContainsRegex(kLoopFromData), ContainsRegex(kLoopToData)));
}

TEST(MaskedRangesTest, AReductionSkipsTheTermsThatAddNothing) {
  const std::string text = R"(
    %x = parameter f32[6, 90]  %k = parameter i64[]  %j = iota i64[6, 90], 1
    %counts = lt %j, %k  %terms = select %counts, %x, $other
    %y = reduce %terms, [1], $combiner
    return %y)";
  const auto plan = [&](const char* combiner, const char* other) {
    return check_graph(absl::StrReplaceAll(text, {{"$combiner", combiner}, {"$other", other}})).plan;
  };
  EXPECT_THAT(plan("add", "0"), ContainsRegex(kLoopToData));
  EXPECT_THAT(plan("max", "-inf"), ContainsRegex(kLoopToData));
  EXPECT_THAT(plan("max", "0"), Not(ContainsRegex(kLoopToData)));
}

TEST(MaskedRangesTest, NothingIsReadAheadFromAnEmptyBuffer) {
  check_graph(R"(
    symbol n in [0, 512]
    %x = parameter f32[n, 2000], donated  %t = parameter i64[n, 2000]  %k = parameter i64[]
    %i = iota i64[n, 2000], 0  %ks = expand %k, [n, 2000]
    %row = gather %x, %ks, dims=[0], along=[-1, 1]
    %less = sub %x, %row  %below = gt %i, %k  %y = select %below, %less, %x
    %bound = as_strided %t, shape=[n, 2000], strides=[0, 0], offset=1999
    %counts = gt %i, %bound  %terms = select %counts, %i, 0  %sums = reduce %terms, [0], add
    return %y, %sums)",
              {{"n", 0}});
}

// Reading the rows of %b in groups of four, the code names its last row, which does not exist if n is 0.
TEST(MaskedRangesTest, ALoadThatNeedsATurnStaysInItsLoop) {
  const Trial trial = check_graph(R"(
    symbol n in [0, 9]
    %a = parameter i8[17, 7, n]  %b = parameter i8[n, 7]
    %y = dot %a, %b, lhs_batch=[1], rhs_batch=[1], lhs_contract=[2], rhs_contract=[0]
    return %y)",
                                  {{"n", 0}});
  EXPECT_THAT(trial.plan, HasSubstr("keeping"));
}

}  // namespace
}  // namespace lazuli::test
