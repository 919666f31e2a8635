// Starts and indices that are known only at run time, through all the passes.
#include <gtest/gtest.h>

#include "lazuli/compiler/driver/executable.h"
#include "lazuli/runtime/stats.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::test {
namespace {

std::string compiled_result(const std::string& text, const std::vector<std::string>& literals) {
  std::vector<Array> arguments(literals.size());
  std::ranges::transform(literals, arguments.begin(), array_of);
  const ExecutablePtr executable = value_or_throw(compile(graph_of(text + "\nreturn %y")));
  return text_of(value_or_throw(executable->run(std::move(arguments)))[0]);
}

TEST(ClampingTest, GatherClampsAndScatterDrops) {
  const std::string inputs = "%x = parameter i32[3]\n%i = parameter i32[3]\n%u = parameter i32[3]\n";
  const std::vector<std::string> values = {"i32[3] [4, 5, 6]", "i32[3] [-1, 1, 50]", "i32[3] [1, 1, 1]"};
  EXPECT_EQ(compiled_result(inputs + "%y = gather %x, %i, dims=[0], along=[-1]", values), "i32[3] [4, 5, 6]");
  EXPECT_EQ(compiled_result(inputs + "%y = scatter %x, %u, %i, dims=[0], along=[-1], combiner=add", values),
            "i32[3] [4, 6, 6]");
}

TEST(ClampingTest, EachOfTwoSlicesClampsItsOwnStart) {
  EXPECT_EQ(compiled_result(R"(
    %x = parameter i32[10]
    %first = parameter i32[]
    %second = parameter i32[]
    %part = dynamic_slice %x, %first, shape=[5]
    %y = dynamic_slice %part, %second, shape=[2])",
                            {"i32[10] [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]", "i32[] 1", "i32[] 7"}),
            "i32[2] [4, 5]");
}

TEST(ClampingTest, AnUnsignedStartNeverTurnsNegative) {
  std::string values = "0";
  for (int i = 1; i < 250; ++i) values += ", " + std::to_string(i);
  EXPECT_EQ(
      compiled_result("%x = parameter i32[250]\n%at = parameter u8[]\n%y = dynamic_slice %x, %at, shape=[1]",
                      {"i32[250] [" + values + "]", "u8[] 130"}),
      "i32[1] [130]");
}

TEST(ClampingTest, AnUpdateFromItsOwnTargetReadsFirst) {
  EXPECT_EQ(compiled_result(R"(
    %x = parameter i32[6, 1, 1]
    %at = parameter i32[]
    %zero = constant i32[] 0
    %b = mul %x, 2
    %head = slice %b, starts=[0, 0, 0], shape=[5, 1, 1]
    %shifted = dynamic_update_slice %b, %head, %at, %zero, %zero
    %y = reshape %shifted, shape=[1, 6, 1])",
                            {"i32[6, 1, 1] [1, 2, 3, 4, 5, 6]", "i32[] 1"}),
            "i32[1, 6, 1] [[[2], [2], [4], [6], [8], [10]]]");
}

TEST(ClampingTest, CompilingFoldsNoLargeConstant) {
  const Stats before = stats();
  const ExecutablePtr executable = value_or_throw(compile(graph_of(R"(
    %one = constant f32[] 1
    %two = constant f32[] 2
    %at = constant i32[] 7
    %ones = expand %one, shape=[500, 500, 500]
    %twos = expand %two, shape=[1, 500, 500]
    %indices = expand %at, shape=[1, 500, 500]
    %y = scatter %ones, %twos, %indices, dims=[0], along=[-1, 1, 2]
    return %y)"),
                                                          {}));
  EXPECT_LT((stats() - before).bytes_allocated, 4096);
  EXPECT_GT(executable->info().kernel_count, 0);
}

}  // namespace
}  // namespace lazuli::test
