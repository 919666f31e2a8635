#include "lazuli/ir/graph.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>

#include "lazuli/ir/encoder.h"
#include "lazuli/ir/format.h"

namespace lazuli::ir {
namespace {

// Gathers the symbols and requirements of a graph's nodes, each once.
class SymbolFacts {
 public:
  void add_node(const Node& node) {
    for (const Attribute& attribute : node.attributes()) add_attribute(attribute);
    for (const Requirement& requirement : node.requirements()) add_requirement(requirement);
    for (const Type& type : node.types()) add_size_limit(type.shape);
  }

  const absl::Status& status() const { return status_; }
  int nested_depth() const { return nested_depth_; }
  std::vector<Requirement> take_requirements() { return std::move(requirements_); }

  std::vector<Index> symbols() const {
    std::vector<Index> sorted;
    for (const auto& [name, atom] : symbols_) sorted.emplace_back(atom);
    return sorted;
  }

 private:
  void add_attribute(const Attribute& attribute) {
    if (const auto* index = std::get_if<Index>(&attribute)) add_symbols(*index);
    if (const auto* shape = std::get_if<Shape>(&attribute)) {
      for (const Index& index : *shape) add_symbols(index);
    }
    if (const auto* bodies = std::get_if<Bodies>(&attribute)) {
      for (const GraphPtr& body : *bodies) add_body(*body);
    }
  }

  void add_body(const Graph& body) {
    nested_depth_ = std::max(nested_depth_, body.depth());
    for (const Index& symbol : body.symbols()) add_symbols(symbol);
    for (const Requirement& requirement : body.requirements()) add_requirement(requirement);
  }

  void add_symbols(const Index& index) {
    index.for_each_leaf([&](const AtomPtr& symbol) {
      const Atom& known = *symbols_.try_emplace(symbol->name, symbol).first->second;
      if (known.first == symbol->first && known.second == symbol->second) return;
      status_.Update(
          invalid("the symbol %s has the bounds [%s, %s] and also [%s, %s]; give each symbol its own name",
                  known.name, known.first, known.second, symbol->first, symbol->second));
    });
  }

  void add_requirement(const Requirement& requirement) {
    if (slacks_.insert(requirement.slack).second) requirements_.push_back(requirement);
  }

  void add_size_limit(const Shape& shape) {
    if (std::ranges::all_of(shape, &Index::is_constant) || !shapes_.insert(shape).second) return;
    const Index count = product(shape);
    if (count.upper_bound() <= kMaxExtent) return;
    add_requirement({kMaxExtent - count, absl::StrFormat("the element count of %s overflows", shape)});
  }

  absl::Status status_;
  std::map<std::string, AtomPtr> symbols_;
  absl::flat_hash_set<Index> slacks_;
  absl::flat_hash_set<Shape> shapes_;
  std::vector<Requirement> requirements_;
  int nested_depth_ = 0;
};

absl::Status check_signature(std::span<const Parameter> parameters, std::span<const Output> outputs) {
  for (int64_t i = 0; i < std::ssize(parameters); ++i) {
    const Value& value = parameters[i].value;
    if (!value.exists() || value.node->op() != Op::kParameter || value.node->integer(Attr::kNumber) != i) {
      return invalid("parameter %d must be a parameter node with that number", i);
    }
    const int next_value = parameters[i].next_value;
    if (next_value < -1 || next_value >= std::ssize(outputs)) {
      return invalid("parameter %d is donated to output %d, but the output count is %d", i, next_value,
                     outputs.size());
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].value.exists()) return invalid("output %d is no result of a node", i);
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<NodePtr> post_order(std::span<const Value> roots, absl::FunctionRef<bool(const Node&)> include) {
  struct Visit {
    const NodePtr* node;
    size_t next_operand;
  };
  std::vector<NodePtr> order;
  std::vector<Visit> path;
  absl::flat_hash_set<const Node*> seen;
  const auto enter = [&](const NodePtr& node) {
    if (seen.insert(node.get()).second && include(*node)) path.push_back({&node, 0});
  };
  for (const Value& root : roots) {
    enter(root.node);
    while (!path.empty()) {
      Visit& visit = path.back();
      const std::span<const Value> operands = (*visit.node)->operands();
      if (visit.next_operand < operands.size()) {
        enter(operands[visit.next_operand++].node);
      } else {
        order.push_back(*visit.node);
        path.pop_back();
      }
    }
  }
  return order;
}

absl::StatusOr<GraphPtr> Graph::make(std::vector<Parameter> parameters, std::vector<Output> outputs,
                                     std::vector<SizeAssertion> assertions) {
  LAZULI_RETURN_IF_ERROR(check_signature(parameters, outputs));
  Values roots;
  for (const Parameter& parameter : parameters) roots.push_back(parameter.value);
  for (const Output& output : outputs) roots.push_back(output.value);

  struct Constructible : Graph {};
  const std::shared_ptr<Graph> graph = std::make_shared<Constructible>();
  graph->nodes_ = post_order(roots, [](const Node&) { return true; });
  SymbolFacts facts;
  for (size_t i = 0; i < graph->nodes_.size(); ++i) {
    const Node& node = *graph->nodes_[i];
    if (i >= parameters.size() && node.op() == Op::kParameter) {
      return invalid("the outputs need a parameter %s of another graph or body", node.type());
    }
    facts.add_node(node);
  }
  LAZULI_RETURN_IF_ERROR(facts.status());
  graph->depth_ = facts.nested_depth() + 1;
  if (graph->depth_ > kMaxNesting) return invalid("bodies nest deeper than the limit of %d", kMaxNesting);
  graph->parameters_ = std::move(parameters);
  graph->outputs_ = std::move(outputs);
  graph->assertions_ = std::move(assertions);
  graph->symbols_ = facts.symbols();
  graph->requirements_ = facts.take_requirements();

  Encoder encoder(Encoder::Detail::kSummary);
  encoder.add_graph(*graph);
  graph->hash_ = encoder.hash();
  return GraphPtr(graph);
}

std::string encode_key(const Graph& graph) {
  Encoder encoder(Encoder::Detail::kFull);
  encoder.add_graph(graph);
  return encoder.take_bytes();
}

}  // namespace lazuli::ir
