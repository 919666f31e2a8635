// `lazuli compile --emit=object` and `--emit=shared`, and the commands that take a library.
#include "lazuli/runtime/sanitizers.h"
#include "lazuli/tests/tools/command_test.h"

namespace lazuli::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class ExportTest : public CommandTest {
 protected:
  Outcome export_axpy(const std::string& form, const std::string& path,
                      std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"compile", "axpy.lz", "--emit=" + form, "-o", path});
    return lazuli(flags);
  }

  // Builds main.c strictly, and runs it.
  Outcome run_c(const std::string& source, std::vector<std::string> flags) {
    environment_.emplace_back("PATH=/usr/bin:/bin");
    folder_.write("main.c", source);
    flags.insert(flags.begin(), {"-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "main.c"});
    if (sanitizers::kIsActive) flags.emplace_back(LAZULI_SANITIZER_FLAG);
    const Outcome built = execute(LAZULI_C_COMPILER, flags);
    return built.exit_code == 0 ? execute(folder_ / "a.out", {}) : built;
  }
};

TEST_F(ExportTest, RunBenchAndInspectTakeALibrary) {
  ASSERT_THAT(export_axpy("shared", "axpy.so"), ExitsWith(0, ""));
  EXPECT_EQ(run("axpy.so").out, kAxpyResult);
  EXPECT_EQ(lazuli({"inspect", "axpy.so"}).out, lazuli({"inspect", "axpy.lz"}).out);
  EXPECT_THAT(lazuli({"bench", "axpy.so", "--seconds=0", "--json"}).out, HasSubstr("\"kernels\":1"));
  EXPECT_THAT(run("axpy.so", {"--interpret"}), ExitsWith(1, "cannot be interpreted"));
  EXPECT_THAT(lazuli({"run", "axpy.so", "x.npy"}), ExitsWith(1, "takes 2 inputs"));
}

TEST_F(ExportTest, AnyPathIsOnlyText) {
  const std::string name = "-a 'b' \"c\" $(d); %s\n模型";
  folder_.write(name + ".lz", folder_.read("axpy.lz"));
  folder_.write(name + ".npy", folder_.read("x.npy"));
  std::filesystem::create_directory(folder_ / name);
  environment_.push_back("TMPDIR=" + name);
  ASSERT_THAT(lazuli({"compile", "--emit=shared", "--weight=" + name + ".npy", "--output=" + name + ".so",
                      "--", name + ".lz"}),
              ExitsWith(0, ""));
  EXPECT_EQ(lazuli({"run", "--", name + ".so", "y.npy"}).out, kAxpyResult);
}

TEST_F(ExportTest, ACProgramNeedsOnlyTheLibraryAndItsHeader) {
  ASSERT_THAT(export_axpy("shared", "axpy.so"), ExitsWith(0, ""));
  const Outcome outcome = run_c(R"(#include "axpy.h"
    int main(void) {
      const float x[AXPY_IN_X_ELEMENTS] = {1, 2, 3};
      float y[] = {10, 20, 30};
      return axpy_run(0, x, y) == kLazuliOk ? (int)y[2] : 1;
    }
)",
                                {"./axpy.so"});
  EXPECT_THAT(outcome, ExitsWith(36, ""));
}

TEST_F(ExportTest, NamesNeverBecomeCode) {
  folder_.write("odd.lz", R"(symbol t in [1, 4]
    %a = parameter f32[t], name="*/ int"
    %b = parameter f32[t], name="INT"
    %c = parameter bf16[2], name="\n#error"
    %d = parameter bool, name=""
    return %a as "$exit; 1", %c as "exit 1")");
  const std::string stem = "2 odd; '$HOME' -o x";
  ASSERT_THAT(lazuli({"compile", "odd.lz", "--emit=object", "-o", stem + ".o", "--header=odd.h"}),
              ExitsWith(0, ""));
  EXPECT_THAT(folder_.read("odd.h"),
              AllOf(HasSubstr("const float* in_int /* f32[dim_t] */"), HasSubstr("in_INT_1 "),
                    HasSubstr("const bool* in_3 "), HasSubstr("uint16_t* out_exit_1_1 ")));
  const Outcome outcome =
      run_c(R"(#include "odd.h"
    int main(void) { return (int)model2_odd_HOME_o_x_out_exit_1_elements(3); }
)",
            {stem + ".o", "-L" LAZULI_LIBRARY_DIR, "-Wl,-rpath," LAZULI_LIBRARY_DIR, "-llazuli_runtime"});
  EXPECT_THAT(outcome, ExitsWith(3, ""));
  EXPECT_THAT(export_axpy("object", "a.o", {"--name=a b"}), ExitsWith(1, "unlike 'a b'"));
  EXPECT_THAT(export_axpy("object", "lazuli.o"), ExitsWith(1, "another name"));
}

TEST_F(ExportTest, WeightsAreBuiltInByNameOrPosition) {
  for (const char* weight : {"x=x.npy", "0=x.npy", "x.npy"}) {
    ASSERT_THAT(export_axpy("shared", "axpy.so", {"--weight", weight}), ExitsWith(0, ""));
    EXPECT_EQ(lazuli({"run", "axpy.so", "y.npy"}).out, kAxpyResult);
  }
  save("wide.npy", "f64[3] [1, 2, 3]");
  EXPECT_THAT(export_axpy("object", "a.o", {"--weight=y=wide.npy"}),
              ExitsWith(1, "argument 1 (y) is f64[3]"));
  EXPECT_THAT(export_axpy("object", "a.o", {"--weight=z=x.npy"}), ExitsWith(1, "no argument is named 'z'"));
}

