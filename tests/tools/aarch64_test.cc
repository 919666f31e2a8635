// Random graphs, exported for AArch64 and run under qemu. LAZULI_TEST_AARCH64 names what tests/aot/aarch64
// built.
#include "lazuli/ir/interpreter.h"
#include "lazuli/ir/text.h"
#include "lazuli/runtime/environment.h"
#include "lazuli/tests/support/graphs.h"
#include "lazuli/tests/support/random_graph.h"
#include "lazuli/tests/tools/command_test.h"

namespace lazuli::test {
namespace {

class Aarch64Test : public CommandTest, public testing::WithParamInterface<uint64_t> {
 protected:
  // Without donation, so that each result has a buffer of its own.
  void export_library(const ir::Graph& graph) const {
    std::vector<ir::Parameter> parameters;
    for (const ir::Parameter& parameter : graph.parameters()) parameters.push_back({parameter.value});
    const auto plain = ir::Graph::make(parameters, {graph.outputs().begin(), graph.outputs().end()});
    folder_.write("model.lz", ir::print(**plain));
    ASSERT_THAT(lazuli({"compile", "model.lz", "--emit=shared", "--target=aarch64", "-o", "model.so"}),
                ExitsWith(0, ""));
  }

  void expect_agreement(const ir::Graph& graph, const std::vector<Array>& arguments) {
    const absl::StatusOr<std::vector<Array>> expected = ir::interpret(graph, arguments);
    if (!expected.ok()) return;
    const Ints sizes = value_or_throw(ir::bind_symbols(graph, arguments));
    std::vector<std::string> command = {"-L",
                                        "/usr/aarch64-linux-gnu",
                                        "-E",
                                        "LD_LIBRARY_PATH=" + cross_ + "/lib",
                                        cross_ + "/run_model",
                                        "./model.so",
                                        folder_.write("sizes", {reinterpret_cast<const char*>(sizes.data()),
                                                                sizes.size() * sizeof(int64_t)})};
    for (size_t i = 0; i < arguments.size(); ++i)
      command.push_back(folder_.write("input" + std::to_string(i), bytes_of(arguments[i])));
    for (size_t i = 0; i < expected->size(); ++i)
      command.push_back(
          folder_.write("output" + std::to_string(i), std::string((*expected)[i].byte_count(), '?')));
    ASSERT_THAT(execute(cross_ + "/qemu", command), ExitsWith(0, ""));

    for (size_t i = 0; i < expected->size(); ++i) {
      const Array actual = value_or_throw(Array::allocate((*expected)[i].dtype, (*expected)[i].sizes));
      folder_.read("output" + std::to_string(i))
          .copy(reinterpret_cast<char*>(actual.buffer.data()), actual.byte_count());
      EXPECT_EQ(difference(actual, (*expected)[i], tolerance_of(graph.outputs()[i].value)), "")
          << "output " << i;
    }
  }

  const std::string cross_ = environment_text("LAZULI_TEST_AARCH64").value_or("");
};

TEST_P(Aarch64Test, AgreesWithTheInterpreter) {
  if (cross_.empty() || !std::filesystem::exists(cross_ + "/qemu"))
    GTEST_SKIP() << "ctest -R aarch64 runs this";
  const RandomGraph random = random_graph(GetParam());
  ASSERT_NO_FATAL_FAILURE(export_library(*random.graph));
  for (const ir::SymbolMap& sizes : random.runs)
    expect_agreement(*random.graph, random.arguments(sizes, GetParam()));
}

INSTANTIATE_TEST_SUITE_P(Seeds, Aarch64Test, testing::ValuesIn(test_seeds(12)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace lazuli::test
