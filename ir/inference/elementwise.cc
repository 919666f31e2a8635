// Sources and elementwise ops.
#include <algorithm>

#include "lazuli/ir/inference/inference.h"

namespace lazuli::ir {
namespace {

DType dtype_attribute(const Node& node) { return std::get<DType>(node.attribute(Attr::kDType)); }

absl::StatusOr<Type> declared_type(Inference& inference) {
  LAZULI_RETURN_IF_ERROR(inference.require_not_negative(Attr::kShape));
  return Type{dtype_attribute(inference.node()), inference.node().indices(Attr::kShape)};
}

absl::Status infer_parameter(Inference& inference) {
  LAZULI_ASSIGN_OR_RETURN(Type type, declared_type(inference));
  const Shape& size = inference.node().indices(Attr::kSize);
  if (size.size() > 1) return invalid("a parameter gives one size at most, not %s", size);
  if (!size.empty() && (!is_integer(type.dtype) || type.rank() != 0)) {
    return invalid("only an integer scalar can give the size %s, not %s", size[0], type);
  }
  return inference.give(std::move(type));
}

absl::Status infer_constant(Inference& inference) {
  const Array& literal = inference.node().literal();
  LAZULI_RETURN_IF_ERROR(inference.give({literal.dtype, to_shape(literal.sizes)}));
  const bool has_negative_size = std::ranges::any_of(literal.sizes, [](int64_t size) { return size < 0; });
  if (has_negative_size || !literal.buffer || literal.buffer.size() < literal.byte_count()) {
    return invalid("the literal's buffer does not hold %s", inference.node().type());
  }
  if (literal.dtype == kBool &&
      std::ranges::any_of(literal.elements<uint8_t>(), [](uint8_t byte) { return byte > 1; })) {
    return invalid("a bool must be stored as 0 or 1");
  }
  return absl::OkStatus();
}

absl::Status infer_iota(Inference& inference) {
  LAZULI_ASSIGN_OR_RETURN(const Type type, declared_type(inference));
  LAZULI_RETURN_IF_ERROR(inference.give(type));
  return check_dims({inference.node().integer(Attr::kDim)}, type);
}

std::string accepted_dtypes(Op op) {
  std::vector<std::string> names;
  for (const DTypeInfo& row : kDTypes) {
    if (accepts(op, *dtype_named(row.name))) names.emplace_back(row.name);
  }
  return absl::StrJoin(names, ", ");
}

absl::StatusOr<DType> result_dtype(const Node& node, DType data) {
  if (is_comparison(node.op())) return kBool;
  if (node.op() != Op::kConvert && node.op() != Op::kBitcast) return data;
  const DType dtype = dtype_attribute(node);
  if (node.op() == Op::kBitcast && (dtype == kBool || byte_width(dtype) != byte_width(data))) {
    return invalid("cannot read %s as %s; both must be numbers of one width", data, dtype);
  }
  return dtype;
}

}  // namespace

absl::Status infer_source(Inference& inference) {
  switch (inference.node().op()) {
    case Op::kParameter:
      return infer_parameter(inference);
    case Op::kConstant:
      return infer_constant(inference);
    case Op::kIota:
      return infer_iota(inference);
    default:
      return inference.give({kInt64, {}});
  }
}

absl::Status infer_elementwise(Inference& inference) {
  const Op op = inference.node().op();
  const int64_t first_data = op == Op::kSelect ? 1 : 0;
  if (op == Op::kSelect && inference.operand(0).dtype != kBool) {
    return invalid("the condition must be bool, but is %s", inference.operand(0));
  }
  const DType data = inference.operand(first_data).dtype;
  if (!accepts(op, data)) return invalid("the dtype %s is not one of %s", data, accepted_dtypes(op));

  int64_t model = 0;
  for (int64_t i = 1; i < inference.operand_count(); ++i) {
    LAZULI_RETURN_IF_ERROR(inference.check_same_dtype(first_data, i));
    if (inference.operand(model).rank() == 0) {
      model = i;
    } else if (inference.operand(i).rank() > 0) {
      LAZULI_RETURN_IF_ERROR(inference.require_same_shape(model, i, i + 1));
    }
  }
  LAZULI_ASSIGN_OR_RETURN(const DType dtype, result_dtype(inference.node(), data));
  return inference.give({dtype, inference.operand(model).shape});
}

}  // namespace lazuli::ir
