#include "lazuli/runtime/array.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "lazuli/runtime/status.h"

namespace lazuli {

absl::StatusOr<Array> Array::allocate(DType dtype, Ints sizes) {
  Array array{dtype, std::move(sizes)};
  // The other sizes of an empty array must not overflow either: its strides are their products.
  int64_t bytes = byte_width(dtype);
  for (const int64_t size : array.sizes) {
    if (size < 0) return invalid("cannot allocate %s: a size is negative", array.type_string());
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) {
      return absl::ResourceExhaustedError(
          absl::StrFormat("cannot allocate %s: its size overflows 64 bits", array.type_string()));
    }
  }
  array.buffer = Buffer::allocate(array.byte_count());
  if (!array.buffer) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("cannot allocate %s: out of memory for %d bytes", array.type_string(), bytes));
  }
  return array;
}

std::string Array::type_string() const {
  return absl::StrFormat("%s[%s]", std::string(name_of(dtype)), absl::StrJoin(sizes, ", "));
}

}  // namespace lazuli
