#include <absl/strings/str_format.h>
#include <absl/strings/substitute.h>
#include <gmock/gmock.h>

#include "lazuli/tests/lowering/plan/trial.h"

namespace lazuli::test {
namespace {

using testing::HasSubstr;

void expect_one_kernel_without_temporaries(const std::string& text, double tolerance = 0) {
  const Trial trial = check_graph(text, {}, tolerance);
  EXPECT_EQ(trial.counts.kernels_run, 1) << trial.plan;
  EXPECT_EQ(trial.temporary_bytes, 0) << trial.plan;
}

TEST(FusionTest, ViewsAndGathersFuseIntoTheirReader) {
  expect_one_kernel_without_temporaries(R"(
    %x = parameter f32[37, 50]
    %i = parameter i32[50, 19]
    %t = transpose %x, [1, 0]
    %r = reverse %t, [0]
    %s = slice %r, starts=[0, 0], shape=[50, 19], steps=[1, 2]
    %g = gather %t, %i, dims=[1], along=[0, -1]
    %y = add %s, %g
    return %y)");
}

TEST(FusionTest, SoftmaxKeepsItsRowsInScratch) {
  expect_one_kernel_without_temporaries(R"(
    %x = parameter f32[301, 77]
    %peak = reduce %x, [1], max
    %peaks = as_strided %peak, shape=[301, 77], strides=[1, 0]
    %shifted = sub %x, %peaks
    %e = exp %shifted
    %sum = reduce %e, [1], add
    %sums = as_strided %sum, shape=[301, 77], strides=[1, 0]
    %y = div %e, %sums
    return %y)",
                                        8);
}

TEST(FusionTest, AProductTakesInItsEpilogue) {
  expect_one_kernel_without_temporaries(R"(
    %a = parameter f32[67, 45]
    %b = parameter f32[45, 53]
    %bias = parameter f32[53]
    %p = dot %a, %b, lhs_contract=[1], rhs_contract=[0]
    %biases = expand %bias, [67, 53]
    %sum = add %p, %biases
    %y = max %sum, 0
    return %y)");
}

TEST(FusionTest, PairwiseDistancesAreNeverStored) {
  expect_one_kernel_without_temporaries(R"(
    %x = parameter f32[203, 1, 3]
    %y = parameter f32[90, 3]
    %xs = expand %x, [203, 90, 3]
    %ys = expand %y, [203, 90, 3]
    %d = sub %xs, %ys
    %squares = mul %d, %d
    %distances = reduce %squares, [2], add
    %nearest = reduce %distances, [1], min
    return %nearest)");
}

TEST(FusionTest, ResultsOfOneShapeShareALoop) {
  expect_one_kernel_without_temporaries(R"(
    %w = parameter f32[1003], donated
    %m = parameter f32[1003], donated
    %g = parameter f32[1003]
    %m2 = add %m, %g
    %w2 = sub %w, %m2
    return %w2, %m2)");
}

TEST(FusionTest, MessagesAreNeverStored) {
  const Trial trial = check_graph(R"(
    %x = parameter f32[90, 20]
    %out = parameter f32[90, 20], donated
    %source = parameter i32[5001, 1]
    %destination = parameter i64[5001, 1]
    %sources = expand %source, [5001, 20]
    %destinations = expand %destination, [5001, 20]
    %messages = gather %x, %sources, dims=[0], along=[-1, 1]
    %y = scatter %out, %messages, %destinations, dims=[0], along=[-1, 1], combiner=max
    return %y)");
  EXPECT_LT(trial.temporary_bytes, 5001 * 20);
}

TEST(FusionTest, TheDumpSaysWhyAValueIsStored) {
  const Trial trial = check_graph(R"(
    %x = parameter f32[400, 400]
    %e = exp %x
    %t = transpose %e, [1, 0]
    %y = add %e, %t
    return %y)",
                                  {}, 8);
  EXPECT_THAT(trial.plan, HasSubstr("exp: it is costly and read again"));
}

TEST(FusionTest, EqualLayersShareOneKernel) {
  const Trial trial = check_graph(R"(
    %x = parameter f32[20, 300]
    %a = parameter f32[300, 300]
    %b = parameter f32[300, 300]
    %h = dot %x, %a, lhs_contract=[1], rhs_contract=[0]
    %s = sign %h
    %k = dot %s, %b, lhs_contract=[1], rhs_contract=[0]
    %y = sign %k
    return %y)");
  EXPECT_EQ(trial.counts.kernels_run, 2);
  EXPECT_THAT(trial.plan, testing::Not(HasSubstr("kernel1")));
}

