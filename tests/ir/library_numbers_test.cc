// Linear algebra, random numbers, special functions and bit operations.
#include <absl/strings/str_format.h>

#include <cmath>
#include <numbers>

#include "lazuli/ir/library/bits.h"
#include "lazuli/ir/library/linalg.h"
#include "lazuli/ir/library/random.h"
#include "lazuli/ir/library/special.h"
#include "lazuli/tests/ir/building.h"

namespace lazuli::ir {
namespace {

using std::numbers::pi;
using testing::HasSubstr;

class NumbersTest : public test::BuildingTest {
 protected:
  Handle number(double value) { return input("f64[] " + Scalar(value).to_string()); }
  double value_of(const Handle& x) { return test::array_of(run(convert(x, kFloat64))).elements<double>()[0]; }
  double mean_of(const Handle& x) {
    return value_of(reduce(x, {0}, Combiner::kAdd) / x.shape()[0].constant());
  }
  RandomStream stream(int counter = 0) { return {input("u64[] 42"), builder_->scalar(counter, kUInt64)}; }

  void expect_close(const Handle& x, double expected) {
    EXPECT_NEAR(value_of(x), expected, 2e-15 * std::abs(expected));
  }
};

TEST_F(NumbersTest, CholeskyReadsTheLowerTriangleAndReportsFailure) {
  const CholeskyFactor factor = cholesky(input("f32[2, 2, 2] [4, nan, 2, 10, 1, 0, 2, 1]"));
  EXPECT_EQ(run({factor.lower, factor.info}),
            "f32[2, 2, 2] [[[2, 0], [1, 3]], [[1, 0], [2, nan]]]; i32[2] [0, 2]");
  EXPECT_EQ(run(cholesky(input("f32[0, 0] []")).lower), "f32[0, 0] []");
  EXPECT_THAT(run(cholesky(input("f32[1, 2] [1, 2]")).lower),
              HasSubstr("square matrices of floats, but got f32[1, 2]"));
}

TEST_F(NumbersTest, LuPivotsAndReportsASingularMatrix) {
  const LuFactors factors = lu(input("f64[3, 2] [1, 2, 4, 8, 2, 4]"));
  EXPECT_EQ(run({factors.packed, factors.pivots, factors.permutation, factors.info}),
            "f64[3, 2] [[4, 8], [0.25, 0], [0.5, 0]]; i32[2] [1, 1]; i32[3] [1, 0, 2]; i32[] 2");
}

TEST_F(NumbersTest, TriangularSolveReadsOneTriangleOnEitherSide) {
  const auto solved = [&](const std::string& b, TriangularSystem system) {
    const Handle a = input("f32[2, 2] [2, nan, 1, 4]");
    return run(triangular_solve(a, input(b), system));
  };
  EXPECT_EQ(solved("f32[2, 1] [2, 9]", {}), "f32[2, 1] [[1], [2]]");
  EXPECT_EQ(solved("f32[2, 1] [4, 8]", {.transpose = true}), "f32[2, 1] [[1], [2]]");
  EXPECT_EQ(solved("f32[1, 2] [4, 8]", {.left_side = false}), "f32[1, 2] [[1, 2]]");
  EXPECT_EQ(solved("f32[2, 1] [1, 3]", {.unit_diagonal = true}), "f32[2, 1] [[1], [2]]");
  EXPECT_THAT(solved("f32[1, 2] [4, 8]", {}), HasSubstr("as many rows"));
}

TEST_F(NumbersTest, SolveSwapsAZeroOffTheDiagonal) {
  const Handle a = input("f16[2, 2] [0, 2, 4, 1]");
  EXPECT_EQ(run(solve(a, input("f16[2, 1] [6, 11]"))), "f16[2, 1] [[2], [3]]");
}

TEST_F(NumbersTest, TheCiphersGiveTheirKnownAnswersForZeros) {
  Handle zero = input("u32[] 0");
  const auto [a, b] = threefry({zero, zero}, {zero, zero});
  EXPECT_EQ(run({a, b}), absl::StrFormat("u32[] %d; u32[] %d", 0x6b200159, 0x99ba4efe));
  zero = input("u32[] 0");
  const std::array<Handle, 4> words = philox({zero, zero}, {zero, zero, zero, zero});
  EXPECT_EQ(run({words[0], words[3]}), absl::StrFormat("u32[] %d; u32[] %d", 0x6627e8d5, 0x9b00dbd8));
}

TEST_F(NumbersTest, ADrawContinuesWhereItsCounterPoints) {
  const std::string tail = run(slice_in_dim(random_bits(stream(), {kUInt32, {5}}), 0, 3, 2));
  ASSERT_THAT(tail, testing::StartsWith("u32[2] ["));
  EXPECT_EQ(run(random_bits(stream(3), {kUInt32, {2}})), tail);
}

TEST_F(NumbersTest, DrawsHaveTheirDistributions) {
  EXPECT_NEAR(mean_of(random_uniform(stream(), {kFloat64, {1000}})), 0.5, 0.04);
  EXPECT_LT(value_of(reduce(random_uniform(stream(), {kBFloat16, {1000}}), {0}, Combiner::kMax)), 1);
  EXPECT_NEAR(mean_of(pow(random_normal(stream(), {kFloat32, {1000}}), 2)), 1, 0.15);
  const RandomStream source = stream();
  const Handle dice =
      random_integers(source, {100}, builder_->scalar(-2, kInt64), builder_->scalar(4, kInt64));
  EXPECT_EQ(run({reduce(dice, {0}, Combiner::kMin), reduce(dice, {0}, Combiner::kMax)}), "i64[] -2; i64[] 3");
}

TEST_F(NumbersTest, ErfInvInvertsErfUpToItsEnds) {
  for (const double x : {1e-300, -0.3, 0.7}) expect_close(erf_inv(number(std::erf(x))), x);
  for (const double gap : {0x1p-10, 0x1p-30, 0x1p-53}) {
    EXPECT_NEAR(std::erfc(value_of(erf_inv(number(1 - gap)))) / gap, 1, 3e-14);
  }
  EXPECT_NEAR(value_of(erf_inv(input("f32[] 0.5"))), 0.47693627620, 1e-7);
  EXPECT_EQ(run(erf_inv(input("f32[4] [-1, 1, 2, -0.0]"))), "f32[4] [-inf, inf, nan, -0]");
}

TEST_F(NumbersTest, GammaDerivativesAndZetaHaveTheirClosedForms) {
  expect_close(digamma(number(1)), -std::numbers::egamma);
  expect_close(digamma(number(-0.25)), 4 + pi / 2 - 3 * std::numbers::ln2 - std::numbers::egamma);
  EXPECT_EQ(run(digamma(input("f32[3] [0, -3, inf]"))), "f32[3] [-inf, nan, inf]");
  expect_close(polygamma(builder_->scalar(1, kFloat64), number(0.5)), pi * pi / 2);
  expect_close(polygamma(builder_->scalar(1, kFloat64), number(-0.5)), pi * pi / 2 + 4);
  expect_close(zeta(builder_->scalar(4, kFloat64), number(1)), std::pow(pi, 4) / 90);
  EXPECT_EQ(run(zeta(input("f32[3] [1, 0.5, inf]"), builder_->scalar(1, kFloat32))), "f32[3] [inf, nan, 1]");
}

// The exact values are mpmath's, at points where terms cancel or a power magnifies its base's rounding.
TEST_F(NumbersTest, DigammaAndZetaStayWithinFourUlps) {
  EXPECT_DOUBLE_EQ(value_of(digamma(number(0.7))), -1.22002355369793474);
  EXPECT_DOUBLE_EQ(value_of(digamma(number(-27.45))), 3.82804991840373957);
  EXPECT_DOUBLE_EQ(value_of(zeta(builder_->scalar(11.5, kFloat64), number(31.1))), 2.37907500599910416e-17);
  EXPECT_DOUBLE_EQ(value_of(zeta(builder_->scalar(12, kFloat64), number(63.3))), 1.51511629033981782e-21);
}

TEST_F(NumbersTest, ScaledBesselFunctionsMatchTheStandardLibrary) {
  for (const long double x : {1e-9L, 0.5L, 7.0L, 18.75L, 19.0L, 300.0L}) {
    expect_close(bessel_i0e(number(-x)), std::cyl_bessel_il(0, x) * std::exp(-x));
    expect_close(bessel_i1e(number(-x)), -std::cyl_bessel_il(1, x) * std::exp(-x));
  }
  EXPECT_EQ(run(bessel_i0e(input("f32[3] [0, inf, nan]"))), "f32[3] [1, 0, nan]");
}

TEST_F(NumbersTest, NextAfterCrossesZeroAndLeavesInfinity) {
  const Handle x = input("f32[5] [1, 0, -1, inf, 2]");
  EXPECT_EQ(run(next_after(x, input("f32[5] [2, -1, 0, 0, nan]"))),
            "f32[5] [1.0000001, -1e-45, -0.99999994, 3.4028235e+38, nan]");
}

TEST_F(NumbersTest, ReducePrecisionRoundsToEvenOverflowsAndFlushes) {
  EXPECT_EQ(run(reduce_precision(input("f32[5] [2049, 2051, 65520, -1e-6, nan]"), 5, 10)),
            "f32[5] [2048, 2052, inf, -0, nan]");
}

TEST_F(NumbersTest, BitcastSplitsAndJoinsLowPartFirst) {
  EXPECT_EQ(run(bitcast_resizing(input("f32[1] [1]"), kUInt8)), "u8[1, 4] [[0, 0, 128, 63]]");
  EXPECT_EQ(run(bitcast_resizing(input("i8[2] [-1, 1]"), kInt16)), "i16[] 511");
  EXPECT_THAT(run(bitcast_resizing(input("i8[3] [1, 2, 3]"), kInt16)), HasSubstr("its last dim must be 2"));
}

TEST_F(NumbersTest, IntegerPowersWrap) {
  const Handle base = input("i8[5] [3, 0, -1, 2, 3]");
  EXPECT_EQ(run(integer_pow(base, input("i8[5] [4, 0, -3, -1, 5]"))), "i8[5] [81, 1, -1, 0, -13]");
  const auto wide_power = [&](const char* exponents) {
    return run(integer_pow(input("i64[3] [-2, -1, 3]"), input(exponents)));
  };
  EXPECT_EQ(wide_power("i64[3] [63, 63, 39]"), "i64[3] [-9223372036854775808, -1, 4052555153018976267]");
  EXPECT_EQ(wide_power("i64[3] [64, 65, -1]"), "i64[3] [0, -1, 0]");
}

TEST_F(NumbersTest, HighProductsKeepTheirSign) {
  const auto high_half = [&](const char* a, const char* b) { return run(multiply_high(input(a), input(b))); };
  EXPECT_EQ(high_half("i8[3] [-128, -1, 100]", "i8[3] [-128, 1, 100]"), "i8[3] [64, -1, 39]");
  EXPECT_EQ(high_half("i64[3] [4611686018427387904, -1, -1]", "i64[3] [-8, 1, -1]"), "i64[3] [-2, -1, 0]");
  EXPECT_EQ(high_half("u64 18446744073709551615", "u64 18446744073709551615"), "u64[] 18446744073709551614");
}

}  // namespace
}  // namespace lazuli::ir
