#include "lazuli/tests/compiler/lazy/results.h"
#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli::test {
namespace {

using testing::ElementsAre;

TEST(LoadTest, AProgramFusesWithTheCodeAroundIt) {
  const TemporaryFolder folder;
  const GraphFunction model = load(folder.write("model.mlir", R"(
    func.func @main(%a: tensor<3xf32>, %b: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
      %0 = stablehlo.multiply %a, %b : tensor<3xf32>
      %1 = stablehlo.negate %a : tensor<3xf32>
      return %0, %1 : tensor<3xf32>, tensor<3xf32>
    })"));
  const Tensor x = floats({1, 2, 3});
  const Tensor result = (model(x + 1, x.flip(0))[0] * 2).sum();
  const Meter meter;
  EXPECT_EQ(result.item<float>(), 32);
  EXPECT_EQ(meter.reading().kernels_run, 1);
  EXPECT_THAT(model({x, x}), ElementsAre(is_floats({1, 4, 9}), is_floats({-1, -2, -3})));
  EXPECT_REFUSED(model(x), "call: ");
  EXPECT_REFUSED(model(x, longs({1, 2, 3})), "i64[3]");
  EXPECT_REFUSED(load(folder / "missing.mlir"), "missing.mlir");
}

TEST(LoadTest, SymbolicSizesTakeTheArgumentsSizes) {
  const TemporaryFolder folder;
  const GraphFunction sum = load(folder.write("sum.lz", R"(
    symbol n in [0, 4]
    %x = parameter f32[n]
    %sum = reduce %x, [0], add
    return %sum)"));
  EXPECT_THAT(sum(counting({3})), ElementsAre(is_floats(3)));
  EXPECT_THAT(sum(counting({4})), ElementsAre(is_floats(6)));
  EXPECT_REFUSED(sum(counting({5})), "[0, 4]");
}

}  // namespace
}  // namespace lazuli::test
