// Rebuilds a graph node by node.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "lazuli/ir/binding.h"
#include "lazuli/ir/graph.h"

namespace lazuli::ir {

// Gives what stands for each result of `node`, from what stands for its operands.
using NodeRewrite = absl::FunctionRef<absl::StatusOr<Values>(const NodePtr& node, Values operands)>;

// The rewrite that changes nothing: the node itself if the operands are its own, else a clone.
absl::StatusOr<Values> keep_node(const NodePtr& node, Values operands);

// Rewrites `nodes`, which are in post-order. `replaced` holds the results so far and receives the new ones;
// an operand that it lacks stays.
using ValueMap = absl::flat_hash_map<Value, Value>;
absl::Status rewrite_nodes(std::span<const NodePtr> nodes, ValueMap& replaced, NodeRewrite rewrite_node);

// The graph's outputs on these arguments, with every node but the parameters rewritten.
absl::StatusOr<Values> replay(const Graph& graph, std::span<const Value> arguments, NodeRewrite rewrite_node);

// Rewrites every node, and keeps the names and the donation. A parameter must stay a parameter of its number.
// Bodies are left to `rewrite_node`.
absl::StatusOr<GraphPtr> rewrite(const Graph& graph, NodeRewrite rewrite_node);

// Replaces symbols all at once, in bodies too, and infers the types again.
absl::StatusOr<Values> substitute_symbols(const NodePtr& node, Values operands, const SymbolMap& symbols);
absl::StatusOr<GraphPtr> substitute_symbols(const Graph& graph, const SymbolMap& symbols);

}  // namespace lazuli::ir
