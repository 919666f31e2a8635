#include "lazuli/runtime/buffer.h"

#include <gtest/gtest.h>

#include <cstring>
#include <set>
#include <thread>

#include "lazuli/runtime/array.h"
#include "lazuli/runtime/sanitizers.h"
#include "lazuli/runtime/stats.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli {
namespace {

using test::FailsWith;

constexpr int64_t kMegabyte = 1 << 20;

uintptr_t address_of(const Buffer& buffer) { return reinterpret_cast<uintptr_t>(buffer.data()); }

TEST(BufferTest, EverySizeIsAlignedAndOverlapsNoOther) {
  std::vector<Buffer> buffers;
  for (int64_t bytes = 0; bytes < 5 * kMegabyte; bytes += bytes / 5 + 1) {
    buffers.push_back(Buffer::allocate(bytes));
    ASSERT_EQ(buffers.back().size(), bytes);
    ASSERT_EQ(address_of(buffers.back()) % 64, 0);
    std::memset(buffers.back().data(), static_cast<int>(buffers.size()), std::max<int64_t>(bytes, 64));
  }
  for (size_t i = 0; i < buffers.size(); ++i) {
    EXPECT_EQ(buffers[i].data()[0], std::byte(i + 1));
    EXPECT_EQ(buffers[i].data()[std::max<int64_t>(buffers[i].size(), 64) - 1], std::byte(i + 1));
  }
}

TEST(BufferTest, CountsItsOwners) {
  const Buffer first = Buffer::allocate(8);
  EXPECT_TRUE(first.is_unique());
  Buffer second = first;
  EXPECT_FALSE(first.is_unique());
  second = Buffer();
  EXPECT_TRUE(first.is_unique());
  EXPECT_FALSE(second.is_unique());
}

TEST(BufferTest, ReusesTheBlockThatWasFreedLast) {
  for (const int64_t bytes : {int64_t{100}, int64_t{100'000}, 3 * kMegabyte}) {
    if (bytes == 100 && sanitizers::kChecksAddresses) continue;
    Buffer first = Buffer::allocate(bytes);
    Buffer second = Buffer::allocate(bytes);
    const uintptr_t address = address_of(first);
    second = Buffer();
    first = Buffer();
    EXPECT_EQ(address_of(Buffer::allocate(bytes)), address);
  }
}

TEST(BufferTest, TheAddressSanitizerSeesPastTheEndAndAfterTheRelease) {
  if (!sanitizers::kChecksAddresses) GTEST_SKIP() << "needs the address sanitizer";
  for (const int64_t bytes : {int64_t{100}, int64_t{100'000}, 3 * kMegabyte}) {
    Buffer buffer = Buffer::allocate(bytes);
    volatile std::byte* const data = buffer.data();
    EXPECT_DEATH(data[bytes] = {}, "AddressSanitizer");
    buffer = Buffer();
    EXPECT_DEATH(data[0] = {}, "AddressSanitizer");
  }
}

TEST(BufferTest, LargeBuffersOfOneSizeStartAtDifferentPlacesInAPage) {
  release_cached_memory();
  std::vector<Buffer> buffers;
  std::set<uintptr_t> offsets;
  for (int i = 0; i < 8; ++i)
    offsets.insert(address_of(buffers.emplace_back(Buffer::allocate(kMegabyte))) % 4096);
  EXPECT_EQ(offsets.size(), 8);
}

TEST(BufferTest, GrowingSizesLeaveABoundedCache) {
  release_cached_memory();
  for (int64_t megabytes = 1; megabytes <= 64; ++megabytes)
    ASSERT_TRUE(Buffer::allocate(megabytes * kMegabyte));
  EXPECT_GT(cached_bytes(), 0);
  EXPECT_LE(cached_bytes(), 128 * kMegabyte);
  release_cached_memory();
  EXPECT_EQ(cached_bytes(), 0);
}

TEST(BufferTest, BuffersAndCountsOutliveTheirThreads) {
  const Stats before = stats();
  std::vector<Buffer> kept(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kept.size());
    for (Buffer& buffer : kept) {
      threads.emplace_back([&buffer] {
        for (int i = 0; i < 1000; ++i) buffer = Buffer::allocate(i % 2 == 0 ? 50'000 : 10);
      });
    }
  }
  EXPECT_EQ((stats() - before).bytes_allocated, 4 * 500 * 50'010);
  for (const Buffer& buffer : kept) EXPECT_TRUE(buffer.is_unique());
}

TEST(ArrayTest, RefusesImpossibleSizes) {
  EXPECT_FALSE(Buffer::allocate(-1));
  EXPECT_FALSE(Buffer::allocate(INT64_MAX));
  EXPECT_THAT(Array::allocate(kInt8, {2, -1}), FailsWith("i8[2, -1]: a size is negative"));
  EXPECT_THAT(Array::allocate(kFloat32, {1LL << 31, 1LL << 31}), FailsWith("overflows"));
  EXPECT_THAT(Array::allocate(kFloat32, {0, 1LL << 40, 1LL << 40}), FailsWith("overflows"));
  EXPECT_THAT(Array::allocate(kFloat32, {1LL << 44}), FailsWith("out of memory"));
}

}  // namespace
}  // namespace lazuli
