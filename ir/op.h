// The primitives. Each comment gives `op(operands; attributes)` and its meaning, with p for a position
// in the result.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "lazuli/runtime/dtype.h"

namespace lazuli::ir {

enum class Op : uint8_t {
  // (; number, dtype, shape, size). If the list `size` holds a symbol, this integer scalar gives its value.
  kParameter,
  kConstant,  // (; literal)
  kIota,      // (; dtype, shape, dim): p[dim].
  kSize,      // (; value): an i64 scalar.

  // Elementwise.
  kConvert,  // (x; dtype), as Scalar::to.
  kBitcast,  // (x; dtype), of the same width; not bool.
#define LAZULI_PRIMITIVE(op, ...) op,
#include "lazuli/ir/elementwise_table.h"

  // Views.
  kAsStrided,  // (x; shape, strides, offset): flat(x)[offset + sum of p[d] * strides[d]].
  kSlice,      // (x; starts, shape, steps): x[starts + p * steps]. Steps are positive.
  // (x, one integer scalar start per dim; shape). Each start is clamped so that the window fits.
  kDynamicSlice,
  // (x, size operands...; shape). Dims align at the right, and those of constant size 1 may grow. The size
  // operands only record where the shape's symbols came from.
  kExpand,
  kTranspose,    // (x; dims): dim d of the result is dims[d] of x.
  kReshape,      // (x; shape)
  kReverse,      // (x; dims)
  kPad,          // (x, scalar; low, high, interior). A negative low or high cuts.
  kConcatenate,  // (xs...; dim)
  // (x; dims, window, steps, dilations): sliding windows that fit. Each of `dims` becomes the number of
  // windows, and the `window` sizes are appended: x's coordinate is p[dims[j]] * steps[j] +
  // p[rank + j] * dilations[j].
  kWindows,

  // View-updates: the target with some elements replaced.
  kAsStridedUpdate,     // (target, source; strides, offset). On a repeated address the last one wins.
  kUpdateSlice,         // (target, source; starts, steps). The source must fit.
  kDynamicUpdateSlice,  // (target, source, one integer scalar start per dim), clamped.

  // (x, indices...; dims, along). The indices, at least one, are of any integer dtypes and have the
  // result's shape. Coordinate d of x is the sum of indices[j][p] if dims[j] is d, and of p[along[d]] if
  // along[d] is not -1; no result dim is named twice. An index is clamped so that all of its `along` run
  // fits.
  kGather,
  // (n targets, n updates, indices...; dims, along, combiner, bodies). Coordinates are as for gather with
  // p in the updates, but not clamped: an element outside the target is dropped. Updates apply in
  // row-major order. n is 1 unless the combiner is custom.
  kScatter,

  // (x; dims, combiner, bodies) drops the rising `dims`, starting from the combiner's identity, in any
  // order; f16 and bf16 accumulate in f32. Argmax and argmin take (values, positions) with positions
  // an iota along the one dim, and give both. A custom combiner takes (n inputs, n initial scalars) and
  // folds in row-major order.
  kReduce,
  // (xs...; dim, combiner, bodies): the inclusive running reduction. Several xs need a custom combiner.
  kScan,
  // (a, b; lhs_batch, rhs_batch, lhs_contract, rhs_contract), of one dtype. The result has the batch
  // dims, then a's free dims, then b's. f16 and bf16 accumulate in f32.
  kDot,
  // (u32 or u64 keys; count): the i32 positions of the `count` least keys along the last dim, in rising
  // order, equal keys by position.
  kSort,

  // (state...; bodies). bodies[0] maps the state to a bool scalar, and bodies[1] to the next state.
  kWhile,
  // (integer scalar, operands...; bodies): that body's results; the last body's if it is out of range.
  kCase,
  // (x, bool scalar failed, i64 scalar details...; message): x, unless `failed` ends the run with the
  // message, in which {0}, {1} and so on stand for the details.
  kCheck,

  // Marks for differentiation. They change no value, and the passes drop them.
  // (x; message): x. No gradient passes; with a message, one that arrives is an error.
  kStopGradient,
  // (n values, inputs..., captures...; number, bodies): the values, with n as `number`. bodies[0] maps the
  // values, their gradients and the captures to a gradient for each input.
  kCustomGradient,
};

// The elementwise ops alone. A switch over these needs no default, so it cannot forget an op.
enum class ElementwiseOp : uint8_t {
  kConvert = static_cast<uint8_t>(Op::kConvert),
  kBitcast,
#define LAZULI_PRIMITIVE(op, ...) op,
#include "lazuli/ir/elementwise_table.h"
};
constexpr ElementwiseOp as_elementwise(Op op) { return static_cast<ElementwiseOp>(op); }

// How reduce, scan and scatter merge two values. Max and min may give either of two zeros. A custom combiner
// is bodies[0]: elementwise ops on scalars, from (n accumulated values, n new values) to n results.
enum class Combiner : uint8_t {
  kAssign,  // Scatter only.
  kAdd,
  kMul,
  kMax,
  kMin,
  kAnd,
  kOr,
  kXor,
  kArgMax,  // Reduce only. NaN beats all, and the first of a tie wins.
  kArgMin,
  kCustom,
};

// An attribute's name. It decides the type: see Attribute.
enum class Attr : uint8_t {
  kNumber,  // int64_t
  kDim,
  kDims,  // Ints
  kSteps,
  kDilations,
  kInterior,
  kAlong,
  kLhsBatch,
  kRhsBatch,
  kLhsContract,
  kRhsContract,
  kOffset,  // Index
  kValue,
  kCount,
  kShape,  // Shape
  kStrides,
  kStarts,
  kLow,
  kHigh,
  kWindow,
  kSize,
  kDType,     // DType
  kCombiner,  // Combiner
  kMessage,   // std::string
  kLiteral,   // Array
  kBodies,    // Bodies
};

enum class OpKind : uint8_t { kSource, kElementwise, kView, kUpdate, kIndexing, kReduction, kControl };

struct OpInfo {
  Op op;
  std::string_view name;
  OpKind kind;
  int arity;                         // -1 if it varies.
  std::span<const Attr> attributes;  // In the order of a node's attributes.
  uint32_t dtypes;                   // A bit for each DType that its data operands may have.
  int cost;                          // Of an elementwise op: roughly its vector instructions in f32.
};

std::span<const OpInfo> op_table();
const OpInfo& info(Op op);
std::optional<Op> op_named(std::string_view name);
// Whether the op's data operands may have this dtype.
bool accepts(Op op, DType dtype);

constexpr bool is_comparison(Op op) { return op >= Op::kEq && op <= Op::kGe; }
constexpr bool is_gradient_mark(Op op) { return op == Op::kStopGradient || op == Op::kCustomGradient; }

constexpr bool is_elementwise(Combiner combiner) {
  return combiner >= Combiner::kAdd && combiner <= Combiner::kXor;
}
constexpr bool finds_position(Combiner combiner) {
  return combiner == Combiner::kArgMax || combiner == Combiner::kArgMin;
}
// The elementwise op of kAdd to kXor.
Op op_of(Combiner combiner);
std::optional<Combiner> combiner_named(std::string_view name);

using lazuli::name_of;
std::string_view name_of(Combiner combiner);
std::string_view name_of(Attr name);

// The alternatives of Attribute, in their order.
enum class AttrType : uint8_t {
  kInteger,
  kInts,
  kIndex,
  kShape,
  kDType,
  kCombiner,
  kString,
  kArray,
  kBodies
};
AttrType type_of(Attr name);

}  // namespace lazuli::ir
