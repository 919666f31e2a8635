#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

using nn::functional::GridSampleFuncOptions;
using nn::functional::InterpolateFuncOptions;

TEST(WarpingTest, EachPaddingModeReadsOutsideInItsOwnWay) {
  const Tensor image = floats({1, 2, 4}).view({1, 1, 1, 3});
  const Tensor grid = floats({{0.25, 0}, {1.5, 0}, {-3, 0}}).view({1, 1, 3, 2});
  const auto sampled = [&](GridSampleFuncOptions options) {
    return nn::functional::grid_sample(image, grid, options.align_corners(true)).flatten();
  };
  EXPECT_THAT(sampled({}), is_floats({2.5, 2, 0}));
  EXPECT_THAT(sampled(GridSampleFuncOptions().padding_mode(kBorder)), is_floats({2.5, 4, 1}));
  EXPECT_THAT(sampled(GridSampleFuncOptions().padding_mode(kReflection).mode(kNearest)),
              is_floats({2, 4, 4}));
  EXPECT_REFUSED(grid_sampler(image, grid.narrow(3, 0, 1), 0, 0, false), "end in 2 coordinates");
}

TEST(WarpingTest, AnAffineMapCanMirrorAnImage) {
  const Tensor image = counting({1, 2, 3, 5});
  const Tensor grid = nn::functional::affine_grid(floats({{{-1, 0, 0}, {0, 1, 0}}}), image.sizes());
  EXPECT_TRUE(nn::functional::grid_sample(image, grid).allclose(image.flip(3), 0, 1e-5));
}

TEST(ResamplingTest, InterpolatesAndShuffles) {
  const Tensor image = floats({{{{0, 4}}}});
  EXPECT_THAT(upsample_nearest2d(image, {1, 3}), is_floats({{{{0, 0, 4}}}}));
  EXPECT_THAT(upsample_bilinear2d(image, {1, 3}, /*align_corners=*/true), is_floats({{{{0, 2, 4}}}}));
  EXPECT_THAT(nn::functional::interpolate(
                  image, InterpolateFuncOptions().scale_factor(std::vector{1.0, 2.0}).mode(kBilinear)),
              is_floats({{{{0, 1, 3, 4}}}}));
  const Tensor planes = counting({4, 1, 2});
  EXPECT_THAT(pixel_shuffle(planes, 2), is_floats({{{0, 2, 1, 3}, {4, 6, 5, 7}}}));
  EXPECT_THAT(pixel_unshuffle(pixel_shuffle(planes, 2), 2), matches(planes));
  EXPECT_THAT(nn::functional::unfold(counting({1, 2, 3}), nn::functional::UnfoldFuncOptions(2)),
              is_floats({{0, 1}, {1, 2}, {3, 4}, {4, 5}}));
}

TEST(ResamplingTest, CubicAndExactModes) {
  EXPECT_THAT(upsample_bicubic2d(floats({0, 1}).view({1, 1, 1, 2}), {1, 4}, false).flatten(),
              is_floats({-0.10546875, 0.2265625, 0.7734375, 1.10546875}));
  const auto options = InterpolateFuncOptions().size(std::vector<int64_t>{2}).mode(kNearestExact);
  EXPECT_THAT(nn::functional::interpolate(counting({1, 1, 5}), options), is_floats({{{1, 3}}}));
}

TEST(ResamplingTest, SizesMayBeSymbolic) {
  const auto resample = [](const Tensor& x) {
    const auto doubling = InterpolateFuncOptions().scale_factor(std::vector<double>{2, 2});
    const Tensor large = pixel_unshuffle(nn::functional::interpolate(x, doubling), 2);
    return upsample_bilinear2d(large, {x.sym_size(2) + 1, 3}, false);
  };
  const Size n = symbol("n", 1, 64);
  const auto compiled = compile(resample, {{1, 1, n, n}});
  for (const int64_t size : {2, 5})
    EXPECT_THAT(compiled(counting({1, 1, size, size})), matches(resample(counting({1, 1, size, size}))));
}

TEST(ResamplingTest, FoldAddsUpThePatchesThatOverlap) {
  const auto options = nn::functional::FoldFuncOptions({1, 3}, {1, 2}).padding({0, 1});
  EXPECT_THAT(nn::functional::fold(counting({2, 4}), options), is_floats({{{5, 7, 9}}}));
}

}  // namespace
}  // namespace lazuli::test
