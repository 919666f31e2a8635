#include "lazuli/ir/library/random.h"

#include <cmath>
#include <numbers>

#include "lazuli/ir/library/bits.h"
#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/library/special.h"
#include "lazuli/ir/ops.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {
namespace {

Handle rotate_left(const Handle& x, int count) {
  return shift_left(x, count) | shift_right_logical(x, 32 - count);
}

Handle not_floats(const RandomStream& stream, const Type& type) {
  return stream.key.builder().fail(invalid("random: %s must be a float type", type.to_string()));
}

// Multiples of 2^-bits in [0, 1), as f32, or f64 if `dtype` is that.
Handle random_fractions(const RandomStream& stream, const Shape& shape, DType dtype, int bits) {
  const bool wide = dtype == kFloat64;
  const Handle words = random_bits(stream, {wide ? kUInt64 : kUInt32, shape});
  // Signed integers convert to floats in fewer instructions.
  const Handle top =
      convert(shift_right_logical(words, bit_width(words.dtype()) - bits), wide ? kInt64 : kInt32);
  return convert(top, wide ? kFloat64 : kFloat32) * std::ldexp(1.0, -bits);
}

}  // namespace

std::array<Handle, 2> split_words(const Handle& x) {
  return {convert(x, kUInt32), convert(shift_right_logical(x, 32), kUInt32)};
}

Handle join_words(const Handle& low, const Handle& high) {
  return convert(low, kUInt64) | shift_left(convert(high, kUInt64), 32);
}

std::array<Handle, 2> threefry(const std::array<Handle, 2>& key, const std::array<Handle, 2>& counter) {
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr uint32_t kKeyParity = 0x1BD11BDA;
  const Handle schedule[] = {key[0], key[1], key[0] ^ key[1] ^ kKeyParity};
  Handle a = counter[0] + key[0];
  Handle b = counter[1] + key[1];
  for (int round = 1; round <= 20; ++round) {
    a = a + b;
    b = rotate_left(b, kRotations[(round - 1) % 8]) ^ a;
    if (round % 4 != 0) continue;
    const int injection = round / 4;
    a = a + schedule[injection % 3];
    b = b + (schedule[(injection + 1) % 3] + injection);
  }
  return {a, b};
}

std::array<Handle, 4> philox(const std::array<Handle, 2>& key, const std::array<Handle, 4>& counter) {
  constexpr uint32_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
  constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};
  std::array<Handle, 4> words = counter;
  for (uint32_t round = 0; round < 10; ++round) {
    const auto [low0, high0] = split_words(convert(words[0], kUInt64) * kMultipliers[0]);
    const auto [low1, high1] = split_words(convert(words[2], kUInt64) * kMultipliers[1]);
    words = {high1 ^ words[1] ^ (key[0] + round * kKeySteps[0]), low1,
             high0 ^ words[3] ^ (key[1] + round * kKeySteps[1]), low0};
  }
  return words;
}

Handle random_bits(const RandomStream& stream, const Type& type) {
  const Handle counters = stream.counter + flat_positions(stream.key.builder(), {kUInt64, type.shape});
  const auto [low, high] = threefry(split_words(stream.key), split_words(counters));
  return convert(byte_width(type.dtype) == 8 ? join_words(low, high) : low, type.dtype);
}

Handle random_uniform(const RandomStream& stream, const Type& type) {
  if (!is_float(type.dtype)) return not_floats(stream, type);
  // No more bits than the dtype holds, or a value could round up to 1.
  return convert(random_fractions(stream, type.shape, type.dtype, fraction_bits(type.dtype) + 1), type.dtype);
}

Handle random_normal(const RandomStream& stream, const Type& type) {
  if (!is_float(type.dtype)) return not_floats(stream, type);
  const int bits = fraction_bits(type.dtype == kFloat64 ? kFloat64 : kFloat32) + 1;
  // Half a step in, so that the values are symmetric about 0 and never -1 or 1.
  const Handle centered =
      random_fractions(stream, type.shape, type.dtype, bits) * 2 + (std::ldexp(1.0, -bits) - 1);
  return convert(erf_inv(centered) * std::numbers::sqrt2, type.dtype);
}

Handle random_integers(const RandomStream& stream, const Shape& shape, const Handle& low,
                       const Handle& high) {
  return low + convert(random_bits(stream, {kUInt64, shape}) % convert(high - low, kUInt64), kInt64);
}

}  // namespace lazuli::ir
