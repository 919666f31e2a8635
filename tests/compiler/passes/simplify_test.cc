#include <limits>

#include "lazuli/tests/compiler/passes/pass_test.h"

namespace lazuli::passes {
namespace {

using namespace ir;
using SimplifyTest = PassTest;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
const std::vector<Scalar> kSpecials = {0.0, -0.0, kInfinity, -kInfinity, std::nan(""), 4.0, -4.0, 0.25};

TEST_F(SimplifyTest, MergesEqualNodesInEitherOperandOrder) {
  const Handle x = input(kFloat32, {5});
  const Handle y = input(kFloat32, {5});
  EXPECT_EQ(optimized({floor(x + y), floor(y + x)}), "add floor");
  EXPECT_EQ(optimized({x - y, y - x}), "sub sub");
  EXPECT_EQ(optimized({x * 0.0, x * -0.0}), "mul mul");
}

TEST_F(SimplifyTest, KeepsNodesThatShareOnlyTheirShapeOfTree) {
  const Handle a = input(kInt32, {3});
  const Handle b = input(kInt32, {3});
  const Handle c = input(kInt32, {3});
  EXPECT_EQ(optimized({a * b + c, a * c + b}), "mul add mul add");
}

TEST_F(SimplifyTest, FoldsScalarsAndSmallIntegersOnly) {
  EXPECT_EQ(optimized({builder_.scalar(3, kFloat32) / 4 + 1}), "");
  EXPECT_EQ(optimized({literal(kInt32, {3}, {1, 5, 2}) * 3}), "");
  EXPECT_EQ(optimized({literal(kInt32, {999}, {1, 5, 2}) * 3}), "mul");
  EXPECT_EQ(optimized({literal(kFloat32, {3}, {1, 5, 2}) * 3}), "mul");
}

TEST_F(SimplifyTest, UniformValuesStayScalars) {
  const Handle x = input(kFloat32, {30, 40});
  EXPECT_EQ(optimized({literal(kFloat32, {30, 40}, {2})}), "expand");
  EXPECT_EQ(optimized({transpose(full(2, x) * full(3, x), {1, 0})}), "expand");
  EXPECT_EQ(optimized({x + literal(kFloat32, {30, 40}, {2})}), "add");
}

TEST_F(SimplifyTest, ComputesBeforeExpanding) {
  const Handle row = input(kFloat32, {4});
  const Handle column = input(kFloat32, {3, 1});
  EXPECT_EQ(optimized({floor(broadcast_to(row, {3, 4})) + 1}), "floor add expand");
  EXPECT_EQ(optimized({broadcast_to(row, {2, 3, 4}) - broadcast_to(column, {2, 3, 4})}),
            "expand expand sub expand");
  EXPECT_EQ(optimized({reshape(row, {4, 1}) / 3, reshape(row / 3, {4, 1})}), "div reshape");
}

TEST_F(SimplifyTest, AppliesOnlyExactFloatIdentities) {
  const Handle x = input(kFloat32, {8}, kSpecials);
  EXPECT_EQ(optimized({x * 1, x / 1, x - 0, x + -0.0, maximum(-kInfinity, x), -(-x)}), "");
  EXPECT_EQ(optimized({x + 0, x * 0, 0 - x, x - -0.0}), "add mul sub sub");
  EXPECT_EQ(optimized({x / 8, x / 3, x / 0x1p-140}), "mul div div");
}

TEST_F(SimplifyTest, AppliesIntegerAndBoolIdentities) {
  const Handle x = input(kInt8, {5});
  const Handle flag = input(kBool, {5}, {true, false});
  EXPECT_EQ(optimized({x + 0, x & -1, x ^ 0, shift_left(x, 0), flag & true, flag | false, ~~flag}), "");
  EXPECT_EQ(optimized({x * 0, flag | true}), "expand expand");
  EXPECT_EQ(optimized({select(full(true, flag), x, -x), select(flag, x, x)}), "");
}

TEST_F(SimplifyTest, KeepsConversionsThatRound) {
  const Handle x = input(kFloat32, {2}, {1.003, 2049.0});
  const Handle small = input(kInt8, {5});
  EXPECT_EQ(optimized({convert(convert(x, kFloat64), kFloat32)}), "");
  EXPECT_EQ(optimized({convert(convert(x, kBFloat16), kFloat32)}), "convert convert");
  EXPECT_EQ(optimized({convert(convert(small, kInt32), kUInt64)}), "convert");
  EXPECT_EQ(optimized({convert(convert(small, kUInt16), kInt64)}), "convert convert");
}

TEST_F(SimplifyTest, AHalfChangesItsSignWithoutWidening) {
  const Handle wide = convert(input(kBFloat16, {8}, kSpecials), kFloat32);
  EXPECT_EQ(optimized({convert(abs(wide), kBFloat16)}), "abs");
  EXPECT_EQ(optimized({convert(-wide, kFloat16)}), "convert neg convert");
}

TEST_F(SimplifyTest, SimplePowersKeepSpecialValues) {
  for (const DType dtype : {kFloat16, kFloat32, kFloat64}) {
    const Handle x = input(dtype, {8}, kSpecials);
    for (const double exponent : {-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0, 4.0}) {
      EXPECT_THAT(optimized({pow(x, exponent)}), testing::Not(testing::HasSubstr("pow"))) << exponent;
    }
    EXPECT_EQ(optimized({pow(x, 1.5), pow(2, floor(x))}), "pow floor exp2");
  }
}

TEST_F(SimplifyTest, NeverDropsACheck) {
  const Handle x = input(kInt32, {3});
  const Handle checked = check(x, input(kBool, {}, {true}), "failed");
  const Handle always = builder_.scalar(true, kBool);
  for (const Handle& result : {checked * 0, select(always, x, checked), write_slice(checked, x, {0}),
                               slice(concatenate({x, checked}, 0), {0}, {2})}) {
    EXPECT_THAT(optimized({result}), testing::HasSubstr("check"));
  }
  EXPECT_EQ(optimized({check(x, ~always, "cannot fail")}), "");
}

TEST_F(SimplifyTest, MergesViews) {
  const Handle x = input(kFloat32, {6, 8});
  EXPECT_EQ(optimized({transpose(transpose(x, {1, 0}), {1, 0}), reshape(reshape(x, {48}), {6, 8})}), "");
  EXPECT_EQ(optimized({slice(slice(x, {1, 1}, {5, 4}, {1, 2}), {1, 1}, {2, 2}, {3, 2})}), "slice");
  EXPECT_EQ(optimized({slice(concatenate({-x, x}, 1), {0, 9}, {6, 3}, {1, 2})}), "slice");
  EXPECT_EQ(optimized({slice(concatenate({-x, x}, 1), {0, 7}, {6, 2})}), "neg concatenate slice");
  EXPECT_EQ(optimized({slice(broadcast_to(x, {4, 6, 8}), {1, 2, 0}, {2, 3, 8})}), "slice expand");
  EXPECT_EQ(optimized({broadcast_to(reshape(x, {1, 6, 8}), {2, 6, 8})}), "expand");
}

TEST_F(SimplifyTest, ReductionOfOneElementIsAReshape) {
  const Handle x = input(kFloat32, {8, 1}, kSpecials);
  EXPECT_EQ(optimized({reduce(x, {1}, Combiner::kMax)}), "reshape");
  EXPECT_EQ(optimized({reduce(x, {1}, Combiner::kAdd)}), "reshape add");
}

TEST_F(SimplifyTest, HalvesAccumulateInF32) {
  const Handle x = input(kBFloat16, {1024}, {1});
  EXPECT_EQ(optimized({reduce(x, {0}, Combiner::kAdd)}), "convert reduce convert");
  EXPECT_EQ(optimized({scan(x, 0, Combiner::kAdd)}), "convert scan convert");
  EXPECT_EQ(optimized({matmul(x, x)}), "convert dot convert");
  EXPECT_EQ(optimized({reduce(x, {0}, Combiner::kMax)}), "reduce");
}

TEST_F(SimplifyTest, HandlesVeryLongChains) {
  Handle x = input(kInt32, {1});
  for (int i = 0; i < 5000; ++i) x = slice(concatenate({x * 1, x}, 0), {1}, {1});
  EXPECT_EQ(optimized({x}), "");
}

using ContractTest = PassTest;

TEST_F(ContractTest, FusesAProductWithOneUse) {
  const Handle a = input(kFloat32, {5});
  const Handle b = input(kFloat32, {5});
  EXPECT_EQ(optimized({a * b + a}), "fma");
  EXPECT_EQ(optimized({a * b - a}), "neg fma");
  EXPECT_EQ(optimized({a - 3 * b}), "fma");
  EXPECT_EQ(optimized({barrier(a * b) + a}), "mul barrier add");
}

TEST_F(ContractTest, RoundsASharedProductOnce) {
  const Handle x = input(kFloat32, {3}, {3e11, 1e11, 2e11});
  EXPECT_EQ(optimized({x * 0.3 - reduce(0.3 * x, {0}, Combiner::kMax)}), "mul reduce sub");
  EXPECT_EQ(optimized({x * 0.3 + 1, x * 0.3}), "mul add");
}

TEST_F(ContractTest, LeavesHalvesAndIntegers) {
  for (const DType dtype : {kBFloat16, kInt32}) {
    const Handle x = input(dtype, {5});
    EXPECT_EQ(optimized({x * x + x}), "mul add");
  }
}

TEST_F(ContractTest, SumOfAProductIsADot) {
  const Handle a = input(kFloat32, {3, 4, 5});
  const Handle b = input(kFloat32, {3, 4, 5});
  EXPECT_EQ(optimized({reduce(a * b, {0, 2}, Combiner::kAdd)}), "dot");
  EXPECT_EQ(optimized({reduce(a * b, {1}, Combiner::kAdd), a * b}), "mul reduce");
  EXPECT_EQ(optimized({reduce(a * 3, {1}, Combiner::kAdd)}), "mul reduce");
}

TEST_F(ContractTest, SumOfAMaskedProductIsADotOfMaskedFactors) {
  const Handle a = input(kFloat32, {3, 4});
  const Handle b = input(kFloat32, {3, 4});
  const Handle mask = input(kBool, {3, 4});
  const auto sum = [&](const Handle& x, double other) {
    return reduce(select(mask, x, other), {1}, Combiner::kAdd);
  };
  EXPECT_EQ(optimized({sum(a * b, 0)}), "select select dot");
  EXPECT_EQ(optimized({sum(a * b, 1)}), "mul select reduce");
  EXPECT_EQ(optimized({sum(a * b, 0), a * b}), "mul select reduce");
}

}  // namespace
}  // namespace lazuli::passes
