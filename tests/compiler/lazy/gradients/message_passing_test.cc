// The gradients of message passing, and what it costs forward and backward.
#include "lazuli/tests/compiler/lazy/gradients/differences.h"

namespace lazuli::test {
namespace {

using Layer = std::function<Tensor(const Tensor& x, const Tensor& y)>;

// The layer's result, and the gradients of x and y for a gradient that differs from element to element.
std::vector<Tensor> forward_and_backward(const Layer& layer, const Tensor& x, const Tensor& y) {
  const auto [result, pull_back] =
      vjp([&](const std::vector<Tensor>& both) { return layer(both[0], both[1]); }, std::vector{x, y});
  const std::vector<Tensor> gradients = pull_back(result.cos());
  eval({result, gradients[0], gradients[1]});
  return {result, gradients[0], gradients[1]};
}

class MessageGradientsTest : public ColdTest {
 protected:
  static Tensor stored(const Tensor& x) { return Tensor(x.to_array()); }

  const Tensor x_ = floats({{1, -2}, {3, -4}, {3, -6}});
  const Tensor src_ = longs({0, 1, 2, 0});
  const Tensor dst_ = longs({1, 1, 1, 0});
};

TEST_F(MessageGradientsTest, EachReductionHasItsRule) {
  const auto gradient = [&](const char* reduce) {
    return slope_at([&](const Tensor& x) { return send_u_recv(x, src_, dst_, reduce); }, x_);
  };
  EXPECT_THAT(gradient("sum"), is_floats({{2, 2}, {1, 1}, {1, 1}}));
  EXPECT_THAT(gradient("mean") * 3, is_floats({{4, 4}, {1, 1}, {1, 1}}));
  EXPECT_THAT(gradient("max"), is_floats({{1, 2}, {0.5, 0}, {0.5, 0}}));
  EXPECT_THAT(gradient("min"), is_floats({{2, 1}, {0, 0}, {0, 1}}));
}

TEST_F(MessageGradientsTest, TheGradientOfXKeepsItsRowsWhateverOutSizeIs) {
  const auto total = [&](const std::vector<Tensor>& both) {
    return send_ue_recv(both[0], both[1], src_, dst_, "mul", "sum", 2).sum();
  };
  EXPECT_THAT(grad(total, std::vector{x_, floats({{2}, {1}, {1}, {-1}})}),
              testing::ElementsAre(is_floats({{1, 1}, {1, 1}, {1, 1}}), is_floats({{-1}, {-1}, {-3}, {-1}})));
}

TEST_F(MessageGradientsTest, OnlyMessagesShareATie) {
  const auto peaks = [](const Tensor& x) { return segment_max(x, longs({0, 0, 0, 2, 2, 2, 3})); };
  EXPECT_THAT(slope_at(peaks, floats({3, 3, 1, 0, 0, -1, -kInf})), is_floats({0.5, 0.5, 0, 0.5, 0.5, 0, 1}));
  const auto repeated = [](const Tensor& x) { return send_u_recv(x, longs({0, 0}), longs({0, 0}), "min"); };
  EXPECT_THAT(slope_at(repeated, floats({kInf})), is_floats({1}));
}

TEST_F(MessageGradientsTest, BroadcastOperandsMatchFiniteDifferences) {
  const TensorVector operands = {random_doubles({3, 3}, 1), random_doubles({4, 2, 1}, 2, 1, 2)};
  for (const char* op : {"add", "sub", "mul", "div"}) {
    for (const char* reduce : {"sum", "mean", "max", "min"}) {
      const Function received = [&](const TensorVector& in) {
        return TensorVector{send_ue_recv(in[0], in[1], src_, dst_, op, reduce, 5)};
      };
      EXPECT_TRUE(has_right_gradient(received, operands)) << op << ", " << reduce;
    }
  }
  const Function attention = [&](const TensorVector& in) {
    return TensorVector{edge_softmax(send_uv(in[0], in[1], src_, dst_, "div"), dst_, 2)};
  };
  EXPECT_TRUE(has_two_right_gradients(attention, operands));
}

TEST_F(MessageGradientsTest, NoTemporaryHasAnElementForEachEdgeAndFeature) {
  constexpr int64_t kNodes = 50;
  constexpr int64_t kFeatures = 64;
  const Tensor x = stored(rand({kNodes, kFeatures}));
  // The second count is compiled as a symbol.
  for (const int64_t edges : {20'000, 30'000}) {
    const Tensor y = stored(rand({edges}) + 1);
    const Tensor src = stored(randint(kNodes, {edges}));
    const Tensor dst = stored(randint(kNodes, {edges}));
    for (const auto& names : {std::pair("mul", "sum"), {"div", "mean"}, {"div", "max"}}) {
      const Meter meter;
      forward_and_backward(
          [&](const Tensor& a, const Tensor& b) {
            return send_ue_recv(a.tanh(), b, src, dst, names.first, names.second);
          },
          x, y);
      // Even a mask would take a byte for each.
      EXPECT_LT(meter.reading().bytes_allocated, edges * kFeatures) << names.second;
    }
  }
}

TEST_F(MessageGradientsTest, AChangingEdgeCountStopsCompiling) {
  const Tensor x = stored(counting({3, 2}));
  const auto compiles_for = [&](int64_t edges) {
    const Tensor src = tensor(std::vector<int64_t>(edges, 1));
    const Tensor dst = tensor(std::vector<int64_t>(edges, 2));
    const Layer attention = [&](const Tensor& a, const Tensor& b) {
      return send_ue_recv(a, edge_softmax(b, dst, 3) * edges, src, dst, "mul", "mean");
    };
    const Meter meter;
    const std::vector<Tensor> found = forward_and_backward(attention, x, tensor(Floats(edges)));
    EXPECT_THAT(found[0], is_floats({{0, 0}, {0, 0}, {2, 3}}));
    EXPECT_THAT(found[1], is_floats({{0, 0}, {std::cos(2), std::cos(3)}, {0, 0}}));
    return meter.compiles();
  };
  EXPECT_EQ(compiles_for(10), 1);
  EXPECT_EQ(compiles_for(20), 1);
  for (const int64_t edges : {2, 3, 7, 100}) EXPECT_EQ(compiles_for(edges), 0) << edges;
}

}  // namespace
}  // namespace lazuli::test
