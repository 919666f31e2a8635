// Checks gradients against central differences in f64.
#pragma once

#include <functional>

#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {

using Function = std::function<TensorVector(const TensorVector&)>;

// The same f64 data at each call with one seed, spread evenly over the range.
Tensor random_doubles(const Ints& shape, uint32_t seed, double low = -2, double high = 2);

// The function's results from the reference interpreter, which spares compiling it.
Function interpreted(const Function& function, const TensorVector& like);

// The gradient of a sum that weighs each float of the results differently.
Function gradient_of(const Function& function);

// The gradient at x of the plain sum of the function's result.
Tensor slope_at(const std::function<Tensor(const Tensor&)>& function, const Tensor& x);

enum class Engine : uint8_t { kInterpreter, kCompiler };

// Compares the slopes along a random direction in each input.
testing::AssertionResult has_right_gradient(const Function& function, const TensorVector& inputs,
                                            Engine engine = Engine::kInterpreter);
// The same for the gradient too.
testing::AssertionResult has_two_right_gradients(const Function& function, const TensorVector& inputs);

// Whether compiled code gives the interpreter's results.
testing::AssertionResult compiles_right(const Function& function, const TensorVector& inputs);

}  // namespace lazuli::test
