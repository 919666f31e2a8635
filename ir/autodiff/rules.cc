#include "lazuli/ir/autodiff/rules.h"

#include <algorithm>

#include "lazuli/ir/format.h"
#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops/nesting.h"
#include "lazuli/ir/rewrite.h"

namespace lazuli::ir::autodiff {
namespace {

Handle summed_to(const Handle& gradient, const Shape& shape) {
  const int64_t added = gradient.rank() - std::ssize(shape);
  if (added < 0) {
    return gradient.builder().fail(
        invalid("the gradient %s does not fit the shape %s", gradient.type(), shape));
  }
  Ints dims = dim_range(0, added);
  for (int64_t d = added; d < gradient.rank(); ++d) {
    if (shape[d - added] == 1 && gradient.shape()[d] != 1) dims.push_back(d);
  }
  if (!dims.empty()) return reshape(reduce(gradient, dims, Combiner::kAdd), shape);
  // Equal symbolic dims can be spelled differently.
  return gradient.shape() == shape ? gradient : slice(gradient, Shape(shape.size(), 0), shape);
}

}  // namespace

ActiveValues::ActiveValues(std::span<const Value> inputs, std::span<const NodePtr> nodes)
    : values_(inputs.begin(), inputs.end()) {
  for (const NodePtr& node : nodes) {
    if (node->op() == Op::kStopGradient && node->message().empty()) continue;
    bool reads_active = false;
    bool reads_bits = false;
    for (const Value& operand : node->operands()) {
      if (!contains(operand)) continue;
      reads_active = true;
      reads_bits |= node->op() == Op::kBitcast || !is_float(operand.dtype());
    }
    for (const Value& result : results_of(node)) {
      const bool holds_bits = reads_bits && is_integer(result.dtype()) && node->op() != Op::kSort;
      if (holds_bits || (reads_active && is_float(result.dtype()))) values_.insert(result);
    }
  }
}

Gradient Sums::find(const Value& value) const {
  const auto found = sums_.find(value);
  return found != sums_.end() ? Gradient(found->second) : std::nullopt;
}

Gradient Sums::take(const Value& value) {
  Gradient sum = find(value);
  sums_.erase(value);
  return sum;
}

void Sums::add(const Value& value, const Handle& gradient) {
  if (!is_float(value.dtype())) return;
  const Handle fitted = summed_to(convert(gradient, value.dtype()), value.shape());
  const auto [entry, is_first] = sums_.try_emplace(value, fitted);
  if (!is_first) entry->second = entry->second + fitted;
}

Handles Step::operands(int64_t first) const { return builder_.handles_of(node_->operands().subspan(first)); }

Handles Step::results() const { return builder_.handles_of(results_of(node_)); }

Handle Step::gradient(int i) const { return or_zeros(gradients_[i], result(i)); }

void Step::give(int64_t i, const Gradient& gradient) {
  if (gradient && wants(i)) sums_.add(node_->operand(i), *gradient);
}

void Step::give(int64_t i, absl::FunctionRef<Handle()> gradient) {
  if (wants(i)) give(i, Gradient(gradient()));
}

void Step::add_into(int64_t i, absl::FunctionRef<Handle(const Handle& sum)> add) {
  give(i, [&] { return add(or_zeros(sums_.take(node_->operand(i)), operand(i))); });
}

void Step::refuse(std::string_view reason) { builder_.fail(in_op(node_->op(), invalid("%s", reason))); }

Handles or_zeros(const Gradients& gradients, const Handles& xs) {
  Handles filled;
  for (size_t i = 0; i < xs.size(); ++i) filled.push_back(or_zeros(gradients[i], xs[i]));
  return filled;
}

Handle serial_numbers(const Handle& x) {
  return flat_positions(x.builder(), {position_dtype(x.type().element_count()), x.shape()});
}

Handles inline_body(Builder& builder, const Graph& body, const Handles& arguments) {
  const auto copy = [&](const NodePtr& node, const Values& values) -> absl::StatusOr<Values> {
    const Handles operands = builder.handles_of(values);
    const Handles results =
        builder.add_multiple(node->op(), operands, {node->attributes().begin(), node->attributes().end()},
                             std::ssize(node->types()));
    LAZULI_RETURN_IF_ERROR(builder.status());
    return values_of(results);
  };
  const absl::StatusOr<Values> outputs = replay(body, values_of(arguments), copy);
  if (!outputs.ok()) return Handles(body.outputs().size(), builder.fail(outputs.status()));
  return builder.handles_of(*outputs);
}

}  // namespace lazuli::ir::autodiff
