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

class Graph;
using GraphPtr = std::shared_ptr<const Graph>;

// A closed, immutable function. A nested graph shares the symbols of the graph around it.
class Graph {
 public:
  static absl::StatusOr<GraphPtr> make(std::vector<Parameter> parameters, std::vector<Output> outputs);

  std::span<const Parameter> parameters() const { return parameters_; }
  std::span<const Output> outputs() const { return outputs_; }
  // The parameters in order, then all that the outputs need, operands first.
  std::span<const NodePtr> nodes() const { return nodes_; }
  // Those of this graph and its nested ones, sorted by name.
  std::span<const Index> symbols() const { return symbols_; }
  uint64_t hash() const { return hash_; }

 private:
  Graph() = default;

  std::vector<Parameter> parameters_;
  std::vector<Output> outputs_;
  std::vector<NodePtr> nodes_;
  std::vector<Index> symbols_;
  uint64_t hash_ = 0;
};

// Bytes that are equal exactly for graphs that compute alike: operands by number, outputs and donation,
// and no names.
std::string encode_key(const Graph& graph);

// Checks the arguments against the parameters, and finds the values of the symbols, in their order.
// These are within their bounds and meet every node's requirements.
absl::StatusOr<Ints> bind_symbols(const Graph& graph, std::span<const Array> arguments);

}  // namespace lazuli::ir
