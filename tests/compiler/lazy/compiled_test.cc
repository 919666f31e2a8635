#include <thread>

#include "lazuli/ir/ops.h"
#include "lazuli/tests/compiler/lazy/tensors.h"

namespace lazuli::test {
namespace {

using CompiledTest = ColdTest;

TEST_F(CompiledTest, RecordsOncePerSignature) {
  int recordings = 0;
  const auto affine = compile([&](const Tensor& x, const Tensor& scale) {
    ++recordings;
    return x * scale + 1;
  });
  const Meter meter;
  EXPECT_THAT(affine(counting({3}), 2.0), holds({1, 3, 5}));
  EXPECT_THAT(affine(counting({5}).slice(0, 2), 0.0), holds({1, 1, 1}));
  EXPECT_EQ(meter.compiles(), 1);
  EXPECT_THAT(affine(counting({6}).slice(0, 0, 6, 2), 0.5), holds({1, 2, 3}));
  EXPECT_THAT(affine(counting({3}) + 1, 1.0), holds({2, 3, 4}));
  EXPECT_EQ(recordings, 1);
  EXPECT_THAT(affine(counting({2}), 2.0), holds({1, 3}));
  EXPECT_EQ(recordings, 2);
}

TEST_F(CompiledTest, TakesListsAndNumbersAndReturnsTuples) {
  const auto pick = compile([](const std::vector<Tensor>& list, int which) {
    return std::tuple(list[which] + 1, list[which] * 2);
  });
  const std::vector<Tensor> list = {tensor({1.0}), tensor({5.0})};
  EXPECT_THAT(pick(list, 0), testing::FieldsAre(holds({2}), holds({2})));
  EXPECT_THAT(pick(list, 1), testing::FieldsAre(holds({6}), holds({10})));
}

TEST_F(CompiledTest, WritesToArgumentsKeepTheirMeaning) {
  const auto bump = compile([](const Tensor& x, const Tensor& y) { x[0].add_(y[1]); });
  const Tensor x = counting({4});
  const Tensor earlier = x * 1;
  bump(x, counting({4}));
  EXPECT_THAT(x, holds({1, 1, 2, 3}));
  EXPECT_THAT(earlier, holds({0, 1, 2, 3}));

  const Tensor m = counting({4, 4});
  bump(m[1], x);
  bump(m.t()[2], x);
  EXPECT_THAT(m.slice(0, 0, 2), holds({0, 1, 3, 3, 5, 5, 6, 7}));
}

TEST_F(CompiledTest, ArgumentsMayAliasEachOther) {
  const auto write_then_read = compile([](const Tensor& a, const Tensor& b) {
    a.add_(1);
    return b * 1;
  });
  const Tensor x = counting({2});
  EXPECT_THAT(write_then_read(x, counting({2})), holds({0, 1}));
  EXPECT_THAT(write_then_read(x, x), holds({2, 3}));
}

TEST_F(CompiledTest, ResultsKeepTheirAliases) {
  const auto views = compile([](const Tensor& x) {
    const Tensor made = x + 1;
    return std::array{x[1], made, made[0]};
  });
  const Tensor x = counting({4});
  const auto [of_argument, made, of_made] = views(x.slice(0, 2));
  of_argument.fill_(9);
  of_made.fill_(7);
  EXPECT_THAT(x, holds({0, 1, 2, 9}));
  EXPECT_THAT(made, holds({7, 4}));
}

TEST_F(CompiledTest, AsStridedSeesTheArgumentsStorage) {
  const auto first_two = compile([](const Tensor& x) { return x.as_strided({2}, {1}, 0) * 1; });
  EXPECT_THAT(first_two(counting({5}).slice(0, 2)), holds({0, 1}));
}

TEST_F(CompiledTest, AWriteAtARunTimeStartIsInPlace) {
  const auto append = compile([](const Tensor& cache, const Tensor& row, const Tensor& position) {
    const Tensor slot = cache.narrow(0, position + 1, 1);
    slot.copy_(row);
    cache.select(1, 0).narrow(0, position + 1, 1).add_(1);
    return slot.sum();
  });
  const Tensor cache = blank({5000, 4});
  const Tensor row = counting({4});
  const Meter meter;
  for (const int position : {0, 7, -2}) EXPECT_EQ(append(cache, row, position).item<float>(), 7);
  EXPECT_EQ(meter.compiles(), 1);
  EXPECT_LT(meter.reading().bytes_allocated + meter.reading().bytes_copied, 5000);
  EXPECT_REFUSED(append(cache, row, 4999), "narrow");
  for (const int filled : {1, 8, 4999}) EXPECT_THAT(cache[filled], holds({1, 1, 2, 3}));
  EXPECT_EQ(cache.sum().item<float>(), 21);
}

TEST_F(CompiledTest, ARunTimeStartAppliesToAnyView) {
  const auto mark = [](const Tensor& x, const Tensor& start) {
    x.t().slice(1, 1).narrow(0, start, 2).copy_(x.narrow(1, 0, 2).t().slice(1, 1) + 100);
    x.slice(1, 0, 4, 2).narrow(1, start, 1).neg_();
    x.diagonal().narrow(0, start, 2).narrow(0, start, 1).fill_(7);
  };
  const Tensor expected = counting({3, 4});
  const Tensor replayed = counting({3, 4});
  mark(expected, tensor(1));
  compile(mark)(replayed, 1);
  EXPECT_THAT(replayed, holds(expected.to_vector<float>()));
}

TEST_F(CompiledTest, ACapturedTensorIsNeverStale) {
  Tensor w = tensor({1.0});
  Tensor other = tensor({20.0});
  std::vector<Tensor> list = {tensor({100.0})};
  const auto total = compile([&] { return w + list[0]; });
  EXPECT_THAT(total(), holds({101}));
  w.add_(1);
  EXPECT_THAT(total(), holds({102}));
  const Tensor kept = w;
  w = w * 5;
  EXPECT_THAT(total(), holds({110}));
  std::swap(w, other);
  EXPECT_THAT(total(), holds({120}));
  list.clear();
  list.push_back(tensor({300.0}));
  EXPECT_THAT(total(), holds({320}));
}

TEST_F(CompiledTest, NoticesACapturedVariableChangeWhileItsOldTensorLives) {
  const Tensor base = counting({4});
  Tensor w = base[1];
  std::optional<Tensor> part = base[0];
  const auto total = compile([&] { return stack({w, *part}).sum(); });
  EXPECT_THAT(total(), holds({1}));
  const Tensor old = std::move(w);
  w = tensor(10.0);
  EXPECT_THAT(total(), holds({10}));
  part.emplace(base[3]);
  EXPECT_THAT(total(), holds({13}));
}

TEST_F(CompiledTest, NoticesCapturedVectorsTradePlaces) {
  std::vector<Tensor> front = {tensor(1.0), Tensor()};
  std::vector<Tensor> back = {tensor(2.0)};
  const auto tenfold = compile([&] { return front[0] * 10; });
  EXPECT_THAT(tenfold(), holds({10}));
  std::swap(front, back);
  EXPECT_THAT(tenfold(), holds({20}));
  back.swap(front);
  EXPECT_THAT(tenfold(), holds({10}));
  back = std::exchange(front, std::move(back));
  EXPECT_THAT(tenfold(), holds({20}));
  front.swap(front);
  EXPECT_THAT(tenfold(), holds({20}));
  EXPECT_REFUSED(compile([&] { front.swap(back); })(), "assigned to a variable outside");
}

template <typename Container>
void expect_trades_to_be_noticed(Container front, Container back) {
  const auto tenfold = compile([&] { return front.at(0) * 10; });
  EXPECT_THAT(tenfold(), holds({10}));
  front.swap(back);
  EXPECT_THAT(tenfold(), holds({20}));
  const Container kept = std::move(front);
  front = back;
  EXPECT_THAT(tenfold(), holds({10}));
}

TEST_F(CompiledTest, NoticesOtherContainersMoveOrTradePlaces) {
  const Tensor one = tensor(1.0);
  const Tensor two = tensor(2.0);
  expect_trades_to_be_noticed<std::vector<Tensor>>({one}, {two});
  expect_trades_to_be_noticed<std::deque<Tensor>>({one}, {two});
  expect_trades_to_be_noticed<std::map<int, Tensor>>({{0, one}}, {{0, two}});
  expect_trades_to_be_noticed<std::unordered_map<int, Tensor>>({{0, one}}, {{0, two}});
}

TEST_F(CompiledTest, ItsOwnVectorsMayTradePlaces) {
  int recordings = 0;
  const Tensor one = tensor(1.0);
  const auto pick = compile([&](const Tensor& x) {
    ++recordings;
    std::vector<Tensor> first = {x};
    std::vector<Tensor> second = {one};
    first.swap(second);
    return first[0] - second[0];
  });
  EXPECT_THAT(pick(3.0), holds({-2}));
  EXPECT_THAT(pick(5.0), holds({-4}));
  EXPECT_EQ(recordings, 1);
}

TEST_F(CompiledTest, NoticesACapturedShapeChange) {
  const Tensor m = counting({2, 2});
  Tensor measured = blank({3});
  const auto scaled = compile([&] { return m * measured.size(0); });
  EXPECT_THAT(scaled(), holds({0, 3, 6, 9}));
  m.t_();
  EXPECT_THAT(scaled(), holds({0, 6, 3, 9}));
  measured = blank({1});
  EXPECT_THAT(scaled(), holds({0, 2, 1, 3}));
}

TEST_F(CompiledTest, OtherHandlesAndViewsOfACaptureCostNoRecording) {
  int recordings = 0;
  const Tensor w = counting({2});
  const auto shifted = compile([&](const Tensor& x) {
    ++recordings;
    return x + w;
  });
  Tensor other;
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(shifted(counting({2})), holds({0, 2}));
    other = w;
    other = w[i];
  }
  EXPECT_EQ(recordings, 1);
}

TEST_F(CompiledTest, SeesTheStridesOfItsArguments) {
  const auto layout = compile([](const Tensor& x) { return tensor({x.stride(0), x.storage_offset()}); });
  EXPECT_THAT(layout(counting({2})), holds({1, 0}));
  EXPECT_THAT(layout(counting({6}).slice(0, 1, 5, 3)), holds({3, 1}));
}

TEST_F(CompiledTest, WritesToACapturedTensorHappenAtEachCall) {
  const Tensor count = blank({2});
  const auto tick = compile([&] { count[1].add_(1); });
  for (int i = 0; i < 3; ++i) tick();
  EXPECT_THAT(count, holds({0, 3}));
}

TEST_F(CompiledTest, DrawsAsTheFunctionItselfWould) {
  const auto noise = [] { return rand({4}) - rand({4}); };
  manual_seed(3);
  const std::vector<Floats> expected = {noise().to_vector<float>(), noise().to_vector<float>()};
  const auto compiled = compile(noise);
  manual_seed(3);
  EXPECT_THAT(compiled(), holds(expected[0]));
  EXPECT_THAT(compiled(), holds(expected[1]));
  EXPECT_NE(expected[0], expected[1]);
}

TEST_F(CompiledTest, RefusesWhatAReplayCouldNotDo) {
  Tensor w = counting({2});
  EXPECT_REFUSED(compile([](const Tensor& x) { return x * x.sum().item<float>(); })(w),
                 "item: a value cannot be read inside compile");
  EXPECT_REFUSED(compile([](Tensor& x) { x = x + 1; })(w), "assigned to a reference parameter");
  EXPECT_REFUSED(compile([](const Tensor& x) { x.resize_({3}); })(w), "only a tensor that the function made");
  EXPECT_REFUSED(compile([] { manual_seed(1); })(), "set the seed before the call");
  Tensor other = counting({2});
  EXPECT_REFUSED(compile([&] { std::swap(w, other); })(), "assigned to a variable outside");
  EXPECT_REFUSED(compile([&] { w = w + 1; })(), "left a tensor that it made in a variable outside");
  EXPECT_REFUSED(eval({w}), "was made inside a traced function");
}

TEST_F(CompiledTest, NestsAndServesThreads) {
  const auto twice = compile([](const Tensor& x) { return x * 2; });
  const auto four_times = compile([&](const Tensor& x) { return twice(twice(x)); });
  std::vector<std::jthread> threads;
  for (int i = 0; i < 3; ++i) {
    threads.emplace_back([&, i] { EXPECT_EQ(four_times(tensor(i)).item<int>(), 4 * i); });
  }
}

TEST_F(CompiledTest, RunsAGraphFromTheBuilder) {
  ir::Builder builder;
  const ir::Handle x = builder.parameter({kFloat32, {3}});
  const ExecutablePtr executable = *compile(*builder.build({x * x}));
  EXPECT_THAT(run(*executable, {counting({3})}), testing::ElementsAre(holds({0, 1, 4})));
  EXPECT_REFUSED(run(*executable, {counting({4})}), "argument 0 is f32[4]");
}

}  // namespace
}  // namespace lazuli::test
