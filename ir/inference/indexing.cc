// Gather and scatter.
#include <algorithm>

#include "lazuli/ir/inference/inference.h"

namespace lazuli::ir {
namespace {

// The operands from `first_index` on, with `dims` and `along`, address operand 0.
absl::Status require_coordinates(Inference& inference, int64_t first_index) {
  const Type& x = inference.operand(0);
  const Type& positions = inference.operand(first_index);
  const Ints& along = inference.node().ints(Attr::kAlong);
  for (int64_t i = first_index; i < inference.operand_count(); ++i) {
    if (!is_integer(inference.operand(i).dtype)) {
      return invalid("indices must be integers, but operand %d is %s", i, inference.operand(i));
    }
  }
  LAZULI_RETURN_IF_ERROR(
      inference.require_same_shape(first_index, first_index + 1, inference.operand_count()));
  LAZULI_RETURN_IF_ERROR(inference.check_length(Attr::kDims, inference.operand_count() - first_index));
  LAZULI_RETURN_IF_ERROR(check_dims(inference.node().ints(Attr::kDims), x));
  LAZULI_RETURN_IF_ERROR(inference.check_length(Attr::kAlong, x.rank()));
  Ints named;
  std::ranges::remove_copy(along, std::back_inserter(named), -1);
  LAZULI_RETURN_IF_ERROR(check_dims(named, positions));

  const Index count = positions.element_count();
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (along[d] != -1) {
      LAZULI_RETURN_IF_ERROR(inference.require_unless_empty(
          count, positions.shape[along[d]], x.shape[d],
          "dim %d of the indices %s is larger than dim %d of %s", along[d], positions, d, x));
    } else if (inference.node().op() == Op::kGather) {
      LAZULI_RETURN_IF_ERROR(inference.require_unless_empty(
          count, 1, x.shape[d], "the indices %s have elements, but dim %d of %s is empty", positions, d, x));
    }
  }
  return absl::OkStatus();
}

absl::Status infer_gather(Inference& inference) {
  LAZULI_RETURN_IF_ERROR(inference.check_min_operands(2));
  LAZULI_RETURN_IF_ERROR(require_coordinates(inference, 1));
  return inference.give({inference.operand(0).dtype, inference.operand(1).shape});
}

absl::Status infer_scatter(Inference& inference) {
  const Node& node = inference.node();
  const int64_t index_count = std::ssize(node.ints(Attr::kDims));
  const int64_t data_count = inference.operand_count() - index_count;
  if (index_count == 0 || data_count < 2 || data_count % 2 != 0) {
    return invalid("%d operands are not n targets, n updates and an index for each of the dims %s",
                   inference.operand_count(), list_text(node.ints(Attr::kDims)));
  }
  const int64_t n = data_count / 2;
  LAZULI_RETURN_IF_ERROR(check_combiner(node, node.operands().first(n)));
  LAZULI_RETURN_IF_ERROR(inference.require_same_shape(0, 1, n));
  LAZULI_RETURN_IF_ERROR(inference.require_same_shape(2 * n, n, 2 * n));
  LAZULI_RETURN_IF_ERROR(require_coordinates(inference, 2 * n));
  for (int64_t i = 0; i < n; ++i) {
    LAZULI_RETURN_IF_ERROR(inference.check_same_dtype(i, n + i));
    LAZULI_RETURN_IF_ERROR(inference.give(inference.operand(i)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status infer_indexing(Inference& inference) {
  return inference.node().op() == Op::kGather ? infer_gather(inference) : infer_scatter(inference);
}

}  // namespace lazuli::ir
