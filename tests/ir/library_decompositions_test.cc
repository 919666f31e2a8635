#include "lazuli/ir/interpreter.h"
#include "lazuli/ir/library/decompositions.h"
#include "lazuli/ir/library/linalg.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::ir {
namespace {

using namespace test;

// Each test builds one graph for matrices of any size, and its claims must hold for each input.
class DecompositionTest : public testing::Test {
 protected:
  void claim_close(const Handle& x, const Handle& y) {
    claims_.push_back(reduce(reshape(le(abs(x - y), 1e-12), {-1}), {0}, Combiner::kAnd));
  }

  void claim_orthonormal_columns(const Handle& x) {
    const Handle products = matmul(matrix_transpose(x), x);
    const Type& type = products.type();
    claim_close(products, convert(eq(builder_.iota(type, 0), builder_.iota(type, 1)), kFloat64));
  }

  void expect_claims_hold(const std::vector<std::string>& inputs) {
    const GraphPtr graph = value_or_throw(builder_.build(claims_));
    for (const std::string& input : inputs)
      EXPECT_THAT(interpreted(*graph, {input}), testing::MatchesRegex("(bool.. true;? ?)+")) << input;
  }

  std::string results_of(const Handles& outputs) {
    return interpreted(*value_or_throw(builder_.build(outputs)));
  }
  Handle constant(const std::string& literal) { return builder_.constant(array_of(literal)); }

  Builder builder_;
  const Dim m_ = Index::symbol("m", 1, 9);
  const Dim n_ = Index::symbol("n", 1, 9);
  const std::vector<std::string> rectangles_ = {"f64[1, 1] -2", "f64[3, 2] [1, -4, 2, 5, 0, 7]",
                                                "f64[2, 3] [0, 3, -1, 8, 2, 2]", "f64[3, 3] 1",
                                                "f64[2, 4] 0"};

 private:
  Handles claims_;
};

TEST_F(DecompositionTest, QrGivesOrthonormalColumnsAndATriangle) {
  const Handle a = builder_.parameter({kFloat64, {m_, n_}});
  const QrFactors factors = qr(a);
  const Handle q = householder_product({slice_in_dim(factors.packed, 1, 0, min(m_, n_)), factors.scales});
  const Handle top = slice_in_dim(factors.packed, 0, 0, min(m_, n_));
  claim_orthonormal_columns(q);
  claim_close(matmul(q, select(le(builder_.iota(top.type(), 0), builder_.iota(top.type(), 1)), top, 0)), a);
  expect_claims_hold(rectangles_);
}

TEST_F(DecompositionTest, SvdCompletesItsFactorsAtAnyRank) {
  const Handle a = builder_.parameter({kFloat64, {m_, n_}});
  const SingularFactors factors = svd(a, /*full=*/true);
  claim_orthonormal_columns(factors.left);
  claim_orthonormal_columns(factors.right);
  const Dim count = min(m_, n_);
  claim_close(matmul(slice_in_dim(factors.left, 1, 0, count) * factors.values,
                     slice_in_dim(factors.right, 0, 0, count)),
              a);
  expect_claims_hold(rectangles_);
}

TEST_F(DecompositionTest, EigenvectorsOfEqualAndOppositeValuesStayApart) {
  const Handle a = builder_.parameter({kFloat64, {n_, n_}});
  const Eigensystem system = symmetric_eigensystem(a);
  claim_orthonormal_columns(system.vectors);
  claim_close(matmul(a, system.vectors), system.vectors * system.values);
  expect_claims_hold(
      {"f64[1, 1] 0", "f64[2, 2] [0, 1, 1, 0]", "f64[5, 5] 1", "f64[3, 3] [2, -1, 4, -1, 0, 3, 4, 3, -5]"});
}

TEST_F(DecompositionTest, ValuesAreSortedAndSurviveExtremeScales) {
  EXPECT_EQ(results_of({svd(constant("f64[2, 3] [0, 1e300, 0, -2e300, 0, 0]"), /*full=*/false).values,
                        symmetric_eigensystem(constant("f32[2, 2] [1, nan, 2, 1]")).values,
                        symmetric_eigensystem(constant("f32[2, 2] [1, 0, inf, 1]")).values,
                        qr(constant("f32[2, 1] [0, 1e-30]")).packed}),
            "f64[2] [2e+300, 1e+300]; f32[2] [-1, 3]; f32[2] [nan, nan]; f32[2, 1] [[-1e-30], [1]]");
}

TEST_F(DecompositionTest, TridiagonalSolvePivotsPastAZero) {
  EXPECT_EQ(
      results_of({tridiagonal_solve(constant("f32[3] [nan, 2, 1]"), constant("f32[3] [0, 1, 4]"),
                                    constant("f32[3] [1, 2, nan]"), constant("f32[3, 1] [2, 10, 14]"))}),
      "f32[3, 1] [[1], [2], [3]]");
}

TEST_F(DecompositionTest, RefusesWhatIsNoMatrixOfFloats) {
  EXPECT_THAT(builder_.build({svd(constant("i32[2, 2] 0"), /*full=*/false).values}),
              FailsWith("svd: it takes matrices of floats, but got i32[2, 2]"));
}

}  // namespace
}  // namespace lazuli::ir
