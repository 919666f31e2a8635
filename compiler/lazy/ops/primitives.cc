// The elementwise ops that are one primitive, from their rows in the IR's table.
#include "lazuli/compiler/lazy/ops/pointwise.h"

namespace lazuli {

using namespace lazy;

namespace {

// As in PyTorch, a function of floats also takes integers and bools.
constexpr Typing with_promotion(Typing typing) { return typing == kFloats ? kToFloat : typing; }

}  // namespace

#define LAZULI_METHOD_OF_1(op, name, typing) \
  Tensor Tensor::name() const { return unary<op>(#name, typing, *this); }
#define LAZULI_METHOD_OF_2(op, name, typing) \
  Tensor Tensor::name(TensorOrScalar other) const { return binary<op>(#name, typing, *this, other); }
#define LAZULI_TENSOR_PRIMITIVE(op, name, arity, dtypes, ...) \
  LAZULI_METHOD_OF_##arity(ir::Op::op, name, with_promotion(dtypes))
#include "lazuli/ir/elementwise_table.h"

}  // namespace lazuli
