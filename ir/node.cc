#include "lazuli/ir/node.h"

#include <cstdlib>

#include "lazuli/ir/encoder.h"
#include "lazuli/ir/format.h"
#include "lazuli/ir/inference/inference.h"
#include "lazuli/ir/literal.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli::ir {
namespace {

// The result types follow from what is hashed here.
uint64_t hash_of(const Node& node) {
  Encoder encoder(Encoder::Detail::kSummary);
  encoder.add_operation(node);
  for (const Value& operand : node.operands()) {
    encoder.add_integer(operand.node->hash());
    encoder.add_integer(operand.result);
  }
  return encoder.hash();
}

}  // namespace

std::string Type::to_string() const { return absl::StrFormat("%s%s", dtype, shape); }

absl::StatusOr<NodePtr> Node::make(Op op, std::vector<Value> operands, std::vector<Attribute> attributes) {
  struct Constructible : Node {};
  const std::shared_ptr<Node> node = std::make_shared<Constructible>();
  node->op_ = op;
  node->operands_ = std::move(operands);
  node->attributes_ = std::move(attributes);
  Inference inference(*node, node->types_, node->requirements_);
  if (const absl::Status status = inference.run(); !status.ok()) return in_op(op, status);
  node->hash_ = hash_of(*node);
  return NodePtr(node);
}

absl::StatusOr<NodePtr> Node::clone(std::vector<Value> operands) const {
  return make(op_, std::move(operands), attributes_);
}

// The outermost destructor on a thread releases the operands of all the others, so a long chain needs no
// stack.
Node::~Node() {
  thread_local Values* unreleased = nullptr;
  if (unreleased != nullptr) {
    for (Value& operand : operands_) unreleased->push_back(std::move(operand));
    return;
  }
  unreleased = &operands_;
  while (!operands_.empty()) {
    const NodePtr last = std::move(operands_.back().node);
    operands_.pop_back();
  }
  unreleased = nullptr;
}

const Attribute& Node::attribute(Attr name) const {
  const std::span<const Attr> names = info(op_).attributes;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return attributes_[i];
  }
  absl::FPrintF(stderr, "lazuli: internal error: %s has no attribute %s\n", info(op_).name, name_of(name));
  std::abort();
}

Values results_of(const NodePtr& node) {
  Values results;
  for (int i = 0; i < std::ssize(node->types()); ++i) results.push_back({node, i});
  return results;
}

std::optional<Dim> size_value(const Value& value) {
  const Node& node = *value.node;
  if (!is_integer(value.dtype()) || !value.shape().empty()) return std::nullopt;
  if (node.op() == Op::kSize) return node.index(Attr::kValue);
  if (node.op() == Op::kConstant) return element_of(node.literal()).to_int();
  if (node.op() == Op::kParameter && !node.indices(Attr::kSize).empty()) return node.indices(Attr::kSize)[0];
  return std::nullopt;
}

}  // namespace lazuli::ir
