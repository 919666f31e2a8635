// Tensors from host data, which is copied.
#pragma once

#include <initializer_list>
#include <vector>

#include "lazuli/compiler/lazy/tensor.h"

namespace lazuli {

// A number, or nested braced lists of numbers.
class NestedList {
 public:
  NestedList() : sizes_{0} {}
  template <Element T>
  NestedList(T number) : elements_{Scalar(number)} {}
  NestedList(std::initializer_list<NestedList> rows);

 private:
  friend Tensor tensor(const NestedList& list, TensorOptions options);

  Ints sizes_;
  std::vector<Scalar> elements_;
};

namespace lazy {
Tensor copy_of(const void* data, DType source_dtype, IntArrayRef shape, DType dtype);
}

// Without a dtype, as in libtorch, float and double give f32, and int gives i64.
Tensor tensor(const NestedList& list, TensorOptions options = {});

template <typename Range, Element T = std::remove_cvref_t<decltype(*std::data(std::declval<const Range&>()))>>
Tensor tensor(const Range& values, TensorOptions options = {}) {
  constexpr DType kSource = dtype_of<T>();
  constexpr DType kDefault = is_float(kSource) ? kFloat32 : kSource == kInt32 ? kInt64 : kSource;
  return lazy::copy_of(std::data(values), kSource, std::ssize(values), options.dtype_or(kDefault));
}

// Row-major elements of the options' dtype. Unlike libtorch's, it copies them.
inline Tensor from_blob(const void* data, IntArrayRef shape, TensorOptions options = {}) {
  return lazy::copy_of(data, options.dtype(), shape, options.dtype());
}

}  // namespace lazuli
