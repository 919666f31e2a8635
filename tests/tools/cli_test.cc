#include <nlohmann/json.hpp>

#include "lazuli/runtime/npy.h"
#include "lazuli/tests/support/graphs.h"
#include "lazuli/tests/tools/command_test.h"

namespace lazuli::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

using CliTest = CommandTest;

constexpr char kStableHlo[] = R"(#place = loc("model.py":1:1)
module @jit_f {
  func.func public @main(%arg0: tensor<3xf32> loc("x"), %arg1: tensor<3xf32> loc("y"))
      -> (tensor<3xf32> {jax.result_info = "sum"}) {
    %0 = stablehlo.add %arg0, %arg0 : tensor<3xf32> loc(#place)
    %1 = stablehlo.add %0, %arg1 : tensor<3xf32>
    return %1 : tensor<3xf32>
  }
})";

TEST_F(CliTest, ADashIsTheStandardInput) {
  for (const char* script :
       {R"(cat axpy.lz | "$0" run - x.npy y.npy)", R"("$0" run axpy.lz x.npy - < y.npy)"})
    EXPECT_EQ(shell(script).out, kAxpyResult) << script;
}

TEST_F(CliTest, RunPrintsOrSavesItsResults) {
  EXPECT_EQ(run("axpy.lz").out, kAxpyResult);
  EXPECT_EQ(run("axpy.lz", {"--interpret"}).out, kAxpyResult);
  EXPECT_EQ(run("axpy.lz", {"--output=new/folder"}).out, "");
  EXPECT_EQ(text_of(value_or_throw(read_npy(folder_ / "new/folder/output0.npy"))), "f32[3] [12, 24, 36]");
  EXPECT_THAT(run("axpy.lz", {"--output=x.npy"}), ExitsWith(1, "cannot create the folder 'x.npy'"));
}

TEST_F(CliTest, InputsBindByNameOrInOrder) {
  save("lr=0.1.npy", "f32[3] [1, 2, 3]");
  EXPECT_EQ(lazuli({"run", "axpy.lz", "y=y.npy", "x=lr=0.1.npy"}).out, kAxpyResult);
  EXPECT_EQ(lazuli({"run", "axpy.lz", "y.npy", "x=x.npy"}).out, kAxpyResult);
  EXPECT_EQ(lazuli({"run", "axpy.lz", "lr=0.1.npy", "y.npy"}).out, kAxpyResult);
}

TEST_F(CliTest, WrongInputsNameTheArgument) {
  EXPECT_THAT(lazuli({"run", "axpy.lz", "x.npy"}),
              ExitsWith(1, "takes 2 inputs but got 1; there is none for\n  argument 1 (y): f32[3]"));
  EXPECT_THAT(run("axpy.lz", {"z.npy"}), ExitsWith(1, "the first one too many is z.npy"));
  EXPECT_THAT(lazuli({"run", "axpy.lz", "w=x.npy", "y.npy"}), ExitsWith(1, "no argument is named 'w'"));
  EXPECT_THAT(lazuli({"run", "axpy.lz", "x=x.npy", "x=y.npy"}),
              ExitsWith(1, "two inputs are given for argument 0"));
  save("y.npy", "f64[2] [1, 2]");
  EXPECT_THAT(run("axpy.lz").err, testing::AllOf(HasSubstr("(y)"), HasSubstr("f32[3]"), HasSubstr("f64[2]")));
}

TEST_F(CliTest, TellsProgramsApartByTheirContent) {
  folder_.write("model.lz", std::string("\xEF\xBB\xBF// Exported.\r\n") + kStableHlo);
  folder_.write("commented.mlir", "# A comment.\r" + folder_.read("axpy.lz"));
  ASSERT_THAT(lazuli({"compile", "axpy.lz", "--emit=proto", "-o", "saved.txt"}), ExitsWith(0, ""));
  for (const char* program : {"model.lz", "commented.mlir", "saved.txt"})
    EXPECT_EQ(run(program).out, kAxpyResult);

  EXPECT_THAT(run(folder_.write("torn", folder_.read("saved.txt").substr(0, 30))), ExitsWith(1, "torn: "));
  EXPECT_THAT(run(folder_.write("bytecode", "ML\xEFR\x0d")), ExitsWith(1, "as_text()"));
  EXPECT_THAT(run(folder_.write("blank", " \n")), ExitsWith(1, "holds no program"));
  EXPECT_THAT(run("x.npy"), ExitsWith(1, "the program comes before its inputs"));
  EXPECT_THAT(run("missing.lz"), ExitsWith(1, "missing.lz: No such file"));
}

