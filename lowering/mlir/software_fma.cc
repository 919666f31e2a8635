#include "lazuli/lowering/mlir/software_fma.h"

#include <mlir/Dialect/Math/IR/Math.h>

#include "lazuli/lowering/mlir/term.h"

namespace lazuli::lowering {
namespace {

// The product is exact in f64. The sum is truncated, with its last bit set if that loses any, so that
// rounding it again to f32 gives what one rounding would.
Term fma_through_f64(Term a, Term b, Term c) {
  const Term wide_a = a.resize_float(64);
  const Term product = wide_a * b.resize_float(64);
  const Term addend = c.resize_float(64);
  const Term sum = product + addend;
  const Term kept_addend = sum - product;
  const Term lost_product = product - (sum - kept_addend);
  const Term lost = lost_product + (addend - kept_addend);

  const Term last_bit = (abs(lost) > 0.0).resize_integer(64, false);
  const Term lost_bits = lost.bits();
  const Term was_rounded_away = shift_right_logical(lost_bits ^ sum.bits(), 63) & last_bit;
  return ((sum.bits() - was_rounded_away) | last_bit).as_float().resize_float(32);
}

}  // namespace

void expand_f32_fma(mlir::ModuleOp module) {
  module.walk([](mlir::math::FmaOp op) {
    mlir::OpBuilder builder(op);
    const Term a(builder, op.getA());
    if (a.width() != 32) return;
    op.replaceAllUsesWith(fma_through_f64(a, {builder, op.getB()}, {builder, op.getC()}).value());
    op.erase();
  });
}

}  // namespace lazuli::lowering
