// The elementwise primitives. The enum, the op table, the builder's functions, the StableHLO reader and the
// Tensor API each include these rows. docs/architecture.md says how to add one.
//
//   LAZULI_PRIMITIVE(op, name in the text form, the builder's function, arity, dtypes, cost, StableHLO names)
//   LAZULI_TENSOR_PRIMITIVE(op, name, arity, dtypes, cost, StableHLO names) has one name throughout, and is
//   also an op of the Tensor API.
//
// Operands have one dtype and one shape, except that any may be of rank 0. Integers wrap. f16 and bf16
// compute in f32 and round after each op. The cost is roughly a count of vector instructions in f32.

// An includer defines either macro or both, and they end with this file.
#ifndef LAZULI_PRIMITIVE
#define LAZULI_PRIMITIVE(...)
#endif
#ifndef LAZULI_TENSOR_PRIMITIVE
#define LAZULI_TENSOR_PRIMITIVE(op, name, ...) LAZULI_PRIMITIVE(op, #name, name, __VA_ARGS__)
#endif

// x, but no pass merges its producer with its consumer, as into an fma.
LAZULI_PRIMITIVE(kBarrier, "barrier", barrier, 1, kAnyDType, 0, "")
LAZULI_TENSOR_PRIMITIVE(kNeg, neg, 1, kNumbers, 1, "negate")
LAZULI_TENSOR_PRIMITIVE(kAbs, abs, 1, kNumbers, 1, "abs")
// Keeps NaN and the sign of a zero.
LAZULI_PRIMITIVE(kSign, "sign", sign, 1, kNumbers, 4, "sign")
LAZULI_PRIMITIVE(kNot, "not", bitwise_not, 1, kBits, 1, "not")
LAZULI_PRIMITIVE(kPopcount, "popcount", popcount, 1, kIntegers, 8, "popcnt")
LAZULI_PRIMITIVE(kCountLeadingZeros, "count_leading_zeros", count_leading_zeros, 1, kIntegers, 12,
                 "count_leading_zeros")

LAZULI_PRIMITIVE(kFloor, "floor", floor, 1, kFloats, 1, "floor")
LAZULI_PRIMITIVE(kCeil, "ceil", ceil, 1, kFloats, 1, "ceil")
LAZULI_PRIMITIVE(kTrunc, "trunc", trunc, 1, kFloats, 1, "")
LAZULI_PRIMITIVE(kRoundEven, "round_even", round_even, 1, kFloats, 1, "round_nearest_even")
LAZULI_PRIMITIVE(kRoundAway, "round_away", round_away, 1, kFloats, 4, "round_nearest_afz")
LAZULI_TENSOR_PRIMITIVE(kSqrt, sqrt, 1, kFloats, 6, "sqrt")

// From here to lgamma, and for pow and atan2, results are within a few ULPs; the others round correctly.
LAZULI_TENSOR_PRIMITIVE(kRsqrt, rsqrt, 1, kFloats, 12, "rsqrt")
LAZULI_PRIMITIVE(kCbrt, "cbrt", cbrt, 1, kFloats, 50, "cbrt")
LAZULI_TENSOR_PRIMITIVE(kExp, exp, 1, kFloats, 15, "exponential")
LAZULI_TENSOR_PRIMITIVE(kExp2, exp2, 1, kFloats, 15, "")
LAZULI_TENSOR_PRIMITIVE(kExpm1, expm1, 1, kFloats, 22, "exponential_minus_one")
LAZULI_TENSOR_PRIMITIVE(kLog, log, 1, kFloats, 22, "log")
LAZULI_TENSOR_PRIMITIVE(kLog2, log2, 1, kFloats, 24, "")
LAZULI_TENSOR_PRIMITIVE(kLog10, log10, 1, kFloats, 24, "")
LAZULI_TENSOR_PRIMITIVE(kLog1p, log1p, 1, kFloats, 28, "log_plus_one")
LAZULI_TENSOR_PRIMITIVE(kSin, sin, 1, kFloats, 35, "sine")
LAZULI_TENSOR_PRIMITIVE(kCos, cos, 1, kFloats, 35, "cosine")
LAZULI_TENSOR_PRIMITIVE(kTan, tan, 1, kFloats, 50, "tan chlo.tan")
LAZULI_TENSOR_PRIMITIVE(kAsin, asin, 1, kFloats, 40, "chlo.asin")
LAZULI_TENSOR_PRIMITIVE(kAcos, acos, 1, kFloats, 40, "chlo.acos")
LAZULI_TENSOR_PRIMITIVE(kAtan, atan, 1, kFloats, 40, "chlo.atan")
LAZULI_TENSOR_PRIMITIVE(kSinh, sinh, 1, kFloats, 50, "chlo.sinh")
LAZULI_TENSOR_PRIMITIVE(kCosh, cosh, 1, kFloats, 50, "chlo.cosh")
LAZULI_TENSOR_PRIMITIVE(kTanh, tanh, 1, kFloats, 22, "tanh")
LAZULI_TENSOR_PRIMITIVE(kAsinh, asinh, 1, kFloats, 70, "chlo.asinh")
LAZULI_TENSOR_PRIMITIVE(kAcosh, acosh, 1, kFloats, 70, "chlo.acosh")
LAZULI_TENSOR_PRIMITIVE(kAtanh, atanh, 1, kFloats, 60, "chlo.atanh")
LAZULI_PRIMITIVE(kLogistic, "logistic", logistic, 1, kFloats, 22, "logistic")
LAZULI_TENSOR_PRIMITIVE(kErf, erf, 1, kFloats, 25, "chlo.erf")
LAZULI_TENSOR_PRIMITIVE(kErfc, erfc, 1, kFloats, 40, "chlo.erfc")
LAZULI_TENSOR_PRIMITIVE(kLgamma, lgamma, 1, kFloats, 150, "chlo.lgamma")

