#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

using testing::ElementsAre;

class TrainingTest : public ColdTest {
 protected:
  TrainingTest() {
    manual_seed(1);
    weights_ = {{"hidden", nn::init::kaiming_uniform_(empty({8, 2}))},
                {"out", nn::init::xavier_normal_(empty({2, 8}))},
                {"bias", zeros({2})}};
    points_ = randn({40, 2});
    labels_ = (points_.prod(1) > 0).to(kInt64);
    eval({points_, labels_});
  }

  Tensor take_step(Optimizer& optimizer, const Tensor& points, const Tensor& labels) const {
    const auto [loss, gradients] = value_and_grad(
        [&](const NamedTensors& p) {
          return cross_entropy_loss(linear(linear(points, p.at("hidden")).relu(), p.at("out"), p.at("bias")),
                                    labels);
        },
        weights_);
    clip_grad_norm_(gradients, 1);
    optimizer.step(gradients);
    return loss;
  }

  std::vector<Floats> snapshot(const Optimizer& optimizer) const {
    std::vector<Floats> values;
    for (const Tensor& x : lazy::tensors_in(std::pair(weights_, optimizer.state())))
      values.push_back(x.to_vector<float>());
    return values;
  }

  NamedTensors weights_;
  Tensor points_;
  Tensor labels_;
};

TEST_F(TrainingTest, ALoopLearnsWithAFewCompiles) {
  Adam adam(weights_, {.learning_rate = 0.05});
  const Meter meter;
  float loss = 0;
  for (int step = 0; step < 120; ++step) {
    const Tensor now = take_step(adam, points_, labels_);
    if (step % 7 == 0) loss = now.item<float>();
    if (step == 60) adam.set_learning_rate(0.02);
  }
  EXPECT_LT(loss, 0.1);
  EXPECT_LE(meter.compiles(), 2);
  EXPECT_LE(meter.reading().live_nodes, 2);
}

TEST_F(TrainingTest, AChangingBatchSizeStopsCompiling) {
  Sgd sgd(weights_);
  const Meter meter;
  for (int size = 10; size < 40; ++size) take_step(sgd, points_.slice(0, 0, size), labels_.slice(0, 0, size));
  EXPECT_LE(meter.compiles(), 4);
}

TEST_F(TrainingTest, RunningStatisticsAndDropoutStopCompiling) {
  const Tensor mean = zeros({8});
  const Tensor variance = ones({8});
  const auto loss = [&](const NamedTensors& p) {
    const Tensor hidden =
        batch_norm(linear(points_, p.at("hidden")), {}, {}, mean, variance, true, 0.1, 1e-5);
    return cross_entropy_loss(linear(dropout(hidden, 0.1, true), p.at("out")), labels_);
  };
  Sgd sgd(weights_);
  const Meter meter;
  for (int step = 0; step < 60; ++step) sgd.step(grad(loss, weights_));
  EXPECT_LE(meter.compiles(), 2);
  EXPECT_LE(meter.reading().pending_nodes, 0);
}

TEST_F(TrainingTest, AnUpdateByHandStopsCompiling) {
  const auto loss = [&](const Tensor& w) { return cross_entropy_loss(linear(points_, w), labels_); };
  Tensor w = blank({2, 2});
  const Meter meter;
  float last = 1;
  for (int step = 0; step < 30; ++step) {
    const auto [value, gradient] = value_and_grad(loss, w);
    w = w - gradient * 0.1;
    EXPECT_LT(value.item<float>(), last);
    last = value.item<float>();
  }
  EXPECT_LE(meter.compiles(), 4);
}

TEST_F(TrainingTest, ABadLabelThrowsAndChangesNothing) {
  Adam adam(weights_);
  const auto compiled = compile([&](const Tensor& labels) { return take_step(adam, points_, labels); });
  const auto plain = [&](const Tensor& labels) { return take_step(adam, points_, labels); };
  std::vector<int64_t> values = labels_.to_vector<int64_t>();
  values[17] = 2;
  for (const std::function<Tensor(const Tensor&)>& step :
       std::vector<std::function<Tensor(const Tensor&)>>{plain, compiled}) {
    step(labels_);
    const std::vector<Floats> before = snapshot(adam);
    EXPECT_REFUSED(step(tensor(values)), "cross_entropy: index 2 is out of range [0, 2)");
    EXPECT_EQ(snapshot(adam), before);
    step(labels_);
    EXPECT_NE(snapshot(adam), before);
  }
  EXPECT_THAT(adam.state().at("optimizer.step"), holds({4}));
}

TEST_F(TrainingTest, ACompiledStepFollowsTheLearningRate) {
  const Tensor w = floats({1});
  Sgd sgd({w}, {.learning_rate = 1});
  const auto step = compile([&](const Tensor& gradient) { sgd.step({gradient}); });
  step(floats({2}));
  const Meter meter;
  sgd.set_learning_rate(10);
  step(floats({2}));
  EXPECT_THAT(w, holds({-21}));
  EXPECT_EQ(meter.compiles(), 0);
}

template <typename Kind, typename Options>
Tensor after_three_steps(Options options) {
  const Tensor w = floats({1, -2});
  Kind optimizer({w}, options);
  for (int step = 0; step < 3; ++step) optimizer.step({w * w});
  return w;
}

