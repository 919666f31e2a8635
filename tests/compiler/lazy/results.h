// Matchers for the results of ops.
#pragma once

#include <cmath>
#include <limits>

#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

inline bool is_near(double actual, double expected) {
  if (!std::isfinite(expected)) return actual == expected || (std::isnan(actual) && std::isnan(expected));
  return std::abs(actual - expected) <= 2e-6 + 2e-5 * std::abs(expected);
}

// The same dtype and shape; the same integers, or floats to about five digits.
MATCHER_P(matches, expected, "matches " + testing::PrintToString(expected)) {
  if (arg.dtype() != expected.dtype() || arg.sizes() != expected.sizes()) return false;
  const Tensor& actual = arg;
  const Tensor& wanted = expected;
  if (!actual.is_floating_point()) return actual.to_vector<int64_t>() == wanted.to_vector<int64_t>();
  return std::ranges::equal(actual.to_vector<double>(), wanted.to_vector<double>(), is_near);
}

inline Tensor floats(const NestedList& values) { return tensor(values, kFloat32); }
inline Tensor longs(const NestedList& values) { return tensor(values, kInt64); }

inline auto is(DType dtype, const NestedList& values) { return matches(tensor(values, dtype)); }
inline auto is_floats(const NestedList& values) { return is(kFloat32, values); }
inline auto is_longs(const NestedList& values) { return is(kInt64, values); }
inline auto is_bools(const NestedList& values) { return is(kBool, values); }

// The pair that ops such as max(dim) and sort give.
inline auto has_values_at(const NestedList& values, const NestedList& positions) {
  return testing::FieldsAre(is_floats(values), is_longs(positions));
}

}  // namespace lazuli::test
