#include <absl/strings/str_replace.h>

#include "lazuli/tests/compiler/stablehlo/reading.h"

namespace lazuli::test {
namespace {

using ir::Op;

TEST(OperationsTest, GatherClampsAndScatterDrops) {
  EXPECT_EQ(run_text(main_of(R"((%x: tensor<3xi32>, %i: tensor<3xi32>) -> (tensor<3xi32>, tensor<3xi32>) {
    %0 = "stablehlo.gather"(%x, %i) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0],
        start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1>}> : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
    %ones = stablehlo.constant dense<1> : tensor<3xi32>
    %1 = "stablehlo.scatter"(%x, %i, %ones) <{scatter_dimension_numbers = #stablehlo.scatter<
        inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %sum = stablehlo.add %b, %a : tensor<i32>
      stablehlo.return %sum : tensor<i32>
    }) : (tensor<3xi32>, tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
    return %0, %1 : tensor<3xi32>, tensor<3xi32>
  })"),
                     {"i32[3] [4, 5, 6]", "i32[3] [-1, 1, 50]"}),
            "i32[3] [4, 5, 6]; i32[3] [4, 6, 6]");
}

TEST(OperationsTest, GatherPairsBatchingDims) {
  EXPECT_EQ(run_text(main_of(R"((%x: tensor<2x3xi32>, %i: tensor<1x2xui8>) -> tensor<2x2xi32> {
    %0 = "stablehlo.gather"(%x, %i) {dimension_numbers = #stablehlo.gather<offset_dims = [0],
        operand_batching_dims = [0], start_indices_batching_dims = [1], start_index_map = [1]>,
        slice_sizes = dense<[1, 2]> : tensor<2xi64>} : (tensor<2x3xi32>, tensor<1x2xui8>) -> tensor<2x2xi32>
    return %0 : tensor<2x2xi32>
  })"),
                     {"i32[2, 3] [1, 2, 3, 4, 5, 6]", "u8[1, 2] [200, 0]"}),
            "i32[2, 2] [[2, 4], [3, 5]]");
}

TEST(OperationsTest, AnInitialValueAppliesOnceAndAnIdentityNotAtAll) {
  const auto sum_from = [](const std::string& initial) {
    return main_of(absl::StrReplaceAll(R"((%x: tensor<3xi32>) -> tensor<i32> {
      %c = stablehlo.constant dense<INITIAL> : tensor<i32>
      %0 = stablehlo.reduce(%x init: %c) applies stablehlo.add across dimensions = [0] : (tensor<3xi32>, tensor<i32>) -> tensor<i32>
      return %0 : tensor<i32>
    })",
                                       {{"INITIAL", initial}}));
  };
  EXPECT_EQ(run_text(sum_from("100"), {"i32[3] [1, 2, 3]"}), "i32[] 106");
  EXPECT_EQ(count_ops(sum_from("0"), Op::kAdd), 0);
}

TEST(OperationsTest, TheReducerOfArgmaxIsRecognised) {
  const std::string text = main_of(R"((%x: tensor<4xf32>) -> tensor<i32> {
    %iota = stablehlo.iota dim = 0 : tensor<4xi32>
    %low = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %0:2 = stablehlo.reduce(%x init: %low), (%iota init: %zero) across dimensions = [0]
        : (tensor<4xf32>, tensor<4xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
    reducer(%a: tensor<f32>, %b: tensor<f32>) (%i: tensor<i32>, %j: tensor<i32>) {
      %above = stablehlo.compare GT, %a, %b, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %nan = stablehlo.compare NE, %a, %a : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %wins = stablehlo.or %above, %nan : tensor<i1>
      %equal = stablehlo.compare EQ, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %earlier = stablehlo.compare LT, %i, %j : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %ties = stablehlo.and %equal, %earlier : tensor<i1>
      %stays = stablehlo.or %wins, %ties : tensor<i1>
      %value = stablehlo.select %wins, %a, %b : tensor<i1>, tensor<f32>
      %place = stablehlo.select %stays, %i, %j : tensor<i1>, tensor<i32>
      stablehlo.return %value, %place : tensor<f32>, tensor<i32>
    }
    return %0#1 : tensor<i32>
  })");
  EXPECT_EQ(read_or_throw(text)->outputs()[0].value.node->combiner(), ir::Combiner::kArgMax);
  EXPECT_EQ(run_text(text, {"f32[4] [1, 9, 9, 2]"}), "i32[] 1");
  const std::string last_of_a_tie = absl::StrReplaceAll(text, {{"LT, %i", "GT, %i"}});
  EXPECT_EQ(run_text(last_of_a_tie, {"f32[4] [1, 9, 9, 2]"}), "i32[] 2");
}

