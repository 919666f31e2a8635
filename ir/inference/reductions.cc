// Reduce, scan, dot and sort, and the combiners.
#include <algorithm>

#include "lazuli/ir/inference/inference.h"
#include "lazuli/ir/lists.h"

namespace lazuli::ir {
namespace {

using enum Attr;

absl::Status check_custom_combiner(const Graph& body, std::span<const Value> data) {
  std::vector<Type> scalars;
  for (size_t i = 0; i < 2 * data.size(); ++i) scalars.push_back({data[i % data.size()].dtype(), {}});
  LAZULI_RETURN_IF_ERROR(check_parameters(body, scalars, "the combiner"));
  LAZULI_RETURN_IF_ERROR(check_outputs(body, std::span(scalars).first(data.size()), "the combiner"));
  for (const NodePtr& node : body.nodes()) {
    const OpInfo& row = info(node->op());
    if ((row.kind != OpKind::kSource && row.kind != OpKind::kElementwise) || node->type().rank() != 0) {
      return invalid("a combiner may hold only elementwise ops on scalars, but has %s giving %s", row.name,
                     node->type());
    }
  }
  return absl::OkStatus();
}

absl::Status check_initial_values(const Inference& inference, int64_t n) {
  if (inference.operand_count() != 2 * n) {
    return invalid("a custom combiner takes n inputs and n initial values, not %d operands",
                   inference.operand_count());
  }
  for (int64_t i = 0; i < n; ++i) {
    LAZULI_RETURN_IF_ERROR(inference.check_same_dtype(i, n + i));
    if (inference.operand(n + i).rank() != 0) {
      return invalid("an initial value must be a scalar, but operand %d is %s", n + i,
                     inference.operand(n + i));
    }
  }
  return absl::OkStatus();
}

absl::Status infer_reduce(Inference& inference) {
  const Node& node = inference.node();
  const Ints& dims = node.ints(kDims);
  const bool is_custom = node.combiner() == Combiner::kCustom;
  const int64_t n = inference.operand_count() / (is_custom ? 2 : 1);
  if (is_custom) LAZULI_RETURN_IF_ERROR(check_initial_values(inference, n));
  LAZULI_RETURN_IF_ERROR(check_combiner(node, node.operands().first(n)));
  LAZULI_RETURN_IF_ERROR(inference.require_same_shape(0, 1, n));
  LAZULI_RETURN_IF_ERROR(check_dims(dims, inference.operand(0)));
  if (!std::ranges::is_sorted(dims)) return invalid("the dims %s must rise", list_text(dims));
  if (finds_position(node.combiner())) LAZULI_RETURN_IF_ERROR(inference.check_length(kDims, 1));
  const Shape shape = without_dims(inference.operand(0).shape, dims);
  for (int64_t i = 0; i < n; ++i) LAZULI_RETURN_IF_ERROR(inference.give({inference.operand(i).dtype, shape}));
  return absl::OkStatus();
}

absl::Status infer_scan(Inference& inference) {
  const Node& node = inference.node();
  LAZULI_RETURN_IF_ERROR(check_combiner(node, node.operands()));
  LAZULI_RETURN_IF_ERROR(inference.require_same_shape(0, 1, inference.operand_count()));
  LAZULI_RETURN_IF_ERROR(check_dims({node.integer(kDim)}, inference.operand(0)));
  for (const Value& x : node.operands())
    LAZULI_RETURN_IF_ERROR(inference.give({x.dtype(), inference.operand(0).shape}));
  return absl::OkStatus();
}

absl::Status infer_dot(Inference& inference) {
  const Node& node = inference.node();
  const Type& a = inference.operand(0);
  const Type& b = inference.operand(1);
  LAZULI_RETURN_IF_ERROR(inference.check_same_dtype(0, 1));
  LAZULI_RETURN_IF_ERROR(inference.check_length(kRhsBatch, std::ssize(node.ints(kLhsBatch))));
  LAZULI_RETURN_IF_ERROR(inference.check_length(kRhsContract, std::ssize(node.ints(kLhsContract))));
  const Ints a_dims = concatenated(node.ints(kLhsBatch), node.ints(kLhsContract));
  const Ints b_dims = concatenated(node.ints(kRhsBatch), node.ints(kRhsContract));
  LAZULI_RETURN_IF_ERROR(check_dims(a_dims, a));
  LAZULI_RETURN_IF_ERROR(check_dims(b_dims, b));
  for (size_t j = 0; j < a_dims.size(); ++j) {
    LAZULI_RETURN_IF_ERROR(
        inference.require_equal(a.shape[a_dims[j]], b.shape[b_dims[j]],
                                "dim %d of lhs %s is paired with dim %d of rhs %s; their sizes must be equal",
                                a_dims[j], a, b_dims[j], b));
  }
  const Shape free = concatenated(without_dims(a.shape, a_dims), without_dims(b.shape, b_dims));
  return inference.give({a.dtype, concatenated(picked(a.shape, node.ints(kLhsBatch)), free)});
}

absl::Status infer_sort(Inference& inference) {
  const Type& keys = inference.operand(0);
  const Index& count = inference.node().index(kCount);
  if (!accepts(Op::kSort, keys.dtype) || keys.rank() == 0) {
    return invalid("the keys must be u32 or u64 with at least one dim, but are %s", keys);
  }
  LAZULI_RETURN_IF_ERROR(inference.require_order(0, count, "the count %s is negative", count));
  LAZULI_RETURN_IF_ERROR(inference.require_order(count, keys.shape.back(),
                                                 "the count %s is above the last dim of %s", count, keys));
  LAZULI_RETURN_IF_ERROR(
      inference.require_order(keys.shape.back(), INT32_MAX, "the positions in %s do not fit in i32", keys));
  Type type{kInt32, keys.shape};
  type.shape.back() = count;
  return inference.give(std::move(type));
}

}  // namespace

absl::Status check_combiner(const Node& node, std::span<const Value> data) {
  const Combiner combiner = node.combiner();
  const size_t body_count = combiner == Combiner::kCustom ? 1 : 0;
  if (node.bodies().size() != body_count) {
    return invalid("the body count of the combiner %s must be %d, but is %d", name_of(combiner), body_count,
                   node.bodies().size());
  }
  if (combiner == Combiner::kCustom) return check_custom_combiner(*node.bodies()[0], data);
  if (combiner == Combiner::kAssign && node.op() != Op::kScatter) return invalid("only scatter can assign");
  if (finds_position(combiner)) {
    if (node.op() == Op::kReduce && data.size() == 2 && is_integer(data[1].dtype())) return absl::OkStatus();
    return invalid("%s is for a reduce of values and their integer positions", name_of(combiner));
  }
  if (data.size() != 1)
    return invalid("the combiner %s takes one input, not %d", name_of(combiner), data.size());
  if (is_elementwise(combiner) && !accepts(op_of(combiner), data[0].dtype())) {
    return invalid("the combiner %s does not take %s", name_of(combiner), data[0].dtype());
  }
  return absl::OkStatus();
}

absl::Status infer_reduction(Inference& inference) {
  switch (inference.node().op()) {
    case Op::kReduce:
      return infer_reduce(inference);
    case Op::kScan:
      return infer_scan(inference);
    case Op::kDot:
      return infer_dot(inference);
    default:
      return infer_sort(inference);
  }
}

}  // namespace lazuli::ir
