#pragma once

#include <absl/container/inlined_vector.h>

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>

#include "lazuli/ir/index.h"

namespace lazuli::ir {

// A size, stride or offset on the host: an Index in the space of an integer, and as cheap as one while it is
// constant. An expression over symbols is kept once in a table, and its number there takes a corner of the
// negative range that no size reaches.
class Size {
 public:
  constexpr Size() = default;
  template <std::integral T>
  constexpr Size(T constant) : bits_(static_cast<int64_t>(constant)) {}
  explicit Size(const Index& index);

  constexpr bool is_constant() const { return bits_ >> 32 != kSymbolicTag; }
  // The value, if is_constant(). Otherwise a number that only this expression has.
  constexpr int64_t constant() const { return bits_; }
  Index index() const { return is_constant() ? Index(bits_) : look_up(); }
  std::string to_string() const { return index().to_string(); }

  // Whether they are the same constant or expression, and so equal for all values of the symbols.
  friend constexpr bool operator==(Size, Size) = default;

  // These wrap on overflow.
  friend Size operator+(Size a, Size b) { return are_constant(a, b) ? a.raw() + b.raw() : apply(a, '+', b); }
  friend Size operator-(Size a, Size b) { return are_constant(a, b) ? a.raw() - b.raw() : apply(a, '-', b); }
  friend Size operator*(Size a, Size b) { return are_constant(a, b) ? a.raw() * b.raw() : apply(a, '*', b); }
  friend Size operator-(Size a) { return 0 - a; }
  Size& operator+=(Size other) { return *this = *this + other; }
  Size& operator-=(Size other) { return *this = *this - other; }
  Size& operator*=(Size other) { return *this = *this * other; }

  // The divisor must be positive.
  friend Size floor_div(Size a, Size b) {
    return are_constant(a, b) && a.bits_ >= 0 ? a.bits_ / b.bits_ : apply(a, '/', b);
  }
  friend Size min(Size a, Size b) {
    return are_constant(a, b) ? (a.bits_ < b.bits_ ? a : b) : apply(a, '<', b);
  }
  friend Size max(Size a, Size b) {
    return are_constant(a, b) ? (a.bits_ > b.bits_ ? a : b) : apply(a, '>', b);
  }

  // True only if it holds for all values of the symbols.
  friend bool surely_less(Size a, Size b) { return are_constant(a, b) ? a.bits_ < b.bits_ : proves(a, 1, b); }
  friend bool surely_less_equal(Size a, Size b) {
    return are_constant(a, b) ? a.bits_ <= b.bits_ : proves(a, 0, b);
  }

  friend std::ostream& operator<<(std::ostream& stream, Size size);

 private:
  static constexpr int64_t kSymbolicTag = -0x6a5a3c1e;

  static constexpr bool are_constant(Size a, Size b) { return a.is_constant() && b.is_constant(); }
  static Size apply(Size a, char operation, Size b);
  static bool proves(Size a, int64_t gap, Size b);
  constexpr uint64_t raw() const { return bits_; }
  Index look_up() const;

  int64_t bits_ = 0;
};

// Declared here too, so that code in a class with a `min` of its own can write ir::min.
inline Size min(Size a, Size b);
inline Size max(Size a, Size b);

using Sizes = absl::InlinedVector<Size, 6>;

inline Size product(std::span<const Size> factors) {
  Size result = 1;
  for (const Size factor : factors) result *= factor;
  return result;
}

Shape shape_of(std::span<const Size> sizes);
Sizes sizes_of(std::span<const Index> shape);
// As "[2, n]".
std::string to_string(std::span<const Size> sizes);

}  // namespace lazuli::ir
