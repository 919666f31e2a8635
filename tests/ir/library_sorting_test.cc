#include <algorithm>
#include <numeric>

#include "lazuli/ir/format.h"
#include "lazuli/ir/library/sorting.h"
#include "lazuli/tests/ir/building.h"

namespace lazuli::ir {
namespace {

using SortingTest = test::BuildingTest;

TEST_F(SortingTest, NanSortsLastInEveryFloatDtype) {
  for (const std::string dtype : {"f16", "bf16", "f32", "f64"}) {
    const SortKey keys[] = {{input(dtype + "[7] [3, nan, 0, nan, -0.0, -inf, inf]")}};
    EXPECT_EQ(run(argsort(keys, 0)), "i32[7] [5, 2, 4, 0, 6, 1, 3]") << dtype;
  }
}

TEST_F(SortingTest, TheTotalOrderSeparatesZeros) {
  EXPECT_EQ(run(first_positions({input("f32[4] [-0.0, 0, nan, inf]"), true, FloatOrder::kTotal}, 0, 3)),
            "i32[3] [2, 3, 1]");
}

TEST_F(SortingTest, LaterKeysBreakTiesAndEqualRowsKeepTheirOrder) {
  const Handle first = input("i8[5, 1] [1, -128, 1, 1, -128]");
  const SortKey keys[] = {{first}, {input("bool[5, 1] [false, false, true, false, true]"), true}};
  EXPECT_EQ(run(argsort(keys, 0)), "i32[5, 1] [[4], [1], [2], [0], [3]]");
}

TEST_F(SortingTest, AComparatorSortsStablyAtEveryLength) {
  const GraphPtr less =
      test::graph_of("%a = parameter i32[]\n%b = parameter i32[]\n%c = lt %a, %b\nreturn %c");
  for (int64_t length = 0; length <= 18; ++length) {
    Ints values(length);
    Ints order(length);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t i = 0; i < length; ++i) values[i] = (i * i * 7 + length) % 5;
    std::ranges::stable_sort(order, {}, [&](int64_t i) { return values[i]; });
    const std::string type = absl::StrCat("i32[", length, "] ");
    EXPECT_EQ(run(argsort({input(type + list_text(values))}, 0, *less)), type + list_text(order));
  }
}

TEST_F(SortingTest, SearchCountsTheElementsBelow) {
  const auto searched = [&](const std::string& sorted, const std::string& values, bool right) {
    const Handle sequence = input(sorted);
    return run(searchsorted(sequence, input(values), right));
  };
  EXPECT_EQ(searched("f32[5] [1, 3, 3, 8, nan]", "f32[4] [0, 3, 9, nan]", false), "i32[4] [0, 1, 4, 4]");
  EXPECT_EQ(searched("f32[5] [1, 3, 3, 8, nan]", "f32[4] [0, 3, 9, nan]", true), "i32[4] [0, 3, 4, 5]");
  EXPECT_EQ(searched("i32[2, 2] [1, 5, 7, 9]", "i32[2, 1] [6, 6]", false), "i32[2, 1] [[2], [0]]");
  EXPECT_EQ(searched("i32[0] []", "i32[] 4", false), "i32[] 0");
}

}  // namespace
}  // namespace lazuli::ir
