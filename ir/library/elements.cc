#include "lazuli/ir/library/elements.h"

#include <absl/container/flat_hash_map.h>

#include "lazuli/ir/ops.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {

Handle widened(const Handle& x) { return convert(x, math_dtype(x.dtype())); }

Handle with_kept_dims(const Handle& reduced, const Handle& x, const Ints& dims) {
  if (!x.valid()) return x;
  Shape shape = x.shape();
  for (const int64_t dim : dims) shape[dim] = 1;
  return reshape(reduced, std::move(shape));
}

Handle reduce_keeping(const Handle& x, const Ints& dims, Combiner combiner) {
  return dims.empty() ? x : with_kept_dims(reduce(x, dims, combiner), x, dims);
}

Handle flat_positions(Builder& builder, const Type& type) {
  return reshape(builder.iota({type.dtype, {type.element_count()}}, 0), type.shape);
}

Handles map_elements(const Graph& function, const Handles& xs) {
  Builder& builder = xs.front().builder();
  const auto fail = [&](const absl::Status& error) {
    return Handles(function.outputs().size(), builder.fail(error));
  };
  if (xs.size() != function.parameters().size()) {
    return fail(invalid("map: the function takes %d scalars, but there are %d operands",
                        function.parameters().size(), xs.size()));
  }
  // Holds what depends on the parameters. All else stays the scalar that it is.
  absl::flat_hash_map<const Node*, Handle> mapped;
  Shape shape;
  for (size_t i = 0; i < xs.size(); ++i) {
    mapped[function.parameters()[i].value.node.get()] = xs[i];
    if (xs[i].rank() > 0) shape = xs[i].shape();
  }
  const auto handle_of = [&](const Value& value) {
    const auto found = mapped.find(value.node.get());
    return found == mapped.end() ? Handle(&builder, value) : found->second;
  };
  for (const NodePtr& node : function.nodes()) {
    Handles operands;
    bool varies = false;
    for (const Value& operand : node->operands()) {
      operands.push_back(handle_of(operand));
      varies = varies || mapped.contains(operand.node.get());
    }
    if (!varies) continue;
    if (info(node->op()).kind != OpKind::kElementwise) {
      return fail(invalid("map: a function of scalars may use only elementwise ops, but this one has %s",
                          std::string(info(node->op()).name)));
    }
    mapped[node.get()] =
        builder.add(node->op(), operands, {node->attributes().begin(), node->attributes().end()});
  }
  Handles results;
  for (const Output& output : function.outputs()) {
    results.push_back(broadcast_to(handle_of(output.value), shape));
  }
  return results;
}

}  // namespace lazuli::ir
