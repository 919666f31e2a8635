#include <climits>

#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

TEST(PromotionTest, ScalarsAndRankZeroTensorsOnlyRaiseTheKind) {
  const Tensor bytes = tensor({200}, kUInt8);
  EXPECT_THAT(bytes + 100, is(kUInt8, {44}));
  EXPECT_THAT(bytes + longs(100), is(kUInt8, {44}));
  EXPECT_THAT(bytes + tensor({100}, kInt8), is(kInt16, {300}));
  EXPECT_THAT(bytes * 0.5, is_floats({100}));
  EXPECT_EQ((bytes * tensor(0.5, kFloat64)).dtype(), kFloat64);
  EXPECT_EQ((floats({1}) * tensor(0.5, kFloat64)).dtype(), kFloat32);
  EXPECT_EQ((tensor({true}) + 1).dtype(), kInt64);
  EXPECT_EQ(promote_types(kFloat16, kBFloat16), kFloat32);
  EXPECT_EQ(promote_types(kInt64, kFloat16), kFloat16);
  EXPECT_EQ(longs({4}).sqrt().dtype(), kFloat32);
  EXPECT_REFUSED(tensor({1}, kUInt64) + longs({1}), "add: no dtype holds both i64 and u64");
}

TEST(ArithmeticTest, BroadcastsAndTakesScalarsOnEitherSide) {
  const Tensor x = floats({1, 2, 4});
  EXPECT_THAT(x.unsqueeze(1) - x, is_floats({{0, -1, -3}, {1, 0, -2}, {3, 2, 0}}));
  EXPECT_THAT(10 - 8 / x + 2 * x, is_floats({4, 10, 16}));
  EXPECT_THAT(x.add(x, 2).sub(1, 3), is_floats({0, 3, 9}));
  EXPECT_THAT(x.addcmul(x, x, 2).addcdiv(x, x, -1), is_floats({2, 9, 35}));
  EXPECT_THAT(x.lerp(x * 3, floats({0, 0.25, 1})), is_floats({1, 3, 12}));
  EXPECT_THAT(longs({1, 3}) / 2, is_floats({0.5, 1.5}));
  EXPECT_REFUSED(x + floats({1, 2}), "add: the shapes [3] and [2] do not broadcast");
  EXPECT_REFUSED(longs({1}).add(1, 0.5), "add: the factor 0.5 is a float");
  EXPECT_REFUSED(tensor({true}) - 1, "sub: bools cannot be subtracted");
}

TEST(ArithmeticTest, InPlaceFormsWriteThroughViews) {
  const Tensor x = floats({1, 4, 9, 16});
  x.slice(0, 1, 3).sqrt_().neg_() *= 2;
  x += 1;
  EXPECT_THAT(x, is_floats({2, -3, -5, 17}));
  EXPECT_REFUSED(longs({1}) /= 2, "div_: the result is f32[1]");
}

TEST(ArithmeticTest, PowersOfEveryKind) {
  const Tensor x = floats({0.25, 4});
  EXPECT_THAT(stack({x.pow(0), x.pow(3), x.pow(-2), x.pow(0.5), x.pow(-0.5), x.pow(1.5), pow(16, x)}),
              is_floats({{1, 1}, {0.015625, 64}, {16, 0.0625}, {0.5, 2}, {2, 0.5}, {0.125, 8}, {2, 65536}}));
  EXPECT_THAT(longs({-3, 2}).pow(7), is_longs({-2187, 128}));
  EXPECT_THAT(pow(floats({0, -2, -2}), floats({0, 3, 0.5})), is_floats({1, -8, kNan}));
  EXPECT_THAT(tensor({5000}, kFloat16).pow(0.5), is(kFloat16, {70.6875}));
  EXPECT_REFUSED(longs({2}).pow(-1), "pow: an integer has no negative power");
}

TEST(ArithmeticTest, ChangingScalarsCompileNothing) {
  const Tensor x = floats({1, 2, 3});
  const auto step = [&](double scalar) {
    return (x.clamp(scalar, 9).pow(scalar + 5.25).masked_fill(x > 2, scalar) * scalar + full({3}, scalar))[2];
  };
  EXPECT_EQ(step(3).item<float>(), 12);
  const Meter meter;
  for (const double scalar : {0.0, 1.0, 2.0, 0.5})
    EXPECT_EQ(step(scalar).item<float>(), scalar * scalar + scalar);
  EXPECT_EQ(meter.compiles(), 0);
}

TEST(DivisionTest, RoundsAsAsked) {
  for (const DType dtype : {kInt32, kFloat32}) {
    const Tensor a = tensor({-7, 7, 6}, dtype);
    const Tensor b = tensor({2, -2, -2}, dtype);
    EXPECT_THAT(stack({a.div(b, "floor"), a % b, a.div(b, "trunc"), a.fmod(b)}),
                is(dtype, {{-4, -4, -3}, {1, -1, 0}, {-3, -3, -3}, {-1, 1, 0}}));
  }
  EXPECT_THAT(floats({1, 1}).floor_divide(floats({0.1, 0})), is_floats({9, kInf}));
  EXPECT_REFUSED(floats({1}).div(2, "round"), "must be one of trunc, floor");
}