// On bools, add and max are or; mul and min are and.
LAZULI_PRIMITIVE(kAdd, "add", add, 2, kAnyDType, 1, "add chlo.broadcast_add")
LAZULI_PRIMITIVE(kSub, "sub", sub, 2, kNumbers, 1, "subtract chlo.broadcast_subtract")
LAZULI_TENSOR_PRIMITIVE(kMul, mul, 2, kAnyDType, 1, "multiply chlo.broadcast_multiply")
// Integers truncate; x / 0 has all bits set, and MIN / -1 is MIN.
LAZULI_PRIMITIVE(kDiv, "div", div, 2, kNumbers, 6, "divide chlo.broadcast_divide")
// Has the sign of the dividend; for integers, x % 0 is x.
LAZULI_PRIMITIVE(kRem, "rem", rem, 2, kNumbers, 30, "remainder chlo.broadcast_remainder")
LAZULI_PRIMITIVE(kPow, "pow", pow, 2, kFloats, 70, "")
LAZULI_TENSOR_PRIMITIVE(kAtan2, atan2, 2, kFloats, 55, "atan2 chlo.broadcast_atan2")
// NaN if either is; +0 is above -0.
LAZULI_PRIMITIVE(kMax, "max", maximum, 2, kAnyDType, 3, "maximum chlo.broadcast_maximum")
LAZULI_PRIMITIVE(kMin, "min", minimum, 2, kAnyDType, 3, "minimum chlo.broadcast_minimum")
LAZULI_PRIMITIVE(kAnd, "and", bitwise_and, 2, kBits, 1, "and chlo.broadcast_and")
LAZULI_PRIMITIVE(kOr, "or", bitwise_or, 2, kBits, 1, "or chlo.broadcast_or")
LAZULI_PRIMITIVE(kXor, "xor", bitwise_xor, 2, kBits, 1, "xor chlo.broadcast_xor")

// The count is unsigned; at the width or past it every bit is shifted out.
LAZULI_PRIMITIVE(kShiftLeft, "shift_left", shift_left, 2, kIntegers, 1,
                 "shift_left chlo.broadcast_shift_left")
LAZULI_PRIMITIVE(kShiftRightLogical, "shift_right_logical", shift_right_logical, 2, kIntegers, 1,
                 "shift_right_logical chlo.broadcast_shift_right_logical")
LAZULI_PRIMITIVE(kShiftRightArithmetic, "shift_right_arithmetic", shift_right_arithmetic, 2, kIntegers, 1,
                 "shift_right_arithmetic chlo.broadcast_shift_right_arithmetic")

// The comparisons give bool.
LAZULI_PRIMITIVE(kEq, "eq", eq, 2, kAnyDType, 1, "")
LAZULI_PRIMITIVE(kNe, "ne", ne, 2, kAnyDType, 1, "")
LAZULI_PRIMITIVE(kLt, "lt", lt, 2, kAnyDType, 1, "")
LAZULI_PRIMITIVE(kLe, "le", le, 2, kAnyDType, 1, "")
LAZULI_PRIMITIVE(kGt, "gt", gt, 2, kAnyDType, 1, "")
LAZULI_PRIMITIVE(kGe, "ge", ge, 2, kAnyDType, 1, "")

// (bool condition, if true, if false)
LAZULI_PRIMITIVE(kSelect, "select", select, 3, kAnyDType, 1, "select chlo.broadcast_select")
// a * b + c, rounded once.
LAZULI_PRIMITIVE(kFma, "fma", fma, 3, kWideFloats, 1, "")

#undef LAZULI_TENSOR_PRIMITIVE
#undef LAZULI_PRIMITIVE