TEST(OperationsTest, AComparatorOfKeysSortsWithoutALoop) {
  const auto sort_by = [](const std::string& comparison) {
    return main_of(absl::StrReplaceAll(R"((%x: tensor<5xi32>) -> tensor<5xi32> {
      %0 = "stablehlo.sort"(%x) ({
      ^bb0(%a: tensor<i32>, %b: tensor<i32>):
        %abs_a = stablehlo.abs %a : tensor<i32>
        %abs_b = stablehlo.abs %b : tensor<i32>
        %gap = stablehlo.subtract %abs_a, %abs_b : tensor<i32>
        %zero = stablehlo.constant dense<0> : tensor<i32>
        %before = stablehlo.compare COMPARISON : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %before : tensor<i1>
      }) : (tensor<5xi32>) -> tensor<5xi32>
      return %0 : tensor<5xi32>
    })",
                                       {{"COMPARISON", comparison}}));
  };
  for (const auto& [comparison, loops] :
       {std::pair("GT, %abs_a, %abs_b", 0), {"LT, %abs_b, %abs_a", 0}, {"GT, %gap, %zero", 1}}) {
    EXPECT_EQ(run_text(sort_by(comparison), {"i32[5] [1, -3, 0, 3, -1]"}), "i32[5] [-3, 3, 1, -1, 0]")
        << comparison;
    EXPECT_EQ(count_ops(sort_by(comparison), Op::kWhile), loops) << comparison;
  }
}

TEST(OperationsTest, ControlFlowCapturesOuterValues) {
  const std::string text = main_of(R"((%n: tensor<i32>, %limit: tensor<i32>) -> tensor<i32> {
    %0 = stablehlo.while(%k = %n) : tensor<i32> cond {
      %more = stablehlo.compare LT, %k, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %next = stablehlo.add %k, %n : tensor<i32>
      stablehlo.return %next : tensor<i32>
    }
    %exact = stablehlo.compare EQ, %0, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %1 = "stablehlo.if"(%exact) ({
      stablehlo.return %n : tensor<i32>
    }, {
      %2 = "stablehlo.case"(%n) ({ stablehlo.return %limit : tensor<i32> }, { stablehlo.return %0 : tensor<i32> })
          : (tensor<i32>) -> tensor<i32>
      stablehlo.return %2 : tensor<i32>
    }) : (tensor<i1>) -> tensor<i32>
    return %1 : tensor<i32>
  })");
  EXPECT_EQ(run_text(text, {"i32[] 3", "i32[] 9"}), "i32[] 3");
  EXPECT_EQ(run_text(text, {"i32[] 3", "i32[] 10"}), "i32[] 12");
}

TEST(OperationsTest, MapAndChloBroadcastsWorkByElement) {
  EXPECT_EQ(run_text(main_of(R"((%x: tensor<2x2xf32>, %y: tensor<2xf32>) -> tensor<2x2xf32> {
    %0 = chlo.broadcast_add %x, %y {broadcast_dimensions = array<i64: 0>} : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
    %1 = "chlo.constant_like"(%x) <{value = 0.5 : f32}> : (tensor<2x2xf32>) -> tensor<2x2xf32>
    %2 = "stablehlo.map"(%0, %1) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %product = stablehlo.multiply %a, %b : tensor<f32>
      stablehlo.return %product : tensor<f32>
    }) {dimensions = array<i64: 0, 1>} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    return %2 : tensor<2x2xf32>
  })"),
                     {"f32[2, 2] [2, 4, 6, 8]", "f32[2] [10, 20]"}),
            "f32[2, 2] [[6, 7], [13, 14]]");
}

