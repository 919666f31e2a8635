// The command on a full disk and in little memory.
#include "lazuli/runtime/sanitizers.h"
#include "lazuli/tests/tools/command_test.h"

namespace lazuli::test {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::IsEmpty;
using ResourcesTest = CommandTest;

TEST_F(ResourcesTest, AFullDiskKeepsAllTheOldResults) {
  folder_.write("pair.lz", "%x = parameter f32[3]\n%wide = expand %x, shape=[9000, 3]\nreturn %x, %wide\n");
  ASSERT_THAT(lazuli({"run", "pair.lz", "x.npy", "-o", "out"}), ExitsWith(0, ""));
  const std::string before = folder_.read("out/output0.npy") + folder_.read("out/output1.npy");
  EXPECT_THAT(shell(R"(ulimit -f 16; "$0" run pair.lz y.npy -o out)"),
              ExitsWith(1, "cannot write out/output1.npy: File too large"));
  EXPECT_EQ(folder_.read("out/output0.npy") + folder_.read("out/output1.npy"), before);
  EXPECT_THAT(folder_.names("out"), ElementsAre("output0.npy", "output1.npy"));
}

TEST_F(ResourcesTest, CodeIsNotReplacedWithoutItsHeader) {
  folder_.write("model.o", "old");
  EXPECT_THAT(lazuli({"compile", "axpy.lz", "--emit=object", "-o", "model.o", "--header=/dev/full"}),
              ExitsWith(1, "No space left on device"));
  EXPECT_EQ(folder_.read("model.o"), "old");
}

TEST_F(ResourcesTest, AFullDiskOnlyCostsTheCache) {
  EXPECT_EQ(shell(R"(ulimit -f 1; "$0" run axpy.lz x.npy y.npy)").out, kAxpyResult);
  EXPECT_THAT(folder_.names("cache"), IsEmpty());
}

TEST_F(ResourcesTest, AFailedWriteToStandardOutputIsAnError) {
  for (const std::string words : {"run axpy.lz x.npy y.npy", "inspect axpy.lz", "--version"})
    EXPECT_THAT(shell(R"("$0" )" + words + " >/dev/full"), ExitsWith(1, "cannot write to standard output"));
}

TEST_F(ResourcesTest, ThePathOfStandardOutputIsWrittenThrough) {
  const std::string text = lazuli({"compile", "axpy.lz", "--emit=graph"}).out;
  ASSERT_THAT(text, testing::HasSubstr("%x = parameter f32[3]"));
  EXPECT_EQ(lazuli({"compile", "axpy.lz", "--emit=graph", "-o", "/dev/stdout"}).out, text);
}

TEST_F(ResourcesTest, EachLimitOnMemoryGivesTheResultOrAnError) {
  if (sanitizers::kIsActive) GTEST_SKIP() << "a sanitizer cannot work within a limit on the address space";
  constexpr int kStepKiB = 8 << 10;
  constexpr int kPlentyKiB = 16 << 20;
  const auto within = [&](int kibibytes, const std::string& words) {
    return shell("ulimit -v " + std::to_string(kibibytes) + R"(; "$0" )" + words);
  };
  // Below this the libraries do not load.
  int least = 16 * kStepKiB;
  while (least < kPlentyKiB && within(least, "--version").exit_code != 0) least += kStepKiB;
  Outcome outcome{.exit_code = 1};
  for (int limit = least; limit < kPlentyKiB && outcome.exit_code != 0; limit += kStepKiB) {
    outcome = within(limit, "run axpy.lz x.npy y.npy");
    ASSERT_THAT(outcome, AnyOf(ExitsWith(0, ""), ExitsWith(1, "lazuli: out of memory")));
  }
  EXPECT_EQ(outcome.out, kAxpyResult);
}

}  // namespace
}  // namespace lazuli::test
