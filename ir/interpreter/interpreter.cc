// The walk over a graph, with sources, elementwise ops and control.
#include "lazuli/ir/interpreter.h"

#include <absl/container/flat_hash_map.h>

#include <new>

#include "lazuli/ir/bodies.h"
#include "lazuli/ir/format.h"
#include "lazuli/ir/interpreter/arithmetic.h"
#include "lazuli/ir/interpreter/step.h"
#include "lazuli/runtime/check.h"

namespace lazuli::ir {
namespace interpreter {
namespace {

absl::StatusOr<Arrays> run_graph(const Graph& graph, std::span<const Array> arguments, Sizes& sizes);

void run_source(const Step& step) {
  const Array& result = step.results[0];
  if (step.node.op() == Op::kConstant) return copy_elements(step.node.literal(), result);
  if (step.node.op() == Op::kSize)
    return set_element(result, 0, step.sizes.of(step.node.index(Attr::kValue)));
  const int64_t dim = step.node.integer(Attr::kDim);
  for_each_position(result.sizes, [&](const Ints& p, int64_t flat) { set_element(result, flat, p[dim]); });
}

void run_elementwise(const Step& step) {
  const Array& result = step.results[0];
  const int64_t count = result.element_count();
  Scalars values(step.operands.size());
  for (int64_t flat = 0; flat < count; ++flat) {
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = element_of(step.operands[i], step.operands[i].sizes.empty() ? 0 : flat);
    set_element(result, flat, apply_elementwise(step.node.op(), values, result.dtype));
  }
}

absl::StatusOr<Arrays> run_while(const Node& node, Arrays state, Sizes& sizes) {
  while (true) {
    LAZULI_ASSIGN_OR_RETURN(const Arrays goes_on, run_graph(loop_condition(node), state, sizes));
    if (element_of(goes_on[0], 0).bits() == 0) return state;
    LAZULI_ASSIGN_OR_RETURN(state, run_graph(loop_body(node), state, sizes));
  }
}

absl::StatusOr<Arrays> run_case(const Node& node, const Arrays& operands, Sizes& sizes) {
  const Bodies& branches = node.bodies();
  const int64_t index = get_index(operands[0], 0);
  const Graph& branch = index >= 0 && index < std::ssize(branches) ? *branches[index] : *branches.back();
  return run_graph(branch, std::span(operands).subspan(1), sizes);
}

absl::StatusOr<Arrays> run_check(const Node& node, const Arrays& operands) {
  if (element_of(operands[1], 0).bits() == 0) return Arrays{operands[0]};
  Ints details;
  for (const Array& detail : std::span(operands).subspan(2)) details.push_back(get_index(detail, 0));
  return check_error(node.message(), details);
}

void fill_results(const Step& step) {
  switch (info(step.node.op()).kind) {
    case OpKind::kSource:
      return run_source(step);
    case OpKind::kElementwise:
      return run_elementwise(step);
    case OpKind::kView:
      return run_view(step);
    case OpKind::kUpdate:
      return run_update(step);
    case OpKind::kIndexing:
      return run_indexing(step);
    case OpKind::kReduction:
      return run_reduction(step);
    case OpKind::kControl:
      std::abort();
  }
}

absl::StatusOr<Arrays> run_node(const Node& node, const Arrays& operands, Sizes& sizes) {
  if (node.op() == Op::kWhile) return run_while(node, operands, sizes);
  if (node.op() == Op::kCase) return run_case(node, operands, sizes);
  if (node.op() == Op::kCheck) return run_check(node, operands);
  if (is_gradient_mark(node.op()))
    return Arrays(operands.begin(), operands.begin() + std::ssize(node.types()));
  Arrays results;
  for (const Type& type : node.types()) {
    LAZULI_ASSIGN_OR_RETURN(Array result, Array::allocate(type.dtype, sizes.of(type.shape)));
    results.push_back(std::move(result));
  }
  if (!sizes.overflowed() && results[0].element_count() > 0) fill_results({node, operands, results, sizes});
  if (sizes.overflowed()) return in_op(node.op(), invalid("a size overflows"));
  return results;
}

absl::StatusOr<Arrays> run_graph(const Graph& graph, std::span<const Array> arguments, Sizes& sizes) {
  struct Slot {
    Arrays results;
    int64_t uses_left = 0;
  };
  absl::flat_hash_map<const Node*, Slot> slots;
  slots.reserve(graph.nodes().size());
  for (const NodePtr& node : graph.nodes()) {
    for (const Value& operand : node->operands()) ++slots[operand.node.get()].uses_left;
  }
  for (const Output& output : graph.outputs()) ++slots[output.value.node.get()].uses_left;
  const auto use = [&](const Value& value) {
    Slot& slot = slots[value.node.get()];
    Array array = slot.results[value.result];
    if (--slot.uses_left == 0) slot.results.clear();
    return array;
  };

  for (size_t i = 0; i < arguments.size(); ++i) slots[graph.nodes()[i].get()].results = {arguments[i]};
  for (const NodePtr& node : graph.nodes().subspan(arguments.size())) {
    Arrays operands;
    for (const Value& operand : node->operands()) operands.push_back(use(operand));
    LAZULI_ASSIGN_OR_RETURN(slots[node.get()].results, run_node(*node, operands, sizes));
  }
  Arrays outputs;
  for (const Output& output : graph.outputs()) outputs.push_back(use(output.value));
  return outputs;
}

}  // namespace
}  // namespace interpreter

absl::StatusOr<std::vector<Array>> interpret(const Graph& graph, std::span<const Array> arguments) {
  LAZULI_ASSIGN_OR_RETURN(const Ints symbols, bind_symbols(graph, arguments));
  return interpret(graph, arguments, symbols);
}

absl::StatusOr<std::vector<Array>> interpret(const Graph& graph, std::span<const Array> arguments,
                                             std::span<const int64_t> symbols) {
  LAZULI_RETURN_IF_ERROR(check_arguments(graph, arguments, symbols));
  interpreter::Sizes sizes(graph, symbols);
  try {
    return interpreter::run_graph(graph, arguments, sizes);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the interpreter ran out of memory");
  }
}

}  // namespace lazuli::ir
