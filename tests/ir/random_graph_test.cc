// Properties of the IR that hold for every graph.
#include "lazuli/tests/support/random_graph.h"

#include <set>

#include "lazuli/ir/interpreter.h"
#include "lazuli/ir/rewrite.h"
#include "lazuli/ir/serialize.h"
#include "lazuli/ir/text.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::ir {
namespace {

using namespace test;

TEST(RandomGraphTest, CoversEveryOpCombinerAndDType) {
  std::set<Op> ops;
  std::set<Combiner> combiners;
  std::set<DType> dtypes;
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    const GraphPtr graph = random_graph(seed).graph;
    for (const NodePtr& node : graph->nodes()) {
      ops.insert(node->op());
      dtypes.insert(node->type().dtype);
      if (node->op() == Op::kReduce || node->op() == Op::kScatter) combiners.insert(node->combiner());
    }
  }
  for (const OpInfo& row : op_table()) EXPECT_TRUE(ops.contains(row.op)) << row.name;
  EXPECT_EQ(combiners.size(), static_cast<size_t>(Combiner::kCustom) + 1);
  EXPECT_EQ(dtypes.size(), std::size(kDTypes));
}

TEST(RandomGraphTest, TextAndBytesRoundTrip) {
  for (const uint64_t seed : test_seeds(300)) {
    const GraphPtr graph = random_graph(seed).graph;
    const std::string text = print(*graph);
    for (const GraphPtr& copy :
         {graph_of(text), value_or_throw(from_bytes(value_or_throw(to_bytes(*graph))))}) {
      ASSERT_EQ(print(*copy), text) << "seed " << seed;
      ASSERT_TRUE(encode_key(*copy) == encode_key(*graph)) << text;
      ASSERT_EQ(copy->hash(), graph->hash()) << text;
    }
  }
}

TEST(RandomGraphTest, SymbolicGraphsComputeAsTheirConstantFormsDo) {
  for (const uint64_t seed : test_seeds(200)) {
    const RandomGraph random = random_graph(seed);
    SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", print(*random.graph)));
    for (const SymbolMap& sizes : random.runs) {
      if (sizes.empty()) continue;
      const std::vector<Array> arguments = random.arguments(sizes, seed);
      const auto expected = interpret(*value_or_throw(substitute_symbols(*random.graph, sizes)), arguments);
      const auto actual = interpret(*random.graph, arguments);
      ASSERT_EQ(actual.status(), expected.status());
      if (absl::IsOutOfRange(actual.status())) continue;
      ASSERT_TRUE(actual.ok()) << actual.status();
      for (size_t i = 0; i < actual->size(); ++i) ASSERT_EQ(difference((*actual)[i], (*expected)[i]), "");
    }
  }
}

}  // namespace
}  // namespace lazuli::ir
