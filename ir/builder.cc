#include "lazuli/ir/builder.h"

#include <absl/cleanup/cleanup.h>

#include <stdexcept>

#include "lazuli/ir/format.h"
#include "lazuli/ir/rewrite.h"

namespace lazuli::ir {
namespace {

absl::StatusOr<Values> values_of(const Handles& handles, std::string_view role) {
  Values values;
  for (const Handle& handle : handles) {
    if (!handle.valid()) return invalid("%s %d is an invalid handle", role, values.size());
    values.push_back(handle.value());
  }
  return values;
}

absl::StatusOr<NodePtr> make_node(Op op, const Handles& operands, std::vector<Attribute> attributes) {
  absl::StatusOr<Values> values = values_of(operands, "operand");
  if (!values.ok()) return in_op(op, values.status());
  return Node::make(op, *std::move(values), std::move(attributes));
}

}  // namespace

Builder& Handle::builder() const {
  if (builder_ != nullptr) return *builder_;
  thread_local Builder failed;
  failed.fail(invalid("a handle that no builder made was used"));
  return failed;
}

const Type& Handle::type() const {
  static const Type kInvalid;
  return valid() ? value_.type() : kInvalid;
}

Handle Builder::add_parameter(int64_t number, Type type, Shape size, Site site) {
  return add(Op::kParameter, {}, {number, type.dtype, std::move(type.shape), std::move(size)}, site);
}

Handle Builder::declare(Type type, Shape size, std::string name, Site site) {
  Handle handle = add_parameter(std::ssize(parameters_), std::move(type), std::move(size), site);
  if (handle.valid()) parameters_.push_back({handle.value(), std::move(name)});
  return handle;
}

Handle Builder::parameter(Type type, std::string name, Site site) {
  return declare(std::move(type), {}, std::move(name), site);
}

Handle Builder::size_parameter(const Dim& symbol, DType dtype, Site site) {
  return declare({dtype, {}}, {symbol}, symbol.as_atom() != nullptr ? symbol.as_atom()->name : "", site);
}

void Builder::donate(const Handle& parameter, int next_value) {
  if (parameter.valid() && parameter.value().node->op() == Op::kParameter) {
    const size_t number = parameter.value().node->integer(Attr::kNumber);
    if (number < parameters_.size() && parameters_[number].value == parameter.value()) {
      parameters_[number].donated = true;
      parameters_[number].next_value = next_value;
      return;
    }
  }
  fail(invalid("donate: the handle is no parameter of this builder"));
}

Handle Builder::constant(Array literal, Site site) {
  return add(Op::kConstant, {}, {std::move(literal)}, site);
}

Handle Builder::scalar(Scalar value, DType dtype, Site site) {
  absl::StatusOr<Array> literal = Array::allocate(dtype, {});
  if (!literal.ok()) return fail(literal.status(), site);
  value.to(dtype).store(literal->buffer.data());
  return constant(*std::move(literal), site);
}

Handle Builder::full(Scalar value, const Type& type, Site site) {
  const Handle element = scalar(value, type.dtype, site);
  return type.rank() == 0 ? element : add(Op::kExpand, {element}, {type.shape}, site);
}

Handle Builder::iota(Type type, int64_t dim, Site site) {
  return add(Op::kIota, {}, {type.dtype, std::move(type.shape), dim}, site);
}

Handle Builder::size(Dim value, Site site) { return add(Op::kSize, {}, {std::move(value)}, site); }

Handle Builder::size_as(const Dim& value, DType dtype, Site site) {
  if (value.is_constant()) return scalar(value.constant(), dtype, site);
  const Handle wide = size(value, site);
  return dtype == kInt64 ? wide : add(Op::kConvert, {wide}, {dtype}, site);
}

Handle Builder::add(Op op, const Handles& operands, std::vector<Attribute> attributes, Site site) {
  return add_multiple(op, operands, std::move(attributes), 1, site)[0];
}

Handles Builder::add_multiple(Op op, const Handles& operands, std::vector<Attribute> attributes,
                              int64_t result_count, Site site) {
  if (!status_.ok()) return Handles(result_count, Handle(this, {}));
  const absl::StatusOr<NodePtr> node = make_node(op, operands, std::move(attributes));
  if (!node.ok()) return Handles(result_count, fail(node.status(), site));
  ++node_count_;
  if (!traced_nodes_.empty()) traced_nodes_.back().push_back(*node);
  return handles_of(results_of(*node));
}

Handles Builder::handles_of(std::span<const Value> values) {
  Handles handles;
  for (const Value& value : values) handles.emplace_back(this, value);
  return handles;
}

Handles Builder::call(const Graph& graph, const Handles& arguments, Site site) {
  const auto inline_graph = [&]() -> absl::StatusOr<Values> {
    LAZULI_RETURN_IF_ERROR(status_);
    LAZULI_ASSIGN_OR_RETURN(const Values values, values_of(arguments, "argument"));
    LAZULI_ASSIGN_OR_RETURN(const SymbolMap symbols, match_symbols(graph, values));
    return replay(graph, values, [&](const NodePtr& node, Values operands) {
      absl::StatusOr<Values> results = substitute_symbols(node, std::move(operands), symbols);
      if (results.ok() && !traced_nodes_.empty()) traced_nodes_.back().push_back(results->front().node);
      return results;
    });
  };
  const absl::StatusOr<Values> outputs = inline_graph();
  if (outputs.ok()) return handles_of(*outputs);
  return Handles(graph.outputs().size(), fail(invalid("call: %s", outputs.status().message()), site));
}

Builder::Trace Builder::trace(std::span<const Type> argument_types,
                              absl::FunctionRef<Handles(const Handles&)> function, Site site) {
  traced_nodes_.emplace_back();
  const absl::Cleanup close = [this] { traced_nodes_.pop_back(); };
  Trace trace;
  for (const Type& type : argument_types) {
    trace.arguments.push_back(add_parameter(std::ssize(trace.arguments), type, {}, site));
  }
  trace.results = function(trace.arguments);
  if (const absl::StatusOr<Values> results = values_of(trace.results, "result"); !results.ok())
    fail(results.status(), site);
  trace.nodes = std::move(traced_nodes_.back());
  return trace;
}

Handle Builder::fail(const absl::Status& error, Site site) {
  if (status_.ok()) {
    cause_ = error;
    status_ =
        absl::Status(error.code(), absl::StrCat(site.file_name(), ":", site.line(), ": ", error.message()));
    if (fail_immediately_) throw std::invalid_argument(std::string(status_.message()));
  }
  return {this, {}};
}

absl::StatusOr<Type> Builder::type_of(const Handle& handle) const {
  LAZULI_RETURN_IF_ERROR(status_);
  if (!handle.valid()) return invalid("the handle is invalid");
  return handle.type();
}

absl::StatusOr<GraphPtr> Builder::build(const Handles& outputs, std::span<const std::string> names) const {
  LAZULI_RETURN_IF_ERROR(status_);
  LAZULI_ASSIGN_OR_RETURN(const Values values, values_of(outputs, "output"));
  if (!names.empty() && names.size() != values.size()) {
    return invalid("there are %d outputs but %d names", values.size(), names.size());
  }
  std::vector<Output> named;
  for (size_t i = 0; i < values.size(); ++i) named.push_back({values[i], names.empty() ? "" : names[i]});
  return Graph::make(parameters_, std::move(named));
}

}  // namespace lazuli::ir
