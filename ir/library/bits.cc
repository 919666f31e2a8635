#include "lazuli/ir/library/bits.h"

#include <cmath>

#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {
namespace {

Handle bits_of(const Handle& x) { return bitcast(x, unsigned_dtype(x.dtype())); }

// How far each part along the last dim of `parts` lies from the low end of a whole.
Handle part_shifts(Builder& builder, const Shape& parts, DType part, DType whole) {
  return builder.iota({unsigned_dtype(whole), parts}, std::ssize(parts) - 1) * bit_width(part);
}

Handle split_bits(const Handle& x, DType dtype) {
  Shape parts = x.shape();
  parts.emplace_back(byte_width(x.dtype()) / byte_width(dtype));
  const Handle repeated = broadcast_in_dim(bits_of(x), parts, dim_range(0, x.rank()));
  const Handle shifted = shift_right_logical(repeated, part_shifts(x.builder(), parts, dtype, x.dtype()));
  return bitcast(convert(shifted, unsigned_dtype(dtype)), dtype);
}

Handle join_bits(const Handle& x, DType dtype) {
  const int count = byte_width(dtype) / byte_width(x.dtype());
  if (x.rank() == 0 || x.shape().back() != count) {
    return x.builder().fail(invalid("bitcast: to make %s of %s, its last dim must be %d",
                                    std::string(name_of(dtype)), x.type().to_string(), count));
  }
  const Handle widened = convert(bits_of(x), unsigned_dtype(dtype));
  const Handle placed = shift_left(widened, part_shifts(x.builder(), x.shape(), x.dtype(), dtype));
  return bitcast(reduce(placed, {x.rank() - 1}, Combiner::kOr), dtype);
}

// Takes only the exponent's low `bits`.
Handle power_by_squares(const Handle& base, const Handle& exponent, int bits) {
  Handle result = base.builder().scalar(1, base.dtype());
  Handle square = base;
  for (int bit = 0; bit < bits; ++bit) {
    result = select(ne(exponent & (uint64_t{1} << bit), 0), result * square, result);
    square = square * square;
  }
  return result;
}

}  // namespace

DType unsigned_dtype(DType dtype) {
  switch (byte_width(dtype)) {
    case 1:
      return kUInt8;
    case 2:
      return kUInt16;
    case 4:
      return kUInt32;
    default:
      return kUInt64;
  }
}

int fraction_bits(DType dtype) {
  switch (dtype) {
    case kFloat16:
      return 10;
    case kBFloat16:
      return 7;
    case kFloat32:
      return 23;
    default:
      return 52;
  }
}

Handle bitcast_resizing(const Handle& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (byte_width(x.dtype()) == byte_width(dtype)) return bitcast(x, dtype);
  return byte_width(x.dtype()) > byte_width(dtype) ? split_bits(x, dtype) : join_bits(x, dtype);
}

Handle next_after(const Handle& x, const Handle& toward) {
  const Handle bits = bits_of(x);
  const Handle outward = eq(lt(x, toward), gt(x, 0));
  const Handle from_zero = (bits_of(toward) & sign_bit(x.dtype())) | 1;
  const Handle stepped = bitcast(select(eq(x, 0), from_zero, select(outward, bits + 1, bits - 1)), x.dtype());
  return select(ne(x, x) | ne(toward, toward), NAN, select(eq(x, toward), toward, stepped));
}

Handle reduce_precision(const Handle& x, int64_t exponent_bits, int64_t mantissa_bits) {
  const DType dtype = x.dtype();
  if (!is_float(dtype) || exponent_bits < 1 || mantissa_bits < 0) {
    return x.builder().fail(invalid(
        "reduce_precision: it takes floats, at least 1 exponent bit and 0 mantissa bits, not %s, %d and %d",
        x.type().to_string(), exponent_bits, mantissa_bits));
  }
  const int fraction = fraction_bits(dtype);
  const int own_exponent_bits = bit_width(dtype) - 1 - fraction;
  Handle bits = bits_of(x);
  if (mantissa_bits < fraction) {
    const int64_t dropped = fraction - mantissa_bits;
    const Handle lowest_kept = shift_right_logical(bits, dropped) & 1;
    const Handle rounded = bits + lowest_kept + ((int64_t{1} << (dropped - 1)) - 1);
    bits = shift_left(shift_right_logical(rounded, dropped), dropped);
  }
  if (exponent_bits < own_exponent_bits) {
    const int64_t own_bias = (int64_t{1} << (own_exponent_bits - 1)) - 1;
    const int64_t bias = (int64_t{1} << (exponent_bits - 1)) - 1;
    const Handle zero = bits & sign_bit(dtype);
    const Handle exponent = shift_right_logical(bits ^ zero, fraction);
    const Handle infinity = zero | Scalar::highest(dtype).bits();
    bits = select(gt(exponent, own_bias + bias), infinity, select(le(exponent, own_bias - bias), zero, bits));
  }
  return select(ne(x, x), x, bitcast(bits, dtype));
}

Handle multiply_high(const Handle& a, const Handle& b) {
  const int width = bit_width(a.dtype());
  if (width < 64)
    return convert(shift_right_logical(convert(a, kInt64) * convert(b, kInt64), width), a.dtype());
  const auto low = [](const Handle& x) { return convert(x, kUInt64) & UINT32_MAX; };
  const auto high = [](const Handle& x) { return shift_right_logical(convert(x, kUInt64), 32); };
  const Handle first_cross = high(a) * low(b) + high(low(a) * low(b));
  const Handle second_cross = low(a) * high(b) + low(first_cross);
  const Handle product = convert(high(a) * high(b) + high(first_cross) + high(second_cross), a.dtype());
  return is_signed(a.dtype()) ? product - select(lt(a, 0), b, 0) - select(lt(b, 0), a, 0) : product;
}

Handle integer_pow(const Handle& base, const Handle& exponent) {
  const auto in_full = [&] {
    const Handle result = power_by_squares(base, exponent, bit_width(base.dtype()));
    if (!is_signed(base.dtype())) return Handles{result};
    return Handles{select(lt(exponent, 0) & ne(base, 1) & ne(base, -1), 0, result)};
  };
  // A combiner's scalars may use only elementwise ops.
  if (base.rank() + exponent.rank() == 0 || bit_width(base.dtype()) < 64) return in_full()[0];
  // Larger exponents overflow every base but 0, 1 and -1, so they are rare.
  constexpr int kUsualBits = 6;
  const Handle is_large = ne(shift_right_logical(exponent, kUsualBits), 0);
  return cond(reduce(is_large, dim_range(0, exponent.rank()), Combiner::kOr), in_full,
              [&] { return Handles{power_by_squares(base, exponent, kUsualBits)}; })[0];
}

}  // namespace lazuli::ir
