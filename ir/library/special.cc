#include "lazuli/ir/library/special.h"

#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "lazuli/ir/autodiff.h"
#include "lazuli/ir/ops.h"
#include "lazuli/runtime/status.h"

// Equation numbers are those of the NIST Digital Library of Mathematical Functions (DLMF).
namespace lazuli::ir {
namespace {

using std::numbers::pi;

// B(2), B(4) and so on.
constexpr double kBernoulli[] = {1.0 / 6,       -1.0 / 30,       1.0 / 42,       -1.0 / 30,
                                 5.0 / 66,      -691.0 / 2730,   7.0 / 6,        -3617.0 / 510,
                                 43867.0 / 798, -174611.0 / 330, 854513.0 / 138, -236364091.0 / 2730};

// Summing this many terms directly moves an argument to where the series in kBernoulli is exact in f64.
constexpr int kDirectTerms = 10;

// The coefficients rise in degree.
Handle polynomial(const Handle& x, std::span<const double> coefficients) {
  Handle sum = x.builder().scalar(coefficients.back(), x.dtype());
  for (int64_t i = std::ssize(coefficients) - 2; i >= 0; --i) sum = fma(sum, x, coefficients[i]);
  return sum;
}

// x in a float dtype at least as wide as `least`.
Handle promoted(const char* op_name, const Handle& x, DType least = kFloat64) {
  if (!is_float(x.dtype())) {
    return x.builder().fail(invalid("%s: it takes floats, but got %s", op_name, x.type().to_string()));
  }
  return x.dtype() == kFloat64 ? x : convert(x, least);
}

Handle is_whole(const Handle& x) { return eq(x, floor(x)); }
Handle is_even(const Handle& x) { return is_whole(x * 0.5); }

// What the rounded a + b lacks, exactly (Knuth's two-sum).
Handle rounding_of_sum(const Handle& a, const Handle& b) {
  const Handle sum = a + b;
  const Handle part_of_b = sum - a;
  return (a - (sum - part_of_b)) + (b - part_of_b);
}

// Where x is infinite, its correction is NaN and is left out.
Handle corrected(const Handle& x, const Handle& correction) {
  return select(eq(correction, correction), x + correction, x);
}

// Nearly as if the sum were rounded only once.
Handle compensated_sum(const Handles& terms) {
  Handle sum = terms.front();
  Handle lost = sum.builder().scalar(0, sum.dtype());
  for (const Handle& term : std::span(terms).subspan(1)) {
    lost = lost + rounding_of_sum(sum, term);
    sum = sum + term;
  }
  return corrected(sum, lost);
}

// (x + shift)^exponent. Left alone, the power would magnify the base's rounding by the exponent.
Handle shifted_power(const Handle& x, int shift, const Handle& exponent) {
  const Handle base = x + shift;
  const Handle power = pow(base, exponent);
  const Handle rounding = rounding_of_sum(x, x.builder().scalar(shift, x.dtype()));
  return corrected(power, power * (rounding / base) * exponent);
}

// DLMF 5.5.2 and 5.11.2. The logarithm's constant part, which mostly cancels, is split off to keep it exact.
Handle digamma_of_positive(const Handle& x) {
  constexpr double kLog10Rounding = -2.1707562233822494e-16;
  static_assert(kDirectTerms == 10);
  std::vector<double> series = {0};
  for (const double bernoulli : kBernoulli) series.push_back(bernoulli / (2.0 * series.size()));
  const Handle far = x + kDirectTerms;
  Handles terms = {log1p(x / kDirectTerms), x.builder().scalar(std::numbers::ln10, kFloat64),
                   kLog10Rounding - polynomial(1 / (far * far), series) - 0.5 / far};
  for (int k = 0; k < kDirectTerms; ++k) terms.push_back(-1 / (x + k));
  return compensated_sum(terms);
}

// 1 / x - pi * cot(pi * x) for |x| <= 1/2, DLMF 25.8.6.
Handle cotangent_without_pole(const Handle& x) {
  constexpr int kTerms = 28;
  std::vector<double> series;
  for (int k = 1; k <= kTerms; ++k) series.push_back(2 * std::riemann_zetal(2 * k));
  return x * polynomial(x * x, series);
}

// The Euler-Maclaurin formula, DLMF 25.11.5.
Handle zeta_of_positive(const Handle& s, const Handle& q) {
  const Handle far = q + kDirectTerms;
  const Handle inverse_square = 1 / (far * far);
  Handle tail = s.builder().scalar(0, kFloat64);
  for (int k = std::ssize(kBernoulli); k >= 1; --k) {
    const Handle ratio = (s + (2 * k - 1)) * (s + 2 * k) * inverse_square;
    tail = fma(tail, ratio, kBernoulli[k - 1] / std::tgamma(2 * k + 1));
  }
  const Handle power = shifted_power(q, kDirectTerms, 1 - s);
  Handles terms = {power / (s - 1), select(eq(power, 0), 0, power * (0.5 + tail * s / far) / far)};
  for (int k = 0; k < kDirectTerms; ++k) terms.push_back(shifted_power(q, k, -s));
  return compensated_sum(terms);
}

// exp(-x) * I(order, x) for x >= 0: the power series DLMF 10.25.2, then the asymptotic one, DLMF 10.40.1.
Handle scaled_bessel(int order, const Handle& x) {
  constexpr double kAsymptoticFrom = 19;
  constexpr int kTerms = 36;
  std::vector<double> power_series = {1};
  std::vector<double> asymptotic_series = {1};
  long double power_term = 1;
  long double asymptotic_term = 1;
  for (int k = 1; k < kTerms; ++k) {
    power_term /= k * (k + order);
    asymptotic_term *= ((2 * k - 1) * (2 * k - 1) - 4.0L * order * order) / (8 * k);
    power_series.push_back(power_term);
    asymptotic_series.push_back(asymptotic_term);
  }
  const Handle half = x * 0.5;
  const Handle square = barrier(half * half);
  // The series magnifies the rounding of `square` by about x / 2; its logarithmic slope is near 1 / half.
  const Handle rounding = fma(half, half, -square) / (half + 1);
  const Handle series = polynomial(square, power_series);
  const Handle near = fma(series, rounding, series) * exp(-x);
  const Handle far = polynomial(1 / x, asymptotic_series) * (1 / std::sqrt(2 * pi)) / sqrt(x);
  return select(lt(x, kAsymptoticFrom), order == 0 ? near : near * half, far);
}

Handle hurwitz_zeta(const Handle& s, const Handle& q) {
  const Handle power = promoted("zeta", s);
  const Handle start = promoted("zeta", q);
  const Handle negative = le(start, 0);
  const Handle direct = zeta_of_positive(power, select(negative, start - floor(start), start));
  // The terms below 0, in mirror image, are a difference of two sums.
  const Handle mirrored = zeta_of_positive(power, ceil(start) - start) - zeta_of_positive(power, 1 - start);
  const Handle crossing = select(is_even(power), direct + mirrored, direct - mirrored);
  const Handle nan = s.builder().scalar(NAN, kFloat64);
  const Handle at_pole = select(is_even(power), INFINITY, nan);
  const Handle from_negative = select(is_whole(start), at_pole, select(is_whole(power), crossing, nan));
  const Handle converged = select(negative, from_negative, direct);
  return convert(select(gt(power, 1), converged, select(eq(power, 1), INFINITY, nan)), q.dtype());
}

Handle scaled_i0(const Handle& x) {
  return convert(scaled_bessel(0, abs(promoted("bessel_i0e", x))), x.dtype());
}

Handle scaled_i1(const Handle& x) {
  const Handle wide = promoted("bessel_i1e", x);
  return convert(scaled_bessel(1, abs(wide)) * sign(wide), x.dtype());
}

// The branches that a series does not take would turn its own gradient into NaN.
Handle last_derivative(const char* op_name, const Handle& slope) {
  return refuse_gradient(slope, absl::StrFormat("%s: its gradient has no gradient", op_name));
}

}  // namespace

// erf_inv(x) / x is smooth in w = -log(1 - x^2), as M. Giles observed in "Approximating the erfinv function".
// These are least-squares fits on Chebyshev nodes, each good to 1.2e-8; in f64 one Halley step follows.
Handle erf_inv(const Handle& x) {
  // In w - 2.5, for w below 5.
  static constexpr double kCenter[] = {
      1.5014093596e+00,  2.4664027848e-01,  -4.1773884739e-03, -1.2527252269e-03, 2.1834588677e-04,
      -4.9730696699e-06, -3.4630930694e-06, 4.6826697368e-07,  2.3264800104e-08,  -8.9414140899e-09};
  // In sqrt(w) - 3, for sqrt(w) below 4.1, which covers f32.
  static constexpr double kTail[] = {
      2.8329767999e+00,  1.0016749332e+00, 9.4453295841e-03,  -7.6368040719e-03, 5.6867247737e-03,
      -3.5991821005e-03, 1.4856713785e-03, -5.4572440729e-05, -3.1008206819e-04, 1.1497257532e-04};
  // In sqrt(w) - 5, for sqrt(w) below 6.1.
  static constexpr double kFarTail[] = {
      4.8499064015e+00,  1.0103004652e+00, -1.3872235073e-04, -2.1503569556e-04, 7.6020670045e-05,
      -1.9662055161e-05, 4.4505767171e-06, -1.0086934453e-06, 3.1829069493e-07,  -8.3471902947e-08};
  const Handle signed_x = promoted("erf_inv", x, kFloat32);
  const Handle w = -log(fma(-signed_x, signed_x, 1));
  const Handle root = sqrt(w);
  Handle ratio = select(lt(w, 5), polynomial(w - 2.5, kCenter), polynomial(root - 3, kTail));
  if (x.dtype() == kFloat64) ratio = select(lt(root, 4.1), ratio, polynomial(root - 5, kFarTail));
  Handle y = ratio * signed_x;
  if (x.dtype() == kFloat64) {
    const Handle residual = select(lt(abs(x), 0.5), erf(y) - x, ((1 - abs(x)) - erfc(abs(y))) * sign(x));
    const Handle newton_step = residual * exp(y * y) * (std::sqrt(pi) / 2);
    y = y - newton_step / fma(y, newton_step, 1);
  }
  return with_slope(convert(select(eq(abs(signed_x), 1), signed_x * INFINITY, y), x.dtype()), x,
                    [](const Handle& result) { return exp(result * result) * (std::sqrt(pi) / 2); });
}

Handle digamma(const Handle& x) {
  const Handle wide = promoted("digamma", x);
  const Handle negative = lt(wide, 0);
  const Handle direct = digamma_of_positive(select(negative, 1 - wide, wide));
  // DLMF 5.5.4, with the cotangent's argument reduced exactly.
  const Handle offset = wide - round_even(wide);
  const Handle reflected = compensated_sum({direct, -1 / offset, cotangent_without_pole(offset)});
  const Handle at_pole = select(negative, NAN, -1 / wide);
  const Handle result = select(le(wide, 0) & is_whole(wide), at_pole, select(negative, reflected, direct));
  return with_slope(convert(result, x.dtype()), x,
                    [&](const Handle&) { return zeta(x.builder().full(2, x.type()), x); });
}

// DLMF 25.11.12.
Handle polygamma(const Handle& n, const Handle& x) {
  const Handle order = promoted("polygamma", n);
  const Handle wide = promoted("polygamma", x);
  const Handle factorial = round_even(exp(lgamma(order + 1)));
  const Handle derivative = select(is_even(order), -factorial, factorial) * zeta(order + 1, wide);
  const Handle result = select(eq(order, 0), digamma(wide), derivative);
  return convert(select(ge(order, 0) & is_whole(order), result, NAN), x.dtype());
}

Handle zeta(const Handle& s, const Handle& q) {
  const Handle no_gradient = refuse_gradient(s, "zeta: it has no gradient with respect to s");
  return with_gradient(hurwitz_zeta(s, q), {no_gradient, q}, [&](const Handle&, const Handle& g) {
    return Handles{g, g * -s * last_derivative("zeta", hurwitz_zeta(s + 1, q))};
  });
}

Handle bessel_i0e(const Handle& x) {
  return with_slope(scaled_i0(x), x, [&](const Handle& y) {
    return last_derivative("bessel_i0e", scaled_i1(x)) - sign(x) * y;
  });
}

Handle bessel_i1e(const Handle& x) {
  return with_slope(scaled_i1(x), x, [&](const Handle& y) {
    return select(eq(x, 0), 0.5, last_derivative("bessel_i1e", scaled_i0(x)) - y * (sign(x) + 1 / x));
  });
}

}  // namespace lazuli::ir
