#include "lazuli/lowering/mlir/inline_math.h"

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
// atanh(erf(x)) / x - 1, in x^2, for |x| <= 4.
constexpr double kErf[] = {0.128379196,    0.102771334,    -0.000201273055, -0.000607065391,
                           8.04089141e-05, -3.7560153e-06, -8.89970977e-08, 1.0164622e-08};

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

// For 0 <= x <= 40. The denominator adds a positive term to the numerator, so the result is at most 1.
Term bounded_tanh(Term x) {
  const auto [half_power, r, c] = exp_quotient(x, 2, -1);
  const Term numerator = fma(half_power - 0.5, c + r, r);
  return numerator / (numerator + (c - r));
}

Term tanh(Term x) { return add_sign_of(x, bounded_tanh(at_most(abs(x), 10))); }

Term erf(Term x) {
  const Term magnitude = at_most(abs(x), 4);
  const Term excess = polynomial(magnitude * magnitude, kErf);
  return add_sign_of(x, bounded_tanh(fma(magnitude, excess, magnitude)));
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
  result = select(x == 0.0, -std::numeric_limits<double>::infinity(), result);
  return nan_where(x < 0.0, result);
}

Term log(Term x, double unit) {
  // Converting the bits of a subnormal number as an integer normalizes it. For other numbers that term is
  // constant, and for subnormal ones the second is.
  constexpr int32_t kLeastNormal = 1 << kMantissaBits;
  const Term bits = x.bits();
  const Term normalized = to_float(at_most(bits, kLeastNormal)).bits();
  const auto [exponent, mantissa] =
      split_binade(normalized + at_least(bits, kLeastNormal), bits_of(kLeastNormal));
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

}  // namespace

std::optional<Term> emit_inline_math(ir::Op op, Term x) {
  switch (op) {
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
    default:
      return std::nullopt;
  }
}

}  // namespace lazuli::lowering
