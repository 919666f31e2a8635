#include "lazuli/runtime/scalar.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

namespace lazuli {
namespace {

static_assert(std::endian::native == std::endian::little, "Elements are the low bytes of a word.");

constexpr double kInfinity = std::numeric_limits<double>::infinity();

uint64_t mask_of(DType dtype) { return ~uint64_t{0} >> (64 - bit_width(dtype)); }

// The layout of a 16-bit float.
class HalfFormat {
 public:
  explicit HalfFormat(DType dtype)
      : fraction_bits_(dtype == kFloat16 ? 10 : 7),
        min_exponent_(dtype == kFloat16 ? -14 : -126),
        infinity_((kSign - 1) >> fraction_bits_ << fraction_bits_) {}

  uint64_t encode(double value) const {
    const uint64_t sign = std::signbit(value) ? kSign : 0;
    if (std::isnan(value)) return sign | infinity_ | uint64_t{1} << (fraction_bits_ - 1);
    if (std::isinf(value)) return sign | infinity_;
    const int exponent = std::max(std::ilogb(value), min_exponent_);
    const double units = std::nearbyint(std::ldexp(std::abs(value), fraction_bits_ - exponent));
    // The leading bit of `units`, and a carry from rounding, add to the exponent field.
    const uint64_t field = static_cast<uint64_t>(exponent - min_exponent_) << fraction_bits_;
    return sign | std::min(field + static_cast<uint64_t>(units), infinity_);
  }

  double decode(uint64_t bits) const {
    const double sign = (bits & kSign) != 0 ? -1 : 1;
    const uint64_t magnitude = bits & ~kSign;
    if (magnitude > infinity_) return std::copysign(std::numeric_limits<double>::quiet_NaN(), sign);
    if (magnitude == infinity_) return sign * kInfinity;
    const int steps = std::max(static_cast<int>(magnitude >> fraction_bits_) - 1, 0);
    const uint64_t units = magnitude - (static_cast<uint64_t>(steps) << fraction_bits_);
    return sign * std::ldexp(static_cast<double>(units), min_exponent_ + steps - fraction_bits_);
  }

 private:
  static constexpr uint64_t kSign = 0x8000;

  int fraction_bits_;
  int min_exponent_;
  uint64_t infinity_;
};

Scalar round_to(DType dtype, double value) {
  if (dtype == kFloat64) return value;
  if (dtype == kFloat32) return Scalar::from_bits(dtype, std::bit_cast<uint32_t>(static_cast<float>(value)));
  return Scalar::from_bits(dtype, HalfFormat(dtype).encode(value));
}

// A double that rounds to any narrower float as the integer itself would: the bits that it cannot hold
// leave a trace in the lowest one that it can.
double integer_rounded_to_odd(Scalar integer) {
  const bool negative = is_signed(integer.dtype()) && integer.to_int() < 0;
  uint64_t magnitude = negative ? -static_cast<uint64_t>(integer.to_int()) : integer.bits();
  const int excess = std::max(static_cast<int>(std::bit_width(magnitude)) - 53, 0);
  const uint64_t lowest_kept = uint64_t{1} << excess;
  if (magnitude % lowest_kept != 0) magnitude = (magnitude & -lowest_kept) | lowest_kept;
  return negative ? -static_cast<double>(magnitude) : static_cast<double>(magnitude);
}

Scalar saturate_to(DType dtype, double value) {
  if (std::isnan(value)) return Scalar::from_bits(dtype, 0);
  if (value <= Scalar::lowest(dtype).to_double()) return Scalar::lowest(dtype);
  if (value >= Scalar::highest(dtype).to_double()) return Scalar::highest(dtype);
  if (is_unsigned(dtype)) return Scalar::from_bits(dtype, static_cast<uint64_t>(value));
  return Scalar::from_bits(dtype, static_cast<int64_t>(value));
}

template <typename... Arguments>
std::string to_text(Arguments... arguments) {
  char text[32];
  return {text, std::to_chars(text, std::end(text), arguments...).ptr};
}

}  // namespace

Scalar Scalar::from_bits(DType dtype, uint64_t bits) {
  Scalar scalar;
  scalar.dtype_ = dtype;
  scalar.bits_ = bits & mask_of(dtype);
  if (dtype == kBool) scalar.bits_ = scalar.bits_ != 0;
  return scalar;
}

Scalar Scalar::load(DType dtype, const std::byte* address) {
  uint64_t bits = 0;
  std::memcpy(&bits, address, byte_width(dtype));
  return from_bits(dtype, bits);
}

Scalar Scalar::lowest(DType dtype) {
  if (is_float(dtype)) return round_to(dtype, -kInfinity);
  return from_bits(dtype, ~highest(dtype).bits() & (is_signed(dtype) ? mask_of(dtype) : 0));
}

Scalar Scalar::highest(DType dtype) {
  if (is_float(dtype)) return round_to(dtype, kInfinity);
  return from_bits(dtype, is_signed(dtype) ? mask_of(dtype) >> 1 : mask_of(dtype));
}

void Scalar::store(std::byte* address) const { std::memcpy(address, &bits_, byte_width(dtype_)); }

Scalar Scalar::to(DType dtype) const {
  if (dtype == dtype_) return *this;
  if (dtype == kBool) return to_double() != 0;
  if (is_float(dtype)) {
    const bool rounds_once = is_float(dtype_) || dtype == kFloat64;
    return round_to(dtype, rounds_once ? to_double() : integer_rounded_to_odd(*this));
  }
  return is_float(dtype_) ? saturate_to(dtype, to_double()) : from_bits(dtype, to_int());
}

double Scalar::to_double() const {
  if (dtype_ == kFloat64) return std::bit_cast<double>(bits_);
  if (dtype_ == kFloat32) return std::bit_cast<float>(static_cast<uint32_t>(bits_));
  if (is_half(dtype_)) return HalfFormat(dtype_).decode(bits_);
  return is_signed(dtype_) ? static_cast<double>(to_int()) : static_cast<double>(bits_);
}

int64_t Scalar::to_int() const {
  if (is_float(dtype_)) return static_cast<int64_t>(saturate_to(kInt64, to_double()).bits());
  const int unused_bits = is_signed(dtype_) ? 64 - bit_width(dtype_) : 0;
  return static_cast<int64_t>(bits_ << unused_bits) >> unused_bits;
}

std::string Scalar::to_string() const {
  if (dtype_ == kBool) return bits_ != 0 ? "true" : "false";
  if (is_signed(dtype_)) return to_text(to_int());
  if (is_unsigned(dtype_)) return to_text(bits_);
  const double value = to_double();
  if (dtype_ == kFloat64 || !std::isfinite(value)) return to_text(value);
  for (int decimals = 0;; ++decimals) {
    const std::string text = to_text(value, std::chars_format::scientific, decimals);
    double shortened = 0;
    std::from_chars(text.data(), text.data() + text.size(), shortened);
    if (round_to(dtype_, shortened) == *this) return to_text(shortened);
  }
}

}  // namespace lazuli
