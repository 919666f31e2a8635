// While, case, check and the marks for gradients, and the signatures of bodies.
#include <algorithm>

#include "lazuli/ir/inference/inference.h"
#include "lazuli/ir/lists.h"
#include "lazuli/runtime/call.h"

namespace lazuli::ir {
namespace {

const Type kBoolScalar{kBool, {}};

std::vector<Type> operand_types(const Inference& inference, int64_t first) {
  std::vector<Type> types;
  for (int64_t i = first; i < inference.operand_count(); ++i) types.push_back(inference.operand(i));
  return types;
}

template <typename Port>
std::vector<Type> types_of(std::span<const Port> ports) {
  std::vector<Type> types;
  for (const Port& port : ports) types.push_back(port.value.type());
  return types;
}

std::string types_text(std::span<const Type> types) {
  return absl::StrJoin(types, ", ", [](std::string* out, const Type& type) { *out += type.to_string(); });
}

absl::Status check_types(std::span<const Type> found, std::span<const Type> wanted, std::string_view role,
                         std::string_view verb) {
  if (std::ranges::equal(found, wanted, surely_equal)) return absl::OkStatus();
  return invalid("%s must %s (%s), not (%s)", role, verb, types_text(wanted), types_text(found));
}

absl::Status give_all(Inference& inference, std::span<const Type> types) {
  for (const Type& type : types) LAZULI_RETURN_IF_ERROR(inference.give(type));
  return absl::OkStatus();
}

absl::Status infer_while(Inference& inference) {
  const Bodies& bodies = inference.node().bodies();
  if (bodies.size() != 2)
    return invalid("it needs a condition and a body, but the body count is %d", bodies.size());
  const std::vector<Type> state = operand_types(inference, 0);
  LAZULI_RETURN_IF_ERROR(check_parameters(*bodies[0], state, "the condition"));
  LAZULI_RETURN_IF_ERROR(check_outputs(*bodies[0], {&kBoolScalar, 1}, "the condition"));
  LAZULI_RETURN_IF_ERROR(check_parameters(*bodies[1], state, "the body"));
  LAZULI_RETURN_IF_ERROR(check_outputs(*bodies[1], state, "the body"));
  return give_all(inference, state);
}

absl::Status infer_case(Inference& inference) {
  const Bodies& bodies = inference.node().bodies();
  LAZULI_RETURN_IF_ERROR(inference.check_integer_scalars(0, 1, "the branch index"));
  if (bodies.empty() || bodies[0]->outputs().empty())
    return invalid("it needs a branch with at least one result");
  const std::vector<Type> arguments = operand_types(inference, 1);
  const std::vector<Type> results = types_of(bodies[0]->outputs());
  for (size_t i = 0; i < bodies.size(); ++i) {
    const std::string role = absl::StrCat("branch ", i);
    LAZULI_RETURN_IF_ERROR(check_parameters(*bodies[i], arguments, role));
    LAZULI_RETURN_IF_ERROR(check_outputs(*bodies[i], results, role));
  }
  return give_all(inference, results);
}

absl::Status infer_check(Inference& inference) {
  LAZULI_RETURN_IF_ERROR(inference.check_min_operands(2));
  if (inference.operand(1) != kBoolScalar)
    return invalid("the failure flag must be a bool scalar, but is %s", inference.operand(1));
  const std::vector<Type> details = operand_types(inference, 2);
  if (details.size() > kMaxCheckDetails)
    return invalid("%d details are above the limit of %d", details.size(), kMaxCheckDetails);
  LAZULI_RETURN_IF_ERROR(
      check_types(details, std::vector<Type>(details.size(), {kInt64, {}}), "the details", "be"));
  return inference.give(inference.operand(0));
}

absl::Status infer_custom_gradient(Inference& inference) {
  const Bodies& bodies = inference.node().bodies();
  if (bodies.size() != 1) return invalid("it needs one rule, but the body count is %d", bodies.size());
  const int64_t count = inference.node().integer(Attr::kNumber);
  const int64_t input_count = std::ssize(bodies[0]->outputs());
  if (count < 1 || count > inference.operand_count() - input_count) {
    return invalid("%d operands are not %d values and %d inputs", inference.operand_count(), count,
                   input_count);
  }
  std::vector<Type> values = operand_types(inference, 0);
  values.resize(count);
  const std::vector<Type> captures = operand_types(inference, count + input_count);
  LAZULI_RETURN_IF_ERROR(
      check_parameters(*bodies[0], concatenated(concatenated(values, values), captures), "the rule"));
  return give_all(inference, values);
}

}  // namespace

absl::Status check_parameters(const Graph& body, std::span<const Type> types, std::string_view role) {
  return check_types(types_of(body.parameters()), types, role, "take");
}

absl::Status check_outputs(const Graph& body, std::span<const Type> types, std::string_view role) {
  return check_types(types_of(body.outputs()), types, role, "return");
}

absl::Status infer_control(Inference& inference) {
  switch (inference.node().op()) {
    case Op::kWhile:
      return infer_while(inference);
    case Op::kCase:
      return infer_case(inference);
    case Op::kStopGradient:
      return inference.give(inference.operand(0));
    case Op::kCustomGradient:
      return infer_custom_gradient(inference);
    default:
      return infer_check(inference);
  }
}

}  // namespace lazuli::ir
