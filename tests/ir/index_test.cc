#include "lazuli/ir/index.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

namespace lazuli::ir {
namespace {

const Index n = Index::symbol("n", 1, 5);
const Index i = Index::variable(0, 0, 11);
const Index j = Index::variable(1, 0, n - 1);

TEST(IndexTest, ReshapeArithmeticCancels) {
  EXPECT_EQ(floor_div(i, 4) * 4 + mod(i, 4), i);
  EXPECT_EQ(floor_div(floor_div(i, 2), 3), floor_div(i, 6));
  EXPECT_EQ(floor_div(i * n + j, n), i);
  EXPECT_EQ(mod(i * n + j, n), j);
  EXPECT_EQ(floor_div(i * n + j, n * 3), floor_div(i, 3));
  EXPECT_EQ(floor_div(i * 8 + j, 16), floor_div(i, 2));
  EXPECT_EQ(floor_div(i * (n + 2) + j + 1, n + 2), i);
}

TEST(IndexTest, RangesRemoveClamps) {
  EXPECT_EQ(clamp(j, 0, n - 1), j);
  EXPECT_EQ(clamp(mod(i, 4), 0, 3), mod(i, 4));
  EXPECT_EQ(mod(i, 4).upper_bound(), 3);
  EXPECT_EQ(is_less_equal(n, 3), Truth::kUnknown);
  EXPECT_EQ(is_equal(n, 6), Truth::kNo);
  EXPECT_EQ(is_equal(n, Index::symbol("m", 1, 5)), Truth::kUnknown);
  EXPECT_EQ(is_less_equal(Index::symbol("u"), 1 << 30), Truth::kUnknown);
}

TEST(IndexTest, Prints) {
  EXPECT_EQ((n * n * 2 - floor_div(n, 2) - 1).to_string(), "2*n*n - floordiv(n, 2) - 1");
}

struct Point {
  int64_t n, i, j;
};

// An expression beside the plain arithmetic that it must equal.
struct Sample {
  Index index;
  std::function<int64_t(Point)> value;
};

Sample random_sample(std::mt19937& random, int depth) {
  const int64_t c = random() % 6 + 1;
  if (depth == 0) {
    const Sample leaves[] = {{n, [](Point p) { return p.n; }},
                             {i, [](Point p) { return p.i; }},
                             {j, [](Point p) { return p.j; }},
                             {c - 3, [=](Point) { return c - 3; }}};
    return leaves[random() % 4];
  }
  const Sample a = random_sample(random, depth - 1);
  const Sample b = random_sample(random, random() % depth);
  const Sample d =
      random() % 3 ? Sample{c, [=](Point) { return c; }} : Sample{n * c, [=](Point p) { return p.n * c; }};
  const auto quotient = [=](Point p) {
    return static_cast<int64_t>(std::floor(1.0 * a.value(p) / d.value(p)));
  };
  switch (random() % 7) {
    case 0:
      return {a.index * d.index + b.index, [=](Point p) { return a.value(p) * d.value(p) + b.value(p); }};
    case 1:
      return {a.index - b.index, [=](Point p) { return a.value(p) - b.value(p); }};
    case 2:
      return {min(a.index, b.index), [=](Point p) { return std::min(a.value(p), b.value(p)); }};
    case 3:
      return {max(a.index, b.index), [=](Point p) { return std::max(a.value(p), b.value(p)); }};
    case 4:
      return {mod(a.index, d.index), [=](Point p) { return a.value(p) - d.value(p) * quotient(p); }};
    default:
      return {floor_div(a.index, d.index), quotient};
  }
}

TEST(IndexTest, SimplificationsAndBoundsHoldAtEveryPoint) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 1500; ++trial) {
    const Sample sample = random_sample(random, 1 + trial % 4);
    const int64_t low = sample.index.lower_bound();
    const int64_t high = sample.index.upper_bound();
    for (int64_t flat = 0; flat < 5 * 12 * 5; ++flat) {
      const Point p{flat / 60 + 1, flat / 5 % 12, flat % 5};
      if (p.j >= p.n) continue;
      const auto value_of = [&](const Atom& atom) {
        return atom.name == "n" ? p.n : atom.id == 0 ? p.i : p.j;
      };
      const int64_t expected = sample.value(p);
      ASSERT_EQ(sample.index.evaluate(value_of), expected) << sample.index.to_string();
      ASSERT_TRUE(low <= expected && expected <= high) << sample.index.to_string();
    }
  }
}

}  // namespace
}  // namespace lazuli::ir
