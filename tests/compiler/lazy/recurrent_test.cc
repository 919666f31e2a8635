#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

TEST(RecurrentTest, CellsHaveLibtorchsOrderOfGates) {
  const Tensor one = ones({1, 1});
  EXPECT_THAT(lstm_cell(one, {one, one * 2}, floats({{kInf}, {0}, {-kInf}, {0}}), zeros({4, 1})),
              testing::FieldsAre(is_floats({{0}}), is_floats({{0}})));
  EXPECT_THAT(lstm_cell(one, {one, one * 2}, floats({{-kInf}, {0}, {1}, {kInf}}), zeros({4, 1})),
              testing::FieldsAre(is_floats({{std::tanh(1)}}), is_floats({{1}})));
  EXPECT_THAT(gru_cell(one, one * 4, floats({{0}, {-kInf}, {-1}}), floats({{0}, {0}, {1}})),
              is_floats({{std::tanh(1)}}));
}

TEST(RecurrentTest, TheSecondDirectionRunsBackward) {
  const Tensor x = counting({2, 3, 2}).sin();
  const Tensor w_ih = counting({6, 2}).cos();
  const Tensor w_hh = counting({6, 2}).sin();
  const auto [outputs, last] = gru(x, zeros({2, 2, 2}), {w_ih, w_hh, w_ih, w_hh}, false, 1, 0, false,
                                   /*bidirectional=*/true, /*batch_first=*/true);
  Tensor backward = zeros({2, 2});
  for (const int time : {2, 1, 0}) backward = gru_cell(x.select(1, time), backward, w_ih, w_hh);
  EXPECT_THAT(last[1], matches(backward));
  EXPECT_THAT(outputs.select(1, 0).slice(1, 2), matches(backward));
  EXPECT_REFUSED(gru(x, zeros({1, 3, 2}), {w_ih}, false, 1, 0, false, false, false), "2 parameters each");
}

}  // namespace
}  // namespace lazuli::test