TEST(DivisionTest, AnIntegerDivisorOfZeroIsACatchableError) {
  EXPECT_REFUSED(longs({7}).floor_divide(longs({0})).item(), "floor_divide: integer division by zero");
  EXPECT_REFUSED((longs({7}) % longs({0})).item(), "remainder: integer division by zero");
  EXPECT_REFUSED(longs({7}) % 0, "remainder: integer division by zero");
}

TEST(DivisionTest, IntegersWrap) {
  const Tensor least = tensor({INT_MIN}, kInt32);
  EXPECT_THAT(least.floor_divide(tensor({-1}, kInt32)), is(kInt32, {INT_MIN}));
  EXPECT_THAT(least % tensor({-1}, kInt32), is(kInt32, {0}));
  EXPECT_THAT((tensor({INT_MAX}, kInt32) + 1).to(kInt64), is_longs({INT_MIN}));
  EXPECT_THAT((arange(4) * longs({1 << 30}))[3], is_longs(3221225472));
}

TEST(MathTest, FunctionsAgreeWithTheCLibrary) {
  using Case = std::pair<Tensor, double>;
  const Tensor x = floats(0.3);
  const std::vector<Case> cases = {{x.exp(), std::exp(0.3)},
                                   {x.exp2(), std::exp2(0.3)},
                                   {x.expm1(), std::expm1(0.3)},
                                   {x.log(), std::log(0.3)},
                                   {x.log2(), std::log2(0.3)},
                                   {x.log10(), std::log10(0.3)},
                                   {x.log1p(), std::log1p(0.3)},
                                   {x.sin(), std::sin(0.3)},
                                   {x.cos(), std::cos(0.3)},
                                   {x.tan(), std::tan(0.3)},
                                   {x.asin(), std::asin(0.3)},
                                   {x.acos(), std::acos(0.3)},
                                   {x.atan(), std::atan(0.3)},
                                   {x.sinh(), std::sinh(0.3)},
                                   {x.cosh(), std::cosh(0.3)},
                                   {x.tanh(), std::tanh(0.3)},
                                   {x.asinh(), std::asinh(0.3)},
                                   {(x + 1).acosh(), std::acosh(1.3)},
                                   {x.atanh(), std::atanh(0.3)},
                                   {x.erf(), std::erf(0.3)},
                                   {x.erfc(), std::erfc(0.3)},
                                   {x.lgamma(), std::lgamma(0.3)},
                                   {x.rsqrt(), 1 / std::sqrt(0.3)},
                                   {x.atan2(-2), std::atan2(0.3, -2)},
                                   {x.hypot(0.4), 0.5},
                                   {x.erf().erfinv(), 0.3},
                                   {x.sigmoid().logit(), 0.3},
                                   {x.i0(), std::cyl_bessel_i(0, 0.3)},
                                   {special::i1(x), std::cyl_bessel_i(1, 0.3)},
                                   {special::ndtri(special::ndtr(x)), 0.3},
                                   {special::zeta(x + 2, 1), std::riemann_zeta(2.3)},
                                   {(x + 1).digamma() - x.digamma(), 1 / 0.3},
                                   {x.polygamma(1) - (x + 1).polygamma(1), 1 / 0.09}};
  std::vector<Tensor> results;
  for (const Case& each : cases) results.push_back(each.first);
  const std::vector<double> values = stack(results).to_vector<double>();
  for (size_t i = 0; i < cases.size(); ++i) EXPECT_PRED2(is_near, values[i], cases[i].second) << "case " << i;
}

TEST(MathTest, SpecialValues) {
  const Tensor x = floats({-2.5, 0.5, kInf, kNan});
  EXPECT_THAT(stack({x.round(), x.floor(), x.sign(), x.relu(), x.nan_to_num(7, 8), x.clamp(0, 1)}),
              is_floats({{-2, 0, kInf, kNan},
                         {-3, 0, kInf, kNan},
                         {-1, 1, 1, 0},
                         {0, 0.5, kInf, kNan},
                         {-2.5, 0.5, 8, 7},
                         {0, 0.5, 1, kNan}}));
  EXPECT_THAT(stack({x.isnan(), x.isinf(), x.isfinite()}),
              is_bools({{0, 0, 0, 1}, {0, 0, 1, 0}, {1, 1, 0, 0}}));
  EXPECT_THAT(stack({x.maximum(floats(0)), x.fmax(floats(0))}),
              is_floats({{0, 0.5, kInf, kNan}, {0, 0.5, kInf, 0}}));
  EXPECT_THAT(floats({-kInf, 1000}).logaddexp(floats({-kInf, 1000})), is_floats({-kInf, 1000.6931}));
  EXPECT_THAT(floats({0, 2}).xlogy(0), is_floats({0, -kInf}));
  EXPECT_THAT(floats({3e9, 1e20}).sin(), is_floats({0.98700488, 0.65657669}));
  EXPECT_LE(linspace(7, 10, 999).tanh().max().item<float>(), 1);
}

