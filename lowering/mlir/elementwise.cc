#include "lazuli/lowering/mlir/elementwise.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>

#include <cmath>

#include "lazuli/lowering/mlir/convert.h"
#include "lazuli/lowering/mlir/inline_math.h"
#include "lazuli/lowering/mlir/library_math.h"
#include "lazuli/lowering/mlir/term.h"

namespace lazuli::lowering {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
using ir::Op;

// Bools and unsigned integers compare as unsigned.
Term less(Term x, Term y, DType dtype, bool or_equal) {
  if (is_float(dtype) || is_signed(dtype)) return or_equal ? x <= y : x < y;
  const auto order = or_equal ? arith::CmpIPredicate::ule : arith::CmpIPredicate::ult;
  return x.make<arith::CmpIOp>(order, x.value(), y.value());
}

// The result of `op` with a constant that is not NaN.
Term extremum_with_constant(Op op, Term x, double bound) {
  // A tie matters only between zeros, where it must go to the bound if that has the winning sign.
  const bool bound_wins_tie = bound == 0 && std::signbit(bound) == (op == Op::kMin);
  if (op == Op::kMax) return bound_wins_tie ? select(x <= bound, bound, x) : at_least(x, bound);
  return bound_wins_tie ? select(x >= bound, bound, x) : at_most(x, bound);
}

// The x86 instructions give their second operand for NaN and for a tie of zeros. LLVM mends that with
// several blends; bit operations are cheaper.
Term float_extremum(const plan::Target& target, Op op, Term x, Term y) {
  if (!target.is_x86()) return op == Op::kMax ? x.apply<arith::MaximumFOp>(y) : x.apply<arith::MinimumFOp>(y);
  if (x.as_constant()) std::swap(x, y);
  if (const auto bound = y.as_constant(); bound && !std::isnan(*bound)) {
    return extremum_with_constant(op, x, *bound);
  }
  if (op == Op::kMin) {
    const Term one_way = at_most(x, y).bits();
    return (one_way | at_most(y, x).bits()).as_float();
  }
  const Term bits = y.bits();
  const Term sign_mask = bits | bits.integer(~uint64_t{0} >> (65 - y.width()));
  const Term larger = (at_least(x, y).bits() & sign_mask).as_float();
  return nan_where(is_nan(y), larger);
}

// Given the divisor's reciprocal, one correction rounds a quotient correctly (Brisebarre, Muller and Raina,
// 2004), if no step overflows or underflows. That is certain for an integer over a moderate constant.
Term float_quotient(const plan::Target& target, Term x, Term y) {
  const std::optional<double> divisor = y.as_constant();
  const bool is_whole = mlir::isa_and_nonnull<arith::SIToFPOp, arith::UIToFPOp>(x.value().getDefiningOp());
  const bool is_moderate = divisor && std::abs(*divisor) > 0x1p-40 && std::abs(*divisor) < 0x1p40;
  if (!is_whole || !is_moderate || !target.has_fma()) return x / y;
  const double reciprocal = x.width() == 32 ? 1 / static_cast<float>(*divisor) : 1 / *divisor;
  const Term rough = x * reciprocal;
  return fma(fma(rough, -*divisor, x), reciprocal, rough);
}

// CPUs have no such instruction. While the quotient fits the mantissa, it is at most 1 too large once
// truncated, and every step is exact.
Term float_remainder(const plan::Target& target, Term x, Term y) {
  const auto call_library = [&] { return x.apply<arith::RemFOp>(y); };
  if (!target.has_fma()) return call_library();
  const Term dividend = abs(x);
  const Term divisor = abs(y);
  const Term ratio = dividend / divisor;
  const Term rest = fma(-ratio.apply<math::TruncOp>(), divisor, dividend);
  const Term raised = rest + divisor;
  const Term result = add_sign_of(x, select(rest < 0.0, raised, rest));
  const Term is_large = ratio >= (x.width() == 32 ? 0x1p24 : 0x1p53);
  return select_rarely(is_large | is_nan(rest), call_library, result);
}

Term float_sign(Term x) {
  const Term unit = add_sign_of(x, x.number(1));
  return select(abs(x) > 0.0, unit, x);
}

// Refining the hardware's estimate is no faster once it handles zero, subnormals and infinity.
Term reciprocal_root(Term x) {
  const Term root = sqrt(x);
  return x.number(1) / root;
}

Term math_function(const plan::Target& target, Op op, llvm::ArrayRef<Term> operands) {
  const auto call_library = [&] { return emit_library_math(target, op, operands); };
  if (operands[0].width() == 32 || target.has_fma()) {
    if (const std::optional<Term> result = emit_inline_math(op, operands, call_library)) return *result;
  }
  return call_library();
}

// Zero where an i64 is short.
Term bits_beyond_short(Term x) { return (x + kShortIntegerLimit) & (-2 * kShortIntegerLimit); }

// Most i64s are short enough for f64 to divide them exactly.
Term quotient_of_i64(Term x, Term y) {
  const Term dividend = short_integer_to_f64(x);
  const Term fast = truncate_to_short_integer(dividend / short_integer_to_f64(y));
  const Term high_bits = bits_beyond_short(x);
  return select_rarely((high_bits | bits_beyond_short(y)) != 0.0, [&] { return x / y; }, fast);
}

// x / y, but x where that would trap.
Term safe_quotient(Term x, Term y, DType dtype) {
  const bool has_sign = is_signed(dtype);
  Term traps = y == 0.0;
  if (has_sign) {
    const Term is_lowest = x == x.integer(Scalar::lowest(dtype).bits());
    traps = traps | (is_lowest & (y == -1));
  }
  const Term divisor = select(traps, 1, y);
  // CPUs divide vectors only as floats, which is exact with twice the bits. LLVM multiplies for a constant.
  const bool prefers_floats = x.lanes() > 1 && !y.is_constant();
  if (prefers_floats && dtype == kInt64) return quotient_of_i64(x, divisor);
  if (prefers_floats && x.width() <= 32) {
    const int width = x.width() == 32 ? 64 : 32;
    const Term dividend = integer_to_float(x, has_sign, width);
    return truncate_to_integer(dividend / integer_to_float(divisor, has_sign, width), has_sign, x.width());
  }
  return has_sign ? x / divisor : x.apply<arith::DivUIOp>(divisor);
}

Term integer_quotient(Term x, Term y, DType dtype) {
  const Term quotient = safe_quotient(x, y, dtype);
  return select(y == 0.0, -1, quotient);
}

Term shift(Op op, Term x, Term count) {
  const Term last_bit = count.number(x.width() - 1);
  if (op == Op::kShiftRightArithmetic) return x >> count.apply<arith::MinUIOp>(last_bit);
  // The lanes that shift too far are never selected.
  const Term shifted = op == Op::kShiftLeft ? x << count : shift_right_logical(x, count);
  const Term zero = x.number(0);
  return select(less(count, last_bit, kUInt64, /*or_equal=*/true), shifted, zero);
}

// AVX2 converts between floats and i64 one lane at a time.
Term convert_for(const plan::Target& target, Term x, DType from, DType to) {
  const auto in_general = [&] { return convert(x, from, to); };
  const bool lacks_instruction = x.lanes() > 1 && target.has("avx2") && !target.has("avx512dq");
  if (lacks_instruction && from == kInt64 && is_float(to)) {
    const Term fast = convert(short_integer_to_f64(x), kFloat64, to);
    return select_rarely(bits_beyond_short(x) != 0.0, in_general, fast);
  }
  if (!lacks_instruction || !is_float(from) || to != kInt64) return in_general();
  const Term is_short = abs(x) < kShortIntegerLimit;
  const Term fast = truncate_to_short_integer(x.resize_float(64));
  return select_rarely(~is_short, in_general, fast);
}

Term bitcast(Term x, DType from, DType to) {
  const Term bits = pack(x, from).bits();
  return is_float(to) && !is_half(to) ? bits.as_float() : unpack(bits, to);
}

Term elementwise(const plan::Target& target, Op op, DType dtype, DType result_dtype,
                 llvm::ArrayRef<Term> operands) {
  using enum ir::ElementwiseOp;
  const Term x = operands.front();
  const Term y = operands.back();
  const bool floats = is_float(dtype);
  const bool has_sign = is_signed(dtype);
  // For a result that can lie between the values of f16 or bf16.
  const auto rounded = [&](Term result) { return round_to(result, dtype); };
  switch (ir::as_elementwise(op)) {
    case kConvert:
      return convert_for(target, x, dtype, result_dtype);
    case kBitcast:
      return bitcast(x, dtype, result_dtype);
    case kBarrier:
      return x;
    case kNeg:
      return -x;
    case kAbs:
      // As an integer op, LLVM can do it on the 16 stored bits.
      if (dtype == kBFloat16) return (x.bits() & INT32_MAX).as_float();
      if (floats) return abs(x);
      return has_sign ? at_least(x, -x) : x;
    case kSign:
      if (floats) return float_sign(x);
      return has_sign ? at_most(at_least(x, -1), 1) : x.apply<arith::MinUIOp>(x.number(1));
    case kNot:
      return ~x;
    case kPopcount:
      return x.apply<math::CtPopOp>();
    case kCountLeadingZeros:
      return x.apply<math::CountLeadingZerosOp>();
    case kFloor:
      return x.apply<math::FloorOp>();
    case kCeil:
      return x.apply<math::CeilOp>();
    case kTrunc:
      return x.apply<math::TruncOp>();
    case kRoundEven:
      return x.apply<math::RoundEvenOp>();
    case kRoundAway:
      return x.apply<math::RoundOp>();
    case kSqrt:
      return rounded(sqrt(x));
    case kRsqrt:
      return rounded(reciprocal_root(x));
    case kCbrt:
    case kExp:
    case kExp2:
    case kExpm1:
    case kLog:
    case kLog2:
    case kLog10:
    case kLog1p:
    case kSin:
    case kCos:
    case kTan:
    case kAsin:
    case kAcos:
    case kAtan:
    case kSinh:
    case kCosh:
    case kTanh:
    case kAsinh:
    case kAcosh:
    case kAtanh:
    case kLogistic:
    case kErf:
    case kErfc:
    case kLgamma:
    case kPow:
    case kAtan2:
      return rounded(math_function(target, op, operands));
    case kAdd:
      return dtype == kBool ? x | y : rounded(x + y);
    case kSub:
      return rounded(x - y);
    case kMul:
      return rounded(x * y);
    case kDiv:
      return floats ? rounded(float_quotient(target, x, y)) : integer_quotient(x, y, dtype);
    case kRem:
      return floats ? float_remainder(target, x, y) : x - safe_quotient(x, y, dtype) * y;
    case kMax:
      if (floats) return float_extremum(target, op, x, y);
      return has_sign ? at_least(x, y) : x.apply<arith::MaxUIOp>(y);
    case kMin:
      if (floats) return float_extremum(target, op, x, y);
      return has_sign ? at_most(x, y) : x.apply<arith::MinUIOp>(y);
    case kAnd:
      return x & y;
    case kOr:
      return x | y;
    case kXor:
      return x ^ y;
    case kShiftLeft:
    case kShiftRightLogical:
    case kShiftRightArithmetic:
      return shift(op, x, y);
    case kEq:
      return x == y;
    case kNe:
      return x != y;
    case kLt:
    case kLe:
      return less(x, y, dtype, op == Op::kLe);
    case kGt:
    case kGe:
      return less(y, x, dtype, op == Op::kGe);
    case kSelect:
      return select(x, operands[1], y);
    case kFma:
      return fma(x, operands[1], y);
  }
  llvm::report_fatal_error("the op is not elementwise");
}

}  // namespace

