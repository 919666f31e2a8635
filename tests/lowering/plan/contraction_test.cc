// What products and attention store, copy and skip.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "lazuli/tests/lowering/plan/trial.h"

namespace lazuli::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(ContractionTest, AnOperandReadDownItsColumnsIsTakenInBlocks) {
  const Trial trial = check_graph(R"(
    %x = parameter f32[700, 37]  %w = parameter f32[700, 101]
    %y = dot %x, %w, lhs_contract=[0], rhs_contract=[0]
    return %y)");
  EXPECT_THAT(trial.plan, HasSubstr("# total"));
  EXPECT_EQ(trial.counts.kernels_run, 1);
  EXPECT_EQ(trial.temporary_bytes, 0);
}

TEST(ContractionTest, ConversionsFuseIntoPacking) {
  const Trial trial = check_graph(R"(
    %x = parameter f32[50, 64]  %w = parameter bf16[64, 300]
    %wide = convert %w, f32
    %y = dot %x, %wide, lhs_contract=[1], rhs_contract=[0]
    return %y)");
  EXPECT_THAT(trial.plan, HasSubstr("1 packed"));
  EXPECT_EQ(trial.temporary_bytes, 0);
}

TEST(ContractionTest, ALongEpilogueRunsAfterTheTilesInTheSameKernel) {
  const Trial trial = check_graph(R"(
    %x = parameter f32[50, 40]  %w = parameter f32[40, 100]
    %p = dot %x, %w, lhs_contract=[1], rhs_contract=[0]
    %y = tanh %p
    return %y)",
                                  {}, 4);
  EXPECT_THAT(trial.plan, HasSubstr("a task's sums"));
  EXPECT_EQ(trial.counts.kernels_run, 1);
  EXPECT_EQ(trial.temporary_bytes, 0);
}

TEST(ContractionTest, ConstantWeightsArePackedWhileCompiling) {
  std::vector<std::string> rows;
  for (int row = 0; row < 150; ++row) {
    std::vector<int> weights(141);
    for (int column = 0; int& weight : weights) weight = (row * 7 + column++ * 3) % 11 - 5;
    rows.push_back(absl::StrCat("[", absl::StrJoin(weights, ", "), "]"));
  }
  const std::string constant = absl::StrCat("%w = constant f32[150, 141] [", absl::StrJoin(rows, ", "), "]");
  for (const char* product :
       {"%x = parameter f32[m, 150]  %y = dot %x, %w, lhs_contract=[1], rhs_contract=[0]",
        "%x = parameter f32[m, 141]  %y = dot %x, %w, lhs_contract=[1], rhs_contract=[1]"}) {
    const Trial trial = check_graph(
        absl::StrCat("symbol m in [1, 1000] ", constant, " ", product, " return %y"), {{"m", 23}});
    EXPECT_THAT(trial.plan, HasSubstr("a constant, in panels"));
    EXPECT_THAT(trial.plan, Not(HasSubstr("a packed panel")));
  }
}

// `mask` makes %masked of %scores, the row numbers %i and the column numbers %j.
std::string attention(const std::string& mask, const std::string& length = "200") {
  return absl::StrReplaceAll(R"(
    %q = parameter f32[2, $n, 12]  %k = parameter f32[2, $n, 12]  %v = parameter f32[2, $n, 12]
    %products = dot %q, %k, lhs_batch=[0], rhs_batch=[0], lhs_contract=[2], rhs_contract=[2]
    %scores = div %products, 16
    %i = iota i32[2, $n, $n], 1  %j = iota i32[2, $n, $n], 2
    $mask
    %peak = reduce %masked, [2], max
    %peaks = as_strided %peak, shape=[2, $n, $n], strides=[$n, 1, 0]
    %shifted = sub %masked, %peaks
    %e = exp %shifted
    %sum = reduce %e, [2], add
    %sums = as_strided %sum, shape=[2, $n, $n], strides=[$n, 1, 0]
    %weights = div %e, %sums
    %y = dot %weights, %v, lhs_batch=[0], rhs_batch=[0], lhs_contract=[2], rhs_contract=[1]
    return %y)",
                             {{"$n", length}, {"$mask", mask}});
}

