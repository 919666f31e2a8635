#include "lazuli/lowering/mlir/inline_math.h"

#include <mlir/Dialect/Math/IR/Math.h>

#include <cfloat>
#include <cmath>
#include <limits>
#include <numbers>

#include "lazuli/lowering/mlir/coefficients.h"

namespace lazuli::lowering {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLn2 = std::numbers::ln2;
constexpr double kLog2E = std::numbers::log2e;
// ln(2) in two parts. The first is so short that its product with any exponent is exact.
constexpr double kLn2High = 0x1.62e4p-1;
constexpr double kLn2Low = 1.4286068203094173e-06;

using Coefficients = std::span<const double>;

template <typename T>
T by_width(Term x, T for_f32, T for_f64) {
  return x.width() == 32 ? for_f32 : for_f64;
}

Term polynomial(Term x, Coefficients for_f32, Coefficients for_f64) {
  return polynomial(x, by_width(x, for_f32, for_f64));
}

int mantissa_bits(Term x) { return by_width(x, 23, 52); }
int exponent_bias(Term x) { return by_width(x, 127, 1023); }
// A float of this size has no fraction, so adding it rounds to an integer, which the low bits then hold.
double rounder(Term x) { return std::ldexp(1.5, mantissa_bits(x)); }
// A factor of 2 to this power keeps a numerator normal when its quotient is not.
int headroom(Term x) { return by_width(x, 40, 80); }

// The power of two whose biased exponent is in the low bits of an integer.
Term power_of_two(Term biased_exponent) {
  return (biased_exponent << mantissa_bits(biased_exponent)).as_float();
}

// x - n ln(2).
Term reduce_by_ln2(Term x, Term n) { return fma(n, -kLn2Low, fma(n, -kLn2High, x)); }

// An integer n, not far below the least exponent, and the means to multiply by 2^n with gradual underflow and
// overflow.
class WideExponent {
 public:
  static double offset(Term x) { return rounder(x) + 2 * exponent_bias(x); }

  // `shifted` is n + offset. Capping it here rather than capping x leaves the multipliers free; the rest of
  // a large x then stays in the polynomial, which only grows.
  explicit WideExponent(Term shifted)
      : bits_(at_most(shifted.bits(), shifted.number(offset(shifted) + exponent_bias(shifted) + 2).bits())) {}

  Term n() const { return bits_.as_float() - offset(bits_); }

  Term scale(Term x) const {
    const Term half = shift_right_logical(bits_, 1);
    const Term partly_scaled = x * power_of_two(half);
    return partly_scaled * power_of_two(bits_ - half);
  }

