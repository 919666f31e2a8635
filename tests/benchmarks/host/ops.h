// Single ops of every family, spelled as in libtorch.
#pragma once

#include <tuple>
#include <vector>

#include "backend.h"

// The matrices have one shape. `x` has the layout under test, and all but the last four have its dtype.
struct Operands {
  lz::Tensor x;
  lz::Tensor y;  // Positive, and below 1 or, as integers, below 8.
  lz::Tensor total;
  lz::Tensor row;
  lz::Tensor image;  // x in four dims.
  lz::Tensor mask;
  lz::Tensor row_index;
  lz::Tensor column_index;
  lz::Tensor element_index;
};

enum class Takes : uint8_t { kAll, kFloats, kIntegers };

struct Op {
  const char* family;
  const char* text;
  Takes takes;
  std::vector<lz::Tensor> (*run)(const Operands&);
};

inline std::vector<lz::Tensor> results(const lz::Tensor& only) { return {only}; }
inline std::vector<lz::Tensor> results(const std::tuple<lz::Tensor, lz::Tensor>& both) {
  return {std::get<0>(both), std::get<1>(both)};
}

#define OP(family, takes, ...)                                                                        \
  Op {                                                                                                \
    #family, #__VA_ARGS__, Takes::takes, [](const Operands& operands) {                               \
      const auto& [x, y, total, row, image, mask, row_index, column_index, element_index] = operands; \
      return results(__VA_ARGS__);                                                                    \
    }                                                                                                 \
  }

inline const Op kOps[] = {
    OP(arithmetic, kAll, x + y),
    OP(arithmetic, kAll, x* y),
    OP(arithmetic, kAll, x * 3),
    OP(arithmetic, kAll, x - row),
    OP(arithmetic, kAll, x / y),
    OP(arithmetic, kAll, x % y),
    OP(arithmetic, kAll, x.floor_divide(7)),
    OP(arithmetic, kAll, x.abs()),
    OP(arithmetic, kAll, x.pow(2)),
    OP(arithmetic, kAll, x.clamp(0, 50)),
    OP(arithmetic, kAll, x.maximum(y)),
    OP(arithmetic, kAll, x < y),
    OP(arithmetic, kAll, lz::where(mask, x, y)),
    OP(arithmetic, kAll, total.add_(x)),
    OP(arithmetic, kFloats, x.round()),
    OP(arithmetic, kFloats, x.lerp(y, 0.3)),
    OP(arithmetic, kIntegers, x.pow(y)),
    OP(arithmetic, kIntegers, x ^ y),
    OP(arithmetic, kIntegers, x.bitwise_left_shift(y)),

    OP(math, kFloats, x.exp()),
    OP(math, kFloats, y.log()),
    OP(math, kFloats, y.log1p()),
    OP(math, kFloats, y.sqrt()),
    OP(math, kFloats, x.sin()),
    OP(math, kFloats, x.tanh()),
    OP(math, kFloats, x.erf()),
    OP(math, kFloats, y.pow(x)),
    OP(math, kFloats, x.atan2(y)),
    OP(math, kFloats, x.sigmoid()),
    OP(math, kFloats, lz::gelu(x)),

    OP(conversions, kFloats, x.to(x.dtype() == lz::kBFloat16 ? lz::kFloat32 : lz::kBFloat16)),
    OP(conversions, kFloats, x.to(lz::kInt64)),
    OP(conversions, kIntegers, x.to(lz::kFloat32)),
    OP(conversions, kIntegers, x.to(lz::kFloat64)),
    OP(conversions, kAll, x.to(lz::kFloat16)),
    OP(conversions, kAll, x.to(lz::kInt16)),
    OP(conversions, kAll, x.to(lz::kBool)),

    OP(reductions, kAll, x.sum()),
    OP(reductions, kAll, x.sum(0)),
    OP(reductions, kAll, x.sum(1)),
    OP(reductions, kAll, x.max()),
    OP(reductions, kAll, x.amax(0)),
    OP(reductions, kAll, x.max(1)),
    OP(reductions, kAll, x.argmax()),
    OP(reductions, kAll, x.argmin(0)),
    OP(reductions, kAll, x.all(1)),
    OP(reductions, kFloats, x.var(1)),
    OP(reductions, kFloats, x.norm()),
    OP(reductions, kFloats, x.logsumexp(1)),

    OP(normalization, kFloats, x.softmax(0)),
    OP(normalization, kFloats, x.softmax(1)),
    OP(normalization, kFloats, x.log_softmax(1)),
    OP(normalization, kFloats, lz::layer_norm(x, {x.size(1)}, row, row)),
    OP(normalization, kFloats, lz::group_norm(image, 2)),

    OP(scans, kAll, x.cumsum(0)),
    OP(scans, kAll, x.cumsum(1)),
    OP(scans, kAll, x.cummax(1)),
    OP(scans, kAll, x.diff()),

    OP(sorting, kAll, x.sort(std::optional(true), 0)),
    OP(sorting, kAll, x.sort(std::optional(true), 1)),
    OP(sorting, kAll, std::get<0>(x.topk(5))),
    OP(sorting, kAll, std::get<0>(x.median(1))),
    OP(sorting, kAll, x.median()),

    OP(gathers, kAll, x.index_select(0, row_index)),
    OP(gathers, kAll, x.index_select(1, column_index)),
    OP(gathers, kAll, x.gather(1, element_index)),
    OP(gathers, kAll, x.masked_select(mask)),
    OP(gathers, kAll, x.nonzero()),

    OP(scatters, kAll, y.index_add(0, row_index, x)),
    OP(scatters, kAll, y.scatter(1, element_index, x)),
    OP(scatters, kAll, y.scatter_add(1, element_index, x)),
    OP(scatters, kAll, y.scatter_reduce(1, element_index, x, "amax")),
    OP(scatters, kAll, x.masked_fill(mask, 1)),

    OP(layout, kAll, x.t().contiguous()),
    OP(layout, kAll, lz::cat({x, y}, 0)),
    OP(layout, kAll, lz::cat({x, y}, 1)),
    OP(layout, kAll, lz::stack({x, y}, 2)),
    OP(layout, kAll, lz::constant_pad_nd(x, {3, 3, 3, 3})),
    OP(layout, kAll, x.flip(1)),
    OP(layout, kAll, x.roll(7, 1)),
    OP(layout, kAll, x.repeat({2, 1})),
    OP(layout, kAll, x.tril()),

    OP(windows, kFloats, lz::max_pool2d(image, {3, 3}, {2, 2}, {1, 1})),
    OP(windows, kFloats, lz::avg_pool2d(image, {2, 2})),
    OP(windows, kFloats, lz::adaptive_avg_pool2d(image, {3, 7})),
    OP(windows, kFloats, lz::conv2d(image, y.flatten().narrow(0, 0, 144).view({4, 4, 3, 3}))),

    OP(products, kAll, x.mv(row)),
    OP(products, kAll, x.matmul(y.narrow(0, 0, 12).t())),
    OP(products, kAll, y.select(1, 0).outer(row)),

    OP(random, kFloats, lz::rand_like(x)),
    OP(random, kFloats, lz::randn_like(x)),
    OP(random, kFloats, lz::dropout(x, 0.1, true)),
    OP(random, kIntegers, lz::randint_like(x, 100)),
};
