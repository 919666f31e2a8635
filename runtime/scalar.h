#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>

#include "lazuli/runtime/dtype.h"

namespace lazuli {

// One element of any dtype. C++ numbers become bool, i64 (u64 if they are that) or f64.
class Scalar {
 public:
  Scalar() = default;
  Scalar(bool value) : dtype_(kBool), bits_(value) {}
  template <std::integral T>
  Scalar(T value) : dtype_(std::same_as<T, uint64_t> ? kUInt64 : kInt64), bits_(value) {}
  Scalar(double value) : dtype_(kFloat64), bits_(__builtin_bit_cast(uint64_t, value)) {}

  static Scalar from_bits(DType dtype, uint64_t bits);
  static Scalar load(DType dtype, const std::byte* address);
  // The ends of a dtype's order: the infinities for floats.
  static Scalar lowest(DType dtype);
  static Scalar highest(DType dtype);

  DType dtype() const { return dtype_; }
  // The stored bytes, zero-extended.
  uint64_t bits() const { return bits_; }
  void store(std::byte* address) const;

  // As the `convert` op: floats round to nearest even, integers wrap, a float becomes an integer by
  // truncating and saturating with NaN as 0, and anything but 0 is true.
  Scalar to(DType dtype) const;
  double to_double() const;
  int64_t to_int() const;

  // The shortest text that reads back to the same value.
  std::string to_string() const;

  friend bool operator==(const Scalar&, const Scalar&) = default;

 private:
  DType dtype_ = kInt64;
  uint64_t bits_ = 0;
};

}  // namespace lazuli
