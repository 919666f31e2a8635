#include "lazuli/compiler/driver/profile.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>

#include "lazuli/runtime/kernel_timer.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::driver {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

Array zeroed(Ints sizes, DType dtype = kFloat32) {
  Array array = *Array::allocate(dtype, std::move(sizes));
  std::memset(array.buffer.data(), 0, array.byte_count());
  return array;
}

std::vector<plan::KernelWork> work_of(const std::string& text, const std::vector<Array>& arguments) {
  return compile_for_profiling(test::graph_of(text), arguments).value().work;
}

plan::KernelWork only_work_of(const std::string& text, const std::vector<Array>& arguments) {
  const std::vector<plan::KernelWork> work = work_of(text, arguments);
  EXPECT_EQ(work.size(), 1);
  return work.at(0);
}

TEST(ProfileTest, AProductReadsEachOperandOnceAtTheSizesOfTheArguments) {
  const plan::KernelWork work = only_work_of(R"(
    symbol n in [1, 100]
    %a = parameter f64[n, 19]
    %b = parameter f64[19, 11]
    %c = dot %a, %b, lhs_contract=[1], rhs_contract=[0]
    return %c)",
                                             {zeroed({7, 19}, kFloat64), zeroed({19, 11}, kFloat64)});
  EXPECT_EQ(work.flops, 2 * 7 * 19 * 11);
  EXPECT_EQ(work.f64_flops, work.flops);
  EXPECT_EQ(work.bytes_read, 8 * (7 * 19 + 19 * 11));
  EXPECT_EQ(work.bytes_written, 8 * 7 * 11);
  EXPECT_EQ(work.loops, "7x11 over 19");
  EXPECT_THAT(work.ops, Contains("dot"));
}

TEST(ProfileTest, AnUpdateInPlaceTouchesItsMemoryTwice) {
  const plan::KernelWork work = only_work_of(R"(
    %x = parameter f32[101], donated=0
    %y = exp %x
    return %y)",
                                             {zeroed({101})});
  EXPECT_EQ(work.flops, 101);
  EXPECT_EQ(work.f64_flops, 0);
  EXPECT_EQ(work.bytes_read + work.bytes_written, 2 * 404);
  EXPECT_EQ(work.working_set, 404);
  EXPECT_THAT(work.ops, ElementsAre("exp"));
}

TEST(ProfileTest, EachPartOfAConcatenationCountsOnlyWhereItIsUsed) {
  const plan::KernelWork work = only_work_of(R"(
    %x = parameter f32[1000]
    %head = slice %x, starts=[0], shape=[30]
    %tail = slice %x, starts=[900], shape=[70]
    %negated = neg %head
    %y = concatenate %tail, %negated, dim=0
    return %y)",
                                             {zeroed({1000})});
  EXPECT_EQ(work.flops, 30);
  EXPECT_EQ(work.bytes_read, 400);
  EXPECT_EQ(work.bytes_written, 400);
}

TEST(ProfileTest, TheShortLastBlockOfALongSumIsNotCountedAsAWholeOne) {
  constexpr int64_t kLength = 1'000'003;
  const std::vector<plan::KernelWork> work = work_of(R"(
    %x = parameter f32[1000003]
    %sum = reduce %x, [0], add
    return %sum)",
                                                     {zeroed({kLength})});
  EXPECT_NEAR(work.front().flops, kLength, 1);
  EXPECT_NEAR(work.front().bytes_read, 4 * kLength, 1);
  EXPECT_THAT(work.front().ops, ElementsAre("reduce_add"));
}

TEST(ProfileTest, OnlyProfiledCodeCountsTheCallsOfItsKernels) {
  const ir::GraphPtr graph = test::graph_of(R"(
    %keys = parameter u32[3, 50]
    %positions = sort %keys, count=50
    return %positions)");
  const std::vector<Array> arguments = {zeroed({3, 50}, kUInt32)};
  const ProfiledProgram profiled = compile_for_profiling(graph, arguments).value();
  EXPECT_THAT(profiled.work, ElementsAre(AllOf(Field(&plan::KernelWork::ops, ElementsAre("sort")),
                                               Field(&plan::KernelWork::bytes_written, 600))));
  for (int run = 0; run < 3; ++run) ASSERT_TRUE(profiled.executable->run(arguments).ok());
  EXPECT_THAT(take_kernel_times(), ElementsAre(Field(&KernelTime::calls, 3)));

  ASSERT_TRUE(compile(graph).value()->run(arguments).ok());
  EXPECT_THAT(take_kernel_times(), IsEmpty());
}

}  // namespace
}  // namespace lazuli::driver