constexpr double kAttentionTolerance = 32;  // Its sums round, in any order.
constexpr char kCausalMask[] = "%seen = ge %i, %j  %masked = select %seen, %scores, -inf";

TEST(ContractionTest, AttentionSkipsTheColumnsThatAnIndexMaskRulesOut) {
  for (const char* mask : {
           kCausalMask,
           "%hidden = lt %i, %j  %zero = constant f32[] 0"
           "  %bias = select %hidden, -inf, %zero  %masked = add %scores, %bias",
           // The queries start at a run-time position, as with a cache of keys.
           "%start = parameter i32[]  %seen = le %j, %start"
           "  %masked = select %seen, %scores, -inf",
           // A sliding window.
           "%past = ge %i, %j  %far = sub %i, 30  %near = gt %j, %far  %seen = and %past, %near"
           "  %masked = select %seen, %scores, -inf",
           "%seen = ge %i, %j  %masked = select %seen, %scores, -1e9",
           // Under a finite mask, rows that see nothing weigh all columns alike.
           "%late = sub %i, 100  %seen = ge %late, %j  %masked = select %seen, %scores, -3e38",
           // So do rows whose first visible column would lie far past the last.
           "%far = mul %i, 3  %seen = ge %j, %far  %masked = select %seen, %scores, -1e9",
           // The first rows see nothing, and are NaN.
           "%late = sub %i, 100  %seen = ge %late, %j  %masked = select %seen, %scores, -inf",
       }) {
    const Trial trial = check_graph(attention(mask), {}, kAttentionTolerance);
    EXPECT_THAT(trial.plan, HasSubstr("masked columns are skipped")) << mask;
    EXPECT_EQ(trial.temporary_bytes, 0) << mask;
  }
}

TEST(ContractionTest, AttentionOfASymbolicLengthSkipsThemToo) {
  for (const int64_t length : {1, 9, 131}) {
    const Trial trial = check_graph("symbol n in [1, 4096]" + attention(kCausalMask, "n"), {{"n", length}},
                                    kAttentionTolerance);
    EXPECT_THAT(trial.plan, HasSubstr("masked columns are skipped"));
    EXPECT_EQ(trial.temporary_bytes, 0);
  }
}

TEST(ContractionTest, ASlightMaskStillGivesItsColumnsWeight) {
  const Trial trial = check_graph(attention("%seen = ge %i, %j  %masked = select %seen, %scores, -2"), {},
                                  kAttentionTolerance);
  EXPECT_THAT(trial.plan, Not(HasSubstr("masked columns are skipped")));
}

TEST(ContractionTest, AttentionThatInterleavesItsHeadsStoresNoScoreMatrix) {
  const Trial trial = check_graph(
      absl::StrReplaceAll(attention(kCausalMask), {{"return %y", "%z = transpose %y, [1, 0, 2]  return %z"}}),
      {}, kAttentionTolerance);
  EXPECT_EQ(trial.counts.kernels_run, 1);
  EXPECT_EQ(trial.temporary_bytes, 0);
}

TEST(ContractionTest, LongAttentionStoresNoScoreMatrix) {
  const auto plan = plan_of(absl::StrReplaceAll(attention(kCausalMask, "16384"), {{", 12]", ", 128]"}}));
  EXPECT_EQ(plan->arena_bytes, 0);
  EXPECT_LT(plan->scratch_bytes.constant(), 16384 * 16384 / 32);
}

TEST(ContractionTest, TheNextPanelOfLargeWeightsIsFetchedAhead) {
  for (const char* contracted : {"0", "1"}) {
    const auto plan = plan_of(absl::StrCat(R"(
      %x = parameter f32[128, 1000]  %w = parameter f32[1000, 1000]
      %y = dot %x, %w, lhs_contract=[1], rhs_contract=[)",
                                           contracted, "]  return %y"));
    EXPECT_THAT(print(*plan), HasSubstr("prefetch"));
  }
}

}  // namespace
}  // namespace lazuli::test
