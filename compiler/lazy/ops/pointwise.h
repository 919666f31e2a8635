// Recording an elementwise op from its formula:
//
//   Tensor midpoint(const Tensor& x, TensorOrScalar y) {
//     return pointwise("midpoint", kToFloat, {x, y}, [](In a, In b) { return (a + b) / 2; });
//   }
//
// The operands are broadcast and promoted, and the formula gets them in one dtype.
#pragma once

#include <type_traits>

#include "lazuli/compiler/lazy/ops/building.h"

namespace lazuli::lazy {

using In = const Handle&;

// Which dtypes an op takes, and which it gives.
enum class Typing : uint8_t {
  kAnyDType,   // It gives the common dtype.
  kNumbers,    // The same, but bool is refused.
  kBits,       // The same, but floats are refused.
  kIntegers,   // The same, for integers only.
  kFloats,     // The same, for floats only.
  kToFloat,    // Integers and bools become f32.
  kPredicate,  // It computes in the common dtype and gives bool.
};
using enum Typing;

Tensor record_pointwise(const Recipe& recipe, Typing typing, ArrayRef<Operand> operands);

// The operands in the dtype that the formula computes in.
Handles formula_operands(const Inputs& in);

template <typename Formula>
Handle build_formula(const Inputs& in) {
  const Handles x = formula_operands(in);
  if constexpr (std::is_invocable_v<Formula, In>) {
    return ir::convert(Formula()(x[0]), in.dtype);
  } else if constexpr (std::is_invocable_v<Formula, In, In>) {
    return ir::convert(Formula()(x[0], x[1]), in.dtype);
  } else if constexpr (std::is_invocable_v<Formula, In, In, In>) {
    return ir::convert(Formula()(x[0], x[1], x[2]), in.dtype);
  } else {
    return ir::convert(Formula()(x[0], x[1], x[2], x[3]), in.dtype);
  }
}

// Each lambda has a type of its own, and so gets a recipe of its own.
template <typename Formula>
Tensor pointwise(const char* name, Typing typing, ArrayRef<Operand> operands, Formula /*formula*/) {
  static const Recipe kRecipe{.name = name, .build = build_formula<Formula>};
  return record_pointwise(kRecipe, typing, operands);
}

// An op that is one primitive.
template <ir::Op kOp>
Tensor unary(const char* name, Typing typing, const Tensor& x) {
  return pointwise(name, typing, {x}, [](In a) { return ir::elementwise(kOp, {a}); });
}

template <ir::Op kOp>
Tensor binary(const char* name, Typing typing, const Operand& x, const Operand& y) {
  return pointwise(name, typing, {x, y}, [](In a, In b) { return ir::elementwise(kOp, {a, b}); });
}

}  // namespace lazuli::lazy
