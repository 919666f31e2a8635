/* Stands for SLEEF, as pthreadpool.c does for pthreadpool: its names and calling convention, on the C
 * library. */
#include <arm_neon.h>
#include <math.h>

#define LANEWISE(type, name, parameters, lane)                           \
  type name parameters {                                                 \
    for (unsigned i = 0; i < sizeof(x) / sizeof(x[0]); ++i) x[i] = lane; \
    return x;                                                            \
  }
#define UNARY(f, ulp)                                                                 \
  LANEWISE(float32x4_t, Sleef_finz_##f##f4_u##ulp##advsimd, (float32x4_t x), f(x[i])) \
  LANEWISE(float64x2_t, Sleef_finz_##f##d2_u##ulp##advsimd, (float64x2_t x), f(x[i]))
#define BINARY(f, ulp)                                                                                     \
  LANEWISE(float32x4_t, Sleef_finz_##f##f4_u##ulp##advsimd, (float32x4_t x, float32x4_t y), f(x[i], y[i])) \
  LANEWISE(float64x2_t, Sleef_finz_##f##d2_u##ulp##advsimd, (float64x2_t x, float64x2_t y), f(x[i], y[i]))

UNARY(cbrt, 10)
UNARY(exp, 10)
UNARY(exp2, 10)
UNARY(expm1, 10)
UNARY(log2, 10)
UNARY(log10, 10)
UNARY(log1p, 10)
UNARY(sinh, 10)
UNARY(cosh, 10)
UNARY(asinh, 10)
UNARY(acosh, 10)
UNARY(atanh, 10)
UNARY(erf, 10)
UNARY(lgamma, 10)
UNARY(erfc, 15)
UNARY(log, 35)
UNARY(sin, 35)
UNARY(cos, 35)
UNARY(tan, 35)
UNARY(asin, 35)
UNARY(acos, 35)
UNARY(atan, 35)
UNARY(tanh, 35)
BINARY(pow, 10)
BINARY(atan2, 35)