 private:
  Term bits_;
};

// Below this, exp is 0.
double vanishing_argument(Term x) { return by_width(x, -110, -750); }

Term exp(Term x) {
  x = at_least(x, vanishing_argument(x));
  const WideExponent exponent(fma(x, kLog2E, WideExponent::offset(x)));
  return exponent.scale(polynomial(reduce_by_ln2(x, exponent.n()), kExp, kExp64));
}

Term exp2(Term x) {
  x = at_least(x, -160);
  const WideExponent exponent(x + WideExponent::offset(x));
  return exponent.scale(polynomial(x - exponent.n(), kExp2));
}

// exp(rate x) = 2^n (c + r) / (c - r), where r = x - n ln(2) / rate and c = r coth(rate r / 2). A function
// that divides anyway gets its exponential from this for a polynomial of three terms.
struct ExpQuotient {
  Term power;  // 2^(n + power_shift), which must be a normal number.
  Term r;
  Term c;
};

ExpQuotient exp_quotient(Term x, double rate, int power_shift) {
  const double offset = rounder(x) + exponent_bias(x) + power_shift;
  const Term shifted = fma(x, rate * kLog2E, offset);
  const Term n = shifted - offset;
  // Rate 2 is that of tanh, which flattens faster than the error of a one-part ln(2) grows.
  const Term r = rate == 1 ? reduce_by_ln2(x, n) : fma(n, -kLn2 / rate, x);
  llvm::SmallVector<double> coefficients;
  double factor = 2 / rate;
  for (const double coefficient : by_width<Coefficients>(x, kCoth, kCoth64)) {
    coefficients.push_back(coefficient * factor);
    factor *= rate * rate / 4;
  }
  return {power_of_two(shifted.bits()), r, polynomial(r * r, coefficients)};
}

Term expm1(Term x) {
  const auto [half_power, r, c] = exp_quotient(at_most(at_least(x, -20), 89), 1, -1);
  const Term sum = c + r;
  const Term numerator = fma(half_power - 0.5, sum, r);
  // This form of (c - r) / 2 makes the quotient exactly -1 once the power vanishes.
  return add_sign_of(x, numerator / fma(sum, 0.5, -r));
}

Term logistic(Term x) {
  const Term bounded = at_most(at_least(x, vanishing_argument(x)), by_width(x, 20, 40));
  const auto [power, r, c] = exp_quotient(bounded, 1, headroom(x));
  const Term numerator = power * (c + r);
  return numerator / fma(c - r, std::ldexp(1, headroom(x)), numerator);
}

// In tanh and the erf of f32, the denominator is the numerator plus a term that is not negative. So the
// result is at most 1, and the rounding errors of both fade as it gets there.

Term tanh(Term x) {
  const auto [half_power, r, c] = exp_quotient(at_most(abs(x), by_width(x, 10, 20)), 2, -1);
  const Term numerator = fma(half_power - 0.5, c + r, r);
  return add_sign_of(x, numerator / (numerator + (c - r)));
}

Term erf_of_f32(Term x) {
  const Term magnitude = at_most(abs(x), 4);
  const Term n = polynomial(magnitude, kErfN);
  const Term numerator = fma(magnitude * magnitude, n, magnitude);
  const Term rest = at_least(polynomial(magnitude, kErfM), 0.0);
  return add_sign_of(x, numerator / (numerator + rest));
}

// For x >= 0, up to where the result underflows. The square of x is never rounded.
Term positive_erfc(Term x) {
  const Term numerator = x * polynomial(x, kErfcN, kErfc64N);
  const Term correction = numerator / polynomial(x, kErfcM, kErfc64M);
  const double offset = rounder(x) + headroom(x);
  const Term shifted = fma(x * x, -kLog2E, offset);
  const Term n = shifted - offset;
  const Term rest_of_square = fma(x, x, n * kLn2High);
  const Term mantissa = polynomial(fma(n, -kLn2Low, correction) - rest_of_square, kErfcExp, kErfcExp64);
  const Term exponent = shifted.bits() << mantissa_bits(x);
  const Term power = (mantissa.bits() + exponent).as_float();
  const double scale = std::ldexp(1, headroom(x));
  return power / fma(x, 1.75 * scale, scale);
}

Term erfc(Term x) {
  const Term tail = positive_erfc(at_most(abs(x), by_width(x, 10.1, 27.3)));
  const Term mirrored = x.number(2) - tail;
  return select(x < 0.0, mirrored, tail);
}

Term erf_of_f64(Term x) {
  const Term magnitude = at_most(abs(x), 6);
  const Term near = fma(magnitude, polynomial(magnitude * magnitude, kErf64), magnitude);
  const Term tail = positive_erfc(magnitude);
  const Term far = x.number(1) - tail;
  return add_sign_of(x, select(magnitude < 1, near, far));
}

Term to_float(Term x) {
  return x.width() == 32 ? integer_to_float(x, /*is_signed=*/true, 32) : short_integer_to_f64(x);
}

// x = 2^exponent mantissa, with the mantissa between sqrt(1/2) and sqrt(2).
struct Binade {
  Term exponent;
  Term mantissa;
};

// `bits` are those of a normal x 2^excess.
Binade split_binade(Term bits, int excess) {
  const Term lowest = bits.as_float().number(std::numbers::sqrt2 / 2).bits();
  const Term distance = bits - (lowest + std::ldexp(excess, mantissa_bits(bits)));
  const Term exponent = distance >> mantissa_bits(bits);
  const Term fraction = distance & (std::ldexp(1, mantissa_bits(bits)) - 1);
  return {exponent, (fraction + lowest).as_float()};
}

// log(2^exponent (1 + f)) * unit, as 2 atanh(f / (2 + f)).
Term log_of_parts(Term exponent, Term f, double unit) {
  const Term s = f / fma(f, 0.5, 1);
  auto coefficients = llvm::to_vector(by_width<Coefficients>(f, kLog, kLog64));
  for (double& coefficient : coefficients) coefficient *= unit;
  const Term whole = to_float(exponent) * (kLn2 * unit);
  return fma(s, polynomial(s * s, coefficients), whole);
}

// Mends `result` where x is not positive and finite.
Term with_log_limits(Term x, Term result) {
  // The difference is below every logarithm, unless x is infinite or NaN.
  result = at_least(x - by_width<double>(x, FLT_MAX, DBL_MAX), result);
  result = select(x == 0.0, -kInfinity, result);
  return nan_where(x < 0.0, result);
}

Binade split_any_binade(Term x) {
  if (x.width() == 64) {
    const Term is_subnormal = x < DBL_MIN;
    const auto [exponent, mantissa] = split_binade(select(is_subnormal, x * 0x1p64, x).bits(), 0);
    const Term excess = is_subnormal.resize_integer(64, /*is_signed=*/true) & 64;
    return {exponent - excess, mantissa};
  }
  // Converting the bits of a subnormal number as an integer normalizes it. For other numbers that term is
  // constant, and for subnormal ones the second is.
  constexpr int32_t kLeastNormal = 1 << 23;
  const Term bits = x.bits();
  const Term normalized = to_float(at_most(bits, kLeastNormal)).bits();
  return split_binade(normalized + at_least(bits, kLeastNormal), /*excess=*/23 + 127);
}

Term log(Term x, double unit) {
  const auto [exponent, mantissa] = split_any_binade(x);
  return with_log_limits(x, log_of_parts(exponent, mantissa - 1, unit));
}

Term log1p(Term x) {
  const Term sum = x + 1;
  const Term exponent = split_binade(sum.bits(), 0).exponent;
  // f = (1 + x) / 2^exponent - 1 with one rounding. The factor of 4 keeps the scale normal.
  const Term scale = power_of_two(exponent.number(exponent_bias(x) + 2) - exponent);
  const Term f = fma(x, scale, scale - 4) * 0.25;
  return add_sign_of(x, with_log_limits(sum, log_of_parts(exponent, f, 1)));
}

// Up to here, the rounding of 1 / pi keeps a reduced angle within the range of kSin.
constexpr double kMaxAngle = 0x1p16;

// sin(x - n pi), with pi in three parts, and negated where the integer `flips` is odd.
Term reduced_sine(Term x, Term n, Term flips) {
  constexpr double kHigh = static_cast<float>(std::numbers::pi);
  constexpr double kMiddle = static_cast<float>(std::numbers::pi - kHigh);
  constexpr double kBeyondDouble = 1.2246467991473532e-16;
  constexpr double kLow = std::numbers::pi - kHigh - kMiddle + kBeyondDouble;
  const Term r = fma(n, -kLow, fma(n, -kMiddle, fma(n, -kHigh, x)));
  const Term square = r * r;
  const Term cube = square * r;
  const Term sine = fma(cube, polynomial(square, std::span(kSin).subspan(1)), r);
  return (at_most(at_least(sine, -1), 1).bits() ^ (flips << 31)).as_float();
}

// The reduction would lose the sign of -0, so it works on the magnitude.
Term sin(Term x) {
  const Term magnitude = abs(x);
  const Term shifted = fma(magnitude, std::numbers::inv_pi, rounder(x));
  return reduced_sine(magnitude, shifted - rounder(x), shifted.bits() ^ shift_right_logical(x.bits(), 31));
}

// cos(x) = (-1)^n sin(x - (n - 1/2) pi).
Term cos(Term x) {
  const Term magnitude = abs(x);
  const Term shifted = fma(magnitude, std::numbers::inv_pi, 0.5) + rounder(x);
  return reduced_sine(magnitude, shifted - rounder(x) - 0.5, shifted.bits());
}

// The exponent of pow needs more bits than f32 has, so it is computed in f64 lanes.

// For |x| <= 1000.
Term wide_exp2(Term x) {
  const double offset = rounder(x) + exponent_bias(x);
  const Term shifted = x + offset;
  const Term power = power_of_two(shifted.bits());
  return polynomial(x - (shifted - offset), kWideExp2) * power;
}

// For x >= 0 and a finite y, but not 0^0 or infinity^0.
Term positive_pow(Term x, Term y) {
  const auto [exponent, mantissa] = split_any_binade(x);
  const Term whole = with_log_limits(x, to_float(exponent)).resize_float(64);
  const Term f = (mantissa - 1).resize_float(64);
  const Term s = f / (f + 2);
  const Term log2 = fma(s, polynomial(s * s, kWideLog2), whole);
  return wide_exp2(at_most(at_least(log2 * y.resize_float(64), -200), 200)).resize_float(32);
}

Term is_whole(Term x) { return x.apply<mlir::math::TruncOp>() == x; }

Term pow(Term x, Term y) {
  // An exponent of this size is even, and gives the same power as an infinite one.
  y = at_most(at_least(y, -0x1p100), 0x1p100);
  Term result = positive_pow(abs(x), y);
  const Term is_integer = is_whole(y);
  const Term is_odd = is_integer & ~is_whole(y * 0.5);
  result = select(is_odd, add_sign_of(x, result), result);
  const Term is_negative = x < 0.0;
  result = nan_where(is_negative & (x != -kInfinity) & ~is_integer, result);
  const Term is_of_one = x == 1;
  return select(is_of_one | (y == 0.0), 1, result);
}

std::optional<Term> inline_only_for_f32(ir::Op op, llvm::ArrayRef<Term> operands,
                                        llvm::function_ref<Term()> call_library) {
  const Term x = operands[0];
  switch (op) {
    case ir::Op::kPow:
      return pow(x, operands[1]);
    case ir::Op::kExp2:
      return exp2(x);
    case ir::Op::kExpm1:
      return expm1(x);
    case ir::Op::kLog2:
      return log(x, kLog2E);
    case ir::Op::kLog1p:
      return log1p(x);
    case ir::Op::kSin:
      return select_rarely(abs(x) > kMaxAngle, call_library, sin(x));
    case ir::Op::kCos:
      return select_rarely(abs(x) > kMaxAngle, call_library, cos(x));
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<Term> emit_inline_math(ir::Op op, llvm::ArrayRef<Term> operands,
                                     llvm::function_ref<Term()> call_library) {
  const Term x = operands[0];
  switch (op) {
    case ir::Op::kExp:
      return exp(x);
    case ir::Op::kLogistic:
      return logistic(x);
    case ir::Op::kTanh:
      return tanh(x);
    case ir::Op::kErf:
      return x.width() == 32 ? erf_of_f32(x) : erf_of_f64(x);
    case ir::Op::kErfc:
      return erfc(x);
    case ir::Op::kLog:
      return log(x, 1);
    default:
      return x.width() == 32 ? inline_only_for_f32(op, operands, call_library) : std::nullopt;
  }
}

}  // namespace lazuli::lowering