TEST_F(ExportTest, WeightsComeFromSafetensorsByName) {
  const std::string header = R"({"x":{"dtype":"F32","shape":[3],"data_offsets":[0,12]}})";
  const std::string npy = folder_.read("x.npy");
  folder_.write("w.safetensors", static_cast<char>(header.size()) + std::string(7, '\0') + header +
                                     npy.substr(npy.size() - 12));
  ASSERT_THAT(export_axpy("shared", "axpy.so", {"--weight=w.safetensors"}), ExitsWith(0, ""));
  EXPECT_EQ(lazuli({"run", "axpy.so", "y.npy"}).out, kAxpyResult);
  EXPECT_THAT(export_axpy("object", "a.o", {"--weight=w.safetensors", "--weight=x.npy"}),
              ExitsWith(1, "two inputs"));
  EXPECT_THAT(export_axpy("object", "a.o", {"--weight=none.safetensors"}), ExitsWith(1, "none.safetensors"));
}

TEST_F(ExportTest, AWeightFixesTheSizesThatItGives) {
  folder_.write("sum.lz",
                "symbol n\n%x = parameter f32[n]\n%y = parameter f32[n]\n%z = add %x, %y\nreturn %z\n");
  ASSERT_THAT(lazuli({"compile", "sum.lz", "--emit=shared", "-o", "sum.so", "--weight=y=y.npy"}),
              ExitsWith(0, ""));
  EXPECT_EQ(lazuli({"inspect", "sum.so"}).out, "argument 0 x: f32[3]\nresult 0: f32[3]\n");
}

TEST_F(ExportTest, OnlyAModelThatCallsSleefNeedsIt) {
  folder_.write("atan.lz", "%x = parameter f32[3]\n%y = atan %x\nreturn %y\n");
  ASSERT_THAT(lazuli({"compile", "atan.lz", "--emit=shared", "-o", "atan.so", "--cpu=native"}),
              ExitsWith(0, ""));
  ASSERT_THAT(export_axpy("shared", "axpy.so"), ExitsWith(0, ""));
  EXPECT_THAT(folder_.read("atan.so"), HasSubstr("libsleef"));
  EXPECT_THAT(folder_.read("axpy.so"), Not(HasSubstr("libsleef")));
  EXPECT_THAT(lazuli({"run", "atan.so", "x.npy"}).out, HasSubstr("0.7854"));
}

TEST_F(ExportTest, AUsersHeaderIsNotOverwritten) {
  folder_.write("axpy.h", "int mine;\n");
  EXPECT_THAT(export_axpy("object", "axpy.o"), ExitsWith(1, "axpy.h exists, and Lazuli did not write it"));
  EXPECT_EQ(folder_.read("axpy.h"), "int mine;\n");
  EXPECT_THAT(export_axpy("object", "other.h"), ExitsWith(1, "cannot both go to"));
  EXPECT_THAT(lazuli({"compile", "axpy.lz", "--emit=object"}), ExitsWith(1, "needs -o FILE"));
}

TEST_F(ExportTest, WhatIsNoWholeModelIsNeverLoaded) {
  ASSERT_THAT(export_axpy("object", "object.o"), ExitsWith(0, ""));
  EXPECT_THAT(run("object.o"), ExitsWith(1, "is no shared library"));
  EXPECT_THAT(run(LAZULI_LIBRARY_DIR "/liblazuli_runtime.so"), ExitsWith(1, "is no model"));
  ASSERT_THAT(export_axpy("shared", "axpy.so"), ExitsWith(0, ""));
  const std::string whole = folder_.read("axpy.so");
  for (const size_t bytes : {size_t{4}, whole.size() / 2, whole.size() - 1})
    EXPECT_THAT(run(folder_.write("cut.so", whole.substr(0, bytes))), ExitsWith(1, "cut.so")) << bytes;
  EXPECT_THAT(lazuli({"compile", "axpy.so"}), ExitsWith(1, "is machine code"));
}

TEST_F(ExportTest, EachTargetGetsItsOwnRegisters) {
  folder_.write("twice.lz", "%x = parameter f32[4096]\n%y = add %x, %x\nreturn %y\n");
  const auto assembly = [&](const char* target, const char* cpu) {
    return lazuli({"compile", "twice.lz", "--emit=asm", "--target", target, "--cpu", cpu});
  };
  EXPECT_THAT(assembly("x86_64", "sse2").out, AllOf(HasSubstr("\taddps"), Not(HasSubstr("ymm"))));
  EXPECT_THAT(assembly("x86-64", "avx2").out, AllOf(HasSubstr("ymm"), Not(HasSubstr("zmm"))));
  EXPECT_THAT(assembly("x86_64-linux-gnu", "avx512").out, HasSubstr("zmm"));
  EXPECT_THAT(assembly("arm64", "cortex-a72").out, HasSubstr(".4s"));
  EXPECT_THAT(assembly("aarch64", "avx2"), ExitsWith(1, "unknown CPU 'avx2' for aarch64"));
  EXPECT_THAT(assembly("x86_64", "neon"), ExitsWith(1, "unknown CPU 'neon' for x86_64"));
  for (const char* target : {"riscv64", "aarch64-apple-darwin", "x86_64-linux-gnux32"})
    EXPECT_THAT(assembly(target, "native"), ExitsWith(1, "unknown target")) << target;
}

}  // namespace
}  // namespace lazuli::test
