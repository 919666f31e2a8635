#include "lazuli/compiler/lazy/ops/pointwise.h"

#include <absl/container/inlined_vector.h>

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

}  // namespace

Tensor record_pointwise(const Recipe& recipe, Typing typing, ArrayRef<Operand> operands) {
  const DType dtype = dtype_under(recipe.name, typing, common_dtype(recipe.name, operands));
  Sizes shape;
  absl::InlinedVector<Operand, 4> converted;
  for (const Operand& operand : operands) {
    if (operand.tensor() != nullptr) {
      broadcast_into(recipe.name, shape, operand.sizes());
      converted.push_back(operand);
    } else {
      // A scalar keeps its precision in arithmetic on halves, but is compared as a half.
      converted.push_back(operand.scalar().to(typing == kPredicate ? dtype : math_dtype(dtype)));
    }
  }
  return record(recipe, typing == kPredicate ? kBool : dtype, shape,
                {.operands = converted, .attributes = {static_cast<int64_t>(dtype)}});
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
