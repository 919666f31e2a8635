#include "lazuli/compiler/lazy/gradients/gradient_ir.h"

#include "lazuli/ir/ops.h"

namespace lazuli::lazy {
namespace {

// A recipe may derive a dim that the recorded numbers give as a symbol of its own.
ir::Handle spelled_like(const ir::Handle& x, const ir::Handle& model) {
  return ir::slice(x, ir::Shape(model.rank(), 0), model.shape());
}

}  // namespace

GradientIr::GradientIr(const Recipe& recipe, const Inputs& in, std::span<const bool> wanted)
    : builder_(in.builder) {
  for (int64_t i = 0; i < std::ssize(in.operands); ++i) {
    add_leaf(in.operands[i]);
    if (!wanted[i]) continue;
    wanted_.push_back(i);
    inputs_.push_back(leaves_[i]);
  }
  const bool kept_rules = builder_.keeps_gradient_rules();
  builder_.keep_gradient_rules();
  results_ = recipe.build_results(
      {builder_, leaves_, in.attributes, in.sizes, in.bodies, in.dtype, in.name, in.example});
  builder_.keep_gradient_rules(kept_rules);
}

bool GradientIr::is_differentiable() const { return ir::is_differentiable(results_[0], inputs_, leaves_); }

ir::Gradients GradientIr::pull_back(const ir::Gradient& result, const ir::Gradients& given,
                                    const ir::Gradients& sums) {
  ir::Handles outputs;
  ir::Gradients seeds;
  const auto seed = [&](const ir::Handle& output, const ir::Gradient& gradient) {
    if (!gradient) return;
    outputs.push_back(output);
    seeds.emplace_back(add_leaf(spelled_like(*gradient, output)));
  };
  for (size_t k = 0; k < given.size() && k < results_.size(); ++k) seed(results_[k], given[k]);
  for (size_t k = 0; k < wanted_.size(); ++k) seed(inputs_[k], sums[wanted_[k]]);
  const ir::Gradients of_inputs = ir::backpropagate(outputs, seeds, inputs_, leaves_);

  ir::Gradients gradients(sums.size());
  if (!builder_.status().ok()) return gradients;
  for (size_t k = 0; k < wanted_.size(); ++k) gradients[wanted_[k]] = of_inputs[k];
  const ir::Value& first = results_[0].value();
  const bool replaces_result =
      result && first.node->types().size() == 1 &&
      replaced_.try_emplace(first, spelled_like(*result, results_[0]).value()).second;
  remove_leaves(gradients);
  reads_result_ = replaces_result && read_.contains(first);
  return gradients;
}

// Operands may be equal, or computed from each other. A node of its own keeps each apart for now.
ir::Handle GradientIr::add_leaf(const ir::Handle& value) {
  const ir::Handle leaf = leaves_.emplace_back(ir::barrier(value));
  replaced_[leaf.value()] = value.value();
  return leaf;
}

void GradientIr::remove_leaves(ir::Gradients& gradients) {
  ir::Values roots;
  for (const ir::Gradient& gradient : gradients) {
    if (gradient) roots.push_back(gradient->value());
  }
  absl::flat_hash_set<const ir::Node*> leaves;
  for (const auto& [leaf, value] : replaced_) leaves.insert(leaf.node.get());
  const std::vector<ir::NodePtr> nodes =
      ir::post_order(roots, [&](const ir::Node& node) { return !leaves.contains(&node); });
  read_.insert(roots.begin(), roots.end());
  for (const ir::NodePtr& node : nodes) read_.insert(node->operands().begin(), node->operands().end());

  if (const absl::Status status = ir::rewrite_nodes(nodes, replaced_, ir::keep_node); !status.ok()) {
    builder_.fail(status);
    return;
  }
  for (ir::Gradient& gradient : gradients) {
    if (gradient) gradient = ir::Handle(&builder_, replaced_.at(gradient->value()));
  }
}

}  // namespace lazuli::lazy
