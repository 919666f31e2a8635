#include "lazuli/tests/compiler/passes/pass_test.h"

#include <absl/strings/str_join.h>

#include <cmath>
#include <stdexcept>

#include "lazuli/compiler/passes/optimize.h"
#include "lazuli/compiler/passes/rules/match.h"
#include "lazuli/ir/interpreter.h"
#include "lazuli/ir/literal.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::passes {
namespace {

using namespace ir;

Array make_array(DType dtype, const Ints& sizes, const std::vector<Scalar>& values, int64_t seed) {
  return test::array_from(dtype, sizes, [&](int64_t i) {
    return values.empty() ? Scalar((7 * i + 3 * seed) % 23 - 9) : values[i % values.size()];
  });
}

// Without parameters and constants.
std::string ops_of(const Graph& graph) {
  std::vector<std::string> names;
  for (const NodePtr& node : graph.nodes()) {
    if (node->op() != Op::kParameter && node->op() != Op::kConstant)
      names.emplace_back(info(node->op()).name);
  }
  return absl::StrJoin(names, " ");
}

std::string describe(const absl::StatusOr<std::vector<Array>>& results) {
  if (!results.ok()) return results.status().ToString();
  std::string text;
  for (const Array& array : *results) {
    text += "\n" + std::string(name_of(array.dtype)) + "[" + absl::StrJoin(array.sizes, ",") + "]";
    for (int64_t i = 0; i < array.element_count(); ++i) {
      const Scalar element = element_of(array, i);
      text += " " + (std::isnan(element.to_double()) ? "nan" : element.to_string());
    }
  }
  return text;
}

}  // namespace

Handle PassTest::input(DType dtype, const Ints& sizes, const std::vector<Scalar>& values) {
  arguments_.push_back(make_array(dtype, sizes, values, std::ssize(arguments_)));
  return builder_.parameter({dtype, ir::to_shape(sizes)});
}

Handle PassTest::literal(DType dtype, const Ints& sizes, const std::vector<Scalar>& values) {
  return builder_.constant(make_array(dtype, sizes, values, 0));
}

std::string PassTest::optimized(const Handles& outputs) {
  const GraphPtr graph = test::value_or_throw(builder_.build(outputs));
  optimized_ = test::value_or_throw(optimize(*graph));
  EXPECT_EQ(describe(interpret(*optimized_, arguments_)), describe(interpret(*graph, arguments_)));
  return ops_of(*optimized_);
}

std::string PassTest::body_ops(Op op, int number) const { return ops_of(*last(op).bodies().at(number)); }

const Node& PassTest::last(Op op) const {
  for (auto node = optimized_->nodes().rbegin(); node != optimized_->nodes().rend(); ++node) {
    if ((*node)->op() == op) return **node;
  }
  throw std::runtime_error("the optimized graph has no " + std::string(info(op).name));
}

}  // namespace lazuli::passes
