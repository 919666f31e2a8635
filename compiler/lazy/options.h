// Dtypes and creation options, as libtorch spells them.
#pragma once

#include <iosfwd>
#include <optional>

#include "lazuli/runtime/dtype.h"

namespace lazuli {

using ScalarType = DType;
using Dtype = DType;

inline constexpr DType kByte = kUInt8;
inline constexpr DType kChar = kInt8;
inline constexpr DType kShort = kInt16;
inline constexpr DType kInt = kInt32;
inline constexpr DType kLong = kInt64;
inline constexpr DType kHalf = kFloat16;
inline constexpr DType kFloat = kFloat32;
inline constexpr DType kDouble = kFloat64;
inline constexpr DType kU8 = kUInt8;
inline constexpr DType kI32 = kInt32;
inline constexpr DType kI64 = kInt64;
inline constexpr DType kF16 = kFloat16;
inline constexpr DType kF32 = kFloat32;
inline constexpr DType kF64 = kFloat64;

std::ostream& operator<<(std::ostream& stream, DType dtype);

enum class Device : uint8_t { kCPU };
using enum Device;

// Both mean row-major, as every result is.
enum class MemoryFormat : uint8_t { Contiguous, Preserve };  // NOLINT(readability-identifier-naming)

// Only the dtype can vary.
class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(DType dtype) : dtype_(dtype) {}
  TensorOptions(Device) {}

  TensorOptions device(Device) const { return *this; }
  TensorOptions dtype(DType dtype) const { return dtype; }
  DType dtype() const { return dtype_or(kFloat32); }
  DType dtype_or(DType fallback) const { return dtype_.value_or(fallback); }

 private:
  std::optional<DType> dtype_;
};

inline TensorOptions dtype(DType dtype) { return dtype; }
inline TensorOptions device(Device device) { return device; }

}  // namespace lazuli
