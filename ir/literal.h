// Reads single elements of constants and arguments.
#pragma once

#include <algorithm>

#include "lazuli/runtime/array.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli::ir {

// By its position in row-major order.
inline Scalar element_of(const Array& array, int64_t position = 0) {
  return Scalar::load(array.dtype, array.buffer.data() + position * byte_width(array.dtype));
}

// An integer's value, with a u64 capped at the largest i64.
inline int64_t saturated_int(Scalar value) {
  return value.dtype() == kUInt64 ? std::min<uint64_t>(value.bits(), INT64_MAX) : value.to_int();
}

}  // namespace lazuli::ir