TEST_F(CliTest, ASyntaxErrorShowsItsPlace) {
  folder_.write("bad.lz", "%x = parameter f32[3]\n%y = exq %x\nreturn %y\n");
  EXPECT_THAT(run("bad.lz").err,
              testing::AllOf(HasSubstr("bad.lz:2:6"), HasSubstr("%y = exq %x\n"), HasSubstr("^")));
}

TEST_F(CliTest, WrongUsageExitsWithTwo) {
  EXPECT_THAT(lazuli({}), ExitsWith(2, "Usage"));
  EXPECT_THAT(lazuli({"walk"}), ExitsWith(2, "walk"));
  EXPECT_THAT(lazuli({"compile", "axpy.lz", "--emit=java"}), ExitsWith(2, "optimized"));
  EXPECT_THAT(lazuli({"bench", "axpy.lz", "--seconds=nan"}), ExitsWith(2, "not a number from 0"));
  EXPECT_THAT(run("axpy.lz", {"--dump-ir=graph,java"}), ExitsWith(2, "unknown stage 'java'"));
}

TEST_F(CliTest, InspectListsTheSignature) {
  folder_.write("sized.lz",
                "symbol n in [1, 8]\n%w = parameter bf16[n, 2], donated=0\nreturn %w as next, %w");
  EXPECT_EQ(
      lazuli({"inspect", "sized.lz"}).out,
      "argument 0 w: bf16[n, 2] (donated to result 0)\nresult 0 next: bf16[n, 2]\nresult 1: bf16[n, 2]\n"
      "size n: 1 to 8\n");
}

TEST_F(CliTest, BenchPrintsOneJsonObject) {
  const auto report = nlohmann::json::parse(lazuli({"bench", "axpy.lz", "--seconds=0.01", "--json"}).out);
  EXPECT_GT(report.at("median_us"), 0);
  EXPECT_GT(report.at("compile_ms"), 0);
  EXPECT_EQ(report.at("scratch_bytes"), 0);
  EXPECT_EQ(report.at("kernels"), 1);
}

TEST_F(CliTest, BenchMakesUpInputsOfTheGivenSizes) {
  folder_.write("open.lz",
                "symbol n\n%x = parameter f32[n, 2]\n%n = parameter i32, size=[n]\nreturn %x, %n\n");
  EXPECT_THAT(lazuli({"bench", "open.lz", "--seconds=0", "--size", "n=5"}), ExitsWith(0, ""));
  EXPECT_THAT(lazuli({"bench", "open.lz"}), ExitsWith(1, "give input files, or --size n=N"));
  EXPECT_THAT(lazuli({"bench", "open.lz", "--size=n=few"}), ExitsWith(1, "does not end in an integer"));
  EXPECT_THAT(lazuli({"bench", "axpy.lz", "--size=n=5"}), ExitsWith(1, "the symbolic sizes are []"));
}

TEST_F(CliTest, BenchFeedsDonatedResultsBack) {
  folder_.write("count.lz", R"(
    %n = parameter i64[], donated=0
    %next = add %n, 1
    %done = gt %next, 4
    %checked = check %next, %done, %next, "call {0}"
    return %checked)");
  EXPECT_THAT(lazuli({"bench", "count.lz", "--seconds=0"}), ExitsWith(1, "call 5"));
}

TEST_F(CliTest, ProfileRatesEachKernel) {
  const auto report =
      nlohmann::json::parse(lazuli({"bench", "axpy.lz", "--seconds=0", "--profile", "--json"}).out);
  ASSERT_EQ(report.at("profile").size(), 1);
  const nlohmann::json& kernel = report["profile"][0];
  EXPECT_EQ(kernel.at("calls"), 1);
  EXPECT_EQ(kernel.at("flops"), 6);
  EXPECT_EQ(kernel.at("bytes"), 36);
  EXPECT_GT(kernel.at("limit_gflop_per_s"), 0);
  EXPECT_GT(kernel.at("limit_gb_per_s"), 0);
  EXPECT_THAT(lazuli({"bench", "axpy.lz", "--seconds=0", "--profile"}).out, HasSubstr("%  3: fma\n"));
  EXPECT_THAT(lazuli({"bench", "axpy.lz", "--profile", "--interpret"}), ExitsWith(1, "interpreter has none"));
}

