// Elementwise operations that work on the bits of numbers.
#pragma once

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

constexpr uint64_t sign_bit(DType dtype) { return uint64_t{1} << (bit_width(dtype) - 1); }
// The unsigned dtype of the same width.
DType unsigned_dtype(DType dtype);
// The stored bits of a float dtype's fraction.
int fraction_bits(DType dtype);

// A bitcast between any widths. To a narrower dtype it appends a dim for the parts, lowest first; to a wider
// one it consumes that dim.
Handle bitcast_resizing(const Handle& x, DType dtype);

// The float next to x in the direction of `toward`.
Handle next_after(const Handle& x, const Handle& toward);

// Rounds floats to a format with these field widths, to nearest even. What is too large for it becomes
// infinite; with fewer exponent bits than x has, what is too small to be normal becomes 0.
Handle reduce_precision(const Handle& x, int64_t exponent_bits, int64_t mantissa_bits);

// The high half of the full product of two integers.
Handle multiply_high(const Handle& a, const Handle& b);

// The wrapping power of integers. A negative exponent gives 0, unless the base is 1 or -1.
Handle integer_pow(const Handle& base, const Handle& exponent);

}  // namespace lazuli::ir
