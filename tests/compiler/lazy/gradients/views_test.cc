// Gradients through views and writes.
#include <random>

#include "lazuli/ir/ops.h"
#include "lazuli/ir/text.h"
#include "lazuli/tests/compiler/lazy/gradients/differences.h"

namespace lazuli::test {
namespace {

TEST(ViewGradientTest, GradientsAddUpAtTheAddressesRead) {
  EXPECT_THAT(slope_at([](const Tensor& x) { return x.as_strided({3, 2}, {1, 1}); }, counting({4})),
              holds({1, 2, 2, 1}));
  EXPECT_THAT(
      slope_at([](const Tensor& x) { return x.slice(0, 2, 4).as_strided({4}, {1}, 0); }, counting({6})),
      holds({1, 1, 1, 1, 0, 0}));
  EXPECT_THAT(slope_at([](const Tensor& x) { return x.expand({2, 3, 4}); }, counting({3, 1})),
              holds({8, 8, 8}));
  EXPECT_THAT(slope_at([](const Tensor& x) { return (x * 2).expand({3, 2}); }, counting({2})), holds({6, 6}));
  EXPECT_THAT(slope_at([](const Tensor& x) { return x.index_select(0, longs({1, 1, 3})); }, counting({4})),
              holds({0, 2, 0, 1}));
}

TEST(ViewGradientTest, AParameterMayBeAView) {
  const auto square = [](const Tensor& x) { return x * x; };
  EXPECT_THAT(slope_at(square, counting({3, 2}).t().slice(1, 1)), is_floats({{4, 8}, {6, 10}}));
  // The addresses 0 to 3 get 1, 1, 1 and 0, and the middle two belong to two elements each.
  const Tensor overlapping = counting({4}).as_strided({3, 2}, {1, 1});
  EXPECT_THAT(slope_at([](const Tensor& x) { return x.as_strided({3}, {1}); }, overlapping),
              holds({1, 0.5, 0.5, 0.5, 0.5, 0}));
}

TEST(ViewGradientTest, WhatIsOverwrittenHasNone) {
  const auto strided = [](const TensorVector& x) {
    return x[0].as_strided_scatter(x[1], {2, 2}, {4, 1}, 1).sum();
  };
  EXPECT_THAT(grad(strided, {blank({8}), counting({2, 2})}),
              testing::ElementsAre(holds({1, 0, 0, 1, 1, 0, 0, 1}), holds({1, 1, 1, 1})));
  EXPECT_THAT(
      slope_at([](const Tensor& x) { return zeros({4}).scatter(0, longs({1, 1, 3}), x); }, counting({3})),
      holds({0, 1, 1}));
  EXPECT_THAT(slope_at([](const Tensor& x) { return zeros({5}).as_strided_scatter(x, {3, 2}, {1, 2}); },
                       counting({3, 2})),
              holds({1, 0, 1, 1, 1, 1}));
}

TEST(ViewGradientTest, DynamicWindowsUseTheClampedStart) {
  ir::Builder builder;
  const ir::Handle x = builder.parameter({kFloat32, {5}});
  const ir::Handle start = builder.parameter({kInt64, {}});
  const GraphFunction windows(
      *builder.build({ir::dynamic_slice(x, {start}, {2}),
                      ir::dynamic_update_slice(x, builder.full(9, {kFloat32, {2}}), {start})}));
  EXPECT_THAT(slope_at([&](const Tensor& a) { return windows(a, longs(4))[0]; }, counting({5})),
              holds({0, 0, 0, 1, 1}));
  EXPECT_THAT(slope_at([&](const Tensor& a) { return windows(a, longs(4))[1]; }, counting({5})),
              holds({1, 1, 1, 0, 0}));
}

TEST(ViewGradientTest, AnOverwrittenValueIsKeptForTheBackwardPass) {
  const Tensor x = floats({{1, 1}});
  const auto product = [&](const Tensor& w) {
    const Tensor y = x.matmul(w).exp();
    x.add_(1);
    return y.mul_(3);
  };
  EXPECT_THAT(slope_at(product, blank({2, 1})), holds({3, 3}));
  EXPECT_THAT(x, holds({2, 2}));
}

TEST(ViewGradientTest, AWriteToAParameterIsRefused) {
  const Tensor x = counting({3});
  EXPECT_REFUSED(slope_at([](const Tensor& a) { return a.add_(1); }, x), "writes in place to a parameter");
  EXPECT_REFUSED(slope_at([](const Tensor& a) { return a[1].zero_(); }, x), "writes in place to a parameter");
  EXPECT_REFUSED(slope_at([](const Tensor& a) { return (a * 2).detach().zero_(); }, x),
                 "the result of detach()");
  EXPECT_THAT(slope_at([](const Tensor& a) { return a.clone().mul_(a); }, x), holds({0, 2, 4}));
  EXPECT_THAT(x.add_(1), holds({1, 2, 3}));
}

TEST(ViewGradientTest, AnUpdateThatAnEmptyTargetDropsHasNone) {
  const GraphFunction scatter(ir::parse(R"(
    %target = parameter f32[0]
    %updates = parameter f32[1]
    %indices = parameter i64[1]
    %y = scatter %target, %updates, %indices, dims=[0], along=[-1], combiner=add
    return %y)")
                                  .value());
  EXPECT_THAT(slope_at([&](const Tensor& u) { return scatter(blank({0}), u, longs({0}))[0]; }, floats({5})),
              holds({0}));
}

TEST(ViewGradientTest, EmptyTensorsHaveGradients) {
  const auto scattered = [](const Tensor& x) {
    return zeros({0, 2}).index_add(0, zeros({0}, kInt64), x.slice(0, 0, 0));
  };
  EXPECT_THAT(slope_at(scattered, counting({1, 2})), holds({0, 0}));
  const auto reduced = [](const Tensor& x) { return x.cumprod(1).sum(1) + x.prod(1) + x.matmul(x.t()); };
  EXPECT_THAT(slope_at(reduced, blank({2, 0})).sizes(), testing::ElementsAre(2, 0));
}

// Views of matrices and writes through them. It has the same ops at every size.
class WritingProgram {
 public:
  explicit WritingProgram(uint32_t seed) : random_(seed) {}

