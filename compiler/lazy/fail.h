// Throwing the Tensor API's errors.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/str_format.h>

#include <cstdint>
#include <string>
#include <utility>

#include "lazuli/compiler/lazy/tensor.h"

namespace lazuli::lazy {

// Throws Error. The message starts with the op's name and a colon.
template <typename... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const absl::FormatSpec<Arguments...>& format,
                                                 const Arguments&... arguments) {
  throw Error(absl::StrFormat(format, arguments...));
}

template <typename T>
T value_or_fail(const char* op, absl::StatusOr<T> result) {
  if (!result.ok()) fail("%s: %s", op, result.status().message());
  return *std::move(result);
}

// As "f32[2, n]".
std::string type_string(const Tensor& tensor);

// `dim` in [-rank, rank) as a number in [0, rank). Rank 0 counts as 1.
inline int64_t wrap_dim(const char* op, int64_t dim, int64_t rank) {
  const int64_t limit = rank > 0 ? rank : 1;
  if (dim < -limit || dim >= limit) fail("%s: dim %d is outside [%d, %d]", op, dim, -limit, limit - 1);
  return dim < 0 ? dim + limit : dim;
}

// Throws unless no size is negative and the element count fits in 64 bits.
void check_shape(const char* op, SizeList shape);

// The value of a size that must not be symbolic.
inline int64_t constant_size(const char* op, Size size) {
  if (!size.is_constant()) {
    fail("%s: the size %s is symbolic, so it has no value here; use sym_size() and its like", op,
         size.to_string());
  }
  return size.constant();
}

}  // namespace lazuli::lazy
