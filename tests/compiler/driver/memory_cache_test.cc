#include "lazuli/compiler/driver/memory_cache.h"

#include <gtest/gtest.h>

#include <latch>
#include <thread>

#include "lazuli/compiler/driver/key_hash.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::driver {
namespace {

using test::FailsWith;

LoadedProgramPtr program_of(int64_t bytes) {
  return std::make_shared<LoadedProgram>(LoadedProgram{.bytes = bytes});
}

// Looks up each letter as a key, and returns those that missed.
std::string misses(MemoryCache& cache, const std::string& keys, int64_t bytes = 0) {
  std::string missed;
  for (const char key : keys) {
    const auto make = [&] {
      missed += key;
      return program_of(bytes);
    };
    EXPECT_TRUE(cache.find_or_make({key}, make).ok());
  }
  return missed;
}

TEST(MemoryCacheTest, DropsTheEntryThatWasUsedLongestAgo) {
  MemoryCache cache(2, 1000);
  EXPECT_EQ(misses(cache, "abacab"), "abcb");
  cache.clear();
  EXPECT_EQ(misses(cache, "ab"), "ab");
}

TEST(MemoryCacheTest, IsBoundedInBytesButKeepsTheNewest) {
  MemoryCache cache(100, 1000);
  EXPECT_EQ(misses(cache, "abacb", 400), "abcb");
  EXPECT_EQ(misses(cache, "xxb", 5000), "xb");
}

TEST(MemoryCacheTest, TellsKeysWithOneHashApart) {
  const ScopedConstantKeyHash constant_hash;
  ASSERT_EQ(hash_key("a"), hash_key("b"));
  MemoryCache cache(2, 1000);
  EXPECT_EQ(misses(cache, "abacab"), "abcb");
}

TEST(MemoryCacheTest, KeepsNoError) {
  MemoryCache cache(2, 1000);
  EXPECT_THAT(cache.find_or_make("a", [] { return absl::InternalError("broken"); }), FailsWith("broken"));
  EXPECT_THAT(cache.find_or_make("a", []() -> LoadedProgramPtr { throw std::bad_alloc(); }),
              FailsWith("memory"));
  EXPECT_EQ(misses(cache, "aa"), "a");
}

TEST(MemoryCacheTest, ASlowCompileHoldsUpOnlyItsOwnKey) {
  MemoryCache cache(1, 1000);
  std::latch started(1);
  std::latch may_finish(1);
  const std::jthread slow([&] {
    const auto make = [&] {
      started.count_down();
      may_finish.wait();
      return program_of(7);
    };
    EXPECT_TRUE(cache.find_or_make("s", make).ok());
  });
  started.wait();
  EXPECT_EQ(misses(cache, "abb"), "ab");
  cache.clear();
  const std::jthread waiting([&] { EXPECT_EQ(misses(cache, "s"), ""); });
  may_finish.count_down();
}

}  // namespace
}  // namespace lazuli::driver