TEST(OperationsTest, ProductsAccumulateInTheResultsDtype) {
  EXPECT_EQ(
      run_text(main_of(R"((%x: tensor<1x1x2xi8>, %k: tensor<1x1x2xi8>) -> (tensor<1xi32>, tensor<1x2x1xi32>) {
    %0 = stablehlo.dot_general %x, %k, batching_dims = [0] x [0], contracting_dims = [1, 2] x [1, 2],
        precision = [DEFAULT, HIGHEST] : (tensor<1x1x2xi8>, tensor<1x1x2xi8>) -> tensor<1xi32>
    %1 = stablehlo.convolution(%x, %k) dim_numbers = [b, f, 0]x[o, i, 0]->[b, 0, f],
        window = {pad = [[1, 0]], reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
        : (tensor<1x1x2xi8>, tensor<1x1x2xi8>) -> tensor<1x2x1xi32>
    return %0, %1 : tensor<1xi32>, tensor<1x2x1xi32>
  })"),
               {"i8[1, 1, 2] [100, 1]", "i8[1, 1, 2] [100, 2]"}),
      "i32[1] [10002]; i32[1, 2, 1] [[[10000], [300]]]");
}

TEST(OperationsTest, BatchNormsUseTheStatisticsOfEachFeature) {
  const std::string text =
      absl::StrReplaceAll(R"(!x = tensor<2x1xf32>
  !f = tensor<1xf32>
  func.func @main(%x: !x, %scale: !f, %incoming: !x) -> (!x, !f, !f, !x, !x, !f, !f) {
    %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %scale) OPTIONS : (!x, !f, !f) -> (!x, !f, !f)
    %again = "stablehlo.batch_norm_inference"(%x, %scale, %mean, %mean, %variance) OPTIONS : (!x, !f, !f, !f, !f) -> !x
    %0:3 = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %incoming) OPTIONS
        : (!x, !f, !f, !f, !x) -> (!x, !f, !f)
    return %y, %mean, %variance, %again, %0#0, %0#1, %0#2 : !x, !f, !f, !x, !x, !f, !f
  })",
                          {{"OPTIONS", "{epsilon = 3.0 : f32, feature_index = 1 : i64}"}});
  EXPECT_EQ(run_text(text, {"f32[2, 1] [1, 3]", "f32[1] [4]", "f32[2, 1] [8, 0]"}),
            "f32[2, 1] [[2], [6]]; f32[1] [2]; f32[1] [1]; f32[2, 1] [[0], [4]]; "
            "f32[2, 1] [[6], [-6]]; f32[1] [-4]; f32[1] [8]");
}

TEST(OperationsTest, LapackCallsFollowLapacksConventions) {
  EXPECT_EQ(run_text(main_of(R"((%a: tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<2xi32>) {
    %0:2 = stablehlo.custom_call @lapack_dpotrf_ffi(%a) {mhlo.backend_config = {uplo = 85 : ui8}}
        : (tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<i32>)
    %1 = stablehlo.custom_call @lapack_dtrsm_ffi(%0#0, %a)
        {mhlo.backend_config = {diag = 78 : ui8, side = 76 : ui8, trans_x = 84 : ui8, uplo = 85 : ui8}}
        : (tensor<2x2xf64>, tensor<2x2xf64>) -> tensor<2x2xf64>
    %2:3 = stablehlo.custom_call @lapack_dgetrf_ffi(%a) : (tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<2xi32>, tensor<i32>)
    return %1, %2#1 : tensor<2x2xf64>, tensor<2xi32>
  })"),
                     {"f64[2, 2] [1, 2, 2, 13]"}),
            "f64[2, 2] [[1, 2], [0, 3]]; i32[2] [2, 2]");
}

}  // namespace
}  // namespace lazuli::test
