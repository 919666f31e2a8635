#include "lazuli/lowering/mlir/convert.h"

#include <cmath>

#include "lazuli/runtime/scalar.h"

namespace lazuli::lowering {
namespace {

Term round_to_bfloat16(Term x) {
  const Term bits = x.bits();
  const Term odd = shift_right_logical(bits, 16) & 1;
  const Term rounded = (bits + 0x7fff + odd).as_float();
  return (nan_where(is_nan(x), rounded).bits() & ~0xffff).as_float();
}

// Clears the low bits, and sets the one above them if any was set: rounding the result to fewer bits gives
// what rounding the original would.
Term round_to_odd(Term bits, int dropped) {
  const Term low = bits.integer((uint64_t{1} << dropped) - 1);
  return (bits | ((bits & low) + low)) & ~low;
}

// An f32 that rounds to f16 and bf16 as the f64 does. Its 13 bits are two more than f16 has, and f32 holds
// them exactly down to sizes that round to 0.
Term narrow_to_odd(Term x) { return round_to_odd(x.bits(), 53 - 13).as_float().resize_float(32); }

// The same from an integer to f64.
Term widen_to_odd(Term x, bool is_signed) {
  if (x.width() < 64) return integer_to_float(x, is_signed, 64);
  const Term sticky = round_to_odd(x, 64 - 53);
  const Term is_large = abs(integer_to_float(x, is_signed, 64)) >= 0x1p53;
  return integer_to_float(select(is_large, sticky, x), is_signed, 64);
}

Term from_integer(Term x, DType from, DType to) {
  if (is_integer(to)) return x.resize_integer(bit_width(to), is_signed(from));
  if (!is_half(to)) return integer_to_float(x, is_signed(from), bit_width(to));
  // An integer that f32 would round is beyond the range of f16.
  if (to == kFloat16 || x.width() < 32) return round_to(integer_to_float(x, is_signed(from), 32), to);
  return round_to(narrow_to_odd(widen_to_odd(x, is_signed(from))), to);
}

// LLVM's saturating conversions would take a vector apart on x86.
Term saturate(Term x, DType to) {
  const int width = bit_width(to);
  const double end = std::ldexp(1, is_signed(to) ? width - 1 : width);
  const double lowest = is_signed(to) ? -end : 0;
  // An unsigned result needs no test for NaN, which this turns into `lowest`.
  const Term floored = at_least(x.number(lowest), is_signed(to) ? select(is_nan(x), 0.0, x) : x);
  if (width < 32) {
    const Term whole = truncate_to_integer(at_most(floored, end - 1), true, 32);
    // The clamp is idle, but lets LLVM narrow the lanes with a saturating pack rather than shuffles.
    return at_most(at_least(whole, lowest), end - 1).resize_integer(width, true);
  }
  // Lanes that overflow are never selected.
  const Term truncated = truncate_to_integer(floored, is_signed(to), width);
  return select(x >= end, truncated.integer(Scalar::highest(to).bits()), truncated);
}

}  // namespace

Term unpack(Term stored, DType dtype) {
  if (dtype == kBool) return stored != 0.0;
  if (dtype == kFloat16) return stored.as_float().resize_float(32);
  if (dtype == kBFloat16) return (stored.resize_integer(32, false) << 16).as_float();
  return stored;
}

Term pack(Term x, DType dtype) {
  if (dtype == kBool) return x.resize_integer(8, false);
  if (dtype == kFloat16) return x.resize_float(16).bits();
  if (dtype == kBFloat16) return shift_right_logical(x.bits(), 16).resize_integer(16, false);
  return x;
}

Term round_to(Term x, DType dtype) {
  if (dtype == kFloat16) return x.resize_float(16).resize_float(32);
  return dtype == kBFloat16 ? round_to_bfloat16(x) : x;
}

Term convert(Term x, DType from, DType to) {
  if (from == to) return x;
  if (to == kBool) return x != 0.0;
  if (!is_float(from)) return from_integer(x, from, to);
  if (is_integer(to)) return saturate(x, to);
  if (!is_half(to)) return x.resize_float(bit_width(to));
  return round_to(from == kFloat64 ? narrow_to_odd(x) : x, to);
}

}  // namespace lazuli::lowering
