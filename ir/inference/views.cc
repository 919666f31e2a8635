// Views and view-updates.
#include "lazuli/ir/inference/inference.h"
#include "lazuli/ir/lists.h"

namespace lazuli::ir {
namespace {

using enum Attr;

// The result of a view whose shape is an attribute.
absl::Status give_declared_shape(Inference& inference) {
  LAZULI_RETURN_IF_ERROR(inference.require_not_negative(kShape));
  return inference.give({inference.operand(0).dtype, inference.node().indices(kShape)});
}

// The strides and offset of the node, with these sizes, stay inside operand 0.
absl::Status require_geometry_inside(Inference& inference, const Shape& sizes) {
  const Shape& strides = inference.node().indices(kStrides);
  const Index& offset = inference.node().index(kOffset);
  LAZULI_RETURN_IF_ERROR(inference.check_length(kStrides, std::ssize(sizes)));
  LAZULI_RETURN_IF_ERROR(inference.require_not_negative(kStrides));
  LAZULI_RETURN_IF_ERROR(inference.require_order(0, offset, "the offset %s is negative", offset));
  const Index count = product(sizes);
  if (count == 0) return absl::OkStatus();

  Index last = offset;
  for (size_t d = 0; d < sizes.size(); ++d) {
    LAZULI_RETURN_IF_ERROR(check_magnitude(magnitude(last) + magnitude(sizes[d] - 1) * magnitude(strides[d]),
                                           "the last address"));
    last += (sizes[d] - 1) * strides[d];
  }
  const Index length = inference.operand(0).element_count();
  return inference.require_unless_empty(
      count, last + 1, length,
      "sizes %s with strides %s at offset %s reach address %s, but the storage has %s elements", sizes,
      strides, offset, last, length);
}

// The starts and steps of the node, with these sizes, stay inside operand 0.
absl::Status require_slice_inside(Inference& inference, const Shape& sizes) {
  const Type& whole = inference.operand(0);
  LAZULI_RETURN_IF_ERROR(inference.check_length(kStarts, whole.rank()));
  LAZULI_RETURN_IF_ERROR(inference.check_length(kSteps, whole.rank()));
  LAZULI_RETURN_IF_ERROR(inference.check_at_least(kSteps, 1));
  LAZULI_RETURN_IF_ERROR(inference.require_not_negative(kStarts));
  for (int64_t d = 0; d < whole.rank(); ++d) {
    const Index& start = inference.node().indices(kStarts)[d];
    const int64_t step = inference.node().ints(kSteps)[d];
    if (sizes[d] == 0) continue;
    LAZULI_RETURN_IF_ERROR(check_magnitude(magnitude(sizes[d] - 1) * magnitude(step), "the last position"));
    LAZULI_RETURN_IF_ERROR(inference.require_order(
        start + (sizes[d] - 1) * step + 1, whole.shape[d],
        "%s elements from %s in steps of %d do not fit in dim %d of %s", sizes[d], start, step, d, whole));
  }
  return absl::OkStatus();
}

// The operands from `first_start` on place a window of these sizes in operand 0.
absl::Status require_window_fits(Inference& inference, const Shape& sizes, int64_t first_start) {
  const Type& whole = inference.operand(0);
  const int64_t start_count = inference.operand_count() - first_start;
  if (start_count != whole.rank())
    return invalid("%s needs one start for each dim, but got %d", whole, start_count);
  LAZULI_RETURN_IF_ERROR(inference.check_integer_scalars(first_start, inference.operand_count(), "a start"));
  for (int64_t d = 0; d < whole.rank(); ++d) {
    LAZULI_RETURN_IF_ERROR(inference.require_order(
        sizes[d], whole.shape[d], "the window %s is larger than %s in dim %d", sizes, whole, d));
  }
  return absl::OkStatus();
}

absl::Status infer_expand(Inference& inference) {
  const Type& x = inference.operand(0);
  const Shape& shape = inference.node().indices(kShape);
  LAZULI_RETURN_IF_ERROR(inference.check_integer_scalars(1, inference.operand_count(), "a size"));
  const int64_t added = std::ssize(shape) - x.rank();
  if (added < 0) return invalid("the shape %s has fewer entries than %s has dims", shape, x);
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (x.shape[d] == 1 || is_equal(x.shape[d], shape[added + d]) == Truth::kYes) continue;
    return invalid(
        "position %d of %s is %s, but dim %d of %s is %s; only a dim of constant size 1 can change",
        added + d, shape, shape[added + d], d, x, x.shape[d]);
  }
  return give_declared_shape(inference);
}

absl::Status infer_transpose(Inference& inference) {
  const Type& x = inference.operand(0);
  const Ints& dims = inference.node().ints(kDims);
  LAZULI_RETURN_IF_ERROR(inference.check_length(kDims, x.rank()));
  LAZULI_RETURN_IF_ERROR(check_dims(dims, x));
  return inference.give({x.dtype, picked(x.shape, dims)});
}

absl::Status infer_reshape(Inference& inference) {
  LAZULI_RETURN_IF_ERROR(give_declared_shape(inference));
  const Type& x = inference.operand(0);
  const Shape& shape = inference.node().indices(kShape);
  const Index before = x.element_count();
  const Index after = product(shape);
  return inference.require_equal(before, after, "%s has %s elements but the shape %s has %s", x, before,
                                 shape, after);
}

absl::Status infer_pad(Inference& inference) {
  const Node& node = inference.node();
  Type type = inference.operand(0);
  LAZULI_RETURN_IF_ERROR(inference.check_same_dtype(0, 1));
  if (inference.operand(1).rank() != 0)
    return invalid("the padding value must be a scalar, but is %s", inference.operand(1));
  for (const Attr name : {kLow, kHigh, kInterior})
    LAZULI_RETURN_IF_ERROR(inference.check_length(name, type.rank()));
  LAZULI_RETURN_IF_ERROR(inference.check_at_least(kInterior, 0));
  for (int64_t d = 0; d < type.rank(); ++d) {
    Dim& size = type.shape[d];
    const int64_t interior = node.ints(kInterior)[d];
    LAZULI_RETURN_IF_ERROR(
        check_magnitude((magnitude(size) + 1) * magnitude(interior), "the interior padding"));
    size += max(size - 1, 0) * interior + node.indices(kLow)[d] + node.indices(kHigh)[d];
    LAZULI_RETURN_IF_ERROR(inference.require_order(0, size, "dim %d of %s would get the negative size %s", d,
                                                   inference.operand(0), size));
  }
  return inference.give(std::move(type));
}

absl::Status infer_concatenate(Inference& inference) {
  static constexpr char kMessage[] = "operand 0 is %s but operand %d is %s; they may differ only in dim %d";
  const Type& first = inference.operand(0);
  const int64_t dim = inference.node().integer(kDim);
  LAZULI_RETURN_IF_ERROR(check_dims({dim}, first));
  Type type = first;
  for (int64_t i = 1; i < inference.operand_count(); ++i) {
    const Type& part = inference.operand(i);
    LAZULI_RETURN_IF_ERROR(inference.check_same_dtype(0, i));
    if (part.rank() != first.rank()) return invalid(kMessage, first, i, part, dim);
    for (int64_t d = 0; d < first.rank(); ++d) {
      if (d == dim) continue;
      LAZULI_RETURN_IF_ERROR(
          inference.require_equal(part.shape[d], first.shape[d], kMessage, first, i, part, dim));
    }
    type.shape[dim] += part.shape[dim];
    LAZULI_RETURN_IF_ERROR(check_magnitude(magnitude(type.shape[dim]), "the joined size"));
  }
  return inference.give(std::move(type));
}

absl::Status infer_windows(Inference& inference) {
  const Node& node = inference.node();
  const Ints& dims = node.ints(kDims);
  Type type = inference.operand(0);
  LAZULI_RETURN_IF_ERROR(check_dims(dims, type));
  for (const Attr name : {kWindow, kSteps, kDilations})
    LAZULI_RETURN_IF_ERROR(inference.check_length(name, std::ssize(dims)));
  LAZULI_RETURN_IF_ERROR(inference.require_not_negative(kWindow));
  LAZULI_RETURN_IF_ERROR(inference.check_at_least(kSteps, 1));
  LAZULI_RETURN_IF_ERROR(inference.check_at_least(kDilations, 1));
  for (size_t j = 0; j < dims.size(); ++j) {
    const Dim& window = node.indices(kWindow)[j];
    const int64_t dilation = node.ints(kDilations)[j];
    LAZULI_RETURN_IF_ERROR(
        check_magnitude(magnitude(window - 1) * magnitude(dilation), "the dilated window"));
    const Index span = max((window - 1) * dilation + 1, 0);
    type.shape[dims[j]] = max(floor_div(type.shape[dims[j]] - span, node.ints(kSteps)[j]) + 1, 0);
    type.shape.push_back(window);
  }
  return inference.give(std::move(type));
}

}  // namespace

