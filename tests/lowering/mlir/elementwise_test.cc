#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>

#include "lazuli/ir/interpreter/arithmetic.h"
#include "lazuli/tests/lowering/mlir/map_kernel.h"
#include "lazuli/tests/support/random_graph.h"

namespace lazuli::lowering {
namespace {

using ir::Op;
using testing::HasSubstr;
using testing::Not;

std::vector<DType> all_dtypes() {
  std::vector<DType> dtypes;
  for (const DTypeInfo& row : kDTypes) dtypes.push_back(*dtype_named(row.name));
  return dtypes;
}

Scalar from_any_bits(DType dtype, uint64_t bits) {
  return Scalar::from_bits(dtype, dtype == kBool ? bits & 1 : bits);
}

Scalars special_values(DType dtype) {
  Scalars values = {Scalar::lowest(dtype), Scalar::highest(dtype), from_any_bits(dtype, 1),
                    from_any_bits(dtype, ~uint64_t{0}),
                    from_any_bits(dtype, Scalar::highest(dtype).bits() - 1)};
  const double width = bit_width(dtype);
  for (const double value : {0.0, 0.5, 1.0, 2.0, 2.5, 3.0, width - 1, width, std::nan("")}) {
    values.push_back(Scalar(value).to(dtype));
    values.push_back(Scalar(-value).to(dtype));
  }
  return values;
}

// Values at and beside each power of two, and beside the points above it where a narrower float must round.
Scalars boundary_values(DType dtype) {
  Scalars values;
  for (int exponent = 0; exponent <= 64; ++exponent) {
    for (const double mantissa : {1.0, 1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-11, 1 + 0x1p-24, -1.0, -1 - 0x1p-8}) {
      const uint64_t bits = Scalar(std::ldexp(mantissa, exponent)).to(dtype).bits();
      for (const int step : {-1, 0, 1}) values.push_back(from_any_bits(dtype, bits + step));
    }
  }
  return values;
}

// All pairs of special values, then boundaries, then random values of any size and of ordinary size.
std::vector<Scalars> operands_for(const MapSpec& spec) {
  std::mt19937_64 random(1);
  std::vector<Scalars> columns(ir::info(spec.op).arity);
  for (int i = 0; i < std::ssize(columns); ++i) {
    const DType dtype = spec.operand_dtype(i);
    Scalars& column = columns[i];
    const Scalars specials = special_values(dtype);
    const size_t count = specials.size();
    for (size_t k = 0; k < count * (columns.size() == 1 ? 1 : count); ++k) {
      column.push_back(specials[i == 1 ? k / count : k % count]);
    }
    if (spec.converts_to) std::ranges::copy(boundary_values(dtype), std::back_inserter(column));
    for (int k = 0; k < 100; ++k) {
      column.push_back(from_any_bits(dtype, random()));
      column.push_back(Scalar(std::normal_distribution(0.0, 6.0)(random)).to(dtype));
    }
  }
  if (spec.constant_operand) std::ranges::fill(columns.back(), *spec.constant_operand);
  return columns;
}

bool is_nan(Scalar value) { return std::isnan(value.to_double()); }

bool agrees(Op op, Scalar actual, Scalar expected) {
  if (is_nan(actual) || is_nan(expected)) return is_nan(actual) && is_nan(expected);
  if (actual == expected) return true;
  if (!test::is_math_function(op)) return false;
  // accuracy_test.cc measures these closely.
  const uint64_t distance =
      std::max(actual.bits(), expected.bits()) - std::min(actual.bits(), expected.bits());
  return distance <= (is_half(actual.dtype()) ? 1 : 4);
}

Scalars expect_matches_interpreter(const MapSpec& spec, const std::vector<Scalars>& columns) {
  const Scalars results = MapKernel(spec)(columns);
  for (size_t k = 0; k < results.size(); ++k) {
    Scalars operands;
    for (const Scalars& column : columns) operands.push_back(column[k]);
    const Scalar expected = ir::apply_elementwise(spec.op, operands, spec.result_dtype());
    if (agrees(spec.op, results[k], expected)) continue;
    std::string text;
    for (const Scalar& operand : operands) text += " " + operand.to_string();
    ADD_FAILURE() << ir::info(spec.op).name << " of " << name_of(spec.dtype) << text << " in " << spec.lanes
                  << " lanes gives " << name_of(expected.dtype()) << " " << results[k].to_string() << ", not "
                  << expected.to_string();
    break;
  }
  return results;
}

void expect_right_in_any_lanes(MapSpec spec, std::initializer_list<int> lane_counts) {
  spec.lanes = 1;
  const std::vector<Scalars> columns = operands_for(spec);
  const Scalars scalar_results = expect_matches_interpreter(spec, columns);
  for (const int lanes : lane_counts) {
    spec.lanes = lanes;
    const auto same = [](Scalar a, Scalar b) { return a == b || (is_nan(a) && is_nan(b)); };
    EXPECT_TRUE(std::ranges::equal(expect_matches_interpreter(spec, columns), scalar_results, same))
        << ir::info(spec.op).name << " of " << name_of(spec.dtype) << " differs in " << lanes << " lanes";
  }
}

class ElementwiseTest : public testing::TestWithParam<DType> {};

INSTANTIATE_TEST_SUITE_P(AllDTypes, ElementwiseTest, testing::ValuesIn(all_dtypes()),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST_P(ElementwiseTest, EveryOpMatchesTheInterpreter) {
  for (const ir::OpInfo& row : ir::op_table()) {
    if (row.kind != ir::OpKind::kElementwise || !row.attributes.empty() || !ir::accepts(row.op, GetParam()))
      continue;
    expect_right_in_any_lanes({row.op, GetParam()}, {8});
  }
}

TEST_P(ElementwiseTest, EveryConversionMatchesTheInterpreter) {
  const DType from = GetParam();
  for (const DType to : all_dtypes()) {
    expect_right_in_any_lanes({.op = Op::kConvert, .dtype = from, .converts_to = to}, {8});
    if (byte_width(from) == byte_width(to) && from != kBool && to != kBool) {
      expect_right_in_any_lanes({.op = Op::kBitcast, .dtype = from, .converts_to = to}, {8});
    }
  }
}

// Rounding twice would take a value just beside a tie for the tie.
TEST(ElementwiseNarrowingTest, AnF64RoundsOnceToAHalf) {
  for (const DType half : {kFloat16, kBFloat16}) {
    Scalars values;
    for (uint64_t bits = 0; bits < 0x7f7f; bits += bits < 300 ? 1 : 37) {
      const double tie =
          (Scalar::from_bits(half, bits).to_double() + Scalar::from_bits(half, bits + 1).to_double()) / 2;
      for (const double value : {std::nextafter(tie, 0.0), -tie, std::nextafter(tie, 1e300)})
        values.emplace_back(value);
    }
    expect_matches_interpreter({.op = Op::kConvert, .dtype = kFloat64, .converts_to = half}, {values});
  }
}

// A rounded quotient is wrong, if ever, just beside a multiple of the divisor.
TEST(ElementwiseDivisionTest, IsExactBesideMultiplesOfAnySize) {
  std::mt19937_64 random(1);
  for (const DType dtype : {kFloat32, kFloat64, kInt64}) {
    std::vector<Scalars> columns(2);
    for (int i = 0; i < 4000; ++i) {
      const int multiple_bits = 1 + i % 58;
      const double fraction = std::uniform_real_distribution(-1.0, 1.0)(random);
      const Scalar divisor = Scalar(std::ldexp(fraction, random() % (63 - multiple_bits))).to(dtype);
      const double multiple = static_cast<double>(random() >> (64 - multiple_bits)) * divisor.to_double();
      columns[0].push_back(from_any_bits(dtype, Scalar(multiple).to(dtype).bits() + random() % 3 - 1));
      columns[1].push_back(divisor);
    }
    for (const Op op : {Op::kDiv, Op::kRem}) expect_matches_interpreter({op, dtype}, columns);
  }
}

TEST(ElementwiseConstantTest, MaxAndMinKeepNanAndTheOrderOfZeros) {
  for (const Op op : {Op::kMax, Op::kMin}) {
    for (const double bound : {0.0, -0.0, 2.0, -kInfinity, std::nan("")}) {
      expect_right_in_any_lanes({.op = op, .dtype = kFloat32, .constant_operand = Scalar(bound).to(kFloat32)},
                                {8});
    }
  }
}

TEST(ElementwiseConstantTest, NoDivisorTraps) {
  for (const Op op : {Op::kDiv, Op::kRem}) {
    for (const DType dtype : {kInt32, kUInt8}) {
      for (const int divisor : {0, -1, 7}) {
        expect_right_in_any_lanes({.op = op, .dtype = dtype, .constant_operand = Scalar(divisor).to(dtype)},
                                  {8});
      }
    }
  }
}

TEST(ElementwiseWidthTest, LibraryCallsAreSplitOrPadded) {
  for (const DType dtype : {kFloat32, kFloat64}) {
    expect_right_in_any_lanes({Op::kAtan2, dtype}, {2, 4, 16, 64});
  }
}

TEST(ElementwiseTargetTest, TheOldestX86IsRightToo) {
  if (!host_target().is_x86()) GTEST_SKIP();
  const plan::Target oldest = *find_target("", "sse2");
  for (const Op op : {Op::kExp, Op::kSin, Op::kFloor, Op::kMax, Op::kFma, Op::kRem, Op::kLogistic}) {
    for (const DType dtype : {kFloat32, kFloat64})
      expect_right_in_any_lanes({.op = op, .dtype = dtype, .target = oldest}, {4});
  }
}

TEST(ElementwiseTargetTest, AnFmaRoundsOnceWithoutTheInstruction) {
  if (!host_target().is_x86()) GTEST_SKIP();
  // Each exact sum is a hair from the middle of two f32, and on it when rounded to f64.
  const Scalars a = {Scalar(0x1.000002p0F).to(kFloat32), Scalar(-0x1.000002p0F).to(kFloat32)};
  const Scalars b(2, Scalar(0x1.fffffcp-25F).to(kFloat32));
  const Scalars c(2, Scalar(0x1.000002p0F).to(kFloat32));
  const MapKernel fma({.op = Op::kFma, .dtype = kFloat32, .lanes = 4, .target = *find_target("", "sse2")});
  EXPECT_EQ(fma({a, b, c}), c);
}

TEST(ElementwiseTargetTest, StaysVectorizedOnAvx2) {
  if (!host_target().is_x86()) GTEST_SKIP();
  const plan::Target avx2 = *find_target("", "avx2");
  EXPECT_THAT(assembly_of({.op = Op::kConvert, .dtype = kFloat32, .converts_to = kInt32, .target = avx2}),
              HasSubstr("vcvttps2dq"));
  EXPECT_THAT(assembly_of({.op = Op::kDiv, .dtype = kInt32, .target = avx2}), Not(HasSubstr("idiv")));
  for (const Op op : {Op::kExp, Op::kLog, Op::kTanh, Op::kErf, Op::kErfc, Op::kLogistic}) {
    for (const DType dtype : {kBFloat16, kFloat64})
      EXPECT_THAT(assembly_of({.op = op, .dtype = dtype, .target = avx2}), Not(HasSubstr("call")));
  }
}

TEST(ElementwiseTargetTest, UnrolledPolynomialsTakeTurns) {
  if (!host_target().is_x86()) GTEST_SKIP();
  const plan::Target avx2 = *find_target("", "avx2");
  const std::string code = assembly_of({.op = Op::kErf, .dtype = kFloat64, .lanes = 16, .target = avx2});
  // All four vectors get to their first division before any builds its power of two.
  const std::vector<std::string> parts = absl::StrSplit(code.substr(0, code.find("vpsllq")), "vdivpd");
  EXPECT_EQ(parts.size() - 1, 4);
}

TEST(ElementwiseTargetTest, Avx512CallsTheWidestRoutine) {
  if (!host_target().is_x86()) GTEST_SKIP();
  const plan::Target avx512 = *find_target("", "avx512");
  EXPECT_THAT(assembly_of({.op = Op::kSin, .dtype = kFloat32, .lanes = 16, .target = avx512}),
              testing::AllOf(HasSubstr("Sleef_finz_sinf16_u35avx512f"), HasSubstr("zmm0")));
}

}  // namespace
}  // namespace lazuli::lowering
