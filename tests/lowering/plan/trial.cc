#include "lazuli/tests/lowering/plan/trial.h"

#include "lazuli/compiler/passes/optimize.h"
#include "lazuli/ir/interpreter.h"
#include "lazuli/lowering/mlir/object.h"
#include "lazuli/lowering/plan/plan.h"
#include "lazuli/tests/lowering/plan/guarded_program.h"
#include "lazuli/tests/support/random_graph.h"

namespace lazuli::test {

std::vector<Array> arguments_for(const ir::Graph& graph, const ir::SymbolMap& sizes) {
  RandomGraph source{.graph = ir::GraphPtr(ir::GraphPtr(), &graph)};
  for (const ir::Parameter& parameter : graph.parameters()) {
    source.domains.push_back(is_float(parameter.value.dtype()) ? Domain{-3, 3} : Domain{-2, 99});
  }
  return source.arguments(sizes, 1);
}

std::shared_ptr<const plan::Plan> plan_of(const std::string& text, const plan::Target& target) {
  const ir::GraphPtr graph = graph_of(text);
  return plan::make_plan(*value_or_throw(passes::optimize(*graph)), graph->symbols(), target);
}

Trial check_graph(const std::string& text, const ir::SymbolMap& sizes, double tolerance) {
  testing::Message description;
  for (const auto& [name, size] : sizes) description << name << " = " << size.to_string() << "\n";
  SCOPED_TRACE(description << text);

  const ir::GraphPtr graph = graph_of(text);
  const ExecutablePtr executable = value_or_throw(compile(graph));
  const std::vector<Array> expected = value_or_throw(ir::interpret(*graph, arguments_for(*graph, sizes)));
  std::vector<Array> arguments = arguments_for(*graph, sizes);
  const Stats before = stats();
  const std::vector<Array> actual = value_or_throw(executable->run(std::move(arguments)));
  Trial trial{.counts = stats() - before};
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_EQ(difference(actual[i], expected[i], tolerance), "") << "output " << i;

  uint64_t seed = std::hash<std::string>()(text);
  for (const auto& [name, size] : sizes) seed += size.constant();
  const GuardedProgram guarded(graph, cramped_target(seed));
  const std::vector<double> tolerances(expected.size(), tolerance);
  EXPECT_EQ(guarded.difference_from(expected, arguments_for(*graph, sizes), tolerances), "");

  const auto plan = plan_of(text, lowering::host_target());
  trial.temporary_bytes = plan->arena_bytes.upper_bound();
  trial.plan = print(*plan);
  return trial;
}

}  // namespace lazuli::test
