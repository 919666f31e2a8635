#include "lazuli/tests/compiler/stablehlo/reading.h"

namespace lazuli::test {
namespace {

using testing::HasSubstr;

// As JAX exports f(x: [2*b], y: [b]) = x.reshape(b, 2) * y[:, None], asserting b != 3 besides.
constexpr char kPairs[] = R"mlir(
func.func public @main(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?x2xi32> {
  %two = stablehlo.constant dense<2> : tensor<i32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %x_size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> tensor<i32>
  %y_size = stablehlo.get_dimension_size %y, dim = 0 : (tensor<?xi32>) -> tensor<i32>
  %b = stablehlo.divide %x_size, %two : tensor<i32>
  %same = stablehlo.compare EQ, %y_size, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%same, %y_size, %b) {error_message = "y has {0} but b is {1}"}
      : (tensor<i1>, tensor<i32>, tensor<i32>) -> ()
  %allowed = stablehlo.compare NE, %b, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%allowed, %b) {error_message = "b is {0}"} : (tensor<i1>, tensor<i32>) -> ()
  %0 = call @_wrapped_jax_export_main(%b, %x, %y) : (tensor<i32>, tensor<?xi32>, tensor<?xi32>) -> tensor<?x2xi32>
  return %0 : tensor<?x2xi32>
}
func.func private @_wrapped_jax_export_main(%b: tensor<i32> {jax.global_constant = "b"},
    %x: tensor<?xi32> loc("x"), %y: tensor<?xi32> loc("y")) -> tensor<?x2xi32> {
  %rows = stablehlo.reshape %b : (tensor<i32>) -> tensor<1xi32>
  %columns = stablehlo.constant dense<2> : tensor<1xi32>
  %shape = stablehlo.concatenate %rows, %columns, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %0 = stablehlo.dynamic_reshape %x, %shape : (tensor<?xi32>, tensor<2xi32>) -> tensor<?x2xi32>
  %1 = stablehlo.dynamic_broadcast_in_dim %y, %shape, dims = [0] : (tensor<?xi32>, tensor<2xi32>) -> tensor<?x2xi32>
  %2 = stablehlo.multiply %0, %1 : tensor<?x2xi32>
  return %2 : tensor<?x2xi32>
})mlir";

TEST(SymbolicTest, AssertionsLeaveOneNamedSymbol) {
  const ir::GraphPtr graph = read_or_throw(kPairs);
  const ir::Dim b = ir::Dim::symbol("b", 1);
  EXPECT_EQ(graph->parameters()[0].value.shape(), ir::Shape{2 * b});
  EXPECT_EQ(graph->parameters()[1].value.shape(), ir::Shape{b});
  EXPECT_EQ(graph->parameters()[1].name, "y");
  EXPECT_EQ(interpreted(*graph, {"i32[2] [1, 2]", "i32[1] [5]"}), "i32[1, 2] [[5, 10]]");
  EXPECT_EQ(interpreted(*graph, {"i32[4] [1, 2, 3, 4]", "i32[2] [1, 10]"}), "i32[2, 2] [[1, 2], [30, 40]]");
}

TEST(SymbolicTest, ABrokenAssertionGivesTheProgramsMessage) {
  EXPECT_EQ(run_text(kPairs, {"i32[2] [1, 2]", "i32[2] [5, 6]"}), "y has 2 but b is 1");
  EXPECT_EQ(run_text(kPairs, {"i32[6] [1, 2, 3, 4, 5, 6]", "i32[3] [1, 2, 3]"}), "b is 3");
}

TEST(SymbolicTest, ElementwiseOpsUnifySizesAndKeepTheirBounds) {
  const std::string text =
      main_of(R"((%x: tensor<?xi32>, %y: tensor<?xi32, #stablehlo.bounds<2>>) -> tensor<?xi32> {
    %0 = stablehlo.add %x, %y : (tensor<?xi32>, tensor<?xi32, #stablehlo.bounds<2>>) -> tensor<?xi32>
    return %0 : tensor<?xi32>
  })");
  const ir::GraphPtr graph = read_or_throw(text);
  ASSERT_EQ(graph->symbols().size(), 1);
  EXPECT_EQ(graph->symbols()[0].upper_bound(), 2);
  EXPECT_EQ(run_text(text, {"i32[0] []", "i32[0] []"}), "i32[0] []");
  EXPECT_THAT(run_text(text, {"i32[3] [1, 2, 3]", "i32[3] [1, 2, 3]"}), HasSubstr("in [0, 2]"));
}

TEST(SymbolicTest, AStartMayDependOnDataButASizeMayNot) {
  const auto slice_to = [](const std::string& limit) {
    return main_of(R"((%x: tensor<?xi32>, %start: tensor<1xi32>) -> tensor<?xi32> {
      %one = stablehlo.constant dense<1> : tensor<1xi32>
      %next = stablehlo.add %start, %one : tensor<1xi32>
      %0 = stablehlo.real_dynamic_slice %x, %start, )" +
                   limit + R"(, %one
          : (tensor<?xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xi32>
      return %0 : tensor<?xi32>
    })");
  };
  EXPECT_EQ(run_text(slice_to("%next"), {"i32[3] [4, 5, 6]", "i32[1] [2]"}), "i32[1] [6]");
  EXPECT_THAT(run_text(slice_to("%one")), HasSubstr("the slice's size depends on data"));
}

}  // namespace
}  // namespace lazuli::test
