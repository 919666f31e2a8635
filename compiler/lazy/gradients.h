// Reverse-mode gradients of C++ functions:
//
//   auto [loss, gradients] = value_and_grad(
//       [&](const NamedTensors& p) { return mse_loss(x.matmul(p.at("w")) + p.at("b"), y); }, parameters);
//
// The function runs once, at the call, like any other code: it may read values and write to other tensors.
// The parameters are a tensor, a vector of tensors or a map from names to tensors, all floats. Gradients come
// in the same form, and are lazy.
#pragma once

#include <absl/functional/function_ref.h>

#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "lazuli/compiler/lazy/control.h"

namespace lazuli {

using NamedTensors = std::map<std::string, Tensor>;

template <typename T>
concept ParameterSet =
    std::same_as<T, Tensor> || std::same_as<T, TensorVector> || std::same_as<T, NamedTensors>;

namespace lazy {

// The tensors in a nest of ranges, tuples and pairs, in order. Anything else in it is passed over.
template <typename Nest>
void for_each_tensor(Nest& nest, absl::FunctionRef<void(Tensor&)> visit) {
  if constexpr (std::same_as<Nest, Tensor>) {
    visit(nest);
  } else if constexpr (requires { nest.begin(); }) {
    for (auto&& part : nest) for_each_tensor(part, visit);
  } else if constexpr (requires { std::tuple_size<Nest>::value; }) {
    std::apply([&](auto&... parts) { (for_each_tensor(parts, visit), ...); }, nest);
  }
}

template <typename Nest>
TensorVector tensors_in(Nest nest) {
  TensorVector tensors;
  for_each_tensor(nest, [&](Tensor& tensor) { tensors.push_back(std::move(tensor)); });
  return tensors;
}

// The nest with these tensors in place of its own.
template <typename Nest>
Nest with_tensors(Nest nest, TensorList tensors) {
  const Tensor* next = tensors.data();
  for_each_tensor(nest, [&](Tensor& tensor) { tensor = *next++; });
  return nest;
}

using VectorFunction = absl::FunctionRef<TensorVector(const TensorVector&)>;

// What a function did with its parameters.
class Derivation;

struct Derived {
  TensorVector results;
  std::shared_ptr<const Derivation> derivation;
};

struct ResultsAndGradients {
  TensorVector results;
  TensorVector gradients;  // Of the first result.
};

Derived derive(VectorFunction function, TensorList parameters);
TensorVector pull_back(const Derivation& derivation, TensorList result_gradients);
ResultsAndGradients differentiate(VectorFunction function, TensorList parameters);

template <typename Function, typename Parameters>
using ResultOf = std::decay_t<std::invoke_result_t<Function, const Parameters&>>;

// The function on flat lists. It leaves its whole result in `result`.
template <typename Function, typename Parameters, typename Result>
auto flattened(Function& function, const Parameters& parameters, std::optional<Result>& result) {
  return [&](const TensorVector& arguments) {
    const Parameters nested = with_tensors(parameters, arguments);
    return tensors_in(result.emplace(function(nested)));
  };
}

}  // namespace lazy

// The function's result and its gradient. The function returns one float, or a tuple, pair or vector that
// starts with one; the rest of that is auxiliary, and is only passed on.
template <typename Function, ParameterSet Parameters = TensorVector>
auto value_and_grad(Function&& function, const Parameters& parameters) {
  std::optional<lazy::ResultOf<Function, Parameters>> result;
  const auto [results, gradients] =
      lazy::differentiate(lazy::flattened(function, parameters, result), lazy::tensors_in(parameters));
  return std::pair(lazy::with_tensors(*std::move(result), results),
                   lazy::with_tensors(parameters, gradients));
}

template <typename Function, ParameterSet Parameters = TensorVector>
Parameters grad(Function&& function, const Parameters& parameters) {
  return value_and_grad(function, parameters).second;
}

// The function's result, and a function that maps a gradient for each tensor in it to the gradient of the
// parameters. That one may be called any number of times. An undefined tensor stands for no gradient.
template <typename Function, ParameterSet Parameters = TensorVector>
auto vjp(Function&& function, const Parameters& parameters) {
  using Result = lazy::ResultOf<Function, Parameters>;
  std::optional<Result> result;
  lazy::Derived derived =
      lazy::derive(lazy::flattened(function, parameters, result), lazy::tensors_in(parameters));
  auto pull_back = [derivation = std::move(derived.derivation), parameters](const Result& gradients) {
    return lazy::with_tensors(parameters, lazy::pull_back(*derivation, lazy::tensors_in(gradients)));
  };
  return std::pair(lazy::with_tensors(*std::move(result), derived.results), std::move(pull_back));
}

// Gives the gradient of each input from those of the outputs, or an undefined tensor for none.
using GradientRule = std::function<TensorVector(const TensorVector& inputs, const TensorVector& outputs,
                                                const TensorVector& output_gradients)>;

// function(inputs), whose gradient with respect to the inputs is that of `rule`.
TensorVector custom_gradient(lazy::VectorFunction function, GradientRule rule, TensorList inputs);
// The same for one input x and one output y.
Tensor custom_gradient(absl::FunctionRef<Tensor(const Tensor& x)> function,
                       std::function<Tensor(const Tensor& x, const Tensor& y, const Tensor& gradient)> rule,
                       const Tensor& x);

}  // namespace lazuli
