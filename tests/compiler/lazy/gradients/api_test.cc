// grad, value_and_grad, vjp, detach and custom gradients.
#include <thread>

#include "lazuli/compiler/stablehlo/reader.h"
#include "lazuli/tests/compiler/lazy/gradients/differences.h"

namespace lazuli::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

Tensor sum_of_squares(const Tensor& x) { return (x * x).sum(); }

// Rounds, with the gradient of x^2.
Tensor rounded(const Tensor& x) {
  return custom_gradient([](const Tensor& a) { return a.round(); },
                         [](const Tensor& a, const Tensor&, const Tensor& g) { return g * a * 2; }, x);
}

// Applies the function `trips` times, in one loop.
Tensor iterated(const Tensor& x, const Tensor& trips, const std::function<Tensor(const Tensor&)>& function) {
  return while_loop([&](const TensorVector& now) { return now[0] < trips; },
                    [&](const TensorVector& now) { return TensorVector{now[0] + 1, function(now[1])}; },
                    {zeros({}, kInt64), x})[1];
}

TEST(GradientTest, GradientsHaveTheFormOfTheParameters) {
  const Tensor x = floats({1, 2});
  EXPECT_THAT(value_and_grad(sum_of_squares, x), Pair(is_floats(5), is_floats({2, 4})));
  const auto first_two = [](const TensorVector& p) { return p[0].dot(p[1].to(kFloat32)); };
  EXPECT_THAT(grad(first_two, {x, tensor({3, 4}, kBFloat16), floats(9)}),
              ElementsAre(is_floats({3, 4}), is(kBFloat16, {1, 2}), is_floats(0)));
  const NamedTensors named = {{"w", x}, {"b", floats(3)}};
  EXPECT_THAT(grad([](const NamedTensors& p) { return (p.at("w") * p.at("b")).sum(); }, named),
              ElementsAre(Pair("b", is_floats(3)), Pair("w", is_floats({3, 3}))));
}

TEST(GradientTest, AuxiliaryOutputsArePassedOn) {
  const auto [result, gradient] = value_and_grad(
      [](const Tensor& x) { return std::tuple(sum_of_squares(x), x.argmax(), 7, Tensor()); }, floats({1, 2}));
  EXPECT_THAT(result,
              testing::FieldsAre(is_floats(5), is_longs(1), 7, testing::Property(&Tensor::defined, false)));
  EXPECT_THAT(gradient, holds({2, 4}));
}

TEST(GradientTest, APullbackServesManyGradients) {
  const Tensor x = floats({1, 2});
  const auto [y, pull_back] = vjp([](const Tensor& a) { return TensorVector{a * a, a.sum()}; }, x);
  EXPECT_THAT(y[0], holds({1, 4}));
  x.zero_();
  EXPECT_THAT(pull_back({floats({1, 10}), floats(100)}), holds({102, 140}));
  EXPECT_THAT(pull_back({floats({0, 1}), Tensor()}), holds({0, 4}));
  EXPECT_REFUSED(pull_back({floats(1), Tensor()}),
                 "vjp: result 0 has the shape [2], but its gradient is f32[]");
  EXPECT_REFUSED(pull_back({x}), "vjp: the function gave 2 tensors, but there are 1 gradients");
}

TEST(GradientTest, NestedGradientsKeepTheirVariablesApart) {
  const auto outer = [](const Tensor& x) { return x * grad([&](const Tensor& y) { return x + y; }, x); };
  EXPECT_THAT(grad(outer, floats(5)), is_floats(1));
  const auto first = [](const Tensor& x) { return grad(sum_of_squares, x); };
  const auto second = [&](const Tensor& x) { return grad(first, x); };
  EXPECT_THAT(value_and_grad(second, floats(3)), Pair(is_floats(2), is_floats(0)));
}

TEST(GradientTest, ReadingAValueDoesNotCutItsHistory) {
  const auto squared_until_large = [](Tensor x) {
    while (x.item<float>() < 20) x = x * x;
    return x;
  };
  EXPECT_THAT(grad(squared_until_large, floats(3)), is_floats(108));
}

TEST(GradientTest, ALongChainIsCutWithoutLosingItsHistory) {
  const auto chain = [](Tensor x) {
    for (int i = 0; i < 3000; ++i) x = x * 1.001;
    return x;
  };
  EXPECT_NEAR(grad(chain, tensor(1.0, kFloat64)).item<double>(), std::pow(1.001, 3000), 1e-9);
}

