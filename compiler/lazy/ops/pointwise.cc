#include "lazuli/compiler/lazy/ops/pointwise.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

namespace lazuli::lazy {
namespace {

DType dtype_under(const char* op, Typing typing, DType common) {
  const char* wanted = nullptr;
  if (typing == kNumbers && common == kBool) wanted = "numbers";
  if (typing == kBits && is_float(common)) wanted = "integers or bools";
  if (typing == kIntegers && !is_integer(common)) wanted = "integers";
  if (typing == kFloats && !is_float(common)) wanted = "floats";
  if (wanted != nullptr) fail("%s: it takes %s, but got %s; convert with to()", op, wanted, name_of(common));
  return typing == kToFloat ? float_or_default(common) : common;
}

// The usual case, which needs no promotion and no broadcasting.
bool leaves_type_alone(const Operand& operand, DType dtype, SizeList shape) {
  if (const Tensor* tensor = operand.tensor())
    return tensor->dtype() == dtype && tensor->sym_sizes() == shape;
  return is_float(dtype) || (is_integer(dtype) && !is_float(operand.dtype()));
}

Tensor record_in(const Recipe& recipe, Typing typing, DType common, SizeList shape,
                 ArrayRef<Operand> operands) {
  const DType dtype = dtype_under(recipe.name, typing, common);
  // A scalar keeps its precision in arithmetic on halves, but is compared as a half.
  const DType scalar_dtype = typing == kPredicate ? dtype : math_dtype(dtype);
  absl::InlinedVector<Operand, 4> converted;
  for (const Operand& operand : operands) {
    converted.push_back(operand.tensor() != nullptr ? operand : operand.scalar().to(scalar_dtype));
  }
  return record(recipe, typing == kPredicate ? kBool : dtype, shape,
                {.operands = converted, .attributes = {static_cast<int64_t>(dtype)}});
}

}  // namespace

Tensor record_pointwise(const Recipe& recipe, Typing typing, ArrayRef<Operand> operands) {
  if (const Tensor* first = operands[0].tensor()) {
    const DType dtype = first->dtype();
    const SizeList shape = first->sym_sizes();
    const auto follows = [&](const Operand& operand) { return leaves_type_alone(operand, dtype, shape); };
    if (std::ranges::all_of(operands.subspan(1), follows))
      return record_in(recipe, typing, dtype, shape, operands);
  }
  const DType common = common_dtype(recipe.name, operands);
  Sizes shape;
  for (const Operand& operand : operands) broadcast_into(recipe.name, shape, operand.sizes());
  return record_in(recipe, typing, common, shape, operands);
}

Handles formula_operands(const Inputs& in) {
  const auto dtype = static_cast<DType>(in.attributes[0]);
  Handles operands;
  for (const Handle& x : in.operands) {
    const bool is_wide_scalar = x.rank() == 0 && x.dtype() == math_dtype(dtype);
    operands.push_back(is_wide_scalar ? x : widened(ir::convert(x, dtype)));
  }
  return operands;
}

}  // namespace lazuli::lazy
