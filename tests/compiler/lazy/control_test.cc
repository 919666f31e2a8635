#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

using testing::ElementsAre;

TensorVector repeat(int64_t times, const Tensor& start,
                    const std::function<Tensor(const Tensor&, const Tensor&)>& step) {
  return while_loop(
      [&](const TensorVector& state) { return state[0] < times; },
      [&](const TensorVector& state) { return TensorVector{state[0] + 1, step(state[0], state[1])}; },
      {longs(0), start});
}

TEST(WhileLoopTest, UsesOutsideValuesWithoutCompilingForThem) {
  const auto power = [](const Tensor& base, int64_t times) {
    return repeat(times, floats({1, 1}), [&](const Tensor&, const Tensor& x) { return x * base; })[1];
  };
  EXPECT_THAT(power(floats({2, 3}), 5), is_floats({32, 243}));
  const Meter meter;
  EXPECT_THAT(power(floats({4, 5}), 2), is_floats({16, 25}));
  EXPECT_THAT(power(floats({4, 5}), 0), is_floats({1, 1}));
  EXPECT_EQ(meter.compiles(), 0);
}

TEST(WhileLoopTest, NestedLoopsDrawAfreshInEachPass) {
  const Tensor draws = repeat(3, blank({9}), [](const Tensor& i, const Tensor& outer) {
    return repeat(3, outer, [&](const Tensor& j, const Tensor& inner) {
      inner[i * 3 + j] = rand({});
      return inner;
    })[1];
  })[1];
  EXPECT_EQ(std::get<0>(_unique2(draws)).numel(), 9);
}

TEST(WhileLoopTest, RefusesChangedTypesOuterWritesAndBadIndices) {
  const Tensor table = floats({1, 2});
  EXPECT_REFUSED(repeat(2, table, [](const Tensor&, const Tensor& x) { return x.sum(); }),
                 "while_loop: the body turns state 1 from f32[2] into f32[]");
  EXPECT_REFUSED(repeat(2, table, [&](const Tensor&, const Tensor&) { return table.add_(1); }),
                 "a tensor from outside");
  EXPECT_REFUSED(eval(repeat(3, table, [&](const Tensor& i, const Tensor& x) { return x + table.take(i); })),
                 "take: index 2 is out of range");
}

TEST(CondTest, RunsOnlyTheChosenBranch) {
  const Tensor table = floats({10, 20});
  const auto look_up = [&](const Tensor& index) {
    return cond(
        index < 2, [&](const TensorVector& given) { return TensorVector{table.take(given[0])}; },
        [&](const TensorVector&) { return TensorVector{-table.sum()}; }, {index});
  };
  EXPECT_THAT(look_up(longs(1)), ElementsAre(is_floats(20)));
  EXPECT_THAT(look_up(longs(5)), ElementsAre(is_floats(-30)));
  const auto whole = [&](const TensorVector&) { return TensorVector{table}; };
  const auto part = [&](const TensorVector&) { return TensorVector{table[0]}; };
  EXPECT_REFUSED(cond(table > 0, whole, whole), "cond: the condition must be one bool, but is bool[2]");
  EXPECT_REFUSED(cond(table[0] > 0, whole, part), "cond: ");
}

}  // namespace
}  // namespace lazuli::test