TEST(FusionTest, AnEmptyPartIsNeverRead) {
  const std::string text = R"(
    symbol m
    %x = parameter f32[m, 2000]
    %row = parameter f32[1, 2000]
    %seven = constant f32[] 7
    %column = slice %x, starts=[0, 1999], shape=[m, 1]
    %padded = pad %x, %seven, low=[2, -3], high=[1, 4], interior=[0, 1]
    %joined = concatenate %x, %row, %x, 0
    %thin = pad %column, %seven, low=[-1, 1], high=[3, 1]
    %start = parameter i32[1, 1]
    %index = expand %start, [m, 2000]
    %rows = gather %x, %index, dims=[0], along=[-1, 1]
    %sums = reduce %rows, [0], add
    return %padded, %joined, %thin, %sums)";
  for (const int64_t m : {0, 1, 5}) check_graph(text, {{"m", m}});
}

TEST(FusionTest, ATailOfUnboundedLengthHasFewPrefetches) {
  const auto plan = plan_of(R"(
    symbol n in [2, inf]
    %x = parameter i32[n, n]
    %updates = parameter i32[24, n]
    %one = parameter i32[1, 1]
    %index = expand %one, [24, n]
    %y = scatter %x, %updates, %index, dims=[1], along=[1, -1], combiner=max
    return %y)",
                            {.triple = "x86_64", .vector_bytes = 64});
  EXPECT_LT(print(*plan).size(), 20'000);
}

TEST(FusionTest, GatheredAddressesOfKnownRangeStayApart) {
  check_graph(R"(
    %x = parameter f32[4, 127]
    %index = parameter i32[6, 4]
    %y = gather %x, %index, dims=[1], along=[1, -1]
    return %y)");
}

TEST(FusionTest, AReductionMayStartFromAnother) {
  for (const char* dims : {"[0, 1]", "[1]"}) {
    check_graph(absl::StrFormat(R"(
      %%x = parameter i32[20, 30]
      %%total = reduce %%x, [0, 1], add
      %%start = add %%total, 1
      %%y = reduce %%x, %%start, dims=%s {
        %%a = parameter i32[]
        %%b = parameter i32[]
        %%c = sub %%b, %%a
        return %%c
      }
      return %%y)",
                                dims));
  }
}

TEST(FusionTest, StepsThatDifferOnlyInTheirOffsetsShareAKernel) {
  std::string text = "%v0 = parameter f32[200, 50], donated\n";
  for (int i = 0; i < 150; ++i) {
    absl::StrAppend(&text, absl::Substitute(R"(
      %rows$0 = slice %v$0, starts=[$0, 0], shape=[8, 50]
      %sums$0 = add %rows$0, 1
      %v$1 = update_slice %v$0, %sums$0, starts=[$0, 0])",
                                            i, i + 1));
  }
  const Trial trial = check_graph(text + "\nreturn %v150");
  EXPECT_EQ(trial.counts.kernels_run, 150);
  EXPECT_THAT(trial.plan, testing::Not(HasSubstr("kernel1")));
}

TEST(FusionTest, ALongChainIsCutIntoKernelsOfBoundedSize) {
  std::string text = "%v0 = parameter f32[9]\n";
  for (int i = 1; i <= 3000; ++i) absl::StrAppendFormat(&text, "%%v%d = add %%v%d, 1\n", i, i - 1);
  const Trial trial = check_graph(text + "return %v3000");
  EXPECT_LE(trial.counts.kernels_run, 20);
}

TEST(FusionTest, StagesStopSharingLoopsOnceTheirKernelIsLarge) {
  std::string text = "%v0 = parameter f32[16, 8]\n";
  for (int i = 1; i <= 1500; ++i) absl::StrAppendFormat(&text, "%%v%d = add %%v%d, 1\n", i, i - 1);
  const Trial trial = check_graph(text + "return %v1500");
  EXPECT_EQ(trial.counts.kernels_run, 2);
}

}  // namespace
}  // namespace lazuli::test
