// The nodes that tell differentiation to depart from the chain rule.
#include "lazuli/ir/autodiff.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/ops/nesting.h"

namespace lazuli::ir {

Handle stop_gradient(const Handle& x) { return refuse_gradient(x, ""); }

Handle refuse_gradient(const Handle& x, std::string message) {
  return x.builder().add(Op::kStopGradient, {x}, {std::move(message)});
}

Handles custom_gradient(const Handles& outputs, const Handles& inputs, GradientRule rule) {
  if (outputs.empty() || inputs.empty()) return outputs;
  Builder& builder = outputs[0].builder();
  const int64_t count = std::ssize(outputs);
  const Builder::Trace trace =
      builder.trace(types_of(concatenated(outputs, outputs)), [&](const Handles& both) {
        return rule({both.begin(), both.begin() + count}, {both.begin() + count, both.end()});
      });
  const Handles captures = captures_of(builder, {&trace, 1});
  return builder.add_multiple(Op::kCustomGradient, concatenated(concatenated(outputs, inputs), captures),
                              {count, Bodies{close_trace(builder, trace, captures, Site::current())}}, count);
}

Handle with_gradient(const Handle& y, const Handles& inputs,
                     absl::FunctionRef<Handles(const Handle& y, const Handle& gradient)> rule) {
  if (!y.valid() || !y.builder().keeps_gradient_rules() || !is_float(y.dtype())) return y;
  return custom_gradient({stop_gradient(y)}, inputs, [&](const Handles& outputs, const Handles& gradients) {
    return rule(outputs[0], gradients[0]);
  })[0];
}

Handle with_slope(const Handle& y, const Handle& x, absl::FunctionRef<Handle(const Handle& y)> slope) {
  return with_gradient(y, {x},
                       [&](const Handle& marked, const Handle& g) { return Handles{g * slope(marked)}; });
}

Handle with_gradient_where(const Handle& x, const Handle& mask) {
  return with_gradient(x, {x}, [&](const Handle&, const Handle& g) { return Handles{select(mask, g, 0)}; });
}

Handle with_gradient_of(const Handle& y, absl::FunctionRef<Handle()> formula) {
  if (!y.valid() || !y.builder().keeps_gradient_rules() || !is_float(y.dtype())) return y;
  return with_gradient(y, {formula()},
                       [](const Handle&, const Handle& gradient) { return Handles{gradient}; });
}

}  // namespace lazuli::ir
