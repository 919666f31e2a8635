// Exported models as a user's program sees them. Four are linked into this one, with only Lazuli::runtime.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <numeric>
#include <thread>
#include <vector>

#include "lazuli/runtime/model_layout.h"
#include "lazuli/runtime/sanitizers.h"
#include "lookup.h"
#include "newest.h"
#include "ranks.h"
#include "rotate.h"

namespace {
std::atomic<int64_t> allocations = 0;
std::atomic<bool> is_out_of_memory = false;
}  // namespace

// A sanitizer has a malloc of its own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
extern "C" void* __libc_malloc(size_t bytes);  // NOLINT(bugprone-reserved-identifier)
extern "C" void* malloc(size_t bytes) noexcept {
  ++allocations;
  return is_out_of_memory ? nullptr : __libc_malloc(bytes);
}
#endif

namespace lazuli::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Rows that fall, so that each sorts to its positions in reverse.
struct RanksCall {
  static constexpr int32_t kRows = 300;
  static constexpr int64_t kColumns = 101;

  RanksCall() {
    for (size_t i = 0; i < x.size(); ++i) x[i] = 0.01 * static_cast<double>(kColumns - i % kColumns);
    for (size_t i = 0; i < expected.size(); ++i) expected[i] = kColumns - 2 - i % (kColumns - 1);
    // Scratch may have any alignment.
    context = {.scratch = scratch.data() + 1, .scratch_bytes = std::ssize(scratch) - 1};
  }

  LazuliStatus run() { return ranks_run(&context, kColumns, kRows, x.data(), &count, order.data()); }

  std::vector<double> x = std::vector<double>(ranks_in_x_elements(kColumns, kRows));
  int32_t count = kRows;
  std::vector<int32_t> order = std::vector<int32_t>(ranks_out_order_elements(kColumns, kRows));
  std::vector<int32_t> expected = order;
  std::vector<char> scratch = std::vector<char>(ranks_scratch_bytes(kColumns, kRows) + 1);
  LazuliContext context{};
};

TEST(ModelTest, AllocatesNothingWithScratchEvenAtFirst) {
  RanksCall call;
  const int64_t before = allocations;
  const LazuliStatus status = call.run();
  EXPECT_EQ(allocations - before, 0);
  EXPECT_EQ(status, kLazuliOk);
  EXPECT_EQ(call.order, call.expected);
}

TEST(ModelTest, AllocatesItsOwnScratchIfItHasNone) {
  RanksCall call;
  call.context = {};
  EXPECT_EQ(call.run(), kLazuliOk);
  EXPECT_EQ(call.order, call.expected);
}

TEST(ModelTest, NoMemoryForScratchIsAnErrorAndTheNextCallWorks) {
  if (sanitizers::kIsActive) GTEST_SKIP() << "a sanitizer has a malloc of its own";
  RanksCall call;
  call.context = {};
  is_out_of_memory = true;
  const LazuliStatus status = call.run();
  is_out_of_memory = false;
  EXPECT_EQ(status, kLazuliOutOfMemory);
  EXPECT_THAT(call.context.error, HasSubstr("out of memory"));
  EXPECT_EQ(call.run(), kLazuliOk);
  EXPECT_EQ(call.order, call.expected);
}

TEST(ModelTest, RunsOnManyThreadsAtOnce) {
  std::vector<RanksCall> calls(4);
  {
    std::vector<std::jthread> threads;
    for (RanksCall& call : calls) {
      threads.emplace_back([&call] {
        for (int i = 0; i < 5; ++i) EXPECT_EQ(call.run(), kLazuliOk);
      });
    }
  }
  for (const RanksCall& call : calls) EXPECT_EQ(call.order, call.expected);
}

TEST(ModelTest, TheHeaderGivesExtents) {
  EXPECT_EQ(LOOKUP_DIM_N_MIN, 0);
  EXPECT_EQ(LOOKUP_DIM_N_MAX, 64);
  EXPECT_EQ(ROTATE_INOUT_A_DIM0, 19);
  EXPECT_EQ(ROTATE_OUT_OLD_A_ELEMENTS, 19);
  EXPECT_EQ(ranks_out_order_elements(5, 3), 12);
  EXPECT_EQ(ranks_out_order_elements(0, 3), -1);
}

