// A large graph that repeats itself runs as many small ones, of which few are compiled.
#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

class PiecesTest : public ColdTest {
 protected:
  void expect_few_compiles_for_many_runs() const {
    EXPECT_LE(meter_.compiles(), 8);
    EXPECT_GE(meter_.reading().cache_hits, 20);
  }

  const Meter meter_;
};

TEST_F(PiecesTest, AStackOfPendingLosses) {
  const Tensor rows = counting({1000, 3});
  std::vector<Tensor> losses;
  Floats expected;
  for (int i = 0; i < 1000; ++i) {
    losses.push_back((rows[i] - 1).sum());
    expected.push_back(9 * i);
  }
  EXPECT_THAT(stack(losses), holds(expected));
  expect_few_compiles_for_many_runs();
}

TEST_F(PiecesTest, DrawsThatAreNeverReadEqualThoseThatAre) {
  const auto walk = [](bool reads) {
    manual_seed(3);
    const Tensor position = blank({5});
    for (int step = 0; step < 200; ++step) {
      position.add_(rand({5}));
      if (reads) eval(position);
    }
    return position.to_vector<float>();
  };
  const Floats unread = walk(false);
  expect_few_compiles_for_many_runs();
  EXPECT_EQ(unread, walk(true));
}

TEST_F(PiecesTest, WritesStayInPlace) {
  const Tensor rows = counting({200, 3});
  const Tensor log = blank({20'000});
  for (int i = 0; i < 200; ++i) log[i] = ((rows[i] - 1) * 2).sum();
  EXPECT_EQ(log[199].item<float>(), 18 * 199);
  EXPECT_EQ(meter_.reading().bytes_copied, 0);
  expect_few_compiles_for_many_runs();
}

TEST_F(PiecesTest, ABadIndexSpoilsOnlyWhatNeedsIt) {
  const Tensor table = counting({100});
  std::vector<Tensor> picks;
  for (int i = 0; i < 250; ++i)
    picks.push_back(table.index_select(0, tensor({i == 90 ? 100 : i % 100})).sum() + 1);
  EXPECT_REFUSED(eval(picks), "index 100 is out of range");
  EXPECT_REFUSED(picks[90].item(), "index 100 is out of range");
  EXPECT_THAT(stack({picks[89], picks[91], picks[249]}), holds({90, 92, 50}));
}

}  // namespace
}  // namespace lazuli::test