TEST(GradientTest, WritesToOtherStateHappenOnce) {
  const Tensor mean = blank({1});
  const Tensor variance = blank({1});
  const Tensor calls = blank({});
  const auto step = [&](const Tensor& x) {
    return grad(
        [&](const Tensor& a) {
          calls.add_(1);
          return batch_norm(a, {}, {}, mean, variance, /*training=*/true, 0.5, 0)[0].sum();
        },
        x);
  };
  const Tensor x = floats({{1}, {3}});
  EXPECT_THAT(step(x), is_floats({{0}, {0}}));
  EXPECT_THAT((TensorVector{mean, variance, calls}), ElementsAre(holds({1}), holds({1}), holds({1})));
  const auto compiled = compile(step);
  compiled(x);
  compiled(x);
  EXPECT_THAT((TensorVector{mean, calls}), ElementsAre(holds({1.75}), holds({3})));
}

TEST(GradientTest, DetachStopsTheGradient) {
  const Tensor x = floats({1, 2});
  EXPECT_TRUE(x.detach().is_alias_of(x));
  EXPECT_THAT(grad([](const Tensor& a) { return (a * a.detach()).sum(); }, x), holds({1, 2}));
  EXPECT_THAT(grad([](const Tensor& a) { return a.detach().sum(); }, x), holds({0, 0}));
  const auto looped = [](const Tensor& a) {
    return iterated(a, longs(2), [](const Tensor& b) { return b * b.detach(); }).sum();
  };
  EXPECT_THAT(grad(looped, x), holds({1, 8}));
}

TEST(GradientTest, ACustomRuleReplacesTheChainRule) {
  const Tensor x = floats(1.25);
  EXPECT_THAT(rounded(x), is_floats(1));
  EXPECT_THAT(value_and_grad(rounded, x), Pair(is_floats(1), is_floats(2.5)));
  EXPECT_THAT(grad([](const Tensor& a) { return grad(rounded, a); }, x), is_floats(2));
  EXPECT_THAT(grad([](const Tensor& a) { return iterated(a, longs(2), rounded); }, x), is_floats(5));
}

TEST(GradientTest, ACustomRuleMayHaveSeveralInputsAndOutputs) {
  const auto rule = [](const TensorVector&, const TensorVector& outputs, const TensorVector& g) {
    return TensorVector{g[0] + g[1] * outputs[0], Tensor()};
  };
  const auto function = [&](const TensorVector& p) {
    // What it captures has its usual gradient.
    const auto pair = [&](const TensorVector& x) { return TensorVector{x[0] + x[1], x[0] * p[2]}; };
    return custom_gradient(pair, rule, {p[0], p[1]})[1];
  };
  EXPECT_THAT(grad(function, {floats(2), floats(3), floats(4)}),
              ElementsAre(holds({5}), holds({0}), holds({2})));
  const auto misshapen = [](const Tensor& x) {
    return custom_gradient(
        sum_of_squares, [](const Tensor&, const Tensor&, const Tensor& g) { return g; }, x);
  };
  EXPECT_REFUSED(grad(misshapen, counting({2})),
                 "input 0 is f32[2], but the rule gave it the gradient f32[]");
}

TEST(GradientTest, OnlyTheBranchTakenHasAGradient) {
  const auto root_or_negation = [](const Tensor& x) {
    return cond(
        x > 0, [&](const TensorVector&) { return TensorVector{x.sqrt()}; },
        [&](const TensorVector&) { return TensorVector{-x}; })[0];
  };
  EXPECT_THAT(grad(root_or_negation, floats(4)), is_floats(0.25));
  EXPECT_THAT(grad(root_or_negation, floats(-4)), is_floats(-1));
}

TEST(GradientTest, OneCompileServesEachLengthOfALoop) {
  const auto gradients = [](int64_t trips) {
    return grad(
        [&](const TensorVector& p) {
          return iterated(p[0], longs(trips), [&](const Tensor& x) { return x * p[1]; });
        },
        {tensor(2.0, kFloat64), tensor(1.01, kFloat64)});
  };
  EXPECT_THAT(gradients(0), ElementsAre(holds({1}), holds({0})));
  const Meter meter;
  for (const int trips : {1, 2, 7, 8, 9, 1000}) {
    EXPECT_THAT(gradients(trips), ElementsAre(is(kFloat64, std::pow(1.01, trips)),
                                              is(kFloat64, 2 * trips * std::pow(1.01, trips - 1))));
  }
  EXPECT_EQ(meter.compiles(), 0);
}

TEST(GradientTest, BothPassesSeeTheSameRandomNumbers) {
  const auto dropped = [](const Tensor& x) { return dropout(x, 0.5, /*train=*/true); };
  const auto [y, pull_back] =
      vjp([&](const Tensor& x) { return iterated(dropped(x), longs(2), dropped); }, ones({200}));
  EXPECT_THAT(pull_back(ones({200})), matches(y));
  EXPECT_EQ(y.max().item<float>(), 8);
}

