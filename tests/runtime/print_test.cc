#include "lazuli/runtime/print.h"

#include <gtest/gtest.h>

#include <numeric>

namespace lazuli {
namespace {

std::string printed(const Ints& sizes, const std::vector<float>& values) {
  const Array array = *Array::allocate(kFloat32, sizes);
  std::ranges::copy(values, array.elements<float>().begin());
  return to_string(array);
}

std::string printed_range(const Ints& sizes) {
  const Array array = *Array::allocate(kInt32, sizes);
  std::iota(array.elements<int32_t>().begin(), array.elements<int32_t>().end(), 0);
  return to_string(array);
}

TEST(PrintTest, AllFloatsShareOneNotation) {
  EXPECT_EQ(printed({3}, {1, -20, NAN}), "f32[3] [  1., -20.,  nan]");
  EXPECT_EQ(printed({2, 2}, {1.5, -2, 0.25, INFINITY}),
            "f32[2, 2]\n[[ 1.5000, -2.0000],\n [ 0.2500,     inf]]");
  EXPECT_EQ(printed({2}, {1e-6, 1}), "f32[2] [1.0000e-06, 1.0000e+00]");
  EXPECT_EQ(printed({}, {3e20}), "f32[] 3.0000e+20");
}

TEST(PrintTest, LongRowsWrap) {
  EXPECT_EQ(
      printed_range({22}),
      "i32[22]\n[ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19,\n 20, 21]");
}

TEST(PrintTest, LargeArraysShowOnlyTheirEnds) {
  EXPECT_EQ(printed_range({2000}), "i32[2000] [   0,    1,    2, ..., 1997, 1998, 1999]");
  EXPECT_EQ(printed_range({1000, 2}),
            "i32[1000, 2]\n[[   0,    1],\n [   2,    3],\n [   4,    5],\n ...,\n"
            " [1994, 1995],\n [1996, 1997],\n [1998, 1999]]");
}

}  // namespace
}  // namespace lazuli
