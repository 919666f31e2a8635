// A product with several uses stays whole. Were it rounded for one use and fused into another, then
// x * s - max(x * s) would not be 0 at the maximum.
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "lazuli/compiler/passes/passes.h"
#include "lazuli/compiler/passes/rules/match.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/rewrite.h"
#include "lazuli/runtime/status.h"

namespace lazuli::passes {
namespace {

using namespace ir;

class Contraction {
 public:
  explicit Contraction(const Graph& graph) {
    for (const NodePtr& node : graph.nodes()) {
      for (const Value& operand : node->operands()) count_use(operand);
    }
    for (const Output& output : graph.outputs()) count_use(output.value);
  }

  absl::StatusOr<Values> rewrite_node(const NodePtr& node, Values operands) {
    std::optional<Handle> result;
    if (node->op() == Op::kReduce && node->combiner() == Combiner::kAdd)
      result = form_dot(*node, operands[0]);
    if (node->op() == Op::kAdd || node->op() == Op::kSub) result = form_fma(*node, operands);
    LAZULI_RETURN_IF_ERROR(builder_.status());
    if (result && result->type() == node->type()) return Values{result->value()};
    return keep_node(node, std::move(operands));
  }

 private:
  void count_use(const Value& value) {
    if (value.node->op() == Op::kMul || value.node->op() == Op::kSelect) ++uses_[value.node.get()];
  }

  bool is_lone(Op op, const Value& value) const {
    return value.node->op() == op && uses_.at(value.node.get()) == 1;
  }
  bool is_lone_product(const Value& value) const { return is_lone(Op::kMul, value); }

  // select(mask, a * b, 0)
  bool is_lone_masked_product(const Value& value) const {
    if (!is_lone(Op::kSelect, value) || !is_lone_product(value.node->operand(1))) return false;
    const std::optional<Scalar> other = uniform_constant(value.node->operand(2));
    return other && other->to_double() == 0;
  }

  Handle factor(const Value& product, int64_t i) { return {&builder_, product.node->operand(i)}; }

  Handle negate(const Handle& x) {
    const std::optional<Scalar> constant = uniform_constant(x.value());
    return constant ? builder_.full(-constant->to_double(), x.type()) : neg(x);
  }

  std::optional<Handle> form_dot(const Node& sum, const Value& terms) {
    const bool is_masked = is_lone_masked_product(sum.operand(0));
    if (!is_masked && !is_lone_product(sum.operand(0))) return std::nullopt;
    const Value& product = is_masked ? terms.node->operand(1) : terms;
    Handle a = factor(product, 0);
    Handle b = factor(product, 1);
    if (a.rank() == 0 || a.shape() != b.shape() || a.dtype() == kBool) return std::nullopt;
    // Both factors are masked, so that an infinity in one cannot spread.
    if (is_masked) {
      const Handle mask(&builder_, terms.node->operand(0));
      a = select(mask, a, 0);
      b = select(mask, b, 0);
    }
    const Ints& contracted = sum.ints(Attr::kDims);
    const Ints batch = other_dims(a.rank(), contracted);
    return dot(a, b, {batch, batch, contracted, contracted});
  }

  std::optional<Handle> form_fma(const Node& node, const Values& operands) {
    if (!accepts(Op::kFma, node.type().dtype)) return std::nullopt;
    for (const int side : {1, 0}) {
      // A scalar product is computed once, not for each element.
      if (!is_lone_product(node.operand(side)) || operands[side].type().rank() != node.type().rank())
        continue;
      Handle a = factor(operands[side], 0);
      Handle b = factor(operands[side], 1);
      Handle addend(&builder_, operands[1 - side]);
      if (node.op() == Op::kSub) {
        Handle& negated = side == 0 ? addend : a.rank() == 0 ? a : b;
        negated = negate(negated);
      }
      return builder_.add(Op::kFma, {a, b, addend});
    }
    return std::nullopt;
  }

  Builder builder_;
  absl::flat_hash_map<const Node*, int64_t> uses_;
};

}  // namespace

absl::StatusOr<GraphPtr> contract_products(const Graph& graph) {
  Contraction contraction(graph);
  return rewrite(graph, [&](const NodePtr& node, Values operands) {
    return contraction.rewrite_node(node, std::move(operands));
  });
}

absl::StatusOr<GraphPtr> form_dots(const Graph& graph) {
  Contraction contraction(graph);
  return rewrite(graph, [&](const NodePtr& node, Values operands) {
    return node->op() == Op::kReduce ? contraction.rewrite_node(node, std::move(operands))
                                     : keep_node(node, std::move(operands));
  });
}

}  // namespace lazuli::passes
