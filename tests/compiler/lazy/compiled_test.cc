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

using SymbolicTest = ColdTest;

TEST_F(SymbolicTest, OneExecutableServesEverySizeWithinTheBounds) {
  const Size n = symbol("n", 0, 40);
  const auto spread =
      compile([](const Tensor& x,
                 const Tensor& row) { return (row.expand({x.sym_size(0), -1}) * x.unsqueeze(1)).t(); },
              {{n}, {2}});
  const Meter meter;
  for (const int64_t size : {0, 1, 7, 8, 9, 40}) {
    const Tensor result = spread(counting({size}), tensor({0.0, 1.0}));
    EXPECT_THAT(result, has_geometry({2, size}, {1, 2}));
    EXPECT_THAT(result[1], holds(counting({size}).to_vector<float>()));
  }
  EXPECT_EQ(meter.compiles(), 1);
  EXPECT_REFUSED(spread(counting({41}), counting({2})),
                 "argument 0 has the shape [41], but was declared [n]: n must be in [0, 40]");
  EXPECT_REFUSED(spread(counting({4}), counting({3})), "dim 0 must be 2");
}

TEST_F(SymbolicTest, ViewsFollowTheSizeOfEachCall) {
  const Size n = symbol("n", 1, 100);
  const auto differences = compile(
      [](const Tensor& x) {
        x[-1].mul_(2);
        return (x.slice(0, 1) - x.slice(0, 0, -1)).view({-1}) + x[2][0];
      },
      {{n, 2}});
  const Tensor x = counting({3, 2});
  EXPECT_THAT(differences(x), holds({10, 10, 14, 15}));
  EXPECT_THAT(x, holds({0, 1, 2, 3, 8, 10}));
  EXPECT_THAT(differences(counting({4, 2})), holds({6, 6, 6, 6, 12, 13}));
  EXPECT_REFUSED(differences(counting({2, 2})), "select: index 2 is out of range for dim 0 of f32[2, 2]");
}

TEST_F(SymbolicTest, ASizeSplitsWhereEachCallDividesIt) {
  const auto pairs = compile(
      [](const Tensor& x) {
        x.view({-1, 2}).select(1, 0).mul_(10);
        const Tensor sums = x.view({2, -1}).sum(1);
        return std::array{sums, (x + 1).unflatten(0, {-1, 2}).view({-1}) - x, x.reshape({-1, 2})};
      },
      {{symbol("n", 0, 100)}});
  const Meter meter;
  EXPECT_THAT(pairs(counting({4})),
              testing::ElementsAre(holds({1, 23}), holds({1, 1, 1, 1}), holds({0, 1, 20, 3})));
  EXPECT_THAT(pairs(counting({6}))[0], holds({21, 48}));
  EXPECT_THAT(pairs(counting({6}))[2], has_geometry({3, 2}, {2, 1}));
  EXPECT_EQ(meter.compiles(), 1);
  EXPECT_REFUSED(pairs(counting({5})), "view: cannot reshape f32[5]");
}

TEST_F(SymbolicTest, ASplitThatNeedsACopyIsCheckedToo) {
  const auto triples =
      compile([](const Tensor& x) { return x.t().reshape({-1, 3}).sum(1); }, {{symbol("n"), 2}});
  EXPECT_THAT(triples(counting({3, 2})), holds({6, 9}));
  EXPECT_REFUSED(triples(counting({4, 2})), "reshape: cannot reshape f32[2, 4]");
}

TEST_F(SymbolicTest, ShiftedSlicesMatchEvenIfTheDimMayBeEmpty) {
  const auto curvature =
      compile([](const Tensor& x) { return x.slice(0, 2) - 2 * x.slice(0, 1, -1) + x.slice(0, 0, -2); },
              {{symbol("n")}});
  EXPECT_THAT(curvature(tensor({0.0, 1.0, 4.0, 10.0})), holds({2, 3}));
  for (const int64_t size : {0, 1, 2}) EXPECT_THAT(curvature(counting({size})), holds({}));
}

TEST_F(SymbolicTest, ASizeTakesPartInArithmetic) {
  const auto times_size =
      compile([](const Tensor& x) { return x * size_tensor(x.sym_numel() + 1); }, {{symbol("n")}});
  EXPECT_THAT(times_size(counting({2})), holds({0, 3}));
  EXPECT_THAT(times_size(counting({3})), holds({0, 4, 8}));
}

TEST_F(SymbolicTest, SymbolsAreEqualOnlyToThemselves) {
  const Size n = symbol("n", 1, 8);
  const Size m = symbol("m", 1, 8);
  const Tensor one = counting({1});
  const auto expand_like = [](const Tensor& x, const Tensor& y) { return x.expand_as(y); };
  EXPECT_REFUSED(compile(expand_like, {{n}, {m}})(one, one),
                 "position 0 of [m] is m, but dim 0 of f32[n] is n");
  EXPECT_REFUSED(compile(expand_like, {{n}, {8}})(one, counting({8})), "only a dim of constant size 1");
  EXPECT_REFUSED(compile(expand_like, {{n}, {n}})(one, counting({2})), "dim 0 must be 1");
  EXPECT_REFUSED(compile([&](const Tensor& x) { return x.unsqueeze(0).expand({n - 2, -1}); }, {{n}})(one),
                 "can be negative");
  EXPECT_REFUSED(compile([](const Tensor& x) { return x * x.size(0); }, {{n}})(one),
                 "the size n is symbolic");
  EXPECT_REFUSED(one.expand({n}), "the size n has no value here");
  EXPECT_REFUSED(counting({20}).narrow(0, n, 1), "the size n has no value here");
  EXPECT_REFUSED(compile([&](const Tensor& x) { return x.slice(0, m); }, {{n}})(one),
                 "the size m has no value here");
  EXPECT_REFUSED(symbol("k", 3, 2), "0 <= low <= high");
}

}  // namespace
}  // namespace lazuli::test
