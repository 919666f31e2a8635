// Reverse-mode differentiation, from graph to graph.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <vector>

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

// Nothing stands for a gradient that is zero everywhere.
using Gradient = std::optional<Handle>;
using Gradients = std::vector<Gradient>;

// Builds the gradient of each input, given those of the outputs. It looks no further back than the inputs and
// the constants, and an input that is listed twice has its gradient at the first place. An op on the way that
// has no gradient fails the builder.
Gradients backpropagate(const Handles& outputs, const Gradients& output_gradients, const Handles& inputs,
                        const Handles& constants = {});
// Whether backpropagation has to follow the output.
bool is_differentiable(const Handle& output, const Handles& inputs, const Handles& constants = {});

// The graph that takes the graph's parameters and then a gradient for each float output, and gives the
// outputs and then the gradient of each parameter in `wanted`.
absl::StatusOr<GraphPtr> vjp(const Graph& graph, const Ints& wanted);

// x, as a constant to differentiation.
Handle stop_gradient(const Handle& x);
// x, but a gradient that reaches it is an error with this message.
Handle refuse_gradient(const Handle& x, std::string message);

// Gives a gradient for each input, in its shape or one that it broadcasts to. It may use any value from
// outside.
using GradientRule = absl::FunctionRef<Handles(const Handles& outputs, const Handles& output_gradients)>;

// The outputs. Their gradients go to `inputs` by the rule, and also back through the outputs' own nodes, so
// compute those from stop_gradient(input).
Handles custom_gradient(const Handles& outputs, const Handles& inputs, GradientRule rule);

// These serve the formula of an op whose own nodes would give a slow or unsound gradient. They build
// nothing unless the builder keeps_gradient_rules(), so that a graph that is only run pays nothing.

// y, whose gradient goes only to `inputs`, by the rule.
Handle with_gradient(const Handle& y, const Handles& inputs,
                     absl::FunctionRef<Handles(const Handle& y, const Handle& gradient)> rule);
// The same for an elementwise y, from its derivative.
Handle with_slope(const Handle& y, const Handle& x, absl::FunctionRef<Handle(const Handle& y)> slope);
// x, whose gradient is 0 outside the mask, even where a formula that is not used there gives NaN.
Handle with_gradient_where(const Handle& x, const Handle& mask);
// y, with the gradient of another formula of its type.
Handle with_gradient_of(const Handle& y, absl::FunctionRef<Handle()> formula);

}  // namespace lazuli::ir
