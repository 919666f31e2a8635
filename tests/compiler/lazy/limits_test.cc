// Past a limit, or out of memory, a call throws and every tensor stays usable.
#include "lazuli/runtime/machine.h"
#include "lazuli/runtime/sanitizers.h"
#include "lazuli/tests/compiler/lazy/tensors.h"
#include "lazuli/tests/support/process.h"

namespace lazuli::test {
namespace {

// More elements than any machine holds.
constexpr int64_t kHuge = int64_t{1} << 44;

Tensor repeated_one(SizeList shape) { return tensor(1.0).expand(shape); }

// A scalar, which needs all of a huge value stored.
Tensor impossible_scalar() { return repeated_one({kHuge}).cumsum(0).flip(0).cumsum(0)[3]; }

TEST(LimitsTest, EveryResultIsWithinTheRankAndTheElementCount) {
  const Tensor column = repeated_one({kHuge, 1});
  EXPECT_REFUSED(column + column.t(), "add: the element count of [17592186044416, 17592186044416] overflows");
  EXPECT_REFUSED(column.matmul(column.t()), "overflows");
  const Tensor deepest = counting(Ints(64, 1));
  EXPECT_THAT((deepest + 1).sum(), holds({1}));
  EXPECT_REFUSED(deepest.unsqueeze(0), "unsqueeze: 65 dims are more than the limit of 64");
  EXPECT_REFUSED(deepest.index({deepest.to(kInt64)}), "127 dims are more than the limit of 64");
}

TEST(LimitsTest, NoListOfViewsFillsTheMemory) {
  EXPECT_REFUSED(repeated_one({kHuge}).unbind(), "unbind: 17592186044416 parts are more than the limit");
  EXPECT_REFUSED(repeated_one({kHuge}).split(2), "split: 8796093022208 parts");
  EXPECT_REFUSED(blank({0}).chunk(kHuge), "chunk: 17592186044416 parts");
}

Tensor nested_increment(const Tensor& x, int depth) {
  if (depth == 0) return x + 1;
  return cond(
      x > 0, [&](const TensorVector&) { return TensorVector{nested_increment(x, depth - 1)}; },
      [&](const TensorVector&) { return TensorVector{x}; })[0];
}

TEST(LimitsTest, NestingIsRefusedBeforeTheStackRunsOut) {
  EXPECT_REFUSED(nested_increment(tensor(1.0), 1'000'000), "cond: bodies nest deeper than the limit of 32");
  EXPECT_THAT(nested_increment(tensor(1.0), 31), holds({2}));
}

TEST(OutOfMemoryTest, AWriteThatCanNeverRunIsUndone) {
  for (const Tensor& w : {tensor({1.0, 2.0}), tensor({1.0, 2.0}).view({2})}) {
    const Tensor other = counting({2}).add_(1);
    w.add_(10);
    w.sub_(impossible_scalar());
    w.mul_(2);
    EXPECT_REFUSED(eval({w, other}), "eval: out of memory for temporaries");
    EXPECT_THAT(w, holds({11, 12}));
    EXPECT_THAT(other, holds({1, 2}));
  }
}

TEST(OutOfMemoryTest, ACompiledCallKeepsWhatItWrites) {
  const Tensor w = counting({2});
  const auto step = compile([](const Tensor& x) { x.add_(1).sub_(impossible_scalar()); });
  EXPECT_REFUSED(step(w), "the process can hold at most");
  EXPECT_THAT(w, holds({0, 1}));
}

TEST(OutOfMemoryTest, AValueTooLargeToStoreStillFusesIntoItsUsers) {
  const Tensor huge = repeated_one({kHuge}) * 2;
  huge.add_(1);
  EXPECT_REFUSED(eval({huge}), "out of memory for a result of 70368744177664 bytes");
  for (int i = 0; i < 2; ++i) EXPECT_THAT(huge.slice(0, -2) * 2, holds({6, 6}));
}

TEST(OutOfMemoryTest, BuffersTogetherNeverExceedTheMachine) {
  if (sanitizers::kIsActive) GTEST_SKIP() << "a sanitizer would write its marks for all these bytes";
  // They are never written, so they take no memory.
  const int64_t bytes = memory_limit() / 5 * 3;
  const Buffer first = Buffer::allocate(bytes);
  EXPECT_FALSE(first && Buffer::allocate(bytes));
}

class TightMemoryTest : public testing::Test {
 protected:
  void SetUp() override {
    if (sanitizers::kIsActive) GTEST_SKIP() << "a sanitizer cannot work within a limit on the address space";
    release_cached_memory();
  }
};

TEST_F(TightMemoryTest, AWriteWaitsUntilThereIsRoom) {
  const Tensor w = blank({4 * kMiB});
  const auto step = [&] {
    const Tensor before = w.clone();
    eval({w.add_(1)});
  };
  step();
  release_cached_memory();
  {
    const auto limit = ScopedLimit::of_spare_memory(8 * kMiB);
    EXPECT_REFUSED(step(), "eval: out of memory for a result of 16777216 bytes");
  }
  EXPECT_EQ(w[-1].item<float>(), 2);
}

TEST_F(TightMemoryTest, TheCompilerIsRefusedAndWorksLater) {
  const Tensor x = counting({3, 71}).mul(2).amax(1).cumsum(0);
  {
    const auto limit = ScopedLimit::of_spare_memory(4 * kMiB);
    EXPECT_REFUSED(eval({x}), "eval: out of memory for the compiler");
  }
  EXPECT_THAT(x, holds({140, 422, 846}));
}

}  // namespace
}  // namespace lazuli::test
