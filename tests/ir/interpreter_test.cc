#include <absl/strings/str_join.h>

#include "lazuli/tests/support/graphs.h"

namespace lazuli::ir {
namespace {

using test::graph_of;
using test::interpreted;

// One op on these literals, with the attributes after the operands.
std::string run_op(const std::string& op, const std::vector<std::string>& operands,
                   const std::string& attributes = "", const std::string& results = "%r") {
  std::string text;
  std::vector<std::string> arguments;
  for (const std::string& literal : operands) {
    arguments.push_back(absl::StrCat("%", arguments.size()));
    absl::StrAppend(&text, arguments.back(), " = parameter ", test::array_of(literal).type_string(), "\n");
  }
  if (!attributes.empty()) arguments.push_back(attributes);
  absl::StrAppend(&text, results, " = ", op, " ", absl::StrJoin(arguments, ", "), "\nreturn ", results);
  return interpreted(*graph_of(text), operands);
}

constexpr char kTen[] = "i8[10] [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
constexpr char kMatrix[] = "i8[2, 3] [1, 2, 3, 4, 5, 6]";
constexpr char kSquare[] = "i8[2, 2] [1, 2, 3, 4]";

TEST(InterpreterTest, IntegersWrapAndNeverTrap) {
  const std::vector<std::string> pairs = {"i32[4] [7, -2147483648, -7, 7]", "i32[4] [0, -1, 2, -2]"};
  EXPECT_EQ(run_op("div", pairs), "i32[4] [-1, -2147483648, -3, -3]");
  EXPECT_EQ(run_op("rem", pairs), "i32[4] [7, 0, -1, 1]");
  EXPECT_EQ(run_op("div", {"i64 -9223372036854775808", "i64 -1"}), "i64[] -9223372036854775808");
  EXPECT_EQ(run_op("div", {"u8[2] [200, 200]", "u8[2] [255, 0]"}), "u8[2] [0, 255]");
  EXPECT_EQ(run_op("add", {"i8 127", "i8 1"}), "i8[] -128");
  EXPECT_EQ(run_op("abs", {"i8[2] [-128, -3]"}), "i8[2] [-128, 3]");
  EXPECT_EQ(run_op("lt", {"u64 18446744073709551615", "u64 1"}), "bool[] false");
}

TEST(InterpreterTest, BitOpsFollowTheWidth) {
  const std::vector<std::string> shifts = {"i8 -128", "i8[4] [1, 7, 8, -1]"};
  EXPECT_EQ(run_op("shift_left", {"i8 1", shifts[1]}), "i8[4] [2, -128, 0, 0]");
  EXPECT_EQ(run_op("shift_right_logical", shifts), "i8[4] [64, 1, 0, 0]");
  EXPECT_EQ(run_op("shift_right_arithmetic", shifts), "i8[4] [-64, -1, -1, -1]");
  EXPECT_EQ(run_op("popcount", {"i16 -1"}), "i16[] 16");
  EXPECT_EQ(run_op("count_leading_zeros", {"u16[2] [0, 255]"}), "u16[2] [16, 8]");
  EXPECT_EQ(run_op("not", {"bool[2] [true, false]"}), "bool[2] [false, true]");
  EXPECT_EQ(run_op("add", {"bool true", "bool[2] [true, false]"}), "bool[2] [true, true]");
  EXPECT_EQ(run_op("bitcast", {"f32 1"}, "u32"), "u32[] 1065353216");
}

TEST(InterpreterTest, FloatsKeepNanAndSignedZero) {
  const std::vector<std::string> pairs = {"f32[4] [nan, 1, -0, 0]", "f32[4] [1, nan, 0, -0]"};
  EXPECT_EQ(run_op("max", pairs), "f32[4] [nan, nan, 0, 0]");
  EXPECT_EQ(run_op("min", pairs), "f32[4] [nan, nan, -0, -0]");
  EXPECT_EQ(run_op("ne", pairs), "bool[4] [true, true, false, false]");
  EXPECT_EQ(run_op("sign", {"f32[4] [nan, -0, -3, inf]"}), "f32[4] [nan, -0, -1, 1]");
  EXPECT_EQ(run_op("convert", {"f32[4] [nan, -1.9, 1e9, -inf]"}, "i8"), "i8[4] [0, -1, 127, -128]");
}

TEST(InterpreterTest, FloatsRoundOnceToTheirDType) {
  EXPECT_EQ(run_op("add", {"bf16 256", "bf16 1"}), "bf16[] 256");
  EXPECT_EQ(run_op("round_even", {"f32[2] [2.5, -0.5]"}), "f32[2] [2, -0]");
  EXPECT_EQ(run_op("round_away", {"f32[2] [2.5, -0.5]"}), "f32[2] [3, -1]");
  EXPECT_EQ(run_op("fma", {"f32 4097", "f32 4097", "f32 -16785408"}), "f32[] 1");
  EXPECT_EQ(run_op("sin", {"f32 3e9"}), "f32[] 0.9870049");
  EXPECT_EQ(run_op("logistic", {"f64[3] [-inf, 0, 800]"}), "f64[3] [0, 0.5, 1]");
  EXPECT_EQ(run_op("pow", {"f32[2] [0, -2]", "f32[2] [0, 3]"}), "f32[2] [1, -8]");
}

TEST(InterpreterTest, Views) {
  EXPECT_EQ(run_op("as_strided", {kTen}, "[2, 2], [1, 2], 4"), "i8[2, 2] [[4, 6], [5, 7]]");
  EXPECT_EQ(run_op("as_strided", {kTen}, "[], [], 9"), "i8[] 9");
  EXPECT_EQ(run_op("slice", {kTen}, "[1], [3], [4]"), "i8[3] [1, 5, 9]");
  EXPECT_EQ(run_op("transpose", {"i8[1, 2, 3] [1, 2, 3, 4, 5, 6]"}, "[2, 0, 1]"),
            "i8[3, 1, 2] [[[1, 4]], [[2, 5]], [[3, 6]]]");
  EXPECT_EQ(run_op("reverse", {kMatrix}, "[1]"), "i8[2, 3] [[3, 2, 1], [6, 5, 4]]");
  EXPECT_EQ(run_op("pad", {kMatrix, "i8 9"}, "[1, -1], [-1, 1], [0, 1]"),
            "i8[2, 5] [[9, 9, 9, 9, 9], [9, 2, 9, 3, 9]]");
  EXPECT_EQ(run_op("concatenate", {kMatrix, "i8[2, 0] []", kSquare}, "1"),
            "i8[2, 5] [[1, 2, 3, 1, 2], [4, 5, 6, 3, 4]]");
  EXPECT_EQ(run_op("windows", {kTen}, "[0], [3], [4], [2]"), "i8[2, 3] [[0, 2, 4], [4, 6, 8]]");
}

TEST(InterpreterTest, UpdatesWriteOnlyTheirAddressesAndTheLastWins) {
  EXPECT_EQ(run_op("as_strided_update", {"i8[8] 0", kSquare}, "[1, 2], 1"), "i8[8] [0, 1, 3, 2, 4, 0, 0, 0]");
  EXPECT_EQ(run_op("as_strided_update", {"i8[8] 0", kSquare}, "[4, 1], 1"), "i8[8] [0, 1, 2, 0, 0, 3, 4, 0]");
  EXPECT_EQ(run_op("as_strided_update", {"i8[5] 0", "i8[3, 2] [1, 2, 3, 4, 5, 6]"}, "[1, 2]"),
            "i8[5] [1, 3, 5, 4, 6]");
  EXPECT_EQ(run_op("update_slice", {"i8[5] 0", "i8[2] [1, 2]"}, "[1], [3]"), "i8[5] [0, 1, 0, 0, 2]");
}

TEST(InterpreterTest, GatherClampsAndScatterDrops) {
  constexpr char kIndices[] = "i64[3] [-1, 1, 9223372036854775807]";
  EXPECT_EQ(run_op("gather", {"i8[3] [4, 5, 6]", kIndices}, "[0], [-1]"), "i8[3] [4, 5, 6]");
  EXPECT_EQ(run_op("scatter", {"i8[3] [4, 5, 6]", "i8[3] 1", kIndices}, "[0], [-1], add"), "i8[3] [4, 6, 6]");
  EXPECT_EQ(run_op("scatter", {"i8[4] 0", "i8[3] [5, 6, 7]", "u8[3] [1, 1, 3]"}, "[0], [-1]"),
            "i8[4] [0, 6, 0, 7]");
  EXPECT_EQ(run_op("gather", {kTen, "i32[3] 9"}, "[0], [0]"), "i8[3] [7, 8, 9]");
  EXPECT_EQ(run_op("scatter", {"i8[4] 0", "i8[3] [5, 6, 7]", "i32[3] -1"}, "[0], [0]"), "i8[4] [6, 7, 0, 0]");
}

TEST(InterpreterTest, ReductionsStartFromTheIdentity) {
  EXPECT_EQ(run_op("reduce", {kMatrix}, "[0], mul"), "i8[3] [4, 10, 18]");
  EXPECT_EQ(run_op("reduce", {"f32[2, 0] []"}, "[1], max"), "f32[2] [-inf, -inf]");
  EXPECT_EQ(run_op("reduce", {"u8[0] []"}, "[0], and"), "u8[] 255");
  EXPECT_EQ(run_op("dot", {"f32[1, 0] []", "f32[0, 2] []"}, "[], [], [1], [0]"), "f32[1, 2] [[0, 0]]");
}

TEST(InterpreterTest, SumsDoNotStall) {
  EXPECT_EQ(run_op("reduce", {"bf16[1000] 1"}, "[0], add"), "bf16[] 1000");
  EXPECT_EQ(run_op("scan", {"f32[3] [16777216, 1, 1]"}, "0, add"), "f32[3] [16777216, 16777216, 16777218]");
}

TEST(InterpreterTest, ArgmaxTakesTheFirstNanOrTheFirstOfATie) {
  const std::vector<std::string> operands = {"f32[3, 3] [3, nan, nan, 1, 9, 9, -inf, -inf, -inf]",
                                             "i32[3, 3] [0, 1, 2, 0, 1, 2, 0, 1, 2]"};
  EXPECT_EQ(run_op("reduce", operands, "[1], argmax", "%v, %i"), "f32[3] [nan, 9, -inf]; i32[3] [1, 1, 0]");
  EXPECT_EQ(run_op("reduce", operands, "[1], argmin", "%v, %i"), "f32[3] [nan, 1, -inf]; i32[3] [1, 0, 0]");
}

TEST(InterpreterTest, DotPutsBatchDimsFirst) {
  EXPECT_EQ(run_op("dot", {kMatrix, "i8[3, 2] [1, 0, 0, 1, 1, -1]"}, "[1], [0], [0], [1]"),
            "i8[3] [1, 5, -3]");
  EXPECT_EQ(run_op("dot", {kSquare, kMatrix}, "[], [], [1], [0]"), "i8[2, 3] [[9, 12, 15], [19, 26, 33]]");
}

TEST(InterpreterTest, SortIsStable) {
  EXPECT_EQ(run_op("sort", {"u32[2, 4] [5, 1, 5, 1, 4294967295, 3, 2, 1]"}, "3"),
            "i32[2, 3] [[1, 3, 0], [3, 2, 1]]");
}

TEST(InterpreterTest, AnIndexOutOfRangeTakesTheLastBranch) {
  const GraphPtr graph = graph_of(
      "%i = parameter i32 %r = case %i { %a = constant i8 10 return %a } { %b = constant i8 11 return %b } "
      "return %r");
  EXPECT_EQ(interpreted(*graph, {"i32 0"}), "i8[] 10");
  EXPECT_EQ(interpreted(*graph, {"i32 -1"}), "i8[] 11");
  EXPECT_EQ(interpreted(*graph, {"i32 2"}), "i8[] 11");
}

}  // namespace
}  // namespace lazuli::ir
