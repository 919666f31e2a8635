#include <absl/strings/str_replace.h>

#include "lazuli/tests/compiler/stablehlo/reading.h"

namespace lazuli::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr char kExport[] = R"mlir(#loc1 = loc("params['w']")
module @jit_step attributes {mhlo.num_partitions = 1 : i32} {
  sdy.mesh @mesh = <["x"=1]>
  func.func public @main(%w: tensor<2xf32> {tf.aliasing_output = 1 : i32} loc(#loc1),
                         %x: tensor<2xf32> {jax.buffer_donor = true, sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>} loc("x"))
      -> (tensor<2xf32> {jax.result_info = "result[0]"}, tensor<2xf32> {jax.result_info = "result[1]"}) {
    %0 = sdy.sharding_constraint %x <@mesh, [{"x", ?}]> : tensor<2xf32> loc(#loc2)
    %1:2 = stablehlo.optimization_barrier %0, %w : tensor<2xf32>, tensor<2xf32>
    %2 = stablehlo.composite "my.twice" %1#0 {decomposition = @twice} : (tensor<2xf32>) -> tensor<2xf32>
    %3 = call @twice(%1#1) : (tensor<2xf32>) -> tensor<2xf32>
    %4 = chlo.square %3 : tensor<2xf32> -> tensor<2xf32>
    return %2, %4 : tensor<2xf32>, tensor<2xf32>
  }
  func.func private @twice(%a: tensor<2xf32>) -> tensor<2xf32> {
    %0 = "stablehlo.add"(%a, %a) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    return %0 : tensor<2xf32>
  }
}
#loc2 = loc("model.py":3:4 to :9))mlir";

TEST(SyntaxTest, AnExportKeepsItsNamesAndDonation) {
  const ir::GraphPtr graph = read_or_throw(kExport);
  EXPECT_EQ(interpreted(*graph, {"f32[2] [1, 2]", "f32[2] [3, 4]"}), "f32[2] [6, 8]; f32[2] [4, 16]");
  EXPECT_EQ(graph->parameters()[0].name, "params['w']");
  EXPECT_EQ(graph->parameters()[0].next_value, 1);
  EXPECT_TRUE(graph->parameters()[1].donated);
  EXPECT_EQ(graph->parameters()[1].next_value, -1);
  EXPECT_EQ(graph->outputs()[1].name, "result[1]");
}

TEST(SyntaxTest, AFileSavedOnWindowsReadsTheSame) {
  const std::string saved = "\xEF\xBB\xBF" + absl::StrReplaceAll(kExport, {{"\n", "\r\n"}, {"  ", "\t"}});
  EXPECT_EQ(read_or_throw(saved)->hash(), read_or_throw(kExport)->hash());
}

TEST(SyntaxTest, ConstantsComeInDecimalHexAndResources) {
  EXPECT_EQ(
      run_text(main_of(R"(() -> (tensor<2xf32>, tensor<2xf16>, tensor<3xi1>, tensor<3xi1>, tensor<2xui8>) {
    %0 = stablehlo.constant dense<"0x0000803F000000C0"> : tensor<2xf32>
    %1 = stablehlo.constant dense<0xFC00> : tensor<2xf16>
    %2 = stablehlo.constant dense<"0x010001"> : tensor<3xi1>
    %3 = stablehlo.constant dense<"0x06"> : tensor<3xi1>
    %4 = stablehlo.constant dense_resource<blob> : tensor<2xui8>
    return %0, %1, %2, %3, %4 : tensor<2xf32>, tensor<2xf16>, tensor<3xi1>, tensor<3xi1>, tensor<2xui8>
  }
  {-# dialect_resources: {builtin: {blob: "0x0100000007FF"}} #-})")),
      "f32[2] [1, -2]; f16[2] [-inf, -inf]; bool[3] [true, false, true]; bool[3] [false, true, true]; u8[2] "
      "[7, 255]");
}

TEST(SyntaxTest, TuplesFlattenAndTokensVanish) {
  EXPECT_EQ(
      run_text(
          main_of(
              R"((%t: !stablehlo.token, %a: tensor<i32>, %b: tensor<f32>) -> tuple<tensor<f32>, tensor<i32>> {
    %0 = stablehlo.after_all %t : !stablehlo.token
    %1 = stablehlo.tuple %0, %a, %b : tuple<!stablehlo.token, tensor<i32>, tensor<f32>>
    %2 = stablehlo.get_tuple_element %1[2] : (tuple<!stablehlo.token, tensor<i32>, tensor<f32>>) -> tensor<f32>
    %3 = stablehlo.tuple %2, %a : tuple<tensor<f32>, tensor<i32>>
    return %3 : tuple<tensor<f32>, tensor<i32>>
  })"),
          {"i32[] 1", "f32[] 2"}),
      "f32[] 2; i32[] 1");
}

// As JAX prints a shard_map over f32[2] with a ppermute in it.
std::string sharded_exchange(const std::string& shard, const std::string& pairs) {
  return absl::StrReplaceAll(main_of(R"((%x: tensor<2xf32>) -> tensor<2xf32> {
    %0 = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"d"}]>] out_shardings=[<@mesh, [{"d"}]>]
        manual_axes={"d"} (%y: SHARD loc("y")) {
      %1 = "stablehlo.collective_permute"(%y) <{source_target_pairs = PAIRS}> : (SHARD) -> SHARD
      %2 = stablehlo.add %1, %y : SHARD
      sdy.return %2 : SHARD
    } : (tensor<2xf32>) -> tensor<2xf32>
    return %0 : tensor<2xf32>
  })"),
                             {{"SHARD", shard}, {"PAIRS", pairs}});
}

