#include "lazuli/ir/op.h"

#include <cstdlib>
#include <iterator>

namespace lazuli::ir {
namespace {

using enum Attr;
using enum OpKind;

constexpr uint32_t bit(DType dtype) { return 1U << static_cast<int>(dtype); }
constexpr uint32_t bits(DType first, DType last) { return 2 * bit(last) - bit(first); }

constexpr uint32_t kAnyDType = bits(kBool, kFloat64);
constexpr uint32_t kNumbers = bits(kInt8, kFloat64);
constexpr uint32_t kBits = bits(kBool, kUInt64);
constexpr uint32_t kIntegers = bits(kInt8, kUInt64);
constexpr uint32_t kKeys = bits(kUInt32, kUInt64);
constexpr uint32_t kFloats = bits(kFloat16, kFloat64);
constexpr uint32_t kWideFloats = bits(kFloat32, kFloat64);

template <Attr... Names>
constexpr Attr kList[sizeof...(Names)] = {Names...};

// Op, name, kind, arity, attributes, dtypes, cost.
constexpr OpInfo kOps[] = {
    {Op::kParameter, "parameter", kSource, 0, kList<kNumber, kDType, kShape, kSize>, kAnyDType, 0},
    {Op::kConstant, "constant", kSource, 0, kList<kLiteral>, kAnyDType, 0},
    {Op::kIota, "iota", kSource, 0, kList<kDType, kShape, kDim>, kAnyDType, 0},
    {Op::kSize, "size", kSource, 0, kList<kValue>, kAnyDType, 0},

    {Op::kConvert, "convert", kElementwise, 1, kList<kDType>, kAnyDType, 1},
    {Op::kBitcast, "bitcast", kElementwise, 1, kList<kDType>, kNumbers, 0},
#define LAZULI_PRIMITIVE(op, name, function, arity, dtypes, cost, stablehlo) \
  {Op::op, name, kElementwise, arity, {}, dtypes, cost},
#include "lazuli/ir/elementwise_table.h"

    {Op::kAsStrided, "as_strided", kView, 1, kList<kShape, kStrides, kOffset>, kAnyDType, 0},
    {Op::kSlice, "slice", kView, 1, kList<kStarts, kShape, kSteps>, kAnyDType, 0},
    {Op::kDynamicSlice, "dynamic_slice", kView, -1, kList<kShape>, kAnyDType, 0},
    {Op::kExpand, "expand", kView, -1, kList<kShape>, kAnyDType, 0},
    {Op::kTranspose, "transpose", kView, 1, kList<kDims>, kAnyDType, 0},
    {Op::kReshape, "reshape", kView, 1, kList<kShape>, kAnyDType, 0},
    {Op::kReverse, "reverse", kView, 1, kList<kDims>, kAnyDType, 0},
    {Op::kPad, "pad", kView, 2, kList<kLow, kHigh, kInterior>, kAnyDType, 0},
    {Op::kConcatenate, "concatenate", kView, -1, kList<kDim>, kAnyDType, 0},
    {Op::kWindows, "windows", kView, 1, kList<kDims, kWindow, kSteps, kDilations>, kAnyDType, 0},

    {Op::kAsStridedUpdate, "as_strided_update", kUpdate, 2, kList<kStrides, kOffset>, kAnyDType, 0},
    {Op::kUpdateSlice, "update_slice", kUpdate, 2, kList<kStarts, kSteps>, kAnyDType, 0},
    {Op::kDynamicUpdateSlice, "dynamic_update_slice", kUpdate, -1, {}, kAnyDType, 0},

    {Op::kGather, "gather", kIndexing, -1, kList<kDims, kAlong>, kAnyDType, 0},
    {Op::kScatter, "scatter", kIndexing, -1, kList<kDims, kAlong, kCombiner, kBodies>, kAnyDType, 0},

    {Op::kReduce, "reduce", kReduction, -1, kList<kDims, kCombiner, kBodies>, kAnyDType, 0},
    {Op::kScan, "scan", kReduction, -1, kList<kDim, kCombiner, kBodies>, kAnyDType, 0},
    {Op::kDot, "dot", kReduction, 2, kList<kLhsBatch, kRhsBatch, kLhsContract, kRhsContract>, kAnyDType, 0},
    {Op::kSort, "sort", kReduction, 1, kList<kCount>, kKeys, 0},

    {Op::kWhile, "while", kControl, -1, kList<kBodies>, kAnyDType, 0},
    {Op::kCase, "case", kControl, -1, kList<kBodies>, kAnyDType, 0},
    {Op::kCheck, "check", kControl, -1, kList<kMessage>, kAnyDType, 0},

    {Op::kStopGradient, "stop_gradient", kControl, 1, kList<kMessage>, kAnyDType, 0},
    {Op::kCustomGradient, "custom_gradient", kControl, -1, kList<kNumber, kBodies>, kAnyDType, 0},
};

constexpr bool rows_follow_the_enum() {
  for (size_t i = 0; i < std::size(kOps); ++i) {
    if (kOps[i].op != static_cast<Op>(i)) return false;
  }
  return std::size(kOps) == static_cast<size_t>(Op::kCustomGradient) + 1;
}
static_assert(rows_follow_the_enum());

constexpr std::string_view kCombinerNames[] = {"assign", "add", "mul",    "max",    "min",   "and",
                                               "or",     "xor", "argmax", "argmin", "custom"};
static_assert(std::size(kCombinerNames) == static_cast<size_t>(Combiner::kCustom) + 1);

constexpr std::string_view kAttrNames[] = {
    "number",    "dim",       "dims",         "steps",        "dilations", "interior", "along",
    "lhs_batch", "rhs_batch", "lhs_contract", "rhs_contract", "offset",    "value",    "count",
    "shape",     "strides",   "starts",       "low",          "high",      "window",   "size",
    "dtype",     "combiner",  "message",      "literal",      "bodies"};
static_assert(std::size(kAttrNames) == static_cast<size_t>(kBodies) + 1);

}  // namespace

std::span<const OpInfo> op_table() { return kOps; }

const OpInfo& info(Op op) { return kOps[static_cast<int>(op)]; }

std::optional<Op> op_named(std::string_view name) {
  for (const OpInfo& row : kOps) {
    if (row.name == name) return row.op;
  }
  return std::nullopt;
}

bool accepts(Op op, DType dtype) { return (info(op).dtypes & bit(dtype)) != 0; }

Op op_of(Combiner combiner) {
  constexpr Op kCombinerOps[] = {Op::kAdd, Op::kMul, Op::kMax, Op::kMin, Op::kAnd, Op::kOr, Op::kXor};
  if (!is_elementwise(combiner)) std::abort();
  return kCombinerOps[static_cast<int>(combiner) - static_cast<int>(Combiner::kAdd)];
}

std::string_view name_of(Combiner combiner) { return kCombinerNames[static_cast<int>(combiner)]; }

std::optional<Combiner> combiner_named(std::string_view name) {
  for (size_t i = 0; i < std::size(kCombinerNames); ++i) {
    if (kCombinerNames[i] == name) return static_cast<Combiner>(i);
  }
  return std::nullopt;
}

std::string_view name_of(Attr name) { return kAttrNames[static_cast<int>(name)]; }

AttrType type_of(Attr name) {
  if (name <= kDim) return AttrType::kInteger;
  if (name <= kRhsContract) return AttrType::kInts;
  if (name <= kCount) return AttrType::kIndex;
  if (name <= kSize) return AttrType::kShape;
  if (name == kDType) return AttrType::kDType;
  if (name == kCombiner) return AttrType::kCombiner;
  if (name == kMessage) return AttrType::kString;
  return name == kLiteral ? AttrType::kArray : AttrType::kBodies;
}

}  // namespace lazuli::ir
