// Measures the math functions against the C library in higher precision. To print the table of
// docs/numerics.md, set LAZULI_SWEEP_POINTS to the number of points for each function.
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <limits>
#include <numbers>
#include <random>

#include "lazuli/ir/interpreter/arithmetic.h"
#include "lazuli/tests/lowering/mlir/map_kernel.h"

namespace lazuli::lowering {
namespace {

using ir::Op;
using Wide = long double;

constexpr double kMaxUlps = 4;
constexpr int64_t kBatch = 4096;

struct Function {
  Op op;
  Wide (*unary)(Wide) = nullptr;
  Wide (*binary)(Wide, Wide) = nullptr;
};

const Function kFunctions[] = {
    {Op::kRsqrt, [](Wide x) { return 1 / sqrtl(x); }},
    {Op::kLogistic, [](Wide x) { return 1 / (1 + expl(-x)); }},
    {Op::kCbrt, cbrtl},
    {Op::kExp, expl},
    {Op::kExp2, exp2l},
    {Op::kExpm1, expm1l},
    {Op::kLog, logl},
    {Op::kLog2, log2l},
    {Op::kLog10, log10l},
    {Op::kLog1p, log1pl},
    {Op::kSin, sinl},
    {Op::kCos, cosl},
    {Op::kTan, tanl},
    {Op::kAsin, asinl},
    {Op::kAcos, acosl},
    {Op::kAtan, atanl},
    {Op::kSinh, sinhl},
    {Op::kCosh, coshl},
    {Op::kTanh, tanhl},
    {Op::kAsinh, asinhl},
    {Op::kAcosh, acoshl},
    {Op::kAtanh, atanhl},
    {Op::kErf, erfl},
    {Op::kErfc, erfcl},
    {Op::kLgamma, lgammal},
    {Op::kPow, nullptr, powl},
    {Op::kAtan2, nullptr, atan2l},
};

// A third have random bits. The others spread over the sizes at which the functions bend and overflow.
Scalars sample(DType dtype, std::mt19937_64& random) {
  Scalars points;
  while (std::ssize(points) < kBatch) {
    const uint64_t bits = random();
    const int kind = static_cast<int>(points.size() % 3);
    const double unit = static_cast<double>(static_cast<int64_t>(bits)) * 0x1p-63;
    const double scaled =
        std::ldexp(unit, kind == 1 ? static_cast<int>(bits % 3) : static_cast<int>(bits % 16) - 4);
    points.push_back(kind == 0 ? Scalar::from_bits(dtype, bits) : Scalar(scaled).to(dtype));
  }
  return points;
}

Wide exact_value(const Function& function, std::span<const Scalar> operands) {
  if (operands[0].dtype() == kFloat32)
    return ir::apply_elementwise(function.op, operands, kFloat64).to_double();
  const Wide x = operands[0].to_double();
  return function.unary != nullptr ? function.unary(x) : function.binary(x, operands[1].to_double());
}

template <typename Float>
double ulps_between(Op op, Wide actual, Wide exact) {
  using Limits = std::numeric_limits<Float>;
  if (std::isnan(actual) || std::isnan(exact)) return std::isnan(actual) && std::isnan(exact) ? 0 : kInfinity;
  // Infinity counts as the number after the largest.
  const Wide end = std::ldexp(Wide{1}, Limits::max_exponent);
  actual = std::clamp(actual, -end, end);
  exact = std::clamp(exact, -end, end);
  // Near its zeros, lgamma has an absolute bound.
  const Wide least = op == Op::kLgamma ? 1 : Limits::min();
  const Wide ulp = std::ldexp(Wide{Limits::epsilon()}, std::ilogb(std::max(std::abs(exact), least)));
  return static_cast<double>(std::abs(actual - exact) / ulp);
}

struct Worst {
  double ulps = 0;
  Scalars operands;
};

Worst sweep(const Function& function, DType dtype, int64_t points) {
  const MapKernel kernel({function.op, dtype});
  const auto ulps_of = dtype == kFloat32 ? ulps_between<float> : ulps_between<double>;
  std::mt19937_64 random(1);
  std::vector<Scalars> columns(ir::info(function.op).arity);
  Scalars operands(columns.size());
  Worst worst;
  for (int64_t done = 0; done < points; done += kBatch) {
    for (Scalars& column : columns) column = sample(dtype, random);
    const Scalars results = kernel(columns);
    for (int64_t k = 0; k < kBatch; ++k) {
      for (size_t i = 0; i < columns.size(); ++i) operands[i] = columns[i][k];
      const double ulps = ulps_of(function.op, results[k].to_double(), exact_value(function, operands));
      if (ulps > worst.ulps) worst = {ulps, operands};
    }
  }
  return worst;
}

TEST(AccuracyTest, EveryFunctionIsWithinFourUlps) {
  int64_t points = 8 * kBatch;
  const char* requested = std::getenv("LAZULI_SWEEP_POINTS");
  if (requested != nullptr) {
    ASSERT_TRUE(absl::SimpleAtoi(requested, &points)) << "LAZULI_SWEEP_POINTS must be a number";
  }
  for (const Function& function : kFunctions) {
    const std::string name(ir::info(function.op).name);
    std::string row = "| `" + name + "` |";
    for (const DType dtype : {kFloat32, kFloat64}) {
      const Worst worst = sweep(function, dtype, points);
      EXPECT_LE(worst.ulps, kMaxUlps)
          << name << " of " << name_of(dtype) << " " << worst.operands.front().to_string() << ", "
          << worst.operands.back().to_string();
      row += absl::StrFormat(" %.1f |", std::ceil(10 * worst.ulps) / 10);
    }
    if (requested != nullptr) absl::PrintF("%s\n", row);
  }
}

template <typename Result = float>
std::vector<Result> evaluate(Op op, DType dtype, const std::vector<std::vector<double>>& operands) {
  std::vector<Scalars> columns;
  for (const std::vector<double>& operand : operands) {
    columns.emplace_back();
    for (const double value : operand) columns.back().push_back(Scalar(value).to(dtype));
  }
  std::vector<Result> results;
  for (const Scalar& result : MapKernel({op, dtype})(columns)) results.push_back(result.to_double());
  return results;
}

using testing::ElementsAre;
using testing::FloatEq;

TEST(AccuracyTest, SineReducesLargeArgumentsExactly) {
  EXPECT_THAT(evaluate(Op::kSin, kFloat32, {{3e9, 1e20}}),
              ElementsAre(FloatEq(0.98700488F), FloatEq(0.65657669F)));
}

TEST(AccuracyTest, SineAndCosineHoldNearTheirZerosAndPeaks) {
  std::vector<double> points;
  for (int i = 0; i < 50000; ++i) points.push_back(static_cast<float>(i * std::numbers::pi / 2));
  for (const Op op : {Op::kSin, Op::kCos}) {
    const std::vector<float> results = evaluate(op, kFloat32, {points});
    EXPECT_EQ(results[0], op == Op::kSin ? 0 : 1);
    for (size_t i = 0; i < points.size(); ++i) {
      const double exact = op == Op::kSin ? std::sin(points[i]) : std::cos(points[i]);
      ASSERT_LE(ulps_between<float>(op, results[i], exact), kMaxUlps) << points[i];
      ASSERT_LE(std::abs(results[i]), 1) << points[i];
    }
  }
}

TEST(AccuracyTest, ALargeAngleLeavesTheOtherLanesAlone) {
  std::vector<double> small;
  std::vector<double> mixed;
  for (int i = 0; i < 256; ++i) {
    small.push_back(i * 0.37);
    mixed.push_back(i % 2 == 0 ? small.back() : 1e20);
  }
  const std::vector<float> expected = evaluate(Op::kSin, kFloat32, {small});
  const std::vector<float> results = evaluate(Op::kSin, kFloat32, {mixed});
  for (size_t i = 0; i < results.size(); i += 2) EXPECT_EQ(results[i], expected[i]);
}

TEST(AccuracyTest, SaturatingFunctionsReachOneAndNeverPassIt) {
  std::vector<double> points;
  std::vector<double> far_points;
  for (int i = 0; i < 20000; ++i) {
    points.push_back(3 + i * 0.001);
    far_points.push_back(5 + i * 0.002);
  }
  for (const Op op : {Op::kTanh, Op::kErf, Op::kLogistic}) {
    EXPECT_EQ(std::ranges::max(evaluate(op, kFloat32, {points})), 1);
    EXPECT_EQ(std::ranges::max(evaluate<double>(op, kFloat64, {far_points})), 1);
  }
}

TEST(AccuracyTest, ExpUnderflowsGraduallyAndOverflowsLate) {
  EXPECT_THAT(evaluate(Op::kExp, kFloat32, {{-kInfinity, -100, 88.7, 89}}),
              ElementsAre(0, 3.8e-44F, FloatEq(3.325977e38F), kInfinity));
}

TEST(AccuracyTest, NoFunctionOverflowsBeforeItsResult) {
  EXPECT_THAT(evaluate(Op::kLgamma, kFloat32, {{0x1.85p121}}), ElementsAre(FloatEq(std::lgamma(0x1.85p121))));
  EXPECT_THAT(evaluate(Op::kSinh, kFloat32, {{-89.25}}), ElementsAre(FloatEq(std::sinh(-89.25))));
  EXPECT_THAT(evaluate(Op::kAcosh, kFloat32, {{0x1p127}}), ElementsAre(FloatEq(std::acosh(0x1p127))));
  EXPECT_THAT(evaluate(Op::kLog1p, kFloat64, {{1.7e308}}), ElementsAre(FloatEq(std::log1p(1.7e308))));
}

TEST(AccuracyTest, SpecialValuesAreExact) {
  for (const DType dtype : {kFloat32, kFloat64}) {
    EXPECT_THAT(evaluate(Op::kExp, dtype, {{0, kInfinity}}), ElementsAre(1, kInfinity));
    EXPECT_THAT(evaluate(Op::kExpm1, dtype, {{0, -kInfinity}}), ElementsAre(0, -1));
    EXPECT_THAT(evaluate(Op::kExp2, dtype, {{-149, 10, 127}}), ElementsAre(0x1p-149F, 1024, 0x1p127F));
    EXPECT_THAT(evaluate(Op::kLog, dtype, {{0, 1, kInfinity}}), ElementsAre(-kInfinity, 0, kInfinity));
    EXPECT_THAT(evaluate(Op::kLog2, dtype, {{0x1p-149, 0.5, 1024}}), ElementsAre(-149, -1, 10));
    EXPECT_THAT(evaluate(Op::kLogistic, dtype, {{-kInfinity, 0, kInfinity}}), ElementsAre(0, 0.5, 1));
    EXPECT_THAT(evaluate(Op::kTanh, dtype, {{-kInfinity, 0, kInfinity}}), ElementsAre(-1, 0, 1));
    EXPECT_THAT(evaluate(Op::kErf, dtype, {{-kInfinity, 0, kInfinity}}), ElementsAre(-1, 0, 1));
    EXPECT_THAT(evaluate(Op::kErfc, dtype, {{-kInfinity, 0, kInfinity}}), ElementsAre(2, 1, 0));
  }
}

TEST(AccuracyTest, PowFollowsC) {
  EXPECT_THAT(evaluate(Op::kPow, kFloat32, {{0, -2, -2}, {0, 3, 0.5}}), ElementsAre(1, -8, testing::IsNan()));
  EXPECT_THAT(evaluate(Op::kPow, kFloat16, {{5000}, {0.5}}), ElementsAre(70.6875));
}

}  // namespace
}  // namespace lazuli::lowering
