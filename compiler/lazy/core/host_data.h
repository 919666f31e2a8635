#pragma once

#include "lazuli/compiler/lazy/core/storage.h"

namespace lazuli::lazy {

// Whether users may keep the buffer of this filled value: it is aligned for its elements, and not borrowed.
bool is_shareable(Node& value);

// As Tensor::to_array(), for use within the current call: the memory may be borrowed or unaligned.
Array transient_array(const char* op, const Tensor& tensor);

// The bytes in new memory, which count as copied. Null if the memory cannot be had.
Buffer copied_bytes(const std::byte* data, int64_t bytes);

}  // namespace lazuli::lazy
