#include <algorithm>

#include "lazuli/lowering/plan/blocks.h"
#include "lazuli/lowering/plan/element.h"
#include "lazuli/lowering/plan/fusion.h"
#include "lazuli/lowering/plan/loops.h"

namespace lazuli::plan {
namespace {

class StepBuilder : ElementBuilder {
 public:
  StepBuilder(Workspace& workspace, const ir::Graph& graph, const BlockInputs& inputs)
      : ElementBuilder(workspace.exprs, workspace.target.has_fma()),
        workspace_(workspace),
        stored_(choose_stored_nodes(graph)) {
    for (const ir::NodePtr& node : graph.nodes()) {
      if (node->op() == Op::kParameter) {
        buffers_[node.get()] = {inputs.parameters[node->integer(ir::Attr::kNumber)]};
      } else if (const auto found = stored_.find(node.get()); found != stored_.end()) {
        add_stored(*node, found->second);
      }
      if (node->op() == Op::kCheck) add_check(*node);
    }
    for (const ir::Output& output : graph.outputs()) block.results.push_back(buffer_of(output.value));
  }

  Block block;

 private:
  ExprRef read(const ir::Value& value, const Shape& position) override {
    const ir::Node& node = *value.node;
    const bool is_source = node.operands().empty() && can_inline(node);
    if (const auto found = buffers_.find(&node); found != buffers_.end() && !is_source) {
      return workspace_.load(found->second[value.result], flatten(position, value.shape()));
    }
    const auto key = std::pair(&node, position);
    if (const auto found = elements_.find(key); found != elements_.end()) return found->second[value.result];
    ExprList results = element(node, position);
    return elements_.emplace(key, std::move(results)).first->second[value.result];
  }

  BufferId buffer_of(const ir::Value& value) const {
    const ir::Value root = same_bytes(value);
    return buffers_.at(root.node.get())[root.result];
  }

  std::vector<BufferId> buffers_of(std::span<const ir::Value> values) const {
    std::vector<BufferId> buffers;
    for (const ir::Value& value : values) buffers.push_back(buffer_of(value));
    return buffers;
  }

  BufferId next_buffer() const { return static_cast<BufferId>(workspace_.buffers.size()); }

  void add_stored(const ir::Node& node, std::string_view reason) {
    std::vector<BufferId> results;
    for (const ir::Type& type : node.types()) {
      const std::string why = std::string(ir::info(node.op()).name) + ": " + std::string(reason);
      results.push_back(workspace_.new_buffer(type.dtype, type.element_count(), why));
      workspace_.buffers.back().node = &node;
    }
    switch (node.op()) {
      case Op::kConstant:
        workspace_.buffers[results.front()].home = BufferInfo::Home::kConstant;
        workspace_.buffers[results.front()].literal = node.literal();
        break;
      case Op::kWhile:
        add_while(node, results);
        break;
      case Op::kCase:
        add_case(node, results);
        break;
      case Op::kSort: {
        const Shape& shape = node.operand(0).shape();
        const Shape sizes = {product(std::span(shape).first(shape.size() - 1)), shape.back(),
                             node.type().shape.back()};
        block.steps.push_back({.kind = Step::Kind::kSort,
                               .operands = buffers_of(node.operands()),
                               .results = results,
                               .sizes = sizes});
        break;
      }
      default:
        add_kernel(node, results);
    }
    buffers_[&node] = std::move(results);
  }

  void add_kernel(const ir::Node& node, const std::vector<BufferId>& results) {
    if (node.type().element_count() == 0) return;
    elements_.clear();
    if (has_vanishing_part(node)) return add_parts(node, results.front());
    Step step = store(node, results);
    for (int64_t i = 0; i < target_count(node); ++i)
      step.seeds.push_back({results[i], buffer_of(node.operand(i))});
    if (extent_of(step.stages.front().loops) == 0) step.stages.front().writes.clear();
    block.steps.push_back(std::move(step));
  }

