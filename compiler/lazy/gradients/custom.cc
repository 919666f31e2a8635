// Where users depart from the chain rule: detach and custom gradients.
#include "lazuli/compiler/lazy/core/trace.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/gradients.h"
#include "lazuli/compiler/lazy/gradients/tape.h"
#include "lazuli/ir/autodiff.h"
#include "lazuli/ir/lists.h"

namespace lazuli {

using namespace lazy;

namespace {

constexpr const char* kCustomGradient = "custom_gradient";

constexpr Recipe kDetach{.name = "detach",
                         .build = [](const Inputs& in) { return ir::stop_gradient(in.operands[0]); },
                         .is_free = true};

// The operands are the inputs, the outputs and the rule's captures, and the attributes count the first two.
ir::Handles build_custom_gradient(const Inputs& in) {
  const auto first_output = in.operands.begin() + in.attributes[0];
  const auto first_capture = first_output + in.attributes[1];
  const ir::Handles inputs(in.operands.begin(), first_output);
  return ir::custom_gradient(
      {first_output, first_capture}, inputs, [&](const ir::Handles& outputs, const ir::Handles& gradients) {
        const ir::Handles arguments = ir::concatenated(ir::concatenated(inputs, outputs), gradients);
        return in.builder.call(*in.bodies[0]->graph,
                               ir::concatenated(arguments, {first_capture, in.operands.end()}));
      });
}

constexpr Recipe kTracedRule{.name = kCustomGradient, .build_several = build_custom_gradient, .checks = true};

TensorVector tensors_of(const NodeRefs& nodes) {
  TensorVector tensors;
  for (const NodeRef& node : nodes) tensors.push_back(TensorState::holding(node));
  return tensors;
}

NodeRefs nodes_of(TensorList tensors) {
  NodeRefs nodes;
  for (const Tensor& tensor : tensors) nodes.push_back(read(tensor));
  return nodes;
}

// Each gradient is undefined or has its input's type.
TensorVector apply_rule(const GradientRule& rule, const TensorVector& inputs, const TensorVector& outputs,
                        const TensorVector& given) {
  TensorVector gradients = rule(inputs, outputs, given);
  if (gradients.size() != inputs.size())
    fail("%s: the rule gave %d gradients for %d inputs", kCustomGradient, gradients.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!gradients[i].defined()) continue;
    if (gradients[i].sym_sizes() != inputs[i].sym_sizes()) {
      fail("%s: input %d is %s, but the rule gave it the gradient %s", kCustomGradient, i,
           type_string(inputs[i]), type_string(gradients[i]));
    }
    gradients[i] = gradients[i].to(inputs[i].dtype());
  }
  return gradients;
}

// In the body of a loop or branch, the rule has to be IR too.
TensorVector with_traced_rule(const GradientRule& rule, const TensorVector& inputs,
                              const TensorVector& outputs) {
  const TensorVector own = ir::concatenated(inputs, outputs);
  const TensorVector like = ir::concatenated(own, outputs);
  const Traced traced = trace(kCustomGradient, like, [&](const TensorVector& all) {
    const auto first_output = all.begin() + std::ssize(inputs);
    const auto first_gradient = first_output + std::ssize(outputs);
    TensorVector gradients = apply_rule(rule, {all.begin(), first_output}, {first_output, first_gradient},
                                        {first_gradient, all.end()});
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!gradients[i].defined()) gradients[i] = zeros_like(all[i]);
    }
    return gradients;
  });
  std::vector<Operand> operands(own.begin(), own.end());
  operands.insert(operands.end(), traced.captures.begin(), traced.captures.end());
  return record_several(kTracedRule, {.operands = operands,
                                      .attributes = {std::ssize(inputs), std::ssize(outputs)},
                                      .bodies = {traced.body}});
}

// The sources are the outputs, for what the function captured, and then the inputs.
TensorVector with_taped_rule(Tape& tape, GradientRule rule, const TensorVector& inputs,
                             const TensorVector& outputs) {
  const NodeRefs values = nodes_of(outputs);
  const NodeRefs arguments = nodes_of(inputs);
  const NodeRefs sources = ir::concatenated(values, arguments);
  return tensors_of(tape.add_rule(values, sources, [&](const NodeRefs& results) {
    return [rule = std::move(rule), arguments, results](FewNodes gradients) {
      gradients.resize(results.size());
      const TensorVector now = tensors_of(results);
      TensorVector given;
      for (size_t k = 0; k < now.size(); ++k)
        given.push_back(gradients[k] ? TensorState::holding(gradients[k]) : zeros_like(now[k]));
      for (const Tensor& gradient : apply_rule(rule, tensors_of(arguments), now, given))
        gradients.push_back(gradient.defined() && gradient.is_floating_point() ? read(gradient) : NodeRef());
      return gradients;
    };
  }));
}

}  // namespace

bool lazy::is_differentiating() { return Tape::current() != nullptr; }

bool lazy::carries_gradient(const Tensor& x) {
  const Tape* tape = Tape::current();
  if (tape == nullptr) return false;
  return tape->is_in_body() ? x.is_floating_point()
                            : tape->slot_of(*TensorState::of(x).storage->load()) != Tape::kNoSlot;
}

void lazy::require_no_gradient(const char* op, const Tensor& x) {
  if (carries_gradient(x)) fail("%s: it has no gradient; detach() its operand, or use custom_gradient", op);
}

NoGradGuard::NoGradGuard() {
  if (is_differentiating())
    fail("NoGradGuard: it cannot switch gradients off; detach() the tensors that need none");
}

Tensor Tensor::detach() const {
  if (!carries_gradient(*this)) return alias();
  // It cannot share the storage, whose value has a history; so a write to it, which would be lost, is
  // refused.
  Tensor constant = record(kDetach, dtype(), sym_sizes(), {.operands = {*this}});
  Tape::current()->freeze(*TensorState::of(constant).storage);
  return constant;
}

TensorVector custom_gradient(VectorFunction function, GradientRule rule, TensorList inputs) {
  TensorVector constants;
  for (const Tensor& input : inputs) constants.push_back(input.detach());
  TensorVector outputs = function(constants);
  if (std::ranges::none_of(inputs, carries_gradient) || outputs.empty()) return outputs;
  Tape& tape = *Tape::current();
  return tape.is_in_body() ? with_traced_rule(rule, inputs.vec(), outputs)
                           : with_taped_rule(tape, std::move(rule), inputs.vec(), outputs);
}

Tensor custom_gradient(absl::FunctionRef<Tensor(const Tensor&)> function,
                       std::function<Tensor(const Tensor&, const Tensor&, const Tensor&)> rule,
                       const Tensor& x) {
  const auto list_rule = [rule = std::move(rule)](const TensorVector& xs, const TensorVector& ys,
                                                  const TensorVector& gradients) {
    return TensorVector{rule(xs[0], ys[0], gradients[0])};
  };
  return custom_gradient([&](const TensorVector& xs) { return TensorVector{function(xs[0])}; }, list_rule,
                         {x})[0];
}

}  // namespace lazuli
