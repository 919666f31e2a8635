#pragma once

#include "lazuli/compiler/lazy/tensor.h"

namespace lazuli::lazy {

// A tensor, which it only points to, or a host scalar. The recipe gets a scalar as a rank-0 parameter of the
// scalar's own dtype, so a new value never compiles anything.
class Operand {
 public:
  Operand(const Tensor& tensor) : tensor_(&tensor) {}
  Operand(Scalar scalar) : scalar_(scalar) {}

  // Null for a scalar.
  const Tensor* tensor() const { return tensor_; }
  Scalar scalar() const { return scalar_; }
  DType dtype() const { return tensor_ != nullptr ? tensor_->dtype() : scalar_.dtype(); }
  SizeList sizes() const { return tensor_ != nullptr ? tensor_->sym_sizes() : SizeList(); }

 private:
  const Tensor* tensor_ = nullptr;
  Scalar scalar_;
};

}  // namespace lazuli::lazy