TEST(RoundingTest, NarrowingIsNeverOptimizedAway) {
  EXPECT_THAT(floats({1.003, 1.005}).to(kBFloat16).to(kFloat32), holds({1, 1.0078125}));
  EXPECT_THAT(floats({2049, 7e4}).to(kFloat16).to(kFloat32), holds({2048, INFINITY}));
  EXPECT_THAT((tensor({256}, kBFloat16) + 1) - 256, holds({0}));
}

TEST(RoundingTest, ScalarsKeepTheirSignAndDigits) {
  EXPECT_THAT(1 / (floats({-0.0}) + 0.0), is_floats({kInf}));
  EXPECT_THAT(1 / (floats({-0.0}) + zeros({1})), is_floats({kInf}));
  EXPECT_THAT(1 / (floats({1}) * -0.0), is_floats({-kInf}));
  EXPECT_THAT(1 / (floats({1}) * 0.0), is_floats({kInf}));
  EXPECT_THAT((ones({1}) * (1.0 / 3)).view(kInt32), is(kInt32, {0x3eaaaaab}));
}

TEST(LogicTest, ComparisonsBitsAndChoices) {
  const Tensor x = longs({-4, 0, 5});
  EXPECT_THAT(
      stack({x<0, 0 <= x, x == 5.0, x> - 3.5, x.logical_not(), x.logical_xor(x < 1), ~(x != 0) | (x > 0)}),
      is_bools({{1, 0, 0}, {0, 1, 1}, {0, 0, 1}, {0, 1, 1}, {0, 1, 0}, {0, 1, 1}, {0, 1, 1}}));
  EXPECT_THAT(stack({x & 6, x ^ 1, x << 2, x >> 1}),
              is_longs({{4, 0, 4}, {-3, 1, 4}, {-16, 0, 20}, {-2, 0, 2}}));
  EXPECT_THAT(where(x > 0, x, 0.5), is_floats({0.5, 0.5, 5}));
  EXPECT_THAT(x.masked_fill(x < 0, 2.7), is_longs({2, 0, 5}));
  EXPECT_THAT(x.clamp(nullopt, 1), is_longs({-4, 0, 1}));
  EXPECT_THAT(isin(x, longs({5, 0})), is_bools({0, 1, 1}));
  EXPECT_REFUSED(floats({1}) & 1, "bitwise_and: it takes integers or bools, but got f32");
  EXPECT_REFUSED(where(x, x, x), "where: the mask must be bool, but is i64[3]");
  EXPECT_REFUSED(x.masked_fill(x > 0, kInf), "masked_fill: the value inf does not fit in i64");
  EXPECT_REFUSED(tensor({1}, kUInt8).clamp(0, 300), "clamp: the value 300 does not fit in u8");
}

TEST(LogicTest, Closeness) {
  const Tensor x = floats({1, 1, kInf, kInf, kNan});
  const Tensor y = floats({1.000001, 1.1, kInf, 1, kNan});
  EXPECT_THAT(x.isclose(y), is_bools({1, 0, 1, 0, 0}));
  EXPECT_THAT(y.isclose(x, 0.2, 0, /*equal_nan=*/true), is_bools({1, 1, 1, 0, 1}));
  EXPECT_TRUE(allclose(x[0], y[0]));
  EXPECT_FALSE(equal(x[0], y[0]));
  EXPECT_FALSE(equal(ones({2}), ones({1})));
}

TEST(CreationTest, ValuesAndDefaultDtypes) {
  EXPECT_THAT(full({2}, 3), is_longs({3, 3}));
  EXPECT_THAT(ones_like(tensor({0}, kInt8)), is(kInt8, {1}));
  EXPECT_THAT(arange(3), is_longs({0, 1, 2}));
  EXPECT_THAT(arange(9, 2, -3), is_longs({9, 6, 3}));
  EXPECT_THAT(arange(0, 1, 0.4), is_floats({0, 0.4, 0.8}));
  EXPECT_THAT(arange(INT64_MAX - 2, INT64_MAX), is_longs({INT64_MAX - 2, INT64_MAX - 1}));
  EXPECT_THAT(linspace(-1, 2, 4), holds({-1, 0, 1, 2}));
  EXPECT_THAT(linspace(5, 9, 1), holds({5}));
  EXPECT_THAT(logspace(0, 2, 3), is_floats({1, 10, 100}));
  EXPECT_THAT(eye(2, 3), is_floats({{1, 0, 0}, {0, 1, 0}}));
  EXPECT_REFUSED(zeros({2, -1}), "zeros: the shape [2, -1] has a negative size");
  EXPECT_REFUSED(arange(3, 1), "arange: steps of 1 do not lead from 3 to 1");
  EXPECT_REFUSED(arange(0, kInf), "do not lead from 0 to inf");
  EXPECT_REFUSED(full({1}, 300, kInt8), "full: the value 300 does not fit in i8");
}

}  // namespace
}  // namespace lazuli::test
