// Small helpers for tests of graphs. Those that can fail throw, which fails the test with the message.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <gmock/gmock.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "lazuli/ir/graph.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli::test {

template <typename T>
T value_or_throw(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

// Matches a failed absl::StatusOr whose message has this part.
MATCHER_P(FailsWith, part, "") {
  *result_listener << "whose status is " << arg.status();
  return !arg.ok() && std::string(arg.status().message()).find(part) != std::string::npos;
}

ir::GraphPtr graph_of(std::string_view text);

// From a constant of the text form, such as "f32[2, 2] [1, 2, 3, 4]".
Array array_of(std::string_view literal);
// The inverse, with nested lists: "f32[2, 2] [[1, 2], [3, 4]]".
std::string text_of(const Array& array);

// Element i, in row-major order, is `element(i)` converted to the dtype.
Array array_from(DType dtype, const Ints& sizes, absl::FunctionRef<Scalar(int64_t)> element);
std::string bytes_of(const Array& array);

// Interprets the graph on literals, and gives its results as literals joined by "; ", or else its error.
std::string interpreted(const ir::Graph& graph, const std::vector<std::string>& arguments = {});

// Empty if the arrays agree, and else their first difference. All NaNs are alike, as are both zeros. A float
// may be off by `tolerance` units in the last place of its magnitude or of 1, whichever is larger.
std::string difference(const Array& actual, const Array& expected, double tolerance = 0);

}  // namespace lazuli::test
