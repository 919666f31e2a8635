#include <set>

#include "lazuli/ir/ops.h"
#include "lazuli/ir/rewrite.h"
#include "lazuli/ir/text.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::ir {
namespace {

using namespace test;
using testing::HasSubstr;

constexpr char kInputs[] = "%a = parameter f32[4] %b = parameter f32[4] ";

TEST(GraphTest, KeysAndHashesTellApartAllThatComputesDifferently) {
  const std::vector<std::string> endings = {
      "%c = add %a, %b return %c",
      "%c = add %b, %a return %c",
      "%c = add %a, %a return %c",
      "%c = sub %a, %b return %c",
      "%c = add %a, %b return %c, %c",
      "%c = add %a, 0 return %c",
      "%c = add %a, -0 return %c",
      "%c = parameter i8[] return %c",
      "%c = parameter u8[] return %c",
      "%c = parameter u8[], donated return %c",
      "%c = parameter u8[], donated=0 return %c",
      "symbol n in [0, 4] %c = size n return %c",
      "symbol n in [0, 5] %c = size n return %c",
  };
  std::set<std::string> keys;
  std::set<uint64_t> hashes;
  for (const std::string& ending : endings) {
    const GraphPtr graph = graph_of(kInputs + ending);
    keys.insert(encode_key(*graph));
    hashes.insert(graph->hash());
  }
  EXPECT_EQ(keys.size(), endings.size());
  EXPECT_EQ(hashes.size(), endings.size());
}

TEST(GraphTest, NamesAreNoPartOfTheKey) {
  EXPECT_EQ(encode_key(*graph_of("%a = parameter f32 return %a as first")),
            encode_key(*graph_of("%b = parameter f32 return %b")));
}

TEST(GraphTest, ACloneKeepsTheAttributes) {
  const GraphPtr graph =
      graph_of("%a = parameter f32[4] %b = parameter i8[9] %c = as_strided %a, [2], [2], 1 return %c");
  const Node& node = *graph->outputs()[0].value.node;
  EXPECT_EQ(value_or_throw(node.clone({node.operand(0)}))->hash(), node.hash());
  const NodePtr clone = value_or_throw(node.clone({graph->parameters()[1].value}));
  EXPECT_EQ(clone->type().to_string(), "i8[2]");
  EXPECT_EQ(clone->index(Attr::kOffset), 1);
  EXPECT_NE(clone->hash(), node.hash());
}

TEST(GraphTest, ALongChainNeedsNoStack) {
  Builder builder;
  Handle x = builder.parameter({kInt32, {}});
  const Handle one = builder.scalar(1, kInt32);
  for (int i = 0; i < 200'000; ++i) x = builder.add(Op::kAdd, {x, one});
  EXPECT_EQ(interpreted(*value_or_throw(builder.build({x})), {"i32 0"}), "i32[] 200000");
}

TEST(GraphTest, MustBeClosed) {
  Builder other;
  EXPECT_THAT(Builder().build({other.parameter({kFloat32, {2}})}),
              FailsWith("a parameter f32[2] of another graph"));
}

TEST(GraphTest, ANameStandsForOneSymbol) {
  Builder builder;
  EXPECT_THAT(builder.build({builder.size(Dim::symbol("n", 0, 4)), builder.size(Dim::symbol("n", 0, 5))}),
              FailsWith("the symbol n has the bounds [0, 4] and also [0, 5]"));
  EXPECT_THAT(builder.build({builder.size(Dim::symbol("k", 5, 4))}),
              FailsWith("must satisfy 0 <= low <= high"));
}

TEST(GraphTest, NodesCheckTheirAttributes) {
  EXPECT_THAT(Node::make(Op::kSize, {}, {}), FailsWith("size: the attribute count must be 1, but is 0"));
  EXPECT_THAT(Node::make(Op::kSize, {}, {kFloat32}), FailsWith("the attribute value has the wrong type"));
  EXPECT_THAT(Node::make(Op::kNeg, {Value()}), FailsWith("operand 0 is no result of a node"));
  EXPECT_THAT(Node::make(Op::kConstant, {}, {Array{kInt8, {2}}}), FailsWith("buffer does not hold i8[2]"));
}

TEST(BindingTest, SolvesDimsThatAreExpressions) {
  const GraphPtr graph = graph_of(R"(
    symbol a  symbol b  symbol c
    %x = parameter i8[a*b + c, 2*b]
    %y = parameter i8[a + 1, b*c]
    return)");
  EXPECT_EQ(value_or_throw(bind_symbols(*graph, {{array_of("i8[17, 6] 0"), array_of("i8[5, 15] 0")}})),
            (Ints{4, 3, 5}));
  EXPECT_THAT(interpreted(*graph, {"i8[18, 6] 0", "i8[5, 15] 0"}), HasSubstr("argument 0 (x) is i8[18, 6]"));
}

TEST(BindingTest, ErrorsNameTheArgumentAndBothTypes) {
  const GraphPtr graph =
      graph_of("symbol n in [1, 8] %x = parameter f32[n, 2] %y = parameter f32[2*n] return");
  EXPECT_EQ(interpreted(*graph, {"f32[1, 2] 0"}), "the graph takes 2 arguments, but got 1");
  EXPECT_EQ(interpreted(*graph, {"f64[1, 2] 0", "f32[2] 0"}),
            "argument 0 (x) is f64[1, 2], but the graph takes f32[n, 2]");
  EXPECT_EQ(interpreted(*graph, {"f32[1, 3] 0", "f32[2] 0"}),
            "argument 0 (x) is f32[1, 3], but the graph takes f32[n, 2]");
  EXPECT_EQ(
      interpreted(*graph, {"f32[9, 2] 0", "f32[18] 0"}),
      "argument 0 (x) is f32[9, 2], but the graph takes f32[n, 2], where n must be in [1, 8] and not 9");
  EXPECT_EQ(interpreted(*graph, {"f32[2, 2] 0", "f32[5] 0"}),
            "argument 1 (y) is f32[5], but the graph takes f32[2*n], where 2*n cannot be 5 (n = 2)");
}

TEST(BindingTest, EverySymbolNeedsASource) {
  EXPECT_THAT(interpreted(*graph_of("symbol n %i = iota i32[n] return %i")),
              HasSubstr("do not give the size n"));
}

TEST(BindingTest, WhatShapesCannotDecideIsCheckedAtTheCall) {
  const GraphPtr graph =
      graph_of("symbol n in [0, 9] %x = parameter i8[n] %y = slice %x, [1], [2] return %y");
  EXPECT_EQ(graph->requirements().size(), 1);
  EXPECT_EQ(interpreted(*graph, {"i8[3] [1, 2, 3]"}), "i8[2] [2, 3]");
  EXPECT_EQ(interpreted(*graph, {"i8[2] 0"}),
            "slice: 2 elements from 1 in steps of 1 do not fit in dim 0 of i8[n] (n = 2)");
}

TEST(BindingTest, ASizeThatOverflowsIsAnError) {
  const GraphPtr graph = graph_of("symbol n %s = parameter i64, size=[n] %i = iota i8[n, n], 0 return %i");
  EXPECT_EQ(interpreted(*graph, {"i64 4294967296"}),
            "the element count of [n, n] overflows (n = 4294967296)");
}

TEST(RewriteTest, SubstitutesSymbolsInBodiesToo) {
  const GraphPtr graph = graph_of(R"(
    symbol n
    %i = parameter i32
    %y = case %i { %r = iota i32[n] return %r }
    return %y)");
  const GraphPtr constant = value_or_throw(substitute_symbols(*graph, {{"n", 3}}));
  EXPECT_TRUE(constant->symbols().empty());
  EXPECT_EQ(interpreted(*constant, {"i32 0"}), "i32[3] [0, 1, 2]");
}

TEST(RewriteTest, UnchangedNodesAreShared) {
  const GraphPtr graph = graph_of("%x = parameter f32, donated %y = exp %x %z = neg %y return %z as result");
  const GraphPtr changed = value_or_throw(rewrite(*graph, [](const NodePtr& node, Values operands) {
    return node->op() == Op::kNeg ? operands : keep_node(node, operands);
  }));
  EXPECT_EQ(changed->outputs()[0].value.node, graph->nodes()[1]);
  EXPECT_EQ(print(*changed), "%x = parameter f32[], donated\n%0 = exp %x : f32[]\nreturn %0 as result\n");
}

}  // namespace
}  // namespace lazuli::ir
