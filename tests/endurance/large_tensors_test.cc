// Tensors of more than 2^31 elements. At most two of 2 GiB exist at once.
#include "lazuli/runtime/npy.h"
#include "lazuli/tests/compiler/lazy/results.h"
#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli::test {
namespace {

constexpr int64_t kLength = (int64_t{1} << 31) + 64;
constexpr int64_t kLast = kLength - 1;

class LargeTensorTest : public testing::Test {
 protected:
  LargeTensorTest() {
    x_[5] = 2;
    x_[kLast - 1] = 7;
    eval({x_});
  }

  // Stores all of it first.
  static Tensor tail_of(const Tensor& whole) {
    eval({whole});
    return whole.view(-1).slice(0, -3);
  }

  const Tensor x_ = zeros({kLength}, kInt8);
};

TEST_F(LargeTensorTest, Reductions) {
  EXPECT_THAT(stack({x_.sum(), x_.argmax(), (x_ == 0).sum()}), is_longs({9, kLast - 1, kLength - 2}));
  EXPECT_THAT(x_.view({2, -1}).sum(1), is_longs({2, 7}));
  EXPECT_THAT(x_.view({-1, 2}).sum(0), is_longs({7, 2}));
}

TEST_F(LargeTensorTest, MapsViewsAndScans) {
  EXPECT_THAT(tail_of(x_ + 1), holds({1, 8, 1}));
  EXPECT_THAT(tail_of(x_.cumsum(0, kInt8)), holds({2, 9, 9}));
  const Tensor transposed = x_.view({64, -1}).t().contiguous();
  eval({transposed});
  EXPECT_EQ(transposed[-2][63].item<int>(), 7);
  EXPECT_THAT(x_.slice(0, kLast - 2).mul_(2), holds({0, 14, 0}));
}

TEST_F(LargeTensorTest, GathersAndScatters) {
  EXPECT_THAT(x_.index_select(0, longs({kLast - 1, 5})), holds({7, 2}));
  x_.index_add_(0, longs({kLast, kLast}), tensor({1, 4}, kInt8));
  // The index fits in 32 bits, but its address does not.
  const Tensor last_row = tensor({kLength / 64 - 1}, kInt32);
  x_.view({-1, 64}).index_add_(0, last_row, ones({1, 64}, kInt8));
  EXPECT_THAT(x_.view({-1, 64}).index_select(0, last_row).slice(1, -3), holds({1, 8, 6}));
}

TEST_F(LargeTensorTest, Selections) {
  EXPECT_THAT(x_.nonzero(), is_longs({{5}, {kLast - 1}}));
  EXPECT_THAT(x_.masked_select(x_ > 2), holds({7}));
}

TEST_F(LargeTensorTest, SymbolicSizes) {
  const auto summary = compile([](const Tensor& x) { return stack({x.sum(), x.argmax(), x[-2].to(kInt64)}); },
                               {{symbol("n", 2)}});
  EXPECT_THAT(summary(x_), is_longs({9, kLast - 1, 7}));
}

TEST_F(LargeTensorTest, Files) {
  const TemporaryFolder folder;
  ASSERT_EQ(write_npy(folder / "x", x_.to_array()), absl::OkStatus());
  EXPECT_THAT(tail_of(Tensor(read_npy(folder / "x").value())), holds({0, 7, 0}));
  save_safetensors(folder / "x", {{"x", x_}, {"y", tensor({3}, kInt8)}});
  const NamedTensors loaded = load_safetensors(folder / "x");
  EXPECT_THAT(tail_of(loaded.at("x")) + loaded.at("y"), holds({3, 10, 3}));
}

}  // namespace
}  // namespace lazuli::test
