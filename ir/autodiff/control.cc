// Branches, checks and marks.
#include "lazuli/ir/autodiff/rules.h"
#include "lazuli/ir/format.h"
#include "lazuli/ir/lists.h"

namespace lazuli::ir::autodiff {
namespace {

// The branch that was taken runs again, and then backward.
void pull_back_case(Step& step) {
  Ints wanted;
  Handles inputs;
  for (int64_t i = 1; i < std::ssize(step.node().operands()); ++i) {
    if (!step.wants(i)) continue;
    wanted.push_back(i);
    inputs.push_back(step.operand(i));
  }
  if (wanted.empty()) return;
  const Handles arguments = step.operands(1);
  std::vector<Branch> branches;
  for (const GraphPtr& body : step.node().bodies()) {
    branches.emplace_back([&] {
      const Handles results = inline_body(step.builder(), *body, arguments);
      return or_zeros(backpropagate(results, step.gradients(), inputs, arguments), inputs);
    });
  }
  const Handles gradients = switch_case(step.operand(0), branches);
  for (size_t k = 0; k < wanted.size(); ++k) step.give(wanted[k], gradients[k]);
}

void pull_back_custom(Step& step) {
  const Graph& rule = *step.node().bodies()[0];
  const Handles values = step.results();
  const int64_t count = std::ssize(values);
  const Handles captures = step.operands(count + std::ssize(rule.outputs()));
  const Handles arguments = concatenated(concatenated(values, or_zeros(step.gradients(), values)), captures);
  const Handles gradients = inline_body(step.builder(), rule, arguments);
  for (int64_t i = 0; i < count; ++i) step.give(i, step.gradients()[i]);
  for (int64_t i = 0; i < std::ssize(gradients); ++i) step.give(count + i, gradients[i]);
}

}  // namespace

void pull_back_control(Step& step) {
  switch (step.node().op()) {
    case Op::kWhile:
      return pull_back_while(step);
    case Op::kCase:
      return pull_back_case(step);
    case Op::kCheck:
      return step.give(0, step.gradient());
    case Op::kCustomGradient:
      return pull_back_custom(step);
    case Op::kStopGradient:
      step.builder().fail(invalid("%s", step.node().message()));
      return;
    default:
      return step.refuse("it has no gradient");
  }
}

}  // namespace lazuli::ir::autodiff
