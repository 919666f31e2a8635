#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <span>
#include <string>

#include "lazuli/runtime/buffer.h"
#include "lazuli/runtime/dtype.h"
#include "lazuli/runtime/status_forward.h"

namespace lazuli {

using Ints = absl::InlinedVector<int64_t, 6>;

// Evaluated, row-major data. Copies share the buffer.
struct Array {
  DType dtype = kFloat32;
  Ints sizes;
  Buffer buffer;

  // Uninitialized. Fails on a negative size, on overflow, and when memory runs out.
  static absl::StatusOr<Array> allocate(DType dtype, Ints sizes);

  int64_t element_count() const {
    int64_t count = 1;
    for (const int64_t size : sizes) count *= size;
    return count;
  }
  int64_t byte_count() const { return element_count() * byte_width(dtype); }
  // As "f32[2, 3]".
  std::string type_string() const;

  template <typename T>
  std::span<T> elements() const {
    return {reinterpret_cast<T*>(buffer.data()), static_cast<size_t>(element_count())};
  }
};

}  // namespace lazuli
