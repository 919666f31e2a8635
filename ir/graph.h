#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lazuli/ir/node.h"

namespace lazuli::ir {

struct Parameter {
  Value value;  // A parameter node whose number is its position.
  std::string name;
  bool donated = false;  // A run may overwrite its buffer.
  int next_value = -1;   // For a donated parameter, the output that callers feed back into it, if known.
};

struct Output {
  Value value;
  std::string name;
};

// A program's own words for one of the conditions that its parameters' shapes express. They take the place of
// the usual message when the arguments do not fit. Variable n is the n-th of all the arguments' dims.
struct SizeAssertion {
  Index holds;          // 0 or 1.
  std::string message;  // {0}, {1} and so on stand for the details.
  Shape details;
};

// Graphs nest no deeper, so code may recurse into bodies.
inline constexpr int kMaxNesting = 32;

// A closed, immutable function. A nested graph shares the symbols of the graph around it.
class Graph {
 public:
  static absl::StatusOr<GraphPtr> make(std::vector<Parameter> parameters, std::vector<Output> outputs,
                                       std::vector<SizeAssertion> assertions = {});

  std::span<const Parameter> parameters() const { return parameters_; }
  std::span<const Output> outputs() const { return outputs_; }
  // The parameters in order, then all that the outputs need, operands first.
  std::span<const NodePtr> nodes() const { return nodes_; }
  // Those of this graph and its nested ones, sorted by name.
  std::span<const Index> symbols() const { return symbols_; }
  // All that the symbols' values must meet, here and in nested graphs, each once.
  std::span<const Requirement> requirements() const { return requirements_; }
  std::span<const SizeAssertion> assertions() const { return assertions_; }
  // 1 if it has no nested graph.
  int depth() const { return depth_; }
  uint64_t hash() const { return hash_; }

 private:
  Graph() = default;

  std::vector<Parameter> parameters_;
  std::vector<Output> outputs_;
  std::vector<NodePtr> nodes_;
  std::vector<Index> symbols_;
  std::vector<Requirement> requirements_;
  std::vector<SizeAssertion> assertions_;
  int depth_ = 1;
  uint64_t hash_ = 0;
};

// The nodes that the roots need, operands first. Nodes that `include` refuses are left out, with all that
// only they need.
std::vector<NodePtr> post_order(std::span<const Value> roots, absl::FunctionRef<bool(const Node&)> include);

// Bytes that are equal exactly for graphs that compute alike: operands by number, outputs and donation,
// and no names.
std::string encode_key(const Graph& graph);

// Checks the arguments against the parameters, and finds the values of the symbols, in their order.
// These are within their bounds and meet every node's requirements.
absl::StatusOr<Ints> bind_symbols(const Graph& graph, std::span<const Array> arguments);
// The same checks, with the values of the symbols given.
absl::Status check_arguments(const Graph& graph, std::span<const Array> arguments,
                             std::span<const int64_t> symbols);
// Only the bounds and the requirements.
absl::Status check_symbols(const Graph& graph, std::span<const int64_t> symbols);
// The value of an expression over the graph's symbols; nothing on overflow.
std::optional<int64_t> evaluate(const Index& index, const Graph& graph, std::span<const int64_t> symbols);

}  // namespace lazuli::ir
