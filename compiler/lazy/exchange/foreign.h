#pragma once

#include <memory>

#include "lazuli/compiler/lazy/core/node.h"
#include "lazuli/compiler/lazy/tensor.h"

namespace lazuli::lazy {

// Elements in memory that is not Lazuli's, at any alignment.
struct ForeignElements {
  const void* first;
  DType dtype;
  IntArrayRef shape;
  IntArrayRef strides;  // Of any sign, or none for row-major.
};

struct ForeignTensor {
  NodeRef memory;
  Tensor tensor;
};

// Reads the elements in place, and keeps `owner` for as long as it does. `borrow` is the bit of a borrow.
ForeignTensor read_in_place(const char* op, const ForeignElements& elements,
                            std::shared_ptr<const void> owner, BorrowMask borrow = 0);

}  // namespace lazuli::lazy
