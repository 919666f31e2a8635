// Finite differences for each primitive, with the attributes that no op of the Tensor API gives it.
#include <set>

#include "lazuli/ir/autodiff.h"
#include "lazuli/ir/interpreter.h"
#include "lazuli/ir/ops.h"
#include "lazuli/tests/compiler/lazy/gradients/differences.h"

namespace lazuli::test {
namespace {

using ir::Combiner;
using ir::Handle;
using ir::Handles;
using ir::Op;

// On two values of f64[5, 4].
using Formula = std::function<Handles(const Handle& a, const Handle& b)>;

ir::GraphPtr graph_of(const Formula& formula) {
  ir::Builder builder;
  const Handle a = builder.parameter({kFloat64, {5, 4}});
  const Handle b = builder.parameter({kFloat64, {5, 4}});
  return *builder.build(formula(a, b));
}

Function function_of(const Formula& formula) {
  return [call = GraphFunction(graph_of(formula))](const TensorVector& x) { return call(x); };
}

TensorVector two_inputs() {
  return {random_doubles({5, 4}, 1, 0.1, 0.9), random_doubles({5, 4}, 2, 0.1, 0.9)};
}

// From -2 to 6 in each row, so that some are out of range.
Handle wild_indices(const Handle& x, ir::Shape shape, DType dtype) {
  return ir::convert(x.builder().iota({kInt32, std::move(shape)}, 0) * 5 % 9 - 2, dtype);
}

std::vector<Formula> elementwise_formulas() {
  std::vector<Formula> formulas;
  for (const ir::OpInfo& row : ir::op_table()) {
    if (row.kind != ir::OpKind::kElementwise || !ir::accepts(row.op, kFloat64) || !row.attributes.empty())
      continue;
    formulas.emplace_back([&row](const Handle& a, const Handle& b) {
      Handles operands = {row.op == Op::kAcosh ? a + 1 : a, b, a * b};
      if (row.op == Op::kSelect) operands[0] = ir::lt(a, b);
      operands.resize(row.arity);
      return Handles{ir::convert(a.builder().add(row.op, operands), kFloat64) * b};
    });
  }
  return formulas;
}

Handles views(const Handle& a, const Handle& b) {
  const Handle corner = ir::slice(b, {1, 0}, {2, 2}, {2, 3});
  const Handle scalar = ir::reshape(ir::slice(b, {0, 0}, {1, 1}), {});
  const Handles starts = {a.builder().scalar(9, kInt32), a.builder().scalar(-1, kInt64)};
  return {ir::as_strided(a, {3, 2, 4}, {2, 0, 1}, 5),
          ir::as_strided(a, {4}, {5}, 0),
          ir::dynamic_slice(a, starts, {2, 3}),
          ir::reverse(ir::transpose(ir::broadcast_to(a, {2, 5, 4}), {1, 2, 0}), {1}),
          ir::pad(a, scalar, {-3, 2}, {1, -1}, {1, 2}),
          ir::concatenate({a, b, a}, 1),
          ir::windows(a, {1, 0}, {2, 2}, {1, 2}, {2, 1}),
          ir::windows(a, {1, 0}, {1, 2}, {3, 2}),
          ir::as_strided_update(a, ir::slice(b, {0, 0}, {3, 2}), {1, 2}, 4),
          ir::write_slice(a, corner, {0, 1}, {3, 2}),
          ir::dynamic_update_slice(a, corner, starts)};
}

Handles indexing(const Handle& a, const Handle& b) {
  Handles results;
  for (const DType dtype : {kInt8, kUInt64}) {
    const Handle index = wild_indices(a, {5, 4}, dtype);
    results.push_back(ir::gather(a, {index}, {0}, {-1, 1}));
    results.push_back(ir::gather(a, {wild_indices(a, {5, 2}, dtype)}, {0}, {1, -1}));
    for (const Combiner combiner :
         {Combiner::kAssign, Combiner::kAdd, Combiner::kMul, Combiner::kMax, Combiner::kMin})
      results.push_back(ir::scatter(a, b, {index}, {0}, {1, -1}, combiner));
  }
  return results;
}

Handles reductions(const Handle& a, const Handle& b) {
  const auto recurrence = [](const Handles& first, const Handles& second) {
    return Handles{first[0] * second[0], first[1] * second[0] + second[1]};
  };
  Handles results = ir::scan({a, b}, 0, recurrence);
  for (const Combiner combiner : {Combiner::kAdd, Combiner::kMul, Combiner::kMax, Combiner::kMin})
    results.insert(results.end(), {ir::reduce(a, {0}, combiner), ir::scan(b, 1, combiner)});
  results.push_back(ir::arg_reduce(a, 1, Combiner::kArgMin)[0]);
  results.push_back(
      ir::dot(ir::reshape(a, {2, 5, 2}), ir::reshape(b, {2, 2, 5}), {{2}, {0}, {1, 0}, {2, 1}}));
  return results;
}

// Only after two trips does the last state depend on a.
Handles control(const Handle& a, const Handle& b) {
  ir::Builder& builder = a.builder();
  const auto body = [&](const Handles& now) {
    const Handle turned = ir::switch_case(
        now[0] % 2, {[&] { return Handles{ir::sin(now[1]) * b}; }, [&] { return Handles{now[1] + b}; }})[0];
    return Handles{now[0] + 1, turned, now[1], ir::cos(now[2] + now[3])};
  };
  const Handle ones = builder.full(1, a.type());
  const Handles last = ir::while_loop(
      {builder.scalar(0, kInt32), a, ones, ones}, [](const Handles& now) { return ir::lt(now[0], 7); }, body);
  const Handle square =
      ir::custom_gradient({ir::stop_gradient(a * a)}, {a},
                          [&](const Handles&, const Handles& g) { return Handles{g[0] * a * 2}; })[0];
  return {ir::check(last[3], builder.scalar(false, kBool), "never"), square};
}

TEST(PrimitiveGradientTest, EachPrimitiveOnFloatsMatchesFiniteDifferences) {
  std::vector<Formula> formulas = elementwise_formulas();
  formulas.insert(formulas.end(), {views, indexing, reductions, control});
  std::set<Op> covered = {Op::kBitcast};  // It refuses: see below.
  for (const Formula& formula : formulas) {
    const ir::GraphPtr graph = graph_of(formula);
    std::string names;
    for (const ir::NodePtr& node : graph->nodes()) {
      if (covered.insert(node->op()).second) names += " " + std::string(ir::info(node->op()).name);
    }
    EXPECT_TRUE(has_two_right_gradients(function_of(formula), two_inputs())) << names;
  }
  covered.insert(Op::kCase);  // It stands in the loop's body.
  for (const ir::OpInfo& row : ir::op_table()) {
    if (row.kind == ir::OpKind::kSource || !ir::accepts(row.op, kFloat64)) continue;
    EXPECT_TRUE(covered.contains(row.op)) << row.name;
  }
}

TEST(PrimitiveGradientTest, CompiledGradientsMatchTheInterpreter) {
  for (const Formula formula : {views, reductions, control})
    EXPECT_TRUE(compiles_right(gradient_of(function_of(formula)), two_inputs()));
}

TEST(PrimitiveGradientTest, VjpTurnsAGraphIntoAGraph) {
  ir::Builder builder;
  const Handle x = builder.parameter({kFloat32, {ir::Index::symbol("n")}});
  const Handle scale = builder.parameter({kFloat32, {}});
  const ir::GraphPtr graph = *builder.build({x * x * scale, ir::lt(x, 0)});
  const absl::StatusOr<ir::GraphPtr> both = ir::vjp(*graph, {1, 0});
  ASSERT_TRUE(both.ok()) << both.status();
  const std::vector<Array> arguments = {floats({1, 2}).to_array(), floats(3).to_array(),
                                        floats({1, 10}).to_array()};
  const std::vector<Array> results = *ir::interpret(**both, arguments);
  EXPECT_THAT(TensorVector(results.begin(), results.end()),
              testing::ElementsAre(holds({3, 12}), holds({0, 0}), holds({41}), holds({6, 120})));
  EXPECT_EQ(ir::vjp(*graph, {2}).status().message(), "vjp: the graph has no float parameter 2");
}

TEST(PrimitiveGradientTest, WhatHasNoGradientIsNamed) {
  const auto refusal = [](const Formula& formula) {
    return std::string(ir::vjp(*graph_of(formula), {0}).status().message());
  };
  const auto add = [](const Handles& x, const Handles& y) { return Handles{x[0] + y[0]}; };
  EXPECT_EQ(refusal([](const Handle& a, const Handle&) {
              return Handles{ir::bitcast(ir::bitcast(a, kInt64) + 1, kFloat64)};
            }),
            "bitcast: the bits of a float have no gradient");
  EXPECT_EQ(refusal([&](const Handle& a, const Handle&) {
              return ir::reduce(Handles{a}, {a.builder().scalar(0, kFloat64)}, {0}, add);
            }),
            "reduce: a custom combiner has no gradient");
  EXPECT_EQ(refusal([&](const Handle& a, const Handle& b) {
              return ir::scatter(Handles{a}, {b}, {wild_indices(a, {5, 4}, kInt32)}, {0}, {-1, 1}, add);
            }),
            "scatter: a custom combiner has no gradient");
  EXPECT_EQ(refusal([](const Handle& a, const Handle& b) {
              return Handles{a * ir::refuse_gradient(b, "unreached")};
            }),
            "");
}

}  // namespace
}  // namespace lazuli::test
