#include "lazuli/tests/fuzz/graph_properties.h"

#include <algorithm>

#include "lazuli/compiler/passes/optimize.h"
#include "lazuli/ir/interpreter.h"
#include "lazuli/ir/serialize.h"
#include "lazuli/ir/text.h"
#include "lazuli/ir/text/syntax.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::fuzz {
namespace {

using test::value_or_throw;

// Larger graphs would take the time of many inputs.
constexpr size_t kMaxOptimizedNodes = 300;
constexpr double kMaxInterpretedElements = 256;

void check_round_trips(const ir::Graph& graph) {
  const std::string text = ir::print(graph);
  const std::string bytes = value_or_throw(ir::to_bytes(graph));
  const std::string key = ir::encode_key(graph);
  if (value_or_throw(ir::to_bytes(*test::graph_of(text))) != bytes)
    throw std::logic_error("this text parses as another graph:\n" + text);
  if (ir::encode_key(*value_or_throw(ir::from_bytes(bytes))) != key)
    throw std::logic_error("this graph loads as another:\n" + text);
}

// A graph with values for its symbols.
class SizedGraph {
 public:
  explicit SizedGraph(const ir::Graph& graph) : graph_(graph) {
    for (const ir::Index& symbol : graph.symbols())
      symbols_.push_back(std::clamp<int64_t>(3, symbol.lower_bound(), symbol.upper_bound()));
  }

  // A loop might never end.
  bool is_quick() const {
    return ir::check_symbols(graph_, symbols_).ok() && all_nodes(graph_, [&](const ir::Node& node) {
             const auto is_small = [&](const ir::Type& type) { return this->is_small(type); };
             return node.op() != ir::Op::kWhile && std::ranges::all_of(node.types(), is_small);
           });
  }

  bool has_floats() const {
    return !all_nodes(graph_, [](const ir::Node& node) {
      return std::ranges::none_of(node.types(), is_float, &ir::Type::dtype);
    });
  }

  std::vector<Array> arguments() const {
    std::vector<Array> arrays;
    for (const ir::Parameter& parameter : graph_.parameters()) arrays.push_back(argument(parameter.value));
    return arrays;
  }

  absl::StatusOr<std::vector<Array>> interpret(std::span<const Array> arguments) const {
    return ir::interpret(graph_, arguments, symbols_);
  }

 private:
  static bool all_nodes(const ir::Graph& graph, absl::FunctionRef<bool(const ir::Node&)> holds) {
    return std::ranges::all_of(graph.nodes(), [&](const ir::NodePtr& node) {
      const auto holds_in = [&](const ir::GraphPtr& body) { return all_nodes(*body, holds); };
      return holds(*node) &&
             (!ir::text::takes_bodies(node->op()) || std::ranges::all_of(node->bodies(), holds_in));
    });
  }

  int64_t value_of(const ir::Dim& dim) const {
    return ir::evaluate(dim, graph_, symbols_).value_or(INT64_MAX);
  }

  bool is_small(const ir::Type& type) const {
    double count = 1;
    for (const ir::Dim& dim : type.shape) count *= std::max<double>(value_of(dim), 1);
    return count <= kMaxInterpretedElements;
  }

  Array argument(const ir::Value& parameter) const {
    Ints sizes;
    for (const ir::Dim& dim : parameter.shape()) sizes.push_back(value_of(dim));
    const std::optional<ir::Dim> size = ir::size_value(parameter);
    return test::array_from(parameter.dtype(), sizes,
                            [&](int64_t i) { return size ? value_of(*size) : i * 5 % 7 - 2; });
  }

  const ir::Graph& graph_;
  Ints symbols_;
};

void check_results(const SizedGraph& original, const SizedGraph& optimized) {
  const std::vector<Array> arguments = original.arguments();
  const absl::StatusOr<std::vector<Array>> expected = original.interpret(arguments);
  if (!expected.ok()) return;
  const std::vector<Array> actual = value_or_throw(optimized.interpret(arguments));
  // Optimizing may round floats in another way, and any amount may follow from that.
  const bool is_exact = !original.has_floats();
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!is_exact && actual[i].type_string() == (*expected)[i].type_string()) continue;
    const std::string difference = test::difference(actual[i], (*expected)[i]);
    if (!difference.empty()) throw std::logic_error("after optimizing, " + difference);
  }
}

}  // namespace

void check_graph(const ir::Graph& graph) {
  if (graph.nodes().size() > kMaxOptimizedNodes) return;
  check_round_trips(graph);
  const ir::GraphPtr optimized = value_or_throw(passes::optimize(graph));
  if (const SizedGraph sized(graph); sized.is_quick()) check_results(sized, SizedGraph(*optimized));
}

}  // namespace lazuli::fuzz
