#include "lazuli/lowering/mlir/inline_math.h"

#include <mlir/Dialect/Math/IR/Math.h>

#include <array>
#include <bit>
#include <limits>
#include <numbers>

namespace lazuli::lowering {
namespace {

// From tools/fit_polynomials.py.
// exp(r) for |r| <= ln(2) / 2, and exp2(r) for |r| <= 1 / 2.
constexpr double kExp[] = {1, 0.999999702, 0.499991506, 0.166676491, 0.0418978333, 0.0082895495};
constexpr double kExp2[] = {1, 0.693147004, 0.240222469, 0.0555071123, 0.00967129599, 0.00132694375};
// r coth(r), in r^2, for |r| <= ln(2) / 4.
constexpr double kCoth[] = {1, 0.333332509, -0.0221336801};
// 2 atanh(s / 2) / s, in s^2, for |s| <= 0.3432.
constexpr std::array<double, 4> kLog = {1, 0.0833334699, 0.0124929957, 0.0023336478};
// erf(x) = n / (n + m), with n = x + x^2 kErfN(x) and m = kErfM(x), for 0 <= x <= 4.
constexpr double kErfN[] = {-0.237280577,  0.150179625,     0.0415154062, 0.0110844243,
                            0.00679679075, -0.000376550015, 0.0015224634};
constexpr double kErfM[] = {0.886226952, -1.21029079, 0.665907443, -0.18437171, 0.0256676693, -0.00143625773};
// sin(r) / r, in r^2, for |r| <= 1.58.
constexpr double kSin[] = {1, -0.166666597, 0.00833306648, -0.000198094407, 2.60514048e-06};
// For f64 lanes that give an f32 result: exp2 as above; log2((1 + s) / (1 - s)) / s, in s^2, for |s| <=
// 0.1716; and exp(x^2) erfc(x), in (x - 3) / (x + 3), for 0 <= x <= 10.1.
constexpr double kWideExp2[] = {1,
                                0.693147202859722,
                                0.240226479133643,
                                0.05550332460216,
                                0.00961843735234911,
                                0.00133988789711426,
                                0.000153533745424327};
constexpr double kWideLog2[] = {2.88539008179008, 0.961796673348977, 0.577083583616768, 0.411672801376504,
                                0.340728541599671};
constexpr double kWideErfc[] = {0.179001151260202,    -0.326233563825464,   0.245603798060931,
                                -0.150115781660975,   0.0716658558849795,   -0.0243942384443326,
                                0.00426891909186873,  0.000715787568334863, -0.000594625683164726,
                                2.87564787784307e-05, 5.58628781431802e-05};

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLn2 = std::numbers::ln2;
constexpr double kLog2E = std::numbers::log2e;
constexpr int kMantissaBits = 23;
constexpr int kExponentBias = 127;
// A float of this size has no fraction, so adding it rounds to an integer, which the low bits then hold.
constexpr double kRounder = 0x1.8p23;

constexpr int32_t bits_of(double value) { return std::bit_cast<int32_t>(static_cast<float>(value)); }

// The power of two whose biased exponent is in the low bits of an integer.
Term power_of_two(Term biased_exponent) { return (biased_exponent << kMantissaBits).as_float(); }

// x - n ln(2), with ln(2) in two parts.
Term reduce_by_ln2(Term x, Term n) {
  constexpr double kHigh = static_cast<float>(kLn2);
  return fma(n, kHigh - kLn2, fma(n, -kHigh, x));
}

// An integer n >= -160, and the means to multiply by 2^n with gradual underflow and overflow.
class WideExponent {
 public:
  static constexpr double kOffset = kRounder + 2 * kExponentBias;

  // `shifted` is n + kOffset. Capping it here rather than capping x leaves the multipliers free; the rest of
  // a large x then stays in the polynomial, which only grows.
  explicit WideExponent(Term shifted) : bits_(at_most(shifted.bits(), bits_of(kOffset + 129))) {}

  Term n() const { return bits_.as_float() - kOffset; }

  Term scale(Term x) const {
    const Term half = bits_ >> 1;
    const Term partly_scaled = x * power_of_two(half);
    return partly_scaled * power_of_two(bits_ - half);
  }

