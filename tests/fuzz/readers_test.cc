#include "lazuli/tests/fuzz/readers.h"

#include <gtest/gtest.h>

namespace lazuli::fuzz {
namespace {

TEST(FuzzTest, EveryReaderAcceptsItsSeedsAndRefusesThemWithoutTheirStart) {
  for (const Reader* reader : kReaders) {
    const Strings seeds = reader->seeds();
    ASSERT_GE(seeds.size(), 10) << reader->name;
    for (const std::string& seed : seeds) {
      EXPECT_TRUE(reader->check(seed)) << reader->name << ": " << seed;
      EXPECT_FALSE(reader->check("$" + seed.substr(1))) << reader->name << ": " << seed;
    }
  }
}

}  // namespace
}  // namespace lazuli::fuzz