TEST(ModelTest, ABadIndexIsAnErrorAndTheNextCallWorks) {
  int32_t ids[] = {3, 7, 0};
  float found[3] = {};
  LazuliContext context{};
  EXPECT_EQ(lookup_run(&context, 3, ids, found), kLazuliBadIndex);
  EXPECT_STREQ(context.error, "lookup: the id 7 is past the table");
  EXPECT_EQ(lookup_run(nullptr, 3, ids, found), kLazuliBadIndex);
  ids[1] = 1;
  EXPECT_EQ(lookup_run(&context, 3, ids, found), kLazuliOk);
  EXPECT_STREQ(context.error, "");
  EXPECT_THAT(found, ElementsAre(13, 11, 10));
}

TEST(ModelTest, EmptyBuffersMayBeNull) { EXPECT_EQ(lookup_run(nullptr, 0, nullptr, nullptr), kLazuliOk); }

TEST(ModelTest, BadSizesAreRefusedBeforeAnyBufferIsRead) {
  LazuliContext context{};
  EXPECT_EQ(lookup_run(&context, 65, nullptr, nullptr), kLazuliBadSize);
  EXPECT_STREQ(context.error, "lookup: the size n must be at most 64, but is 65");
  EXPECT_EQ(lookup_run(&context, -1, nullptr, nullptr), kLazuliBadSize);
  EXPECT_EQ(lookup_scratch_bytes(65), -1);
  EXPECT_EQ(ranks_run(&context, 0, 3, nullptr, nullptr, nullptr), kLazuliBadSize);
  EXPECT_THAT(context.error, HasSubstr("; columns = 0, rows = 3"));
  for (const int64_t rows : {int64_t{1} << 47, int64_t{1} << 62, INT64_MAX}) {
    EXPECT_EQ(ranks_run(&context, 4, rows, nullptr, nullptr, nullptr), kLazuliBadSize) << rows;
  }

  RanksCall call;
  ++call.count;
  EXPECT_EQ(call.run(), kLazuliBadSize);
  EXPECT_STREQ(call.context.error, "ranks: in_count gives a size, so it must be 300");
}

TEST(ModelTest, BadBuffersAreRefused) {
  alignas(4) char memory[32] = {};
  const auto run = [&](int ids, int found) {
    LazuliContext context{};
    void* const buffers[] = {ids < 0 ? nullptr : memory + ids, memory + found};
    const int64_t size = 3;
    const LazuliStatus status = lazuli_run(&lookup_model, &context, &size, buffers);
    return status == kLazuliBadBuffer ? std::string(context.error) : std::to_string(status);
  };
  EXPECT_EQ(run(-1, 12), "lookup: in_ids is null");
  EXPECT_EQ(run(0, 13), "lookup: out_found must be aligned to 4 bytes");
  EXPECT_THAT(run(0, 8), HasSubstr("in_ids and out_found overlap"));
  EXPECT_THAT(run(8, 0), HasSubstr("out_found and in_ids overlap"));
  EXPECT_EQ(run(0, 12), "0");

  RanksCall call;
  --call.context.scratch_bytes;
  EXPECT_EQ(call.run(), kLazuliBadBuffer);
  EXPECT_THAT(call.context.error, HasSubstr("the scratch has"));
}

TEST(ModelTest, StatesAreUpdatedInPlaceWhereverTheCodeLeavesThem) {
  const auto counting = [](float first) {
    std::vector<float> values(19);
    std::iota(values.begin(), values.end(), first);
    return values;
  };
  std::vector<float> a = counting(0);
  std::vector<float> b = counting(100);
  std::vector<float> c = counting(200);
  std::vector<float> old_a(19);
  ASSERT_EQ(rotate_run(nullptr, a.data(), b.data(), c.data(), old_a.data()), kLazuliOk);
  EXPECT_EQ(a, counting(100));
  EXPECT_EQ(b, counting(200));
  EXPECT_EQ(std::vector(c.rbegin(), c.rend()), counting(0));
  EXPECT_EQ(old_a, counting(0));
}

TEST(ModelTest, ACpuWithoutTheInstructionsGetsAnError) {
  const int32_t id = 2;
  float found = 0;
  LazuliContext context{};
  const LazuliStatus status = newest_run(&context, 1, &id, &found);
  if ((newest_model.features & ~host_features()) == 0) {
    EXPECT_EQ(status, kLazuliOk);
    EXPECT_EQ(found, 12);
    return;
  }
  EXPECT_EQ(status, kLazuliUnsupported);
  EXPECT_THAT(context.error, testing::ContainsRegex("this CPU lacks.* avx512"));
  EXPECT_EQ(newest_scratch_bytes(1), -1);
}

TEST(ModelTest, AnotherFormatIsRefused) {
  LazuliModel future = lookup_model;
  ++future.version;
  EXPECT_EQ(lazuli_run(&future, nullptr, nullptr, nullptr), kLazuliUnsupported);
}

}  // namespace
}  // namespace lazuli::test
