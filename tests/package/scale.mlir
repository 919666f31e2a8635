func.func @main(%x: tensor<3xf32>, %factors: tensor<3xf32>) -> tensor<3xf32> {
  %y = stablehlo.multiply %x, %factors : tensor<3xf32>
  return %y : tensor<3xf32>
}
