#include "lazuli/tests/compiler/lazy/results.h"

namespace lazuli::test {
namespace {

namespace functional = nn::functional;

TEST(ActivationTest, ValuesOnBothSidesOfZero) {
  const Tensor x = floats({-1, 2});
  EXPECT_THAT(
      stack({gelu(x), gelu(x, "tanh"), silu(x), mish(x), elu(x), selu(x), softplus(x), log_sigmoid(x)}),
      is_floats({{-0.158655, 1.954500},
                 {-0.158808, 1.954598},
                 {-0.268941, 1.761594},
                 {-0.303401, 1.943959},
                 {-0.632121, 2},
                 {-1.111331, 2.101402},
                 {0.313262, 2.126928},
                 {-1.313262, -0.126928}}));
  EXPECT_THAT(stack({leaky_relu(x, 0.5), hardtanh(x), hardswish(x), softshrink(x), threshold(x, 0, 7)}),
              is_floats({{-0.5, 2}, {-1, 1}, {-1.0 / 3, 5.0 / 3}, {-0.5, 1.5}, {7, 2}}));
  EXPECT_THAT(softplus(floats({-200, 200})) + log_sigmoid(floats({-200, 200})), is_floats({-200, 200}));
  EXPECT_THAT(glu(floats({6, 0})), is_floats({3}));
  functional::relu(x, functional::ReLUFuncOptions().inplace(true));
  EXPECT_THAT(x, is_floats({0, 2}));
  EXPECT_REFUSED(leaky_relu(longs({1})), "leaky_relu: it takes floats");
}

TEST(NormalizationTest, LayerGroupAndRootMeanSquare) {
  const Tensor x = floats({{1, 3}, {-4, 4}});
  EXPECT_THAT(functional::layer_norm(
                  x, functional::LayerNormFuncOptions({2}).weight(floats({2, 3})).bias(x[0]).eps(0)),
              is_floats({{-1, 6}, {-1, 6}}));
  EXPECT_THAT(rms_norm(x, {2})[1], is_floats({-1, 1}));
  EXPECT_THAT(group_norm(x.view({1, 4}), 2, counting({4}), {}, 0), is_floats({{0, 1, -2, 3}}));
  EXPECT_THAT(functional::normalize(floats({{3, 4}, {0, 0}})), is_floats({{0.6, 0.8}, {0, 0}}));
  EXPECT_REFUSED(layer_norm(x, {3}),
                 "layer_norm: the normalized shape [3] must be the last dims of f32[2, 2]");
  EXPECT_REFUSED(group_norm(x, 3), "do not divide into 3 groups");
}

TEST(NormalizationTest, BatchNormUpdatesItsStatisticsOnlyInTraining) {
  const Tensor x = floats({{1, 0}, {3, 8}});
  const Tensor mean = zeros({2});
  const Tensor variance = floats({6, 0});
  EXPECT_THAT(batch_norm(x, {}, {}, mean, variance, /*training=*/true, /*momentum=*/0.5, /*eps=*/0),
              is_floats({{-1, -1}, {1, 1}}));
  EXPECT_THAT(functional::batch_norm(x, mean, variance, functional::BatchNormFuncOptions().eps(0)),
              is_floats({{0, -0.5}, {1, 1.5}}));
  EXPECT_THAT(stack({mean, variance}), is_floats({{1, 2}, {4, 16}}));
  EXPECT_REFUSED(batch_norm(x, {}, {}, {}, {}, /*training=*/false, 0.1, 0), "needs both the running mean");
}

TEST(LayerTest, LinearAndEmbeddings) {
  const Tensor table = counting({3, 2});
  EXPECT_THAT(linear(floats({{1, 2}}), table, floats({1, 0, 0})), is_floats({{3, 8, 14}}));
  EXPECT_THAT(embedding(table, longs({{2}, {0}})), is_floats({{{4, 5}}, {{0, 1}}}));
  EXPECT_THAT(functional::embedding_bag(longs({0, 2, 1}), table,
                                        functional::EmbeddingBagFuncOptions().offsets(longs({0, 2, 2}))),
              is_floats({{2, 3}, {0, 0}, {2, 3}}));
  EXPECT_THAT(one_hot(longs({2, 0})), is_longs({{0, 0, 1}, {1, 0, 0}}));
  EXPECT_REFUSED(eval(embedding(table, longs({3}))), "embedding: index 3 is out of range [0, 3)");
  EXPECT_REFUSED(eval(one_hot(longs({2}), 2)), "one_hot: index 2 is out of range [0, 2)");
  EXPECT_REFUSED(linear(table, table.t()), "linear: the input f32[3, 2] and the weight f32[2, 3]");
}

TEST(LayerTest, AttentionWeighsOnlyTheKeysThatItMaySee) {
  const Tensor query = ones({2, 1});
  const Tensor key = floats({{1}, {3}}).log();
  const Tensor value = floats({{4}, {8}});
  EXPECT_THAT(scaled_dot_product_attention(query, key, value), is_floats({{7}, {7}}));
  EXPECT_THAT(scaled_dot_product_attention(query, key, value, {}, 0, /*is_causal=*/true),
              is_floats({{4}, {7}}));
  EXPECT_THAT(scaled_dot_product_attention(query, key, value, tensor({{false, true}, {false, false}})),
              is_floats({{8}, {0}}));
  EXPECT_REFUSED(scaled_dot_product_attention(query, key.t(), value), "must have the shapes");
}

TEST(LossTest, CrossEntropyTakesWeightsSmoothingAndSoftTargets) {
  const Tensor logits = floats({{1, 1, 2}, {4, 2, 2}}).log();
  const double bit = std::log(2);
  const auto smoothed = functional::CrossEntropyFuncOptions().label_smoothing(0.5).reduction(kNone);
  EXPECT_THAT(functional::cross_entropy(logits, longs({2, 1})), is_floats(1.5 * bit));
  EXPECT_THAT(cross_entropy_loss(logits, longs({-100, 1})), is_floats(2 * bit));
  EXPECT_THAT(cross_entropy_loss(logits, longs({2, 1}), floats({0, 3, 1})), is_floats(1.75 * bit));
  EXPECT_THAT(functional::cross_entropy(logits, longs({2, 1}), smoothed),
              is_floats({4 * bit / 3, 11 * bit / 6}));
  EXPECT_THAT(cross_entropy_loss(logits[0], floats({0.5, 0, 0.5})), is_floats(1.5 * bit));
  EXPECT_THAT(nll_loss(counting({2, 2}), longs({1, 0}), {}, Reduction::Sum), is_floats(-3));
  EXPECT_REFUSED(eval(cross_entropy_loss(logits, longs({0, 3}))),
                 "cross_entropy: index 3 is out of range [0, 3)");
  EXPECT_REFUSED(nll_loss(logits, longs({0})), "nll_loss: the target must have the shape [2]");
}

TEST(LossTest, ElementwiseLossesHaveTheirValuesAndStayFinite) {
  const Tensor x = floats({0.5, 3});
  const Tensor zero = blank({2});
  EXPECT_THAT(stack({mse_loss(x, zero), l1_loss(x, zero), smooth_l1_loss(x, zero),
                     huber_loss(x, zero, Reduction::Sum, 2)}),
              is_floats({4.625, 1.75, 1.3125, 4.125}));
  EXPECT_THAT(binary_cross_entropy(floats({0.5, 0}), floats({1, 1}), {}, Reduction::None),
              is_floats({std::log(2), 100}));
  EXPECT_THAT(binary_cross_entropy_with_logits(floats({0, 300}), zero, {}, {}, Reduction::None),
              is_floats({std::log(2), 300}));
  EXPECT_THAT(kl_div(floats({0.5, 0.5}).log(), floats({1, 0}), Reduction::Sum), is_floats(std::log(2)));
}

TEST(ConvolutionTest, StridesPaddingDilationAndGroups) {
  const Tensor row = floats({{1, 2, 3, 4}});
  const Tensor taps = floats({{{1, 10}}});
  EXPECT_THAT(conv1d(row, taps, floats({0.5})), is_floats({{21.5, 32.5, 43.5}}));
  EXPECT_THAT(conv1d(row, taps, {}, /*stride=*/2, /*padding=*/1, /*dilation=*/2), is_floats({{20, 42}}));
  EXPECT_THAT(conv1d(row, taps, {}, 1, "same"), is_floats({{21, 32, 43, 4}}));
  EXPECT_THAT(conv_transpose1d(floats({{1, 2}}), taps, {}, /*stride=*/3, /*padding=*/0, /*output_padding=*/1),
              is_floats({{1, 10, 0, 2, 20, 0}}));
  EXPECT_THAT(functional::conv2d(counting({1, 2, 2, 2}), counting({2, 1, 2, 1}),
                                 functional::Conv2dFuncOptions().groups(2)),
              is_floats({{{{2, 3}}, {{26, 31}}}}));
  EXPECT_THAT(conv3d(counting({1, 2, 2, 2}), ones({1, 1, 2, 2, 2})), is_floats({{{{28}}}}));
  EXPECT_REFUSED(conv1d(row, ones({1, 2, 1})), "does not fit the channels of the input f32[1, 4]");
  EXPECT_REFUSED(conv1d(row, ones({1, 1, 5})), "conv1d: a window that spans 5 does not fit");
  EXPECT_REFUSED(conv1d(row, taps, {}, 0), "conv1d: the stride is [0]");
  EXPECT_REFUSED(conv2d(row, taps), "conv2d: the input must have rank 3 to 4");
}

TEST(PoolingTest, PaddingAndCeilMode) {
  const Tensor row = floats({{-3, -1, -4, -1, -5}});
  EXPECT_THAT(max_pool1d(row, 2), is_floats({{-1, -1}}));
  EXPECT_THAT(max_pool1d_with_indices(row.expand({2, 5}), 2, 2, 0, 1, /*ceil_mode=*/true),
              has_values_at({{-1, -1, -5}, {-1, -1, -5}}, {{1, 3, 4}, {1, 3, 4}}));
  EXPECT_THAT(max_pool1d(row, 2, 2, /*padding=*/1, 1, /*ceil_mode=*/true), is_floats({{-3, -1, -1}}));
  EXPECT_THAT(avg_pool1d(row, 2, 2, 0, /*ceil_mode=*/true), is_floats({{-2, -2.5, -5}}));
  EXPECT_THAT(avg_pool1d(row, 2, 2, /*padding=*/1), is_floats({{-1.5, -2.5, -3}}));
  EXPECT_THAT(avg_pool1d(row, 2, 2, 1, false, /*count_include_pad=*/false), is_floats({{-3, -2.5, -3}}));
  EXPECT_THAT(avg_pool2d(counting({1, 2, 4}), 2), is_floats({{{2.5, 4.5}}}));
  EXPECT_THAT(adaptive_avg_pool1d(row, 3), is_floats({{-2, -2, -3}}));
  EXPECT_THAT(adaptive_max_pool2d(row.unsqueeze(0), {1, 3}), has_values_at({{{-1, -1, -1}}}, {{{1, 1, 3}}}));
  EXPECT_REFUSED(max_pool1d(row, 2, 2, 2),
                 "max_pool1d: the padding 2 is more than half of the kernel size 2");
}

TEST(PoolingTest, AdaptivePoolsTakeSymbolicSizes) {
  const auto pool = compile(
      [](const Tensor& x) {
        return cat({adaptive_avg_pool1d(x, 2), std::get<0>(adaptive_max_pool1d(x, 2))}, 1);
      },
      {{1, symbol("n")}});
  EXPECT_THAT(pool(floats({{1, 2, 6}})), is_floats({{1.5, 4, 2, 6}}));
  EXPECT_THAT(pool(floats({{4, 2, 6, 7}})), is_floats({{3, 6.5, 4, 7}}));
  EXPECT_THAT(pool(floats({{5}}).view({1, 1})), is_floats({{5, 5, 5, 5}}));
}

TEST(LossTest, MarginsCutOffWhatIsFarEnough) {
  const Tensor a = floats({{1, 0}, {0, 2}});
  const Tensor b = floats({{0, 1}, {0, 1}});
  EXPECT_THAT(margin_ranking_loss(a[0], b[0], floats({1, 1}), 0.5, Reduction::None), is_floats({0, 1.5}));
  EXPECT_THAT(cosine_embedding_loss(a, b, floats({1, -1}), 0.25, Reduction::None), is_floats({1, 0.75}));
  EXPECT_THAT(triplet_margin_loss(a, b, a * 2.5, 1, 1, 0, false, Reduction::None), is_floats({1.5, 0}));
}

TEST(RandomLayerTest, ChannelsDropWholeAndHardSamplesAreOneHot) {
  manual_seed(3);
  const Tensor kept = nn::functional::dropout2d(ones({4, 16, 2, 3})).sum({2, 3});
  EXPECT_THAT(std::get<0>(_unique2(kept)), is_floats({0, 12}));
  const Tensor logits = floats({0.2, 0.8}).log().expand({4000, 2});
  const Tensor samples =
      nn::functional::gumbel_softmax(logits, nn::functional::GumbelSoftmaxFuncOptions().hard(true));
  EXPECT_THAT(samples.prod(1).sum(), is_floats(0));
  EXPECT_NEAR(samples.mean(0)[1].item<float>(), 0.8, 0.03);
}

TEST(NormalizationTest, ATinyBatchCannotSpoilTheRunningStatistics) {
  const Tensor variance = ones({2});
  EXPECT_REFUSED(batch_norm(ones({1, 2}), {}, {}, zeros({2}), variance, true, 0.1, 1e-5),
                 "one value for each channel");
  batch_norm(ones({0, 2}), {}, {}, zeros({2}), variance, true, 0.1, 1e-5);
  EXPECT_THAT(variance, is_floats({1, 1}));
}

}  // namespace
}  // namespace lazuli::test
