#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "lazuli/runtime/call.h"

namespace lazuli {
namespace {

template <typename Key>
void expect_stable_sort(int64_t length, Key mask) {
  std::mt19937_64 generator(length);
  std::vector<Key> keys(length);
  for (Key& key : keys) key = static_cast<Key>(generator()) | mask;
  std::vector<int32_t> expected(length);
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::sort(expected, {}, [&](int32_t position) { return std::pair(keys[position], position); });

  std::vector<std::byte> scratch(length * kSortScratchPerKey);
  for (const int64_t count : {length, length / 2, length / 17, length / 200, std::min<int64_t>(length, 1)}) {
    std::vector<int32_t> positions(count + 1, -1);
    lazuli_sort(keys.data(), sizeof(Key), length, count, positions.data(), scratch.data());
    EXPECT_TRUE(std::equal(expected.begin(), expected.begin() + count, positions.begin()))
        << length << " " << count;
    EXPECT_EQ(positions.back(), -1);
  }
}

TEST(SortTest, GivesTheFirstPositionsOfAStableSort) {
  for (const int64_t length : {0, 1, 2, 31, 64, 65, 700, 5000}) {
    for (const uint64_t mask :
         {uint64_t{0}, ~uint64_t{0x3000'0001}, ~uint64_t{0x4100'0000'0f00'0303}, ~uint64_t{0}}) {
      expect_stable_sort<uint32_t>(length, mask);
      expect_stable_sort<uint64_t>(length, mask);
    }
  }
}

}  // namespace
}  // namespace lazuli