mlir::Type register_type(mlir::Builder& builder, DType dtype) {
  if (dtype == kBool) return builder.getI1Type();
  return is_half(dtype) ? builder.getF32Type() : storage_type(builder, dtype);
}

mlir::Type storage_type(mlir::Builder& builder, DType dtype) {
  if (dtype == kFloat32) return builder.getF32Type();
  if (dtype == kFloat64) return builder.getF64Type();
  return builder.getIntegerType(bit_width(dtype));
}

mlir::Value from_storage(mlir::OpBuilder& builder, DType dtype, mlir::Value stored) {
  return unpack({builder, stored}, dtype).value();
}

mlir::Value to_storage(mlir::OpBuilder& builder, DType dtype, mlir::Value value) {
  return pack({builder, value}, dtype).value();
}

mlir::Value emit_constant(mlir::OpBuilder& builder, Scalar value, int lanes) {
  if (is_half(value.dtype())) value = value.to(kFloat32);
  return Term::constant(builder, register_type(builder, value.dtype()), value.bits(), lanes).value();
}

mlir::Value emit_elementwise(mlir::OpBuilder& builder, const plan::Target& target, Op op, DType operand_dtype,
                             DType result_dtype, llvm::ArrayRef<mlir::Value> operands) {
  llvm::SmallVector<Term, 3> terms;
  for (const mlir::Value operand : operands) terms.emplace_back(builder, operand);
  return elementwise(target, op, operand_dtype, result_dtype, terms).value();
}

}  // namespace lazuli::lowering
