#include "lazuli/ir/library/windows.h"
#include "lazuli/tests/ir/building.h"

namespace lazuli::ir {
namespace {

using testing::HasSubstr;
using WindowsTest = test::BuildingTest;

TEST_F(WindowsTest, PaddingTakesNoPartInAReduction) {
  const Window window = {{.size = 3, .stride = 2, .low = 1, .high = 1}};
  EXPECT_EQ(run(reduce_window(input("i32[5] [-5, -2, -7, -9, -8]"), window, Combiner::kMax)),
            "i32[3] [-2, -2, -8]");
  const Window dilated = {{.size = 2, .input_dilation = 2, .window_dilation = 2}};
  EXPECT_EQ(run(reduce_window(input("i32[3] [2, 3, 4]"), dilated, Combiner::kMul)), "i32[3] [6, 1, 12]");
}

TEST_F(WindowsTest, ARunningWindowBecomesAScan) {
  const Handle forward = reduce_window(input("i32[4] [1, 2, 3, 4]"), {{.size = 4, .low = 3}}, Combiner::kAdd);
  EXPECT_EQ(forward.value().node->op(), Op::kScan);
  EXPECT_EQ(run(forward), "i32[4] [1, 3, 6, 10]");
  EXPECT_EQ(run(reduce_window(input("i32[4] [1, 2, 3, 4]"), {{.size = 4, .high = 3}}, Combiner::kAdd)),
            "i32[4] [10, 9, 7, 4]");
}

TEST_F(WindowsTest, ACustomCombinerMeetsItsInitialValueOnce) {
  const GraphPtr sum =
      test::graph_of("%a = parameter i32[]\n%b = parameter i32[]\n%c = add %a, %b\nreturn %c");
  const auto reduced = [&](const WindowDim& dim) {
    return run(reduce_window({input("i32[3] [1, 2, 3]")}, {builder_->scalar(100, kInt32)}, {dim}, *sum));
  };
  EXPECT_EQ(reduced({.size = 2}), "i32[2] [103, 105]");
  EXPECT_EQ(reduced({.size = 2, .low = 2}), "i32[4] [100, 101, 103, 105]");
  EXPECT_EQ(reduced({.size = 3, .high = 2}), "i32[3] [106, 105, 103]");
}

TEST_F(WindowsTest, SelectionSkipsPaddingAndPrefersNanAndTheFirstOfATie) {
  const Handle x = input("f32[5] [-inf, 4, 4, nan, 9]");
  EXPECT_EQ(run(select_in_windows(x, {{.size = 2, .low = 2}}, Combiner::kArgMax)),
            "i64[6] [-1, 0, 1, 1, 3, 3]");
}

class SelectionTest : public WindowsTest {
 protected:
  // Merges the source into tens, at each window's greatest element.
  template <typename Merge>
  Handle scattered(const std::string& literal, const Window& window, const std::string& source, Merge merge) {
    const Handle x = input(literal);
    const WindowSelection selection(x, window, [](const Handle& a, const Handle& b) { return ge(a, b); });
    return selection.scatter(builder_->full(10, x.type()), input(source), merge);
  }
};

Handles subtract(const Handles& old, const Handles& next) { return {old[0] - next[0]}; }

TEST_F(SelectionTest, OverlappingWindowsAddUpAtTheSelectedElement) {
  EXPECT_EQ(run(scattered("i32[4] [1, 7, 2, 3]", {{.size = 2}}, "i32[3] [1, 2, 4]", Combiner::kAdd)),
            "i32[4] [10, 13, 10, 14]");
  EXPECT_EQ(run(scattered("i32[4] [1, 7, 2, 3]", {{.size = 2}}, "i32[3] [1, 2, 4]", &subtract)),
            "i32[4] [10, 7, 10, 6]");
}

TEST_F(SelectionTest, TheScatterRunsAlongTheDimsWithoutAWindow) {
  const Handle result = scattered("i32[2, 3, 2] [1, 9, 5, 2, 3, 4, 7, 0, 6, 1, 8, 2]", {{}, {.size = 2}, {}},
                                  "i32[2, 2, 2] [1, 2, 3, 4, 5, 6, 7, 8]", Combiner::kAdd);
  EXPECT_EQ(result.value().node->ints(Attr::kAlong), (Ints{0, -1, 2}));
  EXPECT_EQ(run(result), "i32[2, 3, 2] [[[10, 12], [14, 10], [10, 14]], [[15, 10], [10, 16], [17, 18]]]");
}

TEST_F(SelectionTest, DisjointWindowsNeedNoScatter) {
  const WindowDim halves = {.size = 2, .stride = 2};
  const Handle result = scattered("i32[2, 5] [1, 2, 6, 6, 9, 3, 0, 6, 5, 9]", {halves, halves},
                                  "i32[1, 2] [1, 2]", Combiner::kAdd);
  EXPECT_EQ(result.value().node->op(), Op::kSelect);
  EXPECT_EQ(run(result), "i32[2, 5] [[10, 10, 12, 10, 10], [11, 10, 10, 10, 10]]");
}

TEST_F(SelectionTest, DisjointWindowsSkipPaddingAndGaps) {
  const Window window = {{.size = 2, .stride = 3, .low = 4, .high = 1}};
  EXPECT_EQ(run(scattered("i32[6] [-5, 9, 1, 2, 9, -3]", window, "i32[4] [1, 2, 3, 4]", &subtract)),
            "i32[6] [8, 10, 10, 7, 10, 6]");
  EXPECT_EQ(run(scattered("i32[2] [1, 2]", Window(1), "i32[2] [3, 4]", Combiner::kAssign)), "i32[2] [3, 4]");
}

TEST_F(WindowsTest, ConvolutionPadsTheInputInItsOwnLayout) {
  const Handle x = input("i32[1, 2, 2] [1, 2, 3, 4]");
  const Handle result = convolution(x, input("i32[1, 2, 2] [1, 10, 100, 1000]"),
                                    {.window = {{.low = 1}}, .input_layout = {0, 2, 1}});
  for (const NodePtr& node : post_order({&result.value(), 1}, [](const Node&) { return true; })) {
    if (node->op() == Op::kPad) {
      EXPECT_EQ(node->operand(0), x.value());
    }
  }
  EXPECT_EQ(run(result), "i32[1, 1, 2] [[[2010, 4231]]]");
}

TEST_F(WindowsTest, ConvolutionStridesPadsDilatesAndReverses) {
  const auto convolved = [&](const Convolution& options) {
    const Handle x = input("i32[1, 1, 4] [1, 2, 3, 4]");
    return run(convolution(x, input("i32[1, 1, 2] [10, 1]"), options));
  };
  EXPECT_EQ(convolved({{{.stride = 2, .low = 1, .high = 1}}}), "i32[1, 1, 3] [[[1, 23, 40]]]");
  EXPECT_EQ(convolved({{{.window_dilation = 2}}}), "i32[1, 1, 2] [[[13, 24]]]");
  EXPECT_EQ(convolved({{{.high = -3, .input_dilation = 2}}}), "i32[1, 1, 3] [[[10, 2, 20]]]");
  EXPECT_EQ(convolved({.window = Window(1), .reversed = {0}}), "i32[1, 1, 3] [[[21, 32, 43]]]");
}

TEST_F(WindowsTest, ADilatedInputConvolvesAsIfItsHolesWereZeros) {
  const auto numbered = [&](const Shape& shape) {
    return reshape(builder_->iota({kInt32, {product(shape)}}, 0), shape) % 13;
  };
  for (const int64_t dilation : {2, 3}) {
    for (const int64_t low : {-1, 0, 1, 4}) {
      const auto convolved = [&](bool spells_out_holes) {
        const Handle x = numbered({2, 3, 4, 2});
        const Ints holes = {0, dilation - 1, 1, 0};
        const Window window = {{.low = low, .high = 2, .input_dilation = spells_out_holes ? 1 : dilation},
                               {.low = 1, .high = low, .input_dilation = spells_out_holes ? 1 : 2}};
        return run(convolution(spells_out_holes ? pad(x, 0, Shape(4, 0), Shape(4, 0), holes) : x,
                               numbered({3, 2, 4, 2}),
                               {.window = window, .reversed = {0}, .input_layout = {0, 3, 1, 2}}));
      };
      EXPECT_THAT(convolved(false), testing::StartsWith("i32[2, 3, "));
      EXPECT_EQ(convolved(false), convolved(true)) << dilation << " " << low;
    }
  }
}

TEST_F(WindowsTest, ConvolutionGroupsFeaturesOrTheBatchInAnyLayout) {
  const auto convolved = [&](const std::string& literal, const Convolution& options) {
    const Handle x = input(literal);
    return run(convolution(x, input("i32[2, 1, 1] [10, 100]"), options));
  };
  EXPECT_EQ(convolved("i32[1, 2, 2] [1, 2, 3, 4]", {.window = Window(1), .feature_groups = 2}),
            "i32[1, 2, 2] [[[10, 20], [300, 400]]]");
  EXPECT_EQ(convolved("i32[2, 1, 2] [1, 2, 3, 4]",
                      {.window = Window(1), .batch_groups = 2, .output_layout = {0, 2, 1}}),
            "i32[1, 2, 2] [[[10, 300], [20, 400]]]");
  EXPECT_THAT(convolved("i32[1, 2, 1] [1, 2]", {Window(1)}),
              HasSubstr("the input has 2 features, but the kernel takes 1"));
  EXPECT_THAT(convolved("i32[1, 1, 1] [1]", {.window = Window(1), .input_layout = {0, 0, 1}}),
              HasSubstr("must name each of 3 dims once"));
}

}  // namespace
}  // namespace lazuli::ir
