#include "lazuli/tests/support/random_graph.h"

#include "lazuli/compiler/passes/optimize.h"
#include "lazuli/ir/interpreter.h"
#include "lazuli/ir/text.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::passes {
namespace {

using namespace ir;
using namespace test;

// Empty if the optimized graph computes as the original does at these sizes.
std::string disagreement(const RandomGraph& random, const Graph& optimized, const SymbolMap& sizes,
                         uint64_t seed) {
  const std::vector<Array> arguments = random.arguments(sizes, seed);
  const auto expected = interpret(*random.graph, arguments);
  // A failed check may be pruned with the state that only it reads.
  if (!expected.ok()) return "";
  Ints symbols;
  for (const Index& symbol : optimized.symbols())
    symbols.push_back(substitute_symbols(symbol, sizes).constant());
  const auto actual = interpret(optimized, arguments, symbols);
  if (!actual.ok()) return actual.status().ToString();
  std::string text;
  for (size_t i = 0; i < actual->size(); ++i) {
    text += difference((*actual)[i], (*expected)[i], tolerance_of(random.graph->outputs()[i].value));
  }
  return text;
}

TEST(RandomGraphTest, OptimizingKeepsTheResults) {
  for (const uint64_t seed : test_seeds(200)) {
    const RandomGraph random = random_graph(seed);
    const absl::StatusOr<GraphPtr> optimized = optimize(*random.graph);
    ASSERT_TRUE(optimized.ok()) << "seed " << seed << ": " << optimized.status() << "\n"
                                << print(*random.graph);
    for (const SymbolMap& sizes : random.runs) {
      ASSERT_EQ(disagreement(random, **optimized, sizes, seed), "") << "seed " << seed << "\n"
                                                                    << print(*random.graph) << "became\n"
                                                                    << print(**optimized);
    }
  }
}

}  // namespace
}  // namespace lazuli::passes