// The expected values are PyTorch's.
TEST(OptimizerTest, StepsAreThoseOfPyTorch) {
  EXPECT_THAT(after_three_steps<Sgd>(SgdOptions{.learning_rate = 0.1, .momentum = 0.9}),
              is_floats({0.521956, -5.291290}));
  EXPECT_THAT(after_three_steps<Sgd>(
                  SgdOptions{.learning_rate = 0.1, .momentum = 0.5, .nesterov = true, .weight_decay = 0.3}),
              is_floats({0.510563, -5.215741}));
  EXPECT_THAT(after_three_steps<Adam>(AdamOptions{.learning_rate = 0.1, .eps = 0.1, .weight_decay = 0.3}),
              is_floats({0.725876, -2.292344}));
  EXPECT_THAT(after_three_steps<Adam>(
                  AdamOptions{.learning_rate = 0.1, .weight_decay = 0.3, .decoupled_weight_decay = true}),
              is_floats({0.627801, -2.116736}));
}

TEST(OptimizerTest, TrainingResumesFromItsState) {
  const Tensor w = floats({1, -2});
  Adam adam({w}, {.learning_rate = 0.1});
  adam.step({w * w});
  const Tensor copy = w.clone();
  Adam resumed({copy});
  resumed.load_state(adam.state());
  adam.step({w * w});
  resumed.step({copy * copy});
  EXPECT_THAT(copy, holds(w.to_vector<float>()));
  EXPECT_REFUSED(resumed.load_state({}), "Adam: the saved state has no \"optimizer.learning_rate\"");
}

TEST(OptimizerTest, BadArgumentsAreRefused) {
  const NamedTensors weights = {{"w", floats({1, 2})}};
  EXPECT_REFUSED(Sgd({longs({1})}), "Sgd: the parameter \"0\" is i64[1]");
  EXPECT_REFUSED(Sgd(weights, {.learning_rate = -1}), "Sgd: the learning rate must not be negative");
  EXPECT_REFUSED(Adam(weights, {.beta2 = 1}), "Adam: beta2 must lie in [0, 1)");
  EXPECT_REFUSED(Sgd(weights).step(NamedTensors()), "Sgd: there is no gradient for the parameter \"w\"");
  EXPECT_REFUSED(Sgd(weights).step({floats(1)}), "is f32[2], but its gradient is f32[]");
  EXPECT_THAT(weights.at("w"), holds({1, 2}));
}

TEST(ClippingTest, OnlyLargeGradientsShrink) {
  const TensorVector gradients = {floats({3, 0}), floats(-4)};
  EXPECT_THAT(clip_grad_norm_(gradients, 10), is_floats(5));
  EXPECT_THAT(gradients, ElementsAre(holds({3, 0}), holds({-4})));
  clip_grad_norm_(gradients, 2.5);
  EXPECT_THAT(gradients, ElementsAre(is_floats({1.5, 0}), is_floats(-2)));
  clip_grad_value_(gradients, 1);
  EXPECT_THAT(gradients, ElementsAre(holds({1, 0}), holds({-1})));
}

TEST(InitializerTest, TheVarianceFollowsTheFans) {
  manual_seed(2);
  const Tensor weight = empty({60, 20, 5});
  const auto variance = [](const Tensor& x) { return x.square().mean().item<double>(); };
  EXPECT_NEAR(variance(nn::init::xavier_uniform_(weight)), 2.0 / 400, 3e-4);
  EXPECT_NEAR(variance(nn::init::xavier_normal_(weight, 2)), 8.0 / 400, 1e-3);
  EXPECT_NEAR(variance(nn::init::kaiming_uniform_(weight)), 2.0 / 100, 1e-3);
  EXPECT_NEAR(variance(nn::init::kaiming_normal_(weight, 1)), 1.0 / 100, 6e-4);
  EXPECT_REFUSED(nn::init::kaiming_normal_(empty({3})), "kaiming_normal_");
}

TEST(OptimizerTest, ATiedWeightTakesOneStepByTheSumOfItsGradients) {
  const Tensor w = floats({1, 1});
  Adam adam({w, w}, {.learning_rate = 0.1});
  adam.step({floats({1, 3}), floats({1, -1})});
  EXPECT_THAT(w, is_floats({0.9, 0.9}));
  EXPECT_FALSE(adam.state().contains("optimizer.mean.1"));
}

TEST(OptimizerTest, AParameterThatCannotBeWrittenIsRefusedBeforeAnyStep) {
  EXPECT_REFUSED(Adam({ones({1}).expand({3})}), "Adam: several elements of the parameter \"0\"");
}

TEST(OptimizerTest, RmsPropDividesByTheRootOfARunningMeanSquare) {
  const Tensor w = floats({1});
  RmsProp optimizer({w}, {.learning_rate = 0.1, .alpha = 0.75, .momentum = 0.5});
  optimizer.step({floats({2})});
  EXPECT_THAT(w, is_floats({0.8}));
  optimizer.step({floats({1})});
  EXPECT_THAT(w, is_floats({0.6}));
}

TEST(InitializerTest, OrthogonalRowsHaveTheGainAsTheirLength) {
  const Tensor rows = nn::init::orthogonal_(empty({2, 3, 2}), 2).flatten(1);
  EXPECT_THAT(rows.matmul(rows.t()), is_floats({{4, 0}, {0, 4}}));
}

}  // namespace
}  // namespace lazuli::test
