#pragma once

#include <concepts>

#include "lazuli/compiler/lazy/lists.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli {

class Tensor;

namespace lazy {

// A tensor, which it only points to, or a host scalar. A recipe gets a scalar as a rank-0 parameter of the
// scalar's own dtype, so a new value never compiles anything.
class Operand {
 public:
  Operand(const Tensor& tensor) : tensor_(&tensor) {}
  template <std::convertible_to<Scalar> Number>
  Operand(Number number) : scalar_(number) {}

  // Null for a scalar.
  const Tensor* tensor() const { return tensor_; }
  Scalar scalar() const { return scalar_; }
  inline DType dtype() const;
  inline SizeList sizes() const;

 private:
  const Tensor* tensor_ = nullptr;
  Scalar scalar_;
};

}  // namespace lazy

using TensorOrScalar = lazy::Operand;

}  // namespace lazuli
