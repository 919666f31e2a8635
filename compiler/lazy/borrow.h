// Tensors over memory that Lazuli does not own. It never writes to such memory: a write goes to a copy.
#pragma once

#include <memory>

#include "lazuli/compiler/lazy/tensor.h"

// From <dlpack/dlpack.h>.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace lazuli {

// Lends the caller's memory to a tensor, which reads it in place. The memory must stay as it is until the
// borrow ends; after that nothing reads it, and every tensor keeps its value.
//
//   while (read_batch(pixels)) {
//     const Borrow batch(pixels.data(), {64, 784});
//     total += loss(batch.tensor());
//   }
class Borrow {
 public:
  // Strides count elements, and may be negative. Without them the elements are row-major.
  Borrow(const void* data, DType dtype, IntArrayRef shape, IntArrayRef strides = {});
  template <Element T>
  Borrow(const T* data, IntArrayRef shape, IntArrayRef strides = {})
      : Borrow(data, dtype_of<T>(), shape, strides) {}
  // For a producer that will reuse its memory. These leave the deleter to the caller.
  explicit Borrow(const DLManagedTensor& lent);
  explicit Borrow(const DLManagedTensorVersioned& lent);

  Borrow(Borrow&& other) noexcept;
  Borrow& operator=(Borrow&& other) noexcept;
  ~Borrow();

  // Throws once the borrow has ended.
  const Tensor& tensor() const;

  // Evaluates the tensors that still need the memory, or copies it if tensor() or a view of it is still held.
  // A bad index among those tensors throws when they are read. The destructor does the same.
  void end();

 private:
  class Loan;

  std::unique_ptr<Loan> loan_;
};

// Takes over the tensor, and calls its deleter once nothing reads its memory, which must stay as it is until
// then. If this throws, the tensor is still the caller's.
Tensor from_dlpack(DLManagedTensor* managed);
Tensor from_dlpack(DLManagedTensorVersioned* managed);

// Evaluates the tensor and shares its memory, for reading only. That stays valid and unchanged, whatever
// happens to the tensor, until the consumer calls the deleter.
DLManagedTensor* to_dlpack(const Tensor& tensor);
DLManagedTensorVersioned* to_dlpack_versioned(const Tensor& tensor);

}  // namespace lazuli
