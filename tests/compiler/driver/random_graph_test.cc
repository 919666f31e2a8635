// Compiled code against the interpreter. LAZULI_TEST_SEEDS=first:end picks other seeds.
#include "lazuli/tests/support/random_graph.h"

#include <absl/strings/match.h>
#include <gtest/gtest.h>

#include "lazuli/compiler/driver/executable.h"
#include "lazuli/compiler/driver/export.h"
#include "lazuli/ir/format.h"
#include "lazuli/ir/interpreter.h"
#include "lazuli/ir/text.h"
#include "lazuli/tests/support/graphs.h"
#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli::test {
namespace {

using Arrays = std::vector<Array>;
using Compiler = absl::FunctionRef<absl::StatusOr<ExecutablePtr>(const ir::GraphPtr&)>;

// Empty if one run agrees with the interpreter.
std::string run_difference(const Executable& executable, const ir::Graph& graph, const Arrays& originals,
                           Arrays arguments) {
  const absl::StatusOr<Arrays> expected = ir::interpret(graph, originals);
  Arrays kept(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!graph.parameters()[i].donated) kept[i] = arguments[i];
  }
  const absl::StatusOr<Arrays> actual = executable.run(std::move(arguments));
  // A library puts its name before a message.
  const bool fails_alike = absl::IsOutOfRange(expected.status()) && absl::IsOutOfRange(actual.status()) &&
                           absl::EndsWith(actual.status().message(), expected.status().message());
  if (!fails_alike && !(expected.ok() && actual.ok())) {
    return absl::StrCat("the run gives ", actual.status().ToString(), ", and the interpreter ",
                        expected.status().ToString());
  }
  for (size_t i = 0; i < kept.size(); ++i) {
    if (kept[i].buffer && !difference(kept[i], originals[i]).empty())
      return absl::StrCat("argument ", i, " was overwritten");
  }
  for (size_t i = 0; expected.ok() && i < expected->size(); ++i) {
    const std::string found =
        difference((*actual)[i], (*expected)[i], tolerance_of(graph.outputs()[i].value));
    if (!found.empty()) return absl::StrCat("output ", i, ": ", found);
  }
  return "";
}

// Empty if one executable agrees with the interpreter at all sizes. `graph` has the parameters of `random`.
std::string graph_difference(const RandomGraph& random, const ir::GraphPtr& graph, uint64_t seed,
                             Compiler compiler) {
  const absl::StatusOr<ExecutablePtr> executable = compiler(graph);
  if (!executable.ok()) return absl::StrCat(executable.status().ToString(), "\n", ir::print(*graph));
  for (const ir::SymbolMap& sizes : random.runs) {
    std::string found =
        run_difference(**executable, *graph, random.arguments(sizes, seed), random.arguments(sizes, seed));
    if (found.empty()) continue;
    for (const auto& [name, size] : sizes) absl::StrAppendFormat(&found, "; %s = %s", name, size);
    return absl::StrCat(found, "\n", ir::print(*graph));
  }
  return "";
}

// The difference of the earliest value that is wrong as the only output, which is the smaller case to debug.
std::string earliest_difference(const RandomGraph& random, uint64_t seed, Compiler compiler) {
  std::vector<ir::Parameter> parameters(random.graph->parameters().begin(), random.graph->parameters().end());
  for (ir::Parameter& parameter : parameters) parameter.next_value = -1;
  for (const ir::NodePtr& node : random.graph->nodes().subspan(parameters.size())) {
    for (const ir::Value& value : results_of(node)) {
      std::string found =
          graph_difference(random, value_or_throw(ir::Graph::make(parameters, {{value}})), seed, compiler);
      if (!found.empty()) return found;
    }
  }
  return "";
}

void expect_agreement(uint64_t seed, Compiler compiler) {
  const RandomGraph random = random_graph(seed);
  const std::string found = graph_difference(random, random.graph, seed, compiler);
  if (found.empty()) return;
  const std::string earliest = earliest_difference(random, seed, compiler);
  FAIL() << "seed " << seed << ": " << (earliest.empty() ? found : earliest);
}

void expect_agreement_with(uint64_t seed, const CompileOptions& options) {
  expect_agreement(seed, [&](const ir::GraphPtr& graph) { return compile(graph, options); });
}

class RandomGraphTest : public testing::TestWithParam<uint64_t> {};

TEST_P(RandomGraphTest, CompiledCodeAgreesWithTheInterpreter) {
  expect_agreement(GetParam(), [](const ir::GraphPtr& graph) { return compile(graph); });
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraphTest, testing::ValuesIn(test_seeds(150)),
                         testing::PrintToStringParamName());

class RandomGraphTargetTest : public testing::TestWithParam<uint64_t> {};

TEST_P(RandomGraphTargetTest, EveryVectorWidthAgrees) {
  for (const int bytes : {16, 32, 64}) {
    SCOPED_TRACE(bytes);
    expect_agreement_with(GetParam(), {.vector_bytes = bytes});
  }
}

#ifdef __x86_64__
TEST_P(RandomGraphTargetTest, Sse2Agrees) { expect_agreement_with(GetParam(), {.cpu = "sse2"}); }
#endif

TEST_P(RandomGraphTargetTest, AnExportedLibraryAgrees) {
  const TemporaryFolder folder;
  expect_agreement(GetParam(), [&](const ir::GraphPtr& graph) -> absl::StatusOr<ExecutablePtr> {
    LAZULI_RETURN_IF_ERROR(
        export_graph(*graph, {.path = folder / "model.so", .format = ExportFormat::kShared}));
    return load_library(folder / "model.so");
  });
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraphTargetTest, testing::ValuesIn(test_seeds(18)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace lazuli::test
