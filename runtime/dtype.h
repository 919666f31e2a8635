#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace lazuli {

// A bool takes one byte, which is 0 or 1.
enum class DType : uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
};
using enum DType;

struct DTypeInfo {
  std::string_view name;
  int bytes;
};

inline constexpr DTypeInfo kDTypes[] = {{"bool", 1}, {"i8", 1},  {"i16", 2}, {"i32", 4}, {"i64", 8},
                                        {"u8", 1},   {"u16", 2}, {"u32", 4}, {"u64", 8}, {"f16", 2},
                                        {"bf16", 2}, {"f32", 4}, {"f64", 8}};

constexpr std::string_view name_of(DType dtype) { return kDTypes[static_cast<int>(dtype)].name; }
constexpr int byte_width(DType dtype) { return kDTypes[static_cast<int>(dtype)].bytes; }
constexpr int bit_width(DType dtype) { return 8 * byte_width(dtype); }
constexpr bool is_signed(DType dtype) { return dtype >= kInt8 && dtype <= kInt64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= kUInt8 && dtype <= kUInt64; }
constexpr bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }
constexpr bool is_float(DType dtype) { return dtype >= kFloat16; }
constexpr bool is_half(DType dtype) { return dtype == kFloat16 || dtype == kBFloat16; }
// f16 and bf16 compute in f32, and round once at the end.
constexpr DType math_dtype(DType dtype) { return is_half(dtype) ? kFloat32 : dtype; }

constexpr std::optional<DType> dtype_named(std::string_view name) {
  for (int i = 0; i <= static_cast<int>(kFloat64); ++i) {
    if (kDTypes[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace lazuli
