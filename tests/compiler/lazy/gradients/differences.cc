#include "lazuli/tests/compiler/lazy/gradients/differences.h"

#include <random>

#include "lazuli/compiler/lazy/record.h"
#include "lazuli/ir/interpreter.h"

namespace lazuli::test {
namespace {

constexpr double kStep = 1e-6;
constexpr double kTolerance = 2e-6;

// The square makes each result's gradient depend on the inputs, for the sake of second derivatives.
Tensor weighted_sum(const TensorVector& results) {
  Tensor sum = zeros({}, kFloat64);
  double phase = 0;
  for (const Tensor& result : results) {
    if (!result.is_floating_point()) continue;
    const Tensor weights = (arange(result.sym_numel(), kFloat64) + ++phase).cos().view(result.sym_sizes());
    sum = sum + (result * (weights + result * 0.25)).sum();
  }
  return sum;
}

// On the host, since an op would be compiled.
Tensor moved(const Tensor& x, const Tensor& direction, double distance) {
  std::vector<double> values = x.to_vector<double>();
  const std::vector<double> changes = direction.to_vector<double>();
  for (size_t i = 0; i < values.size(); ++i) values[i] += changes[i] * distance;
  return tensor(values, kFloat64).view(x.sizes());
}

}  // namespace

Tensor random_doubles(const Ints& shape, uint32_t seed, double low, double high) {
  std::mt19937 random(seed);
  Array array = *Array::allocate(kFloat64, shape);
  for (double& value : array.elements<double>()) value = low + (high - low) * std::ldexp(random(), -32);
  return Tensor(array);
}

Function interpreted(const Function& function, const TensorVector& like) {
  return [traced = lazy::trace("interpreted", like, function)](const TensorVector& inputs) {
    std::vector<Array> arguments;
    for (const Tensor& x : inputs) arguments.push_back(x.to_array());
    for (const Tensor& x : traced.captures) arguments.push_back(x.to_array());
    const std::vector<Array> results =
        lazy::value_or_fail("interpreted", ir::interpret(*traced.body->graph, arguments));
    return TensorVector(results.begin(), results.end());
  };
}

Function gradient_of(const Function& function) {
  return [=](const TensorVector& inputs) {
    return grad([&](const TensorVector& xs) { return weighted_sum(function(xs)); }, inputs);
  };
}

Tensor slope_at(const std::function<Tensor(const Tensor&)>& function, const Tensor& x) {
  return grad([&](const Tensor& argument) { return function(argument).sum(); }, x);
}

testing::AssertionResult has_right_gradient(const Function& function, const TensorVector& inputs,
                                            Engine engine) {
  const auto prepared = [&](const Function& f) {
    return engine == Engine::kCompiler ? f : interpreted(f, inputs);
  };
  const Function sum =
      prepared([&](const TensorVector& xs) { return TensorVector{weighted_sum(function(xs))}; });
  const TensorVector gradients = prepared(gradient_of(function))(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor direction =
        random_doubles({inputs[i].sizes().begin(), inputs[i].sizes().end()}, 100 + i, -1, 1);
    const auto sum_at = [&](double distance) {
      TensorVector xs = inputs;
      xs[i] = moved(inputs[i], direction, distance);
      return sum(xs)[0].item<double>();
    };
    const double above = sum_at(kStep);
    const double expected = (above - sum_at(-kStep)) / (2 * kStep);
    const std::vector<double> gradient = gradients[i].to_vector<double>();
    const double slope =
        std::inner_product(gradient.begin(), gradient.end(), direction.to_vector<double>().begin(), 0.0);
    // The difference loses the digits that both sums share.
    if (std::abs(slope - expected) <= kTolerance * (1 + std::abs(expected) + std::abs(above) * 1e-3))
      continue;
    return testing::AssertionFailure() << "input " << i << " has the slope " << expected << ", not " << slope;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult has_two_right_gradients(const Function& function, const TensorVector& inputs) {
  if (testing::AssertionResult first = has_right_gradient(function, inputs); !first) return first;
  return has_right_gradient(gradient_of(function), inputs) << " (second derivative)";
}

testing::AssertionResult compiles_right(const Function& function, const TensorVector& inputs) {
  const TensorVector expected = interpreted(function, inputs)(inputs);
  const TensorVector results = function(inputs);
  eval(results);
  for (size_t i = 0; i < results.size(); ++i) {
    if (testing::Value(results[i], matches(expected[i]))) continue;
    return testing::AssertionFailure() << "result " << i << " is " << results[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace lazuli::test
