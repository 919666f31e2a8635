// The routines of ir/library/linalg.h on matrices of several blocks, which are too slow to interpret.
#include "lazuli/ir/library/linalg.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "lazuli/compiler/driver/executable.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::ir {
namespace {

using test::text_of;
using test::value_or_throw;

// Each graph is compiled once, for a batch of two matrices of any size.
class BlockedLinalgTest : public testing::Test {
 protected:
  static constexpr int64_t kSizes[] = {1, 31, 64, 101};

  // Entries in [-1, 1], plus `diagonal` on the diagonal.
  Array random_matrices(int64_t rows, int64_t columns, double diagonal = 0) {
    Array array = value_or_throw(Array::allocate(kFloat64, {2, rows, columns}));
    for (int64_t i = 0; i < 2 * rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) {
        at(array, i / rows, i % rows, j) =
            std::uniform_real_distribution<>(-1, 1)(random_) + (i % rows == j ? diagonal : 0);
      }
    }
    return array;
  }

  static double& at(Array& array, int64_t matrix, int64_t i, int64_t j) {
    return reinterpret_cast<double*>(array.buffer.data())[(matrix * array.sizes[1] + i) * array.sizes[2] + j];
  }

  // How many rows below the diagonal each element is.
  Handle depth(const Handle& x) { return builder_.iota(x.type(), 1) - builder_.iota(x.type(), 2); }

  // The count of elements that differ, NaN among them.
  static Handle mismatches(const Handle& x, const Handle& y) {
    return reduce(convert(~lt(abs(x - y), 1e-10), kInt32), {0, 1, 2}, Combiner::kAdd);
  }

  void compile_for(const Handles& outputs) {
    executable_ = value_or_throw(compile(value_or_throw(builder_.build(outputs))));
  }

  std::vector<std::string> run(std::vector<Array> arguments) {
    std::vector<std::string> texts;
    for (const Array& result : value_or_throw(executable_->run(std::move(arguments))))
      texts.push_back(text_of(result));
    return texts;
  }

  Builder builder_;
  const Dim m_ = Index::symbol("m", 1, 200);
  const Dim n_ = Index::symbol("n", 1, 200);

 private:
  std::mt19937 random_;
  ExecutablePtr executable_;
};

TEST_F(BlockedLinalgTest, CholeskyReadsTheLowerTriangleAndFindsAFailureInALaterBlock) {
  const Handle a = builder_.parameter({kFloat64, {2, n_, n_}});
  const Handle is_lower = ge(depth(a), 0);
  const CholeskyFactor factor = cholesky(select(is_lower, a, NAN));
  const Handle product = matmul(factor.lower, matrix_transpose(factor.lower));
  compile_for({mismatches(select(is_lower, product, factor.lower), select(is_lower, a, 0)), factor.info});
  for (const int64_t n : kSizes)
    EXPECT_THAT(run({random_matrices(n, n, n + 1)}), testing::ElementsAre("i32[] 0", "i32[2] [0, 0]")) << n;

  Array indefinite = random_matrices(101, 101, 102);
  at(indefinite, 1, 70, 70) = -1;
  EXPECT_EQ(run({indefinite})[1], "i32[2] [0, 71]");
}

TEST_F(BlockedLinalgTest, LuFactorsTallAndWideMatricesWithTheLargestPivots) {
  const Handle a = builder_.parameter({kFloat64, {2, m_, n_}});
  const LuFactors factors = lu(a);
  const Handle left = slice_in_dim(factors.packed, 2, 0, min(m_, n_));
  const Handle top = slice_in_dim(factors.packed, 1, 0, min(m_, n_));
  const Handle lower = select(gt(depth(left), 0), left, convert(eq(depth(left), 0), kFloat64));
  const Handle product = matmul(lower, select(le(depth(top), 0), top, 0));
  const Handle permuted = torch_gather(a, broadcast_in_dim(factors.permutation, a.shape(), {0, 1}), 1);
  compile_for({mismatches(product, permuted), mismatches(lower, clamp(lower, -1, 1)), factors.info});
  for (const int64_t m : kSizes) {
    for (const int64_t n : kSizes) {
      EXPECT_THAT(run({random_matrices(m, n)}), testing::ElementsAre("i32[] 0", "i32[] 0", "i32[2] [0, 0]"))
          << m << " by " << n;
    }
  }

  Array singular = random_matrices(101, 101);
  for (int64_t i = 0; i < 101; ++i) at(singular, 0, i, 40) = 0;
  EXPECT_THAT(run({singular}), testing::ElementsAre("i32[] 0", "i32[] 0", "i32[2] [41, 0]"));
}

TEST_F(BlockedLinalgTest, TriangularSolveReadsOneTriangle) {
  const Handle a = builder_.parameter({kFloat64, {2, n_, n_}});
  const Handle b = builder_.parameter({kFloat64, {2, n_, 3}});
  Handles errors;
  for (const bool lower : {true, false}) {
    const Handle is_read = lower ? ge(depth(a), 0) : le(depth(a), 0);
    const Handle x = triangular_solve(select(is_read, a, NAN), b, {.lower = lower});
    errors.push_back(mismatches(matmul(select(is_read, a, 0), x), b));
  }
  compile_for(errors);
  for (const int64_t n : kSizes)
    EXPECT_THAT(run({random_matrices(n, n, n + 1), random_matrices(n, 3)}), testing::Each("i32[] 0")) << n;
}

}  // namespace
}  // namespace lazuli::ir
