// Random graphs, planned for tiny caches and run between guard pages. LAZULI_TEST_SEEDS picks other seeds.
#include <gtest/gtest.h>

#include "lazuli/ir/interpreter.h"
#include "lazuli/ir/text.h"
#include "lazuli/tests/lowering/plan/guarded_program.h"
#include "lazuli/tests/support/random_graph.h"

namespace lazuli::test {
namespace {

class GuardedGraphTest : public testing::TestWithParam<uint64_t> {};

TEST_P(GuardedGraphTest, StaysInItsBuffersAndAgreesWithTheInterpreter) {
  const uint64_t seed = GetParam();
  const RandomGraph random = random_graph(seed);
  std::vector<double> tolerances;
  for (const auto& output : random.graph->outputs()) tolerances.push_back(tolerance_of(output.value));
  const GuardedProgram program(random.graph, cramped_target(seed));
  for (const ir::SymbolMap& sizes : random.runs) {
    const std::vector<Array> arguments = random.arguments(sizes, seed);
    ASSERT_EQ(program.difference_from(ir::interpret(*random.graph, arguments), arguments, tolerances), "")
        << ir::print(*random.graph);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, GuardedGraphTest, testing::ValuesIn(test_seeds(50)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace lazuli::test