TEST(ShardingTest, AShardMapRunsOnOneDeviceOnly) {
  const std::string to_itself = "dense<0> : tensor<1x2xi64>";
  EXPECT_EQ(run_text(sharded_exchange("tensor<2xf32>", to_itself), {"f32[2] [1, 2]"}), "f32[2] [2, 4]");
  EXPECT_EQ(run_text(sharded_exchange("tensor<2xf32>", "dense<> : tensor<0x2xi64>"), {"f32[2] [1, 2]"}),
            "f32[2] [1, 2]");
  EXPECT_THAT(run_text(sharded_exchange("tensor<1xf32>", to_itself)),
              HasSubstr("sdy.manual_computation: it spans several devices"));
  EXPECT_THAT(run_text(sharded_exchange("tensor<2xf32>", "dense<[[0, 1]]> : tensor<1x2xi64>")),
              HasSubstr("collective_permute: it spans several devices"));
}

TEST(PlatformTest, ThePlatformIndexIsANamedArgument) {
  const ir::GraphPtr graph =
      read_or_throw(main_of(R"((%i: tensor<i32> {jax.global_constant = "_platform_index"}) -> tensor<i32> {
    return %i : tensor<i32>
  })"));
  EXPECT_EQ(graph->parameters()[0].name, "_platform_index");
}