TEST(GradientTest, OneCompileServesBoundedDims) {
  const auto loss = [](const Tensor& x) {
    return (x.slice(0, 1) * x.slice(0, 0, -1)).cumsum(0).sum() + x.expand({x.sym_size(0), -1}).sum();
  };
  const auto gradient = compile([&](const Tensor& x) { return grad(loss, x); }, {{symbol("n", 1, 64)}});
  EXPECT_THAT(gradient(counting({3})), holds({5, 5, 4}));
  const Meter meter;
  EXPECT_THAT(gradient(counting({1})), holds({1}));
  EXPECT_THAT(gradient(counting({4})), holds({7, 8, 9, 6}));
  EXPECT_EQ(meter.compiles(), 0);
}

TEST(GradientTest, LayersAndLoopsTakeBoundedDims) {
  const auto loss = [](const TensorVector& p) {
    const Tensor features =
        max_pool1d(conv1d(p[0], p[1], {}, 2, 1), 2) + avg_pool1d(conv1d(p[0], p[1], {}, 2, 1), 2);
    const Tensor mixed = scaled_dot_product_attention(features, features, features, {}, 0, false, 1.0);
    return iterated(mixed, longs(2), [](const Tensor& x) { return x.sin(); }).logsumexp(-1).mean();
  };
  const auto gradients = [&](const TensorVector& p) { return grad(loss, p); };
  const auto compiled = compile(gradients, {{symbol("batch", 1, 8), 2, symbol("length", 4, 64)}, {3, 2, 3}});
  for (const Ints& shape : {Ints{1, 2, 4}, Ints{3, 2, 13}}) {
    const TensorVector p = {random_doubles(shape, 1), random_doubles({3, 2, 3}, 2)};
    const TensorVector expected = interpreted(gradients, p)(p);
    EXPECT_THAT(compiled(p), ElementsAre(matches(expected[0]), matches(expected[1])));
  }
}

TEST(GradientTest, APullbackOutlivesTheGradientAroundIt) {
  std::function<Tensor(const Tensor&)> pull_back;
  const auto function = [&](const Tensor& x) {
    Tensor y;
    std::tie(y, pull_back) = vjp(sum_of_squares, x);
    return y;
  };
  EXPECT_THAT(grad(function, floats(3)), is_floats(6));
  EXPECT_THAT(pull_back(floats(10)), is_floats(60));
}

TEST(GradientTest, ACompiledFunctionCanBeDifferentiated) {
  const auto square = compile([](const Tensor& x) { return x * x; });
  EXPECT_THAT(square(floats(3)), is_floats(9));
  EXPECT_THAT(grad(square, floats(3)), is_floats(6));
}

TEST(GradientTest, WhatHasNoGradientIsAnErrorThatNamesTheOp) {
  const Tensor x = floats({1, 2});
  EXPECT_REFUSED(grad([](const Tensor& a) { return a; }, x), "must return one float");
  EXPECT_REFUSED(grad([](const Tensor& a) { return a.argmax(); }, x), "but argmax gave i64[]");
  EXPECT_REFUSED(grad([](const Tensor& a) { return a.argmax().to(kFloat32); }, x), "as argmax has none");
  EXPECT_REFUSED(grad([&](const Tensor&) { return x.sum(); }, x),
                 "does not depend on the function's argument");
  EXPECT_REFUSED(grad(sum_of_squares, longs({1})), "grad: parameter 0 is i64[1]");
  EXPECT_REFUSED(grad([](const Tensor& a) { return (a.view(kInt32) + 1).view(kFloat32).sum(); }, x),
                 "grad: view: bitcast");
  EXPECT_REFUSED(grad([](const Tensor& a) { return special::zeta(a + 1, 2).sum(); }, x),
                 "zeta: it has no gradient with respect to s");
  const auto guarded = [](const Tensor& a) {
    const NoGradGuard guard;
    return a.sum();
  };
  EXPECT_REFUSED(grad(guarded, x), "NoGradGuard: it cannot switch gradients off");
  const auto on_another_thread = [](const Tensor& a) {
    std::jthread([&] { EXPECT_REFUSED(a * 2, "mul: another thread is differentiating this tensor"); }).join();
    return a.sum();
  };
  EXPECT_THAT(grad(on_another_thread, x), holds({1, 1}));
}

TEST(GradientTest, StableHloIsNotDifferentiated) {
  const GraphFunction twice(*stablehlo::read(R"(
    func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %y = stablehlo.add %x, %x : tensor<f32>
      return %y : tensor<f32>
    })",
                                             "twice.mlir"));
  EXPECT_REFUSED(grad([&](const Tensor& x) { return twice({x})[0]; }, floats(3)), "export the gradient");
  EXPECT_THAT(grad([&](const Tensor& x) { return x * twice({x.detach()})[0]; }, floats(3)), is_floats(6));
}

}  // namespace
}  // namespace lazuli::test