absl::Status infer_view(Inference& inference) {
  const Node& node = inference.node();
  switch (node.op()) {
    case Op::kAsStrided:
      LAZULI_RETURN_IF_ERROR(give_declared_shape(inference));
      return require_geometry_inside(inference, node.indices(kShape));
    case Op::kSlice:
    case Op::kDynamicSlice:
      LAZULI_RETURN_IF_ERROR(inference.check_length(kShape, inference.operand(0).rank()));
      LAZULI_RETURN_IF_ERROR(give_declared_shape(inference));
      if (node.op() == Op::kSlice) return require_slice_inside(inference, node.indices(kShape));
      return require_window_fits(inference, node.indices(kShape), 1);
    case Op::kExpand:
      return infer_expand(inference);
    case Op::kTranspose:
      return infer_transpose(inference);
    case Op::kReshape:
      return infer_reshape(inference);
    case Op::kReverse:
      LAZULI_RETURN_IF_ERROR(check_dims(node.ints(kDims), inference.operand(0)));
      return inference.give(inference.operand(0));
    case Op::kPad:
      return infer_pad(inference);
    case Op::kConcatenate:
      return infer_concatenate(inference);
    default:
      return infer_windows(inference);
  }
}

absl::Status infer_update(Inference& inference) {
  LAZULI_RETURN_IF_ERROR(inference.check_min_operands(2));
  LAZULI_RETURN_IF_ERROR(inference.check_same_dtype(0, 1));
  const Type& target = inference.operand(0);
  const Type& source = inference.operand(1);
  LAZULI_RETURN_IF_ERROR(inference.give(target));
  const Op op = inference.node().op();
  if (op == Op::kAsStridedUpdate) return require_geometry_inside(inference, source.shape);
  if (source.rank() != target.rank())
    return invalid("the target is %s but the update is %s; their ranks must be equal", target, source);
  if (op == Op::kUpdateSlice) return require_slice_inside(inference, source.shape);
  return require_window_fits(inference, source.shape, 2);
}

}  // namespace lazuli::ir
