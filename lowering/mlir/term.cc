#include "lazuli/lowering/mlir/term.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

namespace lazuli::lowering {
namespace {

namespace arith = mlir::arith;
using FloatOrder = arith::CmpFPredicate;
using IntegerOrder = arith::CmpIPredicate;

Term splat(mlir::OpBuilder& builder, mlir::TypedAttr element, int lanes) {
  if (lanes > 1) {
    element = mlir::DenseElementsAttr::get(mlir::VectorType::get({lanes}, element.getType()),
                                           mlir::Attribute(element));
  }
  return {builder, arith::ConstantOp::create(builder, builder.getUnknownLoc(), element)};
}

mlir::Value before_broadcast(mlir::Value value) {
  auto broadcast = value.getDefiningOp<mlir::vector::BroadcastOp>();
  return broadcast ? broadcast.getSource() : value;
}

mlir::Type float_type(mlir::Builder& builder, int width) {
  if (width == 16) return builder.getF16Type();
  return width == 32 ? builder.getF32Type() : builder.getF64Type();
}

template <typename FloatOp, typename IntegerOp>
Term binary(Term x, TermOrNumber y) {
  return x.is_float() ? x.apply<FloatOp>(y.like(x)) : x.apply<IntegerOp>(y.like(x));
}

Term compare(FloatOrder float_order, IntegerOrder integer_order, Term x, TermOrNumber y) {
  const mlir::Value other = y.like(x).value();
  if (x.is_float()) return x.make<arith::CmpFOp>(float_order, x.value(), other);
  return x.make<arith::CmpIOp>(integer_order, x.value(), other);
}

}  // namespace

mlir::Type Term::element_type() const { return mlir::getElementTypeOrSelf(value_.getType()); }

int Term::lanes() const {
  auto vector = mlir::dyn_cast<mlir::VectorType>(value_.getType());
  return vector ? static_cast<int>(vector.getNumElements()) : 1;
}

mlir::Type Term::type_with(mlir::Type element) const {
  return lanes() == 1 ? element : mlir::VectorType::get({lanes()}, element);
}

bool Term::is_constant() const { return mlir::matchPattern(before_broadcast(value_), mlir::m_Constant()); }

std::optional<double> Term::as_constant() const {
  llvm::APFloat number(0.0);
  if (!mlir::matchPattern(before_broadcast(value_), mlir::m_ConstantFloat(&number))) return std::nullopt;
  return number.convertToDouble();
}

Term Term::constant(mlir::OpBuilder& builder, mlir::Type element, uint64_t bits, int lanes) {
  const llvm::APInt pattern = llvm::APInt(64, bits).trunc(element.getIntOrFloatBitWidth());
  auto type = mlir::dyn_cast<mlir::FloatType>(element);
  if (!type) return splat(builder, builder.getIntegerAttr(element, pattern), lanes);
  return splat(builder, builder.getFloatAttr(type, llvm::APFloat(type.getFloatSemantics(), pattern)), lanes);
}

Term Term::number(double value) const {
  if (!is_float()) return integer(static_cast<int64_t>(value));
  return splat(*builder_, builder_->getFloatAttr(element_type(), value), lanes());
}

Term Term::integer(uint64_t bits) const { return constant(*builder_, element_type(), bits, lanes()); }

Term Term::bits() const { return cast<arith::BitcastOp>(builder_->getIntegerType(width())); }
Term Term::as_float() const { return cast<arith::BitcastOp>(float_type(*builder_, width())); }

Term Term::resize_integer(int new_width, bool is_signed) const {
  const mlir::Type type = builder_->getIntegerType(new_width);
  if (new_width < width()) return cast<arith::TruncIOp>(type);
  return is_signed ? cast<arith::ExtSIOp>(type) : cast<arith::ExtUIOp>(type);
}

Term Term::resize_float(int new_width) const {
  const mlir::Type type = float_type(*builder_, new_width);
  return new_width < width() ? cast<arith::TruncFOp>(type) : cast<arith::ExtFOp>(type);
}

Term operator-(Term x) { return x.is_float() ? x.apply<arith::NegFOp>() : x.number(0) - x; }
Term operator~(Term x) { return x ^ -1; }
Term operator+(Term x, TermOrNumber y) { return binary<arith::AddFOp, arith::AddIOp>(x, y); }
Term operator-(Term x, TermOrNumber y) { return binary<arith::SubFOp, arith::SubIOp>(x, y); }
Term operator*(Term x, TermOrNumber y) { return binary<arith::MulFOp, arith::MulIOp>(x, y); }
Term operator/(Term x, TermOrNumber y) { return binary<arith::DivFOp, arith::DivSIOp>(x, y); }
Term operator&(Term x, TermOrNumber y) { return x.apply<arith::AndIOp>(y.like(x)); }
Term operator|(Term x, TermOrNumber y) { return x.apply<arith::OrIOp>(y.like(x)); }
Term operator^(Term x, TermOrNumber y) { return x.apply<arith::XOrIOp>(y.like(x)); }
Term operator<<(Term x, TermOrNumber count) { return x.apply<arith::ShLIOp>(count.like(x)); }
Term operator>>(Term x, TermOrNumber count) { return x.apply<arith::ShRSIOp>(count.like(x)); }
Term shift_right_logical(Term x, TermOrNumber count) { return x.apply<arith::ShRUIOp>(count.like(x)); }

Term operator==(Term x, TermOrNumber y) { return compare(FloatOrder::OEQ, IntegerOrder::eq, x, y); }
Term operator!=(Term x, TermOrNumber y) { return compare(FloatOrder::UNE, IntegerOrder::ne, x, y); }
Term operator<(Term x, TermOrNumber y) { return compare(FloatOrder::OLT, IntegerOrder::slt, x, y); }
Term operator<=(Term x, TermOrNumber y) { return compare(FloatOrder::OLE, IntegerOrder::sle, x, y); }
Term operator>(Term x, TermOrNumber y) { return compare(FloatOrder::OGT, IntegerOrder::sgt, x, y); }
Term operator>=(Term x, TermOrNumber y) { return compare(FloatOrder::OGE, IntegerOrder::sge, x, y); }
Term is_nan(Term x) { return compare(FloatOrder::UNO, IntegerOrder::ne, x, x); }

Term select(Term condition, TermOrNumber if_true, Term if_false) {
  return condition.apply<arith::SelectOp>(if_true.like(if_false), if_false);
}

Term select_rarely(Term condition, llvm::function_ref<Term()> if_true, Term if_false) {
  mlir::OpBuilder& builder = condition.builder();
  const mlir::Location location = builder.getUnknownLoc();
  Term any = condition;
  if (any.lanes() > 1)
    any = any.make<mlir::vector::ReductionOp>(mlir::vector::CombiningKind::OR, any.value());
  auto branch = mlir::scf::IfOp::create(builder, location, if_false.value().getType(),
                                        any.apply<mlir::LLVM::ExpectOp>(any.integer(0)).value(),
                                        /*withElseRegion=*/true);
  const mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  mlir::scf::YieldOp::create(builder, location, select(condition, if_true(), if_false).value());
  builder.setInsertionPointToStart(branch.elseBlock());
  mlir::scf::YieldOp::create(builder, location, if_false.value());
  return {builder, branch.getResult(0)};
}

Term at_least(Term x, TermOrNumber bound) {
  const Term limit = bound.like(x);
  return x.is_float() ? select(limit > x, limit, x) : x.apply<arith::MaxSIOp>(limit);
}

Term at_most(Term x, TermOrNumber bound) {
  const Term limit = bound.like(x);
  return x.is_float() ? select(limit < x, limit, x) : x.apply<arith::MinSIOp>(limit);
}

Term integer_to_float(Term x, bool is_signed, int width) {
  const mlir::Type type = float_type(x.builder(), width);
  return is_signed ? x.cast<arith::SIToFPOp>(type) : x.cast<arith::UIToFPOp>(type);
}

Term truncate_to_integer(Term x, bool is_signed, int width) {
  const mlir::Type type = x.builder().getIntegerType(width);
  return is_signed ? x.cast<arith::FPToSIOp>(type) : x.cast<arith::FPToUIOp>(type);
}

// Around this offset, the bits of an f64 count in steps of 1.
constexpr double kCountingOffset = 3 * kShortIntegerLimit;

Term short_integer_to_f64(Term x) {
  const Term offset = x.as_float().number(kCountingOffset);
  return (x + offset.bits()).as_float() - offset;
}

Term truncate_to_short_integer(Term x) {
  const Term offset = x.number(kCountingOffset);
  const Term shifted = (x.apply<mlir::math::TruncOp>() + offset).bits();
  return shifted - offset.bits();
}

Term abs(Term x) { return x.apply<mlir::math::AbsFOp>(); }
Term sqrt(Term x) { return x.apply<mlir::math::SqrtOp>(); }

Term fma(Term x, TermOrNumber factor, TermOrNumber addend) {
  const Term y = factor.like(x);
  return x.apply<mlir::math::FmaOp>(y, addend.like(x));
}

Term polynomial(Term x, std::span<const double> coefficients) {
  Term sum = x.number(coefficients.back());
  for (int64_t i = std::ssize(coefficients) - 2; i >= 0; --i) sum = fma(sum, x, coefficients[i]);
  return sum;
}

Term add_sign_of(Term x, Term result) {
  const Term bits = x.bits();
  const Term sign = bits & bits.integer(uint64_t{1} << (x.width() - 1));
  return (result.bits() | sign).as_float();
}

Term nan_where(Term condition, Term result) {
  const Term all_ones = condition.resize_integer(result.width(), /*is_signed=*/true);
  return (result.bits() | all_ones).as_float();
}

}  // namespace lazuli::lowering