  // Each part gets a stage of its own, which does not run when it is empty.
  void add_parts(const ir::Node& node, BufferId result) {
    const auto new_version = [&] {
      return workspace_.new_buffer(node.type().dtype, node.type().element_count(),
                                   "it is filled part by part");
    };
    const bool is_pad = node.op() == Op::kPad;
    BufferId before = new_version();
    if (is_pad) block.steps.push_back(kernel_step(fill(node, before)));
    Shape start = is_pad ? node.indices(ir::Attr::kLow) : Shape(node.type().rank(), 0);
    for (const ir::Value& part : parts_of(node)) {
      const BufferId after = &part == &parts_of(node).back() ? result : new_version();
      elements_.clear();
      block.steps.emplace_back(kernel_step(place(node, part, start, after))).seeds = {{after, before}};
      before = after;
      if (!is_pad) start[node.integer(ir::Attr::kDim)] += part.shape()[node.integer(ir::Attr::kDim)];
    }
  }

  void add_check(const ir::Node& node) {
    block.steps.push_back({.kind = Step::Kind::kCheck,
                           .operands = buffers_of(node.operands().subspan(1)),
                           .message = node.message()});
  }

  void add_while(const ir::Node& node, std::vector<BufferId>& state) {
    const ir::Graph& body = *node.bodies()[1];
    Step step{.kind = Step::Kind::kWhile};
    BlockInputs inputs{.is_loop_body = true};
    for (size_t i = 0; i < state.size(); ++i) {
      const BufferId initial = buffer_of(node.operand(i));
      if (same_bytes(body.outputs()[i].value) == body.parameters()[i].value) {
        state[i] = step.operands.emplace_back(initial);
      } else {
        step.seeds.push_back({step.results.emplace_back(state[i]), initial});
        inputs.writable.insert(state[i]);
        // Only there can it stay in registers from turn to turn.
        if (BufferInfo& buffer = workspace_.buffers[state[i]]; buffer.fits_on_stack())
          buffer.home = BufferInfo::Home::kLocal;
      }
    }
    inputs.parameters = inputs.replaced = state;
    step.blocks.push_back(lower_block(workspace_, *node.bodies()[0], {.parameters = state}));
    const BufferId first_local = next_buffer();
    place_results(workspace_, step.blocks.emplace_back(lower_block(workspace_, body, inputs)), state,
                  first_local, true);
    for (const auto& [current, next] : step.blocks.back().swaps) step.results.push_back(next);
    block.steps.push_back(std::move(step));
  }

  void add_case(const ir::Node& node, const std::vector<BufferId>& results) {
    Step step{.kind = Step::Kind::kCase, .operands = buffers_of(node.operands()), .results = results};
    for (const ir::GraphPtr& branch : node.bodies()) {
      const BufferId first_local = next_buffer();
      step.blocks.push_back(
          lower_block(workspace_, *branch, {.parameters = buffers_of(node.operands().subspan(1))}));
      place_results(workspace_, step.blocks.back(), results, first_local, false);
    }
    block.steps.push_back(std::move(step));
  }

  Workspace& workspace_;
  StoredNodes stored_;
  absl::flat_hash_map<const ir::Node*, std::vector<BufferId>> buffers_;
  absl::flat_hash_map<std::pair<const ir::Node*, Shape>, ExprList> elements_;
};

}  // namespace

Block form_steps(Workspace& workspace, const ir::Graph& graph, const BlockInputs& inputs) {
  return StepBuilder(workspace, graph, inputs).block;
}

Block lower_block(Workspace& workspace, const ir::Graph& graph, BlockInputs inputs) {
  inputs.first_local = static_cast<BufferId>(workspace.buffers.size());
  Block block = form_steps(workspace, graph, inputs);
  privatize_scatters(workspace, block);
  straighten_operands(workspace, block);
  split_long_reductions(workspace, block);
  order_steps(workspace, block, inputs);
  resolve_seeds(workspace, block, inputs);
  detach_small_reads(workspace, block, inputs);
  for (Step& step : block.steps) {
    for (Stage& stage : step.stages) split_at_divisions(workspace.exprs, stage);
  }
  group_stages(workspace, block);
  reuse_operands(workspace, block, inputs);
  return block;
}

}  // namespace lazuli::plan
