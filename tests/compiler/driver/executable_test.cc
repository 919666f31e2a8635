#include "lazuli/compiler/driver/executable.h"

#include <gtest/gtest.h>

#include <thread>

#include "lazuli/runtime/stats.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli {
namespace {

using test::array_of;
using test::FailsWith;
using test::text_of;
using test::value_or_throw;

constexpr char kDonatingIncrement[] = "%x = parameter i32[3], donated=0\n%y = add %x, 1\nreturn %y";

// The parameter says whether to interpret.
class ExecutableTest : public testing::TestWithParam<bool> {
 protected:
  static ExecutablePtr compiled(std::string_view text) {
    return value_or_throw(compile(test::graph_of(text), {.interpret = GetParam()}));
  }
};

INSTANTIATE_TEST_SUITE_P(Modes, ExecutableTest, testing::Bool(),
                         [](const auto& mode) { return mode.param ? "Interpreted" : "Compiled"; });

TEST_P(ExecutableTest, EachResultOwnsItsBuffer) {
  const ExecutablePtr executable =
      compiled("%x = parameter f32[2]\n%c = constant f32[2] [5, 6]\n%y = mul %x, %c\nreturn %x, %c, %y, %y");
  const Array input = array_of("f32[2] [1, 2]");
  const std::vector<Array> results = value_or_throw(executable->run({input}));
  std::vector<std::string> texts;
  for (const Array& result : results) {
    EXPECT_TRUE(result.buffer.is_unique());
    texts.push_back(text_of(result));
  }
  EXPECT_THAT(texts,
              testing::ElementsAre("f32[2] [1, 2]", "f32[2] [5, 6]", "f32[2] [5, 12]", "f32[2] [5, 12]"));
}

TEST_P(ExecutableTest, RefusesWrongArguments) {
  const ExecutablePtr executable = compiled("%x = parameter f32[2]\nreturn %x");
  EXPECT_THAT(executable->run({}), FailsWith("1 argument"));
  EXPECT_THAT(executable->run({array_of("f32[3] [1, 2, 3]")}), FailsWith("f32[3]"));
  EXPECT_THAT(executable->run({array_of("i32[2] [1, 2]")}), FailsWith("i32[2]"));
  EXPECT_THAT(executable->run({Array{kFloat32, {2}}}), FailsWith("buffer"));
  EXPECT_THAT(executable->run({Array{kFloat32, {2}, Buffer::allocate(4)}}), FailsWith("buffer"));
}

TEST_P(ExecutableTest, ADonatedArgumentWithAnotherOwnerKeepsItsValues) {
  const Array input = array_of("i32[3] [1, 2, 3]");
  EXPECT_EQ(text_of(value_or_throw(compiled(kDonatingIncrement)->run({input}))[0]), "i32[3] [2, 3, 4]");
  EXPECT_EQ(text_of(input), "i32[3] [1, 2, 3]");
}

TEST(DonationTest, AnArgumentThatIsMovedInBecomesTheResult) {
  const ExecutablePtr executable = value_or_throw(compile(test::graph_of(kDonatingIncrement), {}));
  std::vector<Array> state = {array_of("i32[3] [1, 2, 3]")};
  const std::byte* address = state[0].buffer.data();
  const Stats before = stats();
  for (int step = 0; step < 10; ++step) state = value_or_throw(executable->run(std::move(state)));
  const Stats spent = stats() - before;
  EXPECT_EQ(text_of(state[0]), "i32[3] [11, 12, 13]");
  EXPECT_EQ(state[0].buffer.data(), address);
  EXPECT_EQ(spent.bytes_allocated, 0);
  EXPECT_EQ(spent.bytes_copied, 0);
  EXPECT_EQ(spent.kernels_run, 10);
}

TEST_P(ExecutableTest, ServesEverySizeWithinTheBounds) {
  const ExecutablePtr executable =
      compiled("symbol n in [0, 3]\n%x = parameter i8[n]\n%y = concatenate %x, %x, 0\nreturn %y");
  EXPECT_EQ(text_of(value_or_throw(executable->run({array_of("i8[0] []")}))[0]), "i8[0] []");
  EXPECT_EQ(text_of(value_or_throw(executable->run({array_of("i8[2] [1, 2]")}))[0]), "i8[4] [1, 2, 1, 2]");
  EXPECT_THAT(executable->run({array_of("i8[4] [1, 2, 3, 4]")}), FailsWith("[0, 3]"));
}

TEST_P(ExecutableTest, SizesMustAgreeBetweenArguments) {
  const ExecutablePtr plain = compiled("symbol n\n%x = parameter i8[n]\n%y = parameter i8[n]\nreturn %y");
  const ExecutablePtr derived =
      compiled("symbol n\n%x = parameter i8[2 * n]\n%y = parameter i8[n]\nreturn %y");
  const std::vector<Array> arguments = {array_of("i8[2] [1, 2]"), array_of("i8[1] [3]")};
  EXPECT_THAT(plain->run(arguments), FailsWith("argument 1 (y) is i8[1]"));
  EXPECT_EQ(text_of(value_or_throw(derived->run(arguments))[0]), "i8[1] [3]");
}

TEST_P(ExecutableTest, SizesThatOverflowOrExceedMemoryAreErrors) {
  const ExecutablePtr executable =
      compiled("symbol n\n%x = parameter f32[n, 0]\n%y = iota f32[n, n], dim=0\nreturn %y");
  const auto failure_at = [&](int64_t n) {
    const Buffer input = Buffer::allocate(0);
    void* const inputs[] = {input.data()};
    Buffer outputs[1];
    const std::unique_ptr<RunFailure> failure = executable->run_unchecked(inputs, {&n, 1}, outputs);
    return failure ? failure->status.ToString() : "none";
  };
  EXPECT_EQ(failure_at(3), "none");
  EXPECT_THAT(failure_at(int64_t{1} << 22), testing::HasSubstr("out of memory"));
  EXPECT_THAT(failure_at(int64_t{1} << 32), testing::HasSubstr("f32[n, n] is too large"));
}

TEST_P(ExecutableTest, AFailedCheckGivesItsDetails) {
  const ExecutablePtr executable = compiled(R"(
    %i = parameter i64[]
    %bad = gt %i, 9
    %twice = mul %i, -2
    %y = check %i, %bad, %i, %twice, "{0} is too large, and {1} too small"
    return %y)");
  EXPECT_EQ(text_of(value_or_throw(executable->run({array_of("i64[] 9")}))[0]), "i64[] 9");
  EXPECT_EQ(executable->run({array_of("i64[] 10")}).status(),
            absl::OutOfRangeError("10 is too large, and -20 too small"));
}

TEST_P(ExecutableTest, GraphsThatShareCodeKeepTheirOwnNames) {
  compiled("%first = parameter u8[7]\nreturn %first");
  const Stats before = stats();
  const ExecutablePtr second = compiled("%second = parameter u8[7]\nreturn %second");
  EXPECT_EQ((stats() - before).compiles, 0);
  EXPECT_EQ((stats() - before).cache_hits, 1);
  EXPECT_EQ(second->graph().parameters()[0].name, "second");
}

TEST_P(ExecutableTest, ThreadsCompileOnceAndRunWhileTheCacheIsCleared) {
  constexpr char kSquare[] = "%x = parameter i16[]\n%y = mul %x, %x\nreturn %y";
  clear_memory_cache();
  const Stats before = stats();
  std::vector<ExecutablePtr> executables(4);
  std::vector<std::jthread> threads;
  threads.reserve(executables.size());
  for (ExecutablePtr& executable : executables) threads.emplace_back([&] { executable = compiled(kSquare); });
  threads.clear();
  EXPECT_EQ((stats() - before).compiles, 1);

  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([i, executable = std::move(executables[i])] {
      const Array input = array_of("i16[] " + std::to_string(i));
      for (int run = 0; run < 100; ++run) {
        ASSERT_EQ(value_or_throw(executable->run({input}))[0].elements<int16_t>()[0], i * i);
      }
    });
  }
  clear_memory_cache();
}

}  // namespace
}  // namespace lazuli