TEST_F(CliTest, ProfileCountsTheTurnsOfALoop) {
  folder_.write("loop.lz", R"(
    %x = parameter f32[]
    %y = while %x {
      %v = parameter f32[]
      %small = lt %v, 35
      return %small
    } {
      %v = parameter f32[]
      %next = add %v, 7
      return %next
    }
    return %y)");
  const auto report =
      nlohmann::json::parse(lazuli({"bench", "loop.lz", "--seconds=0", "--profile", "--json"}).out);
  std::map<std::string, double> calls;
  for (const nlohmann::json& kernel : report.at("profile"))
    calls[kernel.at("ops").at(0)] = kernel.at("calls");
  EXPECT_EQ(calls["lt"], 6);
  EXPECT_EQ(calls["add"], 5);
}

TEST_F(CliTest, DumpedStagesCanBeReadAgain) {
  ASSERT_EQ(run("axpy.lz", {"--dump-dir=dumps"}).out, kAxpyResult);
  const std::vector<std::string> files = folder_.names("dumps");
  ASSERT_THAT(files, ElementsAre(EndsWith(".asm.s"), EndsWith(".graph.lz"), EndsWith(".llvm.ll"),
                                 EndsWith(".mlir.mlir"), EndsWith(".optimized.lz"), EndsWith(".plan.txt")));
  EXPECT_EQ(run("dumps/" + files[1]).out, kAxpyResult);
  EXPECT_EQ(run("dumps/" + files[4]).out, kAxpyResult);
  EXPECT_THAT(execute(MLIR_OPT_COMMAND, {"dumps/" + files[3]}), ExitsWith(0, ""));
  EXPECT_EQ(lazuli({"compile", "axpy.lz", "--emit=plan"}).out, folder_.read("dumps/" + files[5]));
}

TEST_F(CliTest, DumpsShowTheChosenStagesEvenOfACachedProgram) {
  EXPECT_EQ(lazuli({"compile", "axpy.lz"}).out, "axpy.lz: 1 kernel\n");
  const Outcome all = lazuli({"run", "--dump-ir", "axpy.lz", "x.npy", "y.npy"});
  EXPECT_THAT(all.err, testing::AllOf(HasSubstr("-- graph of"), HasSubstr("-- asm of")));
  environment_.emplace_back("LAZULI_DUMP_IR=plan,llvm");
  EXPECT_THAT(run("axpy.lz").err, testing::AllOf(HasSubstr("-- llvm of"), Not(HasSubstr("-- graph of"))));
  EXPECT_EQ(run(folder_.write("again.lz", run("axpy.lz", {"--dump-ir=graph"}).err)).out, kAxpyResult);
}

TEST_F(CliTest, ASecondProcessCompilesNothing) {
  environment_ = {"HOME=" + folder_.path(), "LAZULI_EXPLAIN=1"};
  EXPECT_THAT(run("axpy.lz", {"--stats"}), ExitsWith(0, "it is the first\ncompiles 1\ndisk_hits 0\n"));
  const Outcome second = run("axpy.lz", {"--stats"});
  EXPECT_THAT(second, ExitsWith(0, "comes from the disk cache\ncompiles 0\ndisk_hits 1\n"));
  EXPECT_EQ(second.out, kAxpyResult);

  for (const std::string& name : folder_.names(".cache/lazuli"))
    folder_.write(".cache/lazuli/" + name, "junk");
  EXPECT_THAT(run("axpy.lz", {"--stats"}), ExitsWith(0, "compiles 1\n"));
  EXPECT_THAT(run("axpy.lz", {"--stats"}), ExitsWith(0, "compiles 0\n"));
}

TEST_F(CliTest, AnUnusableCacheFolderOnlyCostsSpeed) {
  environment_ = {"LAZULI_CACHE_DIR=x.npy/cache"};
  EXPECT_THAT(run("axpy.lz"), testing::FieldsAre(0, kAxpyResult, ""));
}

TEST_F(CliTest, TheCacheCanBeTurnedOff) {
  environment_.emplace_back("LAZULI_CACHE_MB=0");
  EXPECT_EQ(run("axpy.lz").out, kAxpyResult);
  EXPECT_THAT(folder_.names(), Not(testing::Contains("cache")));
}

TEST_F(CliTest, TheThreadCountComesFromTheEnvironment) {
  environment_ = {"LAZULI_THREADS=3"};
  EXPECT_THAT(lazuli({"bench", "axpy.lz", "--seconds=0", "--json"}).out, HasSubstr("\"threads\":3"));
  environment_ = {"LAZULI_THREADS=many"};
  EXPECT_THAT(run("axpy.lz"), ExitsWith(0, "ignoring LAZULI_THREADS=many: it must be an integer from 1"));
}

}  // namespace
}  // namespace lazuli::test
