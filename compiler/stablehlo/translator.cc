#include "lazuli/compiler/stablehlo/translator.h"

#include <algorithm>
#include <stdexcept>

#include "lazuli/compiler/stablehlo/rule.h"
#include "lazuli/ir/autodiff.h"
#include "lazuli/ir/format.h"
#include "lazuli/ir/ops.h"

namespace lazuli::stablehlo {
namespace {

// One op, such as zeta, may be hundreds of primitives.
constexpr int64_t kMaxPrimitives = 4'000'000;

// A tuple's tensors are named as its elements.
std::string part_name(const std::string& name, const ValueType& type, size_t part) {
  return type.element_starts.empty() || name.empty() ? name : absl::StrCat(name, "[", part, "]");
}

// With symbolic sizes, JAX records the names on the function that `main` hands its arguments to.
std::string argument_name(const Module& module, const Function& main, size_t number) {
  const auto recorded = [](const Function& function, size_t i) {
    for (const char* attribute : {"jax.arg_info", "name", "jax.global_constant"}) {
      const std::string& name = attribute_or_empty(function.argument_attributes[i], attribute).text;
      if (!name.empty()) return name;
    }
    return std::string();
  };
  if (!recorded(main, number).empty() || main.body.operations.empty()) return recorded(main, number);
  const Operation& last = main.body.operations.back();
  const Function* const callee = module.find(last.text("callee"));
  if (callee == nullptr || callee->name != "_wrapped_jax_export_main") return "";
  const size_t place = std::ranges::find(last.operands, main.body.arguments[number]) - last.operands.begin();
  return place < callee->argument_attributes.size() ? recorded(*callee, place) : "";
}

std::vector<std::string> result_names(const Function& main) {
  std::vector<std::string> names;
  for (size_t i = 0; i < main.body.results.size(); ++i) {
    const ValueType& type = main.types[main.body.results[i]];
    const std::string& name = attribute_or_empty(main.result_attributes[i], "jax.result_info").text;
    for (size_t part = 0; part < type.tensors.size(); ++part) names.push_back(part_name(name, type, part));
  }
  return names;
}

// The output that is the function's result `number`, or -1 if that is no tensor.
int output_of_result(const Function& main, int64_t number) {
  if (number < 0 || number >= std::ssize(main.body.results)) return -1;
  int output = 0;
  for (int64_t i = 0; i < number; ++i) output += std::ssize(main.types[main.body.results[i]].tensors);
  return main.types[main.body.results[number]].tensors.size() == 1 ? output : -1;
}

}  // namespace

void refuse(const absl::Status& error) { throw std::invalid_argument(std::string(error.message())); }

Handles Frame::tensors_of(std::span<const ValueId> ids) const {
  Handles tensors;
  for (const ValueId id : ids) tensors.insert(tensors.end(), values[id].begin(), values[id].end());
  return tensors;
}

absl::StatusOr<ir::GraphPtr> Translator::translate(const Function& main) {
  builder_.fail_immediately();
  try {
    return build_graph(main);
  } catch (const std::invalid_argument& error) {
    const std::string cause = builder_.cause().ok() ? error.what() : std::string(builder_.cause().message());
    if (current_op_ == nullptr) return source_.error(main.position, cause);
    return source_.error(current_op_->position, absl::StrCat(display_name(*current_op_), ": ", cause));
  }
}

absl::StatusOr<ir::GraphPtr> Translator::build_graph(const Function& main) {
  const Handles parameters = declare_parameters(main);
  Handles outputs = attach_checks(run_function(main, parameters), 0);
  for (Handle& output : outputs) {
    if (!is_float(output.dtype())) continue;
    output = ir::refuse_gradient(
        output, "StableHLO has lost its stop-gradients and custom rules; export the gradient instead");
  }
  const absl::StatusOr<ir::GraphPtr> built = builder_.build(outputs, result_names(main));
  if (!built.ok()) refuse(built.status());
  const ir::Graph& graph = **built;
  if (symbols_.assertions().empty()) return built;
  return ir::Graph::make({graph.parameters().begin(), graph.parameters().end()},
                         {graph.outputs().begin(), graph.outputs().end()}, symbols_.assertions());
}

Handles Translator::declare_parameters(const Function& main) {
  Handles parameters;
  for (size_t i = 0; i < main.body.arguments.size(); ++i) {
    const ValueType& type = main.types[main.body.arguments[i]];
    const Ints& alias = attribute_or_empty(main.argument_attributes[i], "tf.aliasing_output").integers;
    const bool is_donor =
        attribute_or_empty(main.argument_attributes[i], "jax.buffer_donor").integers == Ints{1};
    for (size_t part = 0; part < type.tensors.size(); ++part) {
      parameters.push_back(
          declare_parameter(type.tensors[part], part_name(argument_name(module_, main, i), type, part)));
      if (alias.empty() && !is_donor) continue;
      builder_.donate(parameters.back(), alias.empty() ? -1 : output_of_result(main, alias[0]));
    }
  }
  return parameters;
}

Handle Translator::declare_parameter(const TensorType& type, const std::string& name) {
  ir::Shape shape;
  for (size_t d = 0; d < type.sizes.size(); ++d) {
    shape.push_back(type.sizes[d] == kDynamic ? symbols_.dim(argument_dim_count_ + d)
                                              : ir::Dim(type.sizes[d]));
    if (type.bounds[d] == kDynamic) continue;
    const Handle size = builder_.size(shape[d]);
    require(le(size, type.bounds[d]),
            absl::StrFormat("an argument's size {0} is above its bound %d", type.bounds[d]), {size});
  }
  argument_dim_count_ += std::ssize(shape);
  return builder_.parameter({type.dtype, shape}, name);
}

Handles Translator::run_function(const Function& function, const Handles& arguments) {
  for (size_t i = 0; i < std::min(arguments.size(), function.argument_attributes.size()); ++i) {
    const std::string& name = attribute_or_empty(function.argument_attributes[i], "jax.global_constant").text;
    if (name.empty()) continue;
    if (const std::optional<ir::Index> value = known_scalar(arguments[i])) symbols_.learn_name(name, *value);
  }
  if (symbols_.has_news()) refuse(absl::AbortedError("the translation starts again"));
  Frame frame{function, std::vector<Handles>(function.types.size())};
  return run_operations(frame, function.body, arguments);
}

Handles Translator::run_region(Frame& frame, const Region& region, const Handles& arguments,
                               const Handles& models) {
  const size_t first_check = checks_.size();
  Handles results = run_operations(frame, region, arguments);
  for (size_t i = 0; i < std::min(results.size(), models.size()); ++i) {
    results[i] = conform(results[i], models[i].shape());
  }
  return attach_checks(std::move(results), first_check);
}

Handles Translator::run_operations(Frame& frame, const Region& region, const Handles& arguments) {
  bind(frame, region.arguments, arguments, "argument");
  for (const Operation& op : region.operations) run_operation(frame, op);
  return frame.tensors_of(region.results);
}

void Translator::run_operation(Frame& frame, const Operation& op) {
  const Operation* const outer = std::exchange(current_op_, &op);
  const absl::StatusOr<Handles> results = Call(*this, frame, op, *find_rule(op)).translate();
  if (!results.ok()) refuse(results.status());
  if (builder_.node_count() > kMaxPrimitives)
    refuse(invalid("the program expands to more than %d primitives", kMaxPrimitives));
  bind(frame, op.results, *results, "result");
  current_op_ = outer;
}

void Translator::bind(Frame& frame, std::span<const ValueId> ids, const Handles& tensors, const char* role) {
  size_t declared_count = 0;
  for (const ValueId id : ids) declared_count += frame.function.types[id].tensors.size();
  if (declared_count != tensors.size()) {
    refuse(
        invalid("the text declares %d %s tensors, but there are %d", declared_count, role, tensors.size()));
  }
  size_t number = 0;
  for (const ValueId id : ids) {
    frame.values[id].clear();
    for (const TensorType& declared : frame.function.types[id].tensors) {
      frame.values[id].push_back(fit(tensors[number], declared, role, number));
      ++number;
    }
  }
}

Handle Translator::fit(const Handle& x, const TensorType& declared, const char* role, size_t number) {
  ir::Shape shape = x.shape();
  bool fits = x.dtype() == declared.dtype && shape.size() == declared.sizes.size();
  for (size_t d = 0; fits && d < shape.size(); ++d) {
    if (declared.sizes[d] == kDynamic) continue;
    fits = is_equal(shape[d], declared.sizes[d]) != ir::Truth::kNo;
    shape[d] = declared.sizes[d];
  }
  if (!fits)
    refuse(invalid("%s %d is %s, but the text declares %s", role, number, x.type(), declared.to_string()));
  return conform(x, shape);
}

Handle Translator::conform(const Handle& x, const ir::Shape& shape) {
  if (x.shape() == shape) return x;
  const auto may_be_equal = [](const ir::Dim& a, const ir::Dim& b) {
    return is_equal(a, b) != ir::Truth::kNo;
  };
  if (!std::ranges::equal(x.shape(), shape, may_be_equal)) {
    refuse(invalid("%s must have the shape %s", x.type(), shape));
  }
  for (size_t d = 0; d < shape.size(); ++d) {
    const Handles sizes = {builder_.size(x.shape()[d]), builder_.size(shape[d])};
    require(eq(sizes[0], sizes[1]), "the sizes {0} and {1} must be equal", sizes);
  }
  return slice(x, ir::Shape(shape.size(), 0), shape);
}

std::optional<ir::Index> Translator::known_scalar(const Handle& x) {
  const std::optional<ir::Shape> elements = evaluator_.elements(x.value());
  if (!elements || x.rank() != 0 || !SizeEvaluator::is_known(elements->front())) return std::nullopt;
  return elements->front();
}

// Whether the condition is sure to hold, now or after the symbols have learnt it.
bool Translator::is_settled(const Handle& holds) {
  if (known_scalar(holds) == 1) return true;
  const ir::Node& node = *holds.value().node;
  if (node.op() != ir::Op::kEq && node.op() != ir::Op::kGe && node.op() != ir::Op::kLe) return false;
  const std::optional<ir::Index> left = known_scalar({&builder_, node.operand(0)});
  const std::optional<ir::Index> right = known_scalar({&builder_, node.operand(1)});
  if (!left || !right) return false;
  const ir::Index difference = *left - *right;
  if (node.op() == ir::Op::kEq) return symbols_.learn_zero(difference);
  return symbols_.learn_not_negative(node.op() == ir::Op::kGe ? difference : -difference);
}

void Translator::require(const Handle& holds, std::string message, Handles details) {
  if (holds.type() != ir::Type{kBool, {}})
    refuse(invalid("the condition must be a bool scalar, but is %s", holds.type()));
  if (!is_settled(holds)) checks_.push_back({~holds, std::move(message), std::move(details)});
}

void Translator::assert_sizes(const Handle& holds, const std::string& message, const Handles& details) {
  require(holds, message, details);
  const std::optional<ir::Index> condition = known_scalar(holds);
  if (!condition) return;
  ir::Shape values;
  for (const Handle& detail : details) values.push_back(known_scalar(detail).value_or(0));
  symbols_.remember({*condition, message, values});
}

Handles Translator::attach_checks(Handles results, size_t first_check) {
  for (const Check& pending : std::span(checks_).subspan(first_check)) {
    for (Handle& result : results) result = check(result, pending.failed, pending.message, pending.details);
  }
  checks_.resize(first_check);
  return results;
}

}  // namespace lazuli::stablehlo
