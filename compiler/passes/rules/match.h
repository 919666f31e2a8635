// What a rule sees of a node.
#pragma once

#include <absl/container/node_hash_map.h>

#include <optional>

#include "lazuli/compiler/passes/rules/affine.h"
#include "lazuli/ir/ops.h"

namespace lazuli::passes {

// What is known of the nodes that simplifying has kept so far.
class Facts {
 public:
  // The node's operands have been added, and the caller keeps it alive.
  void add(const ir::Node& node);

  bool knows(const ir::Node& node) const { return nodes_.contains(&node); }
  // Null if it has no such form.
  const Affine* affine(const ir::Value& value) const;
  // Whether computing it involves a check. A rule must not drop such a value.
  bool can_fail(const ir::Value& value) const { return nodes_.at(value.node.get()).can_fail; }

 private:
  struct Entry {
    bool can_fail = false;
    std::optional<Affine> affine;
  };
  absl::node_hash_map<const ir::Node*, Entry> nodes_;
};

class Match {
 public:
  Match(const ir::NodePtr& node, ir::Builder& builder, const Facts& facts)
      : node_(node), builder_(builder), facts_(facts) {}

  const ir::Node& node() const { return *node_; }
  const ir::NodePtr& shared_node() const { return node_; }
  ir::Op op() const { return node_->op(); }
  const ir::Type& type() const { return node_->type(); }
  ir::Builder& builder() const { return builder_; }
  const Facts& facts() const { return facts_; }

  ir::Handle handle(const ir::Value& value) const { return {&builder_, value}; }
  ir::Handle operand(int64_t i) const { return handle(node_->operand(i)); }
  // The node's op and attributes on other operands.
  ir::Handle remake(const ir::Handles& operands) const;
  // x, expanded to the node's shape if it is a scalar.
  ir::Handle spread(const ir::Handle& x) const;

 private:
  const ir::NodePtr& node_;
  ir::Builder& builder_;
  const Facts& facts_;
};

bool is_commutative(ir::Op op);

// The operand of an expand, or any other value itself.
ir::Value before_expand(const ir::Value& value);
// The value of a scalar constant, or of the expand of one.
std::optional<Scalar> uniform_constant(const ir::Value& value);

ir::Shape without_unit_dims(const ir::Shape& shape);

}  // namespace lazuli::passes