 private:
  Term bits_;
};

Term exp(Term x) {
  x = at_least(x, -110);
  const WideExponent exponent(fma(x, kLog2E, WideExponent::kOffset));
  return exponent.scale(polynomial(reduce_by_ln2(x, exponent.n()), kExp));
}

Term exp2(Term x) {
  x = at_least(x, -160);
  const WideExponent exponent(x + WideExponent::kOffset);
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
  const double offset = kRounder + kExponentBias + power_shift;
  const Term shifted = fma(x, rate * kLog2E, offset);
  const Term n = shifted - offset;
  // Rate 2 is that of tanh, which flattens faster than the error of a one-part ln(2) grows.
  const Term r = rate == 1 ? reduce_by_ln2(x, n) : fma(n, -kLn2 / rate, x);
  const double half = rate / 2;
  const double coefficients[] = {kCoth[0] / half, kCoth[1] * half, kCoth[2] * half * half * half};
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
  constexpr int kShift = 40;  // Keeps the numerator normal when the result is not.
  const auto [power, r, c] = exp_quotient(at_most(at_least(x, -110), 20), 1, kShift);
  const Term numerator = power * (c + r);
  return numerator / fma(c - r, static_cast<double>(int64_t{1} << kShift), numerator);
}

// In tanh and erf, the denominator is the numerator plus a term that is not negative. So the result is at
// most 1, and the rounding errors of both fade as it gets there.

Term tanh(Term x) {
  const auto [half_power, r, c] = exp_quotient(at_most(abs(x), 10), 2, -1);
  const Term numerator = fma(half_power - 0.5, c + r, r);
  return add_sign_of(x, numerator / (numerator + (c - r)));
}

Term erf(Term x) {
  const Term magnitude = at_most(abs(x), 4);
  const Term n = polynomial(magnitude, kErfN);
  const Term numerator = fma(magnitude * magnitude, n, magnitude);
  const Term rest = at_least(polynomial(magnitude, kErfM), 0.0);
  return add_sign_of(x, numerator / (numerator + rest));
}

Term to_float(Term x) { return integer_to_float(x, /*is_signed=*/true, 32); }

// x = 2^exponent mantissa, with the mantissa between sqrt(1/2) and sqrt(2).
struct Binade {
  Term exponent;
  Term mantissa;
};

// `bits` are those of a normal x, plus `excess`.
Binade split_binade(Term bits, int32_t excess) {
  constexpr int32_t kLowest = bits_of(std::numbers::sqrt2 / 2);
  const Term distance = bits - (static_cast<double>(excess) + kLowest);
  const Term exponent = distance >> kMantissaBits;
  return {exponent, ((distance & ((1 << kMantissaBits) - 1)) + kLowest).as_float()};
}

// log(2^exponent (1 + f)) * unit, as 2 atanh(f / (2 + f)).
Term log_of_parts(Term exponent, Term f, double unit) {
  const Term s = f / fma(f, 0.5, 1);
  std::array<double, kLog.size()> coefficients = kLog;
  for (double& coefficient : coefficients) coefficient *= unit;
  const Term whole = to_float(exponent) * (kLn2 * unit);
  return fma(s, polynomial(s * s, coefficients), whole);
}

// Mends `result` where x is not positive and finite.
Term with_log_limits(Term x, Term result) {
  // The difference is below every logarithm, unless x is infinite or NaN.
  result = at_least(x - std::numeric_limits<float>::max(), result);
  result = select(x == 0.0, -kInfinity, result);
  return nan_where(x < 0.0, result);
}

// Converting the bits of a subnormal number as an integer normalizes it. For other numbers that term is
// constant, and for subnormal ones the second is.
Binade split_any_binade(Term x) {
  constexpr int32_t kLeastNormal = 1 << kMantissaBits;
  const Term bits = x.bits();
  const Term normalized = to_float(at_most(bits, kLeastNormal)).bits();
  return split_binade(normalized + at_least(bits, kLeastNormal), bits_of(kLeastNormal));
}

Term log(Term x, double unit) {
  const auto [exponent, mantissa] = split_any_binade(x);
  return with_log_limits(x, log_of_parts(exponent, mantissa - 1, unit));
}

Term log1p(Term x) {
  const Term sum = x + 1;
  const Term exponent = split_binade(sum.bits(), 0).exponent;
  // f = (1 + x) / 2^exponent - 1 with one rounding. The factor of 4 keeps the scale normal.
  const Term scale = power_of_two(exponent.number(kExponentBias + 2) - exponent);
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
  const Term shifted = fma(magnitude, std::numbers::inv_pi, kRounder);
  return reduced_sine(magnitude, shifted - kRounder, shifted.bits() ^ shift_right_logical(x.bits(), 31));
}

// cos(x) = (-1)^n sin(x - (n - 1/2) pi).
Term cos(Term x) {
  const Term magnitude = abs(x);
  const Term shifted = fma(magnitude, std::numbers::inv_pi, 0.5) + kRounder;
  return reduced_sine(magnitude, shifted - kRounder - 0.5, shifted.bits());
}

// The exponents of erfc and pow need more bits than f32 has, so these two compute in f64 lanes.

// For |x| <= 1000.
Term wide_exp2(Term x) {
  constexpr double kOffset = 0x1.8p52 + 1023;
  const Term shifted = x + kOffset;
  const Term power = (shifted.bits() << 52).as_float();
  return polynomial(x - (shifted - kOffset), kWideExp2) * power;
}

Term erfc(Term x) {
  const Term magnitude = at_most(abs(x), 10.1).resize_float(64);
  const Term below = magnitude - 3;
  const Term scaled = polynomial(below / (magnitude + 3), kWideErfc);
  const Term tail = (scaled * wide_exp2(magnitude * magnitude * -kLog2E)).resize_float(32);
  return select(x < 0.0, x.number(2) - tail, tail);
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

}  // namespace

std::optional<Term> emit_inline_math(ir::Op op, llvm::ArrayRef<Term> operands,
                                     llvm::function_ref<Term()> call_library) {
  const Term x = operands[0];
  switch (op) {
    case ir::Op::kPow:
      return pow(x, operands[1]);
    case ir::Op::kErfc:
      return erfc(x);
    case ir::Op::kExp:
      return exp(x);
    case ir::Op::kExp2:
      return exp2(x);
    case ir::Op::kExpm1:
      return expm1(x);
    case ir::Op::kLogistic:
      return logistic(x);
    case ir::Op::kTanh:
      return tanh(x);
    case ir::Op::kErf:
      return erf(x);
    case ir::Op::kLog:
      return log(x, 1);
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

}  // namespace lazuli::lowering