  TensorVector run(const TensorVector& inputs) {
    constexpr int kSteps = 10;
    for (const Tensor& input : inputs) tensors_.push_back(input.clone());
    for (int step = 0; step < kSteps; ++step) take_step();
    return tensors_;
  }

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % 1024) * limit / 1024; }

  Tensor pick_view() {
    const Tensor x = tensors_[below(std::ssize(tensors_))];
    const int64_t dim = below(2);
    const int64_t start = below(x.size(dim) / 2 + 1);
    const Tensor views[] = {x, x.t(), x.slice(dim, start), x.slice(dim, start, std::nullopt, 2),
                            x.diagonal(start).unsqueeze(dim)};
    return views[below(std::ssize(views))];
  }

  // Its rows overlap if it has several.
  static Tensor sliding(const Tensor& x) {
    return x.as_strided(x.sizes(), {std::min(x.stride(0), x.stride(1)), x.stride(1)});
  }

  void take_step() {
    Tensor to = pick_view();
    Tensor from = pick_view();
    for (const int64_t dim : {0, 1}) {
      const int64_t length = std::min(to.size(dim), from.size(dim));
      to = to.narrow(dim, 0, length);
      from = from.narrow(dim, 0, length);
    }
    const std::function<Tensor()> steps[] = {
        [&] { return to.copy_(from); },
        [&] { return to.mul_(from.sin()); },
        [&] { return to.add_(from.slice(0, 0, 1)); },
        [&] { return to.fill_(from.sum() * 0.1); },
        [&] { return to.tanh_(); },
        [&] { return sliding(to).copy_(from); },
        [&] { return tensors_.emplace_back(sliding(from) * to); },
        [&] { return tensors_.emplace_back(to); },
    };
    steps[below(std::ssize(steps))]();
  }

  std::mt19937 random_;
  TensorVector tensors_;
};

Function writing_program(uint32_t seed) {
  return [=](const TensorVector& inputs) { return WritingProgram(seed).run(inputs); };
}

TensorVector matrices(int64_t rows, int64_t columns) {
  return {random_doubles({rows, columns}, 1), random_doubles({columns, columns}, 2)};
}

TEST(ViewGradientTest, RandomProgramsMatchFiniteDifferences) {
  for (uint32_t seed = 0; seed < 40; ++seed)
    EXPECT_TRUE(has_right_gradient(writing_program(seed), matrices(5, 4))) << "seed " << seed;
}

TEST(ViewGradientTest, RandomProgramsCompileRightAsTheirSizesChange) {
  for (uint32_t seed = 0; seed < 2; ++seed) {
    for (const int64_t rows : {9, 12, 17})
      EXPECT_TRUE(compiles_right(gradient_of(writing_program(seed)), matrices(rows, rows - 2)))
          << "seed " << seed << " at " << rows;
  }
}

}  // namespace
}  // namespace lazuli::test
