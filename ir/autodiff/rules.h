// The gradients of the primitives.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string_view>

#include "lazuli/ir/autodiff.h"
#include "lazuli/ir/ops.h"

namespace lazuli::ir::autodiff {

// The values that depend on the inputs. They are floats, or integers made from the bits of such floats, which
// are followed so that turning them back is an error rather than a gradient of 0.
class ActiveValues {
 public:
  // `nodes` are in post-order.
  ActiveValues(std::span<const Value> inputs, std::span<const NodePtr> nodes);

  bool contains(const Value& value) const { return values_.contains(value); }

 private:
  absl::flat_hash_set<Value> values_;
};

// For each value, the sum of the gradients that its users have given it so far.
class Sums {
 public:
  Gradient find(const Value& value) const;
  Gradient take(const Value& value);
  // Sums the gradient over the dims along which the value was broadcast to it.
  void add(const Value& value, const Handle& gradient);

 private:
  absl::flat_hash_map<Value, Handle> sums_;
};

// One node, as its rule sees it. At least one result has a gradient, and one operand wants one.
class Step {
 public:
  Step(Builder& builder, const NodePtr& node, Gradients gradients, const ActiveValues& active, Sums& sums)
      : builder_(builder), node_(node), gradients_(std::move(gradients)), active_(active), sums_(sums) {}

  Builder& builder() const { return builder_; }
  const Node& node() const { return *node_; }
  Handle operand(int64_t i) const { return {&builder_, node_->operand(i)}; }
  Handles operands(int64_t first) const;
  Handle result(int i = 0) const { return {&builder_, {node_, i}}; }
  Handles results() const;
  const Gradients& gradients() const { return gradients_; }
  // Zeros if that result has none.
  Handle gradient(int i = 0) const;

  bool wants(int64_t i) const { return active_.contains(node_->operand(i)); }
  // These do nothing unless the operand wants a gradient.
  void give(int64_t i, const Gradient& gradient);
  void give(int64_t i, absl::FunctionRef<Handle()> gradient);
  // For a gradient that touches few elements: `add` gets the operand's sum so far, and gives the new one.
  void add_into(int64_t i, absl::FunctionRef<Handle(const Handle& sum)> add);
  bool has_sum(int64_t i) const { return sums_.find(node_->operand(i)).has_value(); }

  // Fails the builder, naming the op.
  void refuse(std::string_view reason);

 private:
  Builder& builder_;
  const NodePtr& node_;
  Gradients gradients_;
  const ActiveValues& active_;
  Sums& sums_;
};

void pull_back_elementwise(Step& step);
void pull_back_view(Step& step);
void pull_back_update(Step& step);
void pull_back_indexing(Step& step);
void pull_back_reduction(Step& step);
void pull_back_control(Step& step);
void pull_back_while(Step& step);

inline Handle zeros_like(const Handle& x) { return x.builder().full(0, x.type()); }
inline Handle or_zeros(const Gradient& gradient, const Handle& x) {
  return gradient ? *gradient : zeros_like(x);
}
Handles or_zeros(const Gradients& gradients, const Handles& xs);

// Each element's position in row-major order, in the narrowest dtype that holds it.
Handle serial_numbers(const Handle& x);

// A nested graph's outputs on these arguments. Unlike Builder::call, it keeps the symbols as they are.
Handles inline_body(Builder& builder, const Graph& body, const Handles& arguments);

}  // namespace lazuli::ir::autodiff