TEST(RefusalTest, EveryUnsupportedOpIsListedWithItsLine) {
  EXPECT_EQ(run_text(main_of(R"((%x: tensor<4xf32>) -> tensor<4xf8E5M2> {
    %0 = stablehlo.complex %x, %x : tensor<4xcomplex<f32>>
    %1 = stablehlo.fft %0, type = FFT, length = [4] : (tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>> loc("a.py":70:1)
    %2 = stablehlo.custom_call @my_kernel(%x) : (tensor<4xf32>) -> tensor<4xf32>
    %3 = stablehlo.convert %2 : (tensor<4xf32>) -> tensor<4xf8E5M2>
    %4 = stablehlo.uniform_quantize %x : (tensor<4xf32>) -> tensor<4x!quant.uniform<i8:f32, 0.5:3>>
    return %3 : tensor<4xf8E5M2>
  })")),
            "model.mlir uses what Lazuli does not support:\n"
            "model.mlir:2: stablehlo.complex\n"
            "model.mlir:3: stablehlo.fft\n"
            "model.mlir:4: stablehlo.custom_call @my_kernel\n"
            "model.mlir:5: stablehlo.convert with the type f8E5M2\n"
            "model.mlir:6: stablehlo.uniform_quantize");
}

TEST(RefusalTest, BytecodeGetsAWayToText) {
  EXPECT_THAT(run_text("ML\xEFR\x0d"), HasSubstr("mlir_module()"));
}

TEST(RefusalTest, ErrorsPointAtTheOp) {
  const auto error_of = [](const std::string& op) {
    return run_text(
        main_of("(%x: tensor<4xf32>) -> tensor<4xf32> {\n%0 = " + op + "\nreturn %0 : tensor<4xf32>\n}"));
  };
  EXPECT_EQ(error_of("stablehlo.slice %x [0:3] : (tensor<4xf32>) -> tensor<4xf32>"),
            "model.mlir:2:6: stablehlo.slice: result 0 is f32[3], but the text declares f32[4]\n"
            "%0 = stablehlo.slice %x [0:3] : (tensor<4xf32>) -> tensor<4xf32>\n"
            "     ^");
  EXPECT_THAT(error_of("stablehlo.abs %y : tensor<4xf32>"), StartsWith("model.mlir:2:20: use of undeclared"));
  EXPECT_THAT(error_of("stablehlo.abs %0 : tensor<4xf32>"), HasSubstr("used before its definition"));
  EXPECT_THAT(error_of("stablehlo.add %x : tensor<4xf32>"), HasSubstr("operands must be 2, but is 1"));
  EXPECT_THAT(error_of("stablehlo.concatenate %x : tensor<4xf32>"), HasSubstr("the attribute dimension"));
  EXPECT_THAT(error_of("stablehlo.constant dense_resource<__elided__> : tensor<4xf32>"),
              HasSubstr("left out"));
  EXPECT_THAT(error_of("call @absent(%x) : (tensor<4xf32>) -> tensor<4xf32>"),
              HasSubstr("names no function"));
  EXPECT_THAT(error_of("call @main(%x) : (tensor<4xf32>) -> tensor<4xf32>"), HasSubstr("@main calls itself"));
  EXPECT_THAT(run_text(""), HasSubstr("must have a function @main"));
}

// Each function calls the next one `width` times.
std::string call_tree(int depth, int width) {
  std::string text = "func.func @main() {\ncall @f0() : () -> ()\nreturn\n}\n";
  for (int level = 0; level <= depth; ++level) {
    absl::StrAppend(&text, "func.func private @f", level, "() {\n");
    for (int i = 0; i < width && level < depth; ++i)
      absl::StrAppend(&text, "call @f", level + 1, "() : () -> ()\n");
    text += "return\n}\n";
  }
  return text;
}

TEST(RefusalTest, ProgramsPastTheLimitsAreRefusedBeforeTheyExpand) {
  EXPECT_EQ(run_text(call_tree(190, 1)), "");
  EXPECT_THAT(run_text(call_tree(1000, 1)), HasSubstr("nest more than 200 deep"));
  EXPECT_THAT(run_text(call_tree(60, 2)), HasSubstr("more than 2000000 ops"));
  EXPECT_THAT(run_text("#a = " + std::string(100'000, '[')), HasSubstr("brackets nest more than 128 deep"));
}

TEST(RefusalTest, TextThatWouldExhaustTheParserIsRefused) {
  EXPECT_THAT(run_text(main_of("() {\nreturn %x#4000000000 : tensor<f32>\n}")),
              StartsWith("model.mlir:2:10: an op may have at most 65536 results"));
  EXPECT_THAT(run_text("#a = affine_map <(i) -> (" + std::string(100'000, '-') + "i)>"),
              HasSubstr("no affine maps"));
  EXPECT_THAT(run_text("#a = " + std::string(100'000, '9')), HasSubstr("at most 2048 characters"));
  EXPECT_THAT(run_text("#a = dense<[1, 2]> : tensor<2xui16777215>"), HasSubstr("at most 64 bits"));
  EXPECT_EQ(run_text(main_of("(%i99999: tensor<i8>) { return }"), {"i8 0"}), "");
  std::string aliases = "!t0 = tensor<f32>\n";
  for (int i = 0; i < 60; ++i) absl::StrAppend(&aliases, "!t", i + 1, " = tuple<!t", i, ", !t", i, ">\n");
  EXPECT_THAT(run_text(aliases + main_of("(%x: !t60) {\nreturn %x : !t0\n}")),
              HasSubstr("too large to show"));
  EXPECT_THAT(run_text(aliases + main_of("(%x: () -> !t60) {\nreturn\n}")), HasSubstr("too large to show"));
}

TEST(RefusalTest, AStrideMustLeaveRoomForArithmeticOnSizes) {
  EXPECT_THAT(run_text(main_of(R"((%x: tensor<?xf32>) {
    %0 = stablehlo.slice %x [0:1:4611686018427387904] : (tensor<?xf32>) -> tensor<1xf32>
    return
  })")),
              HasSubstr("stride 4611686018427387904 is past the limit"));
  EXPECT_EQ(run_text(main_of(R"((%x: tensor<i64>) -> tensor<i64> {
    %0 = "chlo.constant_like"(%x) {value = 4611686018427387904} : (tensor<i64>) -> tensor<i64>
    return %0 : tensor<i64>
  })"),
                     {"i64 0"}),
            "i64[] 4611686018427387904");
}

TEST(SyntaxTest, LinesMayEndWithCarriageReturns) {
  EXPECT_THAT(run_text(main_of("() { // A comment.\r\rstablehlo.nothing : tensor<f32>\rreturn\r}")),
              HasSubstr("model.mlir:3: stablehlo.nothing"));
}

TEST(RefusalTest, EveryTruncationOfAProgramIsAnErrorThatNamesTheFile) {
  const std::string whole = kExport;
  for (size_t length = 0; length < whole.size(); length += 7) {
    EXPECT_THAT(run_text(whole.substr(0, length)),
                AllOf(StartsWith("model.mlir"), Not(HasSubstr("arguments"))))
        << length;
  }
}

}  // namespace
}  // namespace lazuli::test
