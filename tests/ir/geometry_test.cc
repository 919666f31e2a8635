#include "lazuli/ir/geometry.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "lazuli/ir/interpreter.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/strided.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::ir {
namespace {

using test::value_or_throw;

std::string strides_for(Sizes sizes, Sizes strides, const Sizes& shape) {
  const std::optional<Sizes> found = view_strides({std::move(sizes), std::move(strides), 0}, shape);
  return found ? to_string(*found) : "none";
}

TEST(ViewRuleTest, SplitsAndMergesWithinRuns) {
  EXPECT_EQ(strides_for({2, 3, 2}, {12, 4, 1}, {6, 2}), "[4, 1]");
  EXPECT_EQ(strides_for({2, 3, 2}, {12, 4, 1}, {2, 6}), "none");
  EXPECT_EQ(strides_for({3, 2}, {1, 3}, {6}), "none");
  EXPECT_EQ(strides_for({3, 2}, {1, 3}, {3, 1, 2}), "[1, 6, 3]");
}

TEST(ViewRuleTest, PassesOverDimsOfOne) {
  EXPECT_EQ(strides_for({2, 1, 3}, {3, 99, 1}, {2, 1, 3}), "[3, 3, 1]");
  EXPECT_EQ(strides_for({3, 1}, {1, 99}, {1, 3, 1}), "[3, 1, 99]");
  EXPECT_EQ(strides_for({}, {}, {1, 1}), "[1, 1]");
}

TEST(ViewRuleTest, KeepsRepeats) {
  EXPECT_EQ(strides_for({4, 3}, {0, 1}, {2, 2, 3}), "[0, 0, 1]");
  EXPECT_EQ(strides_for({4, 3}, {0, 1}, {12}), "none");
  EXPECT_EQ(strides_for({4, 3}, {0, 0}, {12}), "[0]");
}

TEST(ViewRuleTest, LaysOutAnEmptyTensorAnew) {
  EXPECT_EQ(strides_for({0, 3}, {7, 9}, {0, 3}), "[7, 9]");
  EXPECT_EQ(strides_for({0, 3}, {7, 9}, {0, 3, 1}), "[3, 1, 1]");
  EXPECT_EQ(strides_for({0, 3}, {3, 1}, {2, 0, 5}), "[5, 5, 1]");
}

TEST(ViewRuleTest, GivesOnlyStridesThatHoldForEveryValueOfASymbol) {
  const Size u(Index::symbol("u"));
  const Size w(Index::symbol("w"));
  EXPECT_EQ(strides_for({u, 4}, {8, 1}, {u, 2, 2}), "[8, 2, 1]");
  EXPECT_EQ(strides_for({u, 4}, {4, 1}, {4 * u}), "[1]");
  EXPECT_EQ(strides_for({4, u}, {1, 4}, {4 * u}), "none");
  EXPECT_EQ(strides_for({u, w, 4}, {8 * w, 8, 1}, {u * w, 4}), "[8, 1]");
  EXPECT_EQ(strides_for({u, 4}, {w, 1}, {4 * u}), "none");
}

TEST(OverlapTest, ComparesAddressesWhereStridesInterleave) {
  EXPECT_EQ(overlap_of({{3, 2}, {2, 3}, 0}), Overlap::kNone);
  EXPECT_EQ(overlap_of({{4, 3}, {2, 3}, 0}), Overlap::kPartial);
  EXPECT_EQ(overlap_of({{2, 3}, {0, 1}, 0}), Overlap::kRepeats);
  EXPECT_EQ(overlap_of({{1, 3}, {0, 2}, 0}), Overlap::kNone);
  const Size n(Index::symbol("n", 2));
  EXPECT_EQ(overlap_of({{n, 2}, {2, 3}, 0}), Overlap::kPartial);
  EXPECT_EQ(overlap_of({{n, n}, {1, n}, 0}), Overlap::kNone);
}

std::string op_names(const Handle& result) {
  std::string names;
  const GraphPtr graph = value_or_throw(result.builder().build({result}));
  for (const NodePtr& node : graph->nodes()) {
    if (node->op() != Op::kParameter) names.append(names.empty() ? "" : " ").append(info(node->op()).name);
  }
  return names;
}

TEST(StridedTest, FactorsIntoThePlainestNodes) {
  Builder builder;
  const Handle flat = builder.parameter({kFloat32, {20}});
  const Handle matrix = builder.parameter({kFloat32, {5, 4}});
  const Handle block = builder.parameter({kFloat32, {3, 2}});
  EXPECT_EQ(op_names(read_strided(flat, {{3, 2}, {1, 5}, 6})), "reshape slice transpose");
  EXPECT_EQ(op_names(read_strided(matrix, {{3, 4}, {8, 1}, 0})), "slice");
  EXPECT_EQ(op_names(read_strided(matrix, {{20}, {1}, 0})), "reshape");
  EXPECT_EQ(op_names(read_strided(matrix, {{7, 5, 4}, {0, 4, 1}, 0})), "reshape expand");
  EXPECT_EQ(op_names(read_strided(flat, {{3, 3}, {1, 1}, 0})), "as_strided");
  EXPECT_EQ(op_names(write_strided(matrix, block, {{3, 2}, {4, 1}, 5})), "update_slice");
  EXPECT_EQ(op_names(write_strided(matrix, block, {{3, 2}, {1, 2}, 0})), "as_strided_update");
}

Array numbered(const Ints& sizes, int64_t first) {
  return test::array_from(kFloat32, sizes, [&](int64_t i) { return first + i; });
}

TEST(StridedTest, FactoredFormsMeanWhatTheStridedNodesDo) {
  constexpr int64_t kStrides[] = {0, 1, 2, 3, 4, 6, 8, 12, 24};
  std::mt19937 random(1);
  for (int trial = 0; trial < 1500; ++trial) {
    Ints sizes(random() % 4);
    StridedView view{.offset = static_cast<int64_t>(random() % 16)};
    for (int64_t& size : sizes) {
      view.sizes.push_back(size = 1 + random() % 3);
      view.strides.push_back(kStrides[random() % std::size(kStrides)]);
    }
    const Geometry geometry{sizes_of(view.sizes), sizes_of(view.strides), Size(view.offset)};
    if (geometry.end_address()->constant() > 48) continue;

    Builder builder;
    const Handle x = builder.parameter({kFloat32, {4, 3, 4}});
    const Handle source = builder.parameter({kFloat32, view.sizes});
    const GraphPtr graph = value_or_throw(builder.build(
        {read_strided(x, view), as_strided(x, view.sizes, view.strides, view.offset),
         write_strided(x, source, view), as_strided_update(x, source, view.strides, view.offset)}));
    const std::vector<Array> results =
        value_or_throw(interpret(*graph, std::vector{numbered({4, 3, 4}, 0), numbered(sizes, 100)}));
    SCOPED_TRACE(to_string(view.sizes) + to_string(view.strides) + view.offset.to_string());
    ASSERT_EQ(test::difference(results[0], results[1]), "");
    ASSERT_EQ(test::difference(results[2], results[3]), "");
  }
}

}  // namespace
}  // namespace lazuli::ir
