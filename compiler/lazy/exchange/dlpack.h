#pragma once

#include <dlpack/dlpack.h>

#include "lazuli/compiler/lazy/exchange/foreign.h"

// What version 1 of the ABI adds to the header that Debian 12 has.
#ifndef DLPACK_MAJOR_VERSION
#define DLPACK_FLAG_BITMASK_READ_ONLY 1UL
#define DLPACK_FLAG_BITMASK_IS_COPIED 2UL

struct DLPackVersion {
  uint32_t major;
  uint32_t minor;
};

struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  uint64_t flags;
  DLTensor dl_tensor;
};

inline constexpr uint8_t kDLBool = 6;
#endif

namespace lazuli::lazy {

// These throw for a version, device or dtype that Lazuli does not have.
ForeignElements elements_of(const char* op, const DLManagedTensor& managed);
ForeignElements elements_of(const char* op, const DLManagedTensorVersioned& managed);

}  // namespace lazuli::lazy
