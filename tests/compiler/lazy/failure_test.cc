// What a bad index leaves behind.
#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

constexpr char kBadIndex[] = "index_select: index 7";

Tensor bad_pair() { return counting({3}).index_select(0, tensor({0, 7})); }
Tensor good_pair() { return counting({3}).index_select(0, tensor({2, 1})); }

TEST(FailureTest, OnlyResultsThatDependOnItThrow) {
  const Tensor bad = bad_pair();
  const Tensor derived = bad + 1;
  const Tensor good = good_pair() + 1;
  const Tensor outside = bad * 2;
  EXPECT_REFUSED(eval({good, derived}), kBadIndex);
  EXPECT_THAT(good, holds({3, 2}));
  for (const Tensor& failed : {bad, derived, outside, bad - 1})
    EXPECT_REFUSED(failed.to_vector<float>(), kBadIndex);
  EXPECT_REFUSED(derived.to_vector<float>(), kBadIndex);
}

TEST(FailureTest, AWrittenTensorGoesBackToBeforeTheFirstBadWrite) {
  for (const Tensor& w : {tensor({1.0, 2.0}), tensor({1.0, 2.0}).view({2})}) {
    w.add_(10);
    w.sub_(bad_pair());
    w.mul_(2);
    const Tensor reader = w + 1;
    const Tensor copy = w.clone();
    EXPECT_REFUSED(eval({w}), kBadIndex);
    EXPECT_THAT(w, holds({11, 12}));
    EXPECT_REFUSED(eval({reader}), kBadIndex);
    EXPECT_REFUSED(eval({copy}), kBadIndex);
  }
}

TEST(FailureTest, AFailedScatterIsNotHalfDone) {
  const Tensor x = counting({4});
  x.index_add_(0, tensor({1, 4}), ones({2}));
  EXPECT_REFUSED(eval({x}), "index_add");
  EXPECT_THAT(x, holds({0, 1, 2, 3}));
}

TEST(FailureTest, ATensorOutsideTheFailedGraphGoesBackToo) {
  const Tensor w = tensor({1.0, 2.0});
  const Tensor bad = bad_pair();
  w.sub_(bad);
  EXPECT_REFUSED(bad.sum().item<float>(), kBadIndex);
  EXPECT_THAT(w.add_(1), holds({2, 3}));
}

TEST(FailureTest, AGoodOverwriteHeals) {
  const Tensor w = tensor({1.0, 2.0});
  const Tensor bad = bad_pair();
  w.copy_(bad);
  w.copy_(good_pair());
  EXPECT_REFUSED(eval({bad}), kBadIndex);
  EXPECT_THAT(w, holds({2, 1}));
  EXPECT_THAT(bad.copy_(good_pair()), holds({2, 1}));
}

TEST(FailureTest, OneBadLabelDoesNotCostTheWeights) {
  const Tensor w = blank({3});
  for (const int label : {0, 7, 2}) {
    const Tensor picked = w.index_select(0, tensor({label}));
    w.add_(picked + 1);
    if (label == 7) {
      EXPECT_REFUSED(eval({w}), kBadIndex);
    } else {
      eval({w});
    }
  }
  EXPECT_THAT(w, holds({3, 3, 3}));
}

}  // namespace
}  // namespace lazuli::test
