#include <gmock/gmock.h>

#include "lazuli/tests/lowering/plan/trial.h"

namespace lazuli::test {
namespace {

TEST(InPlaceTest, ASmallUpdateCostsItsOwnSize) {
  const Trial trial = check_graph(R"(
    %table = parameter f32[500, 33], donated
    %at = parameter i32[]
    %to = parameter i32[]
    %zero = constant i32[] 0
    %row = dynamic_slice %table, %at, %zero, shape=[1, 33]
    %next = mul %row, 2
    %y = dynamic_update_slice %table, %next, %to, %zero
    return %y)");
  EXPECT_LE(trial.counts.bytes_copied, 33 * 4);
  EXPECT_LT(trial.counts.bytes_allocated, 500 * 33);
}

TEST(InPlaceTest, ALateReaderOfAFewOldElementsDoesNotCopyTheTarget) {
  const Trial trial = check_graph(R"(
    %table = parameter f32[500, 33], donated
    %row = parameter f32[1, 33]
    %new = update_slice %table, %row, starts=[7, 0]
    %after = slice %new, starts=[7, 0], shape=[1, 33]
    %before = slice %table, starts=[7, 0], shape=[1, 33]
    %change = sub %after, %before
    return %new, %change)");
  EXPECT_EQ(trial.counts.bytes_copied, 0);
}

TEST(InPlaceTest, OneColumnIsComputedFromAnother) {
  const Trial trial = check_graph(R"(
    %x = parameter f32[500, 33], donated
    %column = slice %x, starts=[0, 3], shape=[500, 1]
    %y = update_slice %x, %column, starts=[0, 4]
    return %y)");
  EXPECT_EQ(trial.counts.bytes_copied, 0);
}

TEST(InPlaceTest, AShiftReadsBeforeItWritesAndTakesOnePass) {
  const Trial trial = check_graph(R"(
    %x = parameter f32[70, 91], donated
    %corner = slice %x, starts=[0, 0], shape=[69, 90]
    %y = update_slice %x, %corner, starts=[1, 1]
    return %y)");
  EXPECT_EQ(trial.counts.kernels_run, 1);
}

TEST(InPlaceTest, AnArgumentThatIsNotDonatedIsCopied) {
  const Trial trial = check_graph(R"(
    %x = parameter f32[500]
    %part = parameter f32[5]
    %y = update_slice %x, %part, starts=[9]
    return %y)");
  EXPECT_EQ(trial.counts.bytes_copied, 500 * 4);
}

TEST(InPlaceTest, ALoopAlternatesTwoBuffersAndCopiesAtMostOnce) {
  for (const int turns : {0, 40, 41}) {
    const Trial trial = check_graph(absl::StrCat(R"(
      %x = parameter f32[31, 31], donated
      %start = constant i32[] )",
                                                 turns, R"(
      %left, %y = while %start, %x {
        %n = parameter i32[]
        %u = parameter f32[31, 31]
        %more = gt %n, 0
        return %more
      } {
        %n = parameter i32[]
        %u = parameter f32[31, 31]
        %fewer = sub %n, 1
        %t = transpose %u, [1, 0]
        %v = add %t, 1
        return %fewer, %v
      }
      return %y)"));
    EXPECT_LT(trial.counts.bytes_copied, 2 * 31 * 31 * 4) << trial.plan;
  }
}

}  // namespace
}  // namespace lazuli::test
