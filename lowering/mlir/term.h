// Arithmetic on MLIR values, written as C++ expressions.
#pragma once

#include <mlir/IR/Builders.h>

#include <cstdint>
#include <optional>
#include <span>

namespace lazuli::lowering {

// A scalar or vector, with the builder that takes the ops made from it. The operators pick the float or
// integer op by its type; integers wrap and count as signed. A number stands for that many equal lanes.
class Term {
 public:
  Term(mlir::OpBuilder& builder, mlir::Value value) : builder_(&builder), value_(value) {}
  static Term constant(mlir::OpBuilder& builder, mlir::Type element, uint64_t bits, int lanes);

  mlir::OpBuilder& builder() const { return *builder_; }
  mlir::Value value() const { return value_; }
  mlir::Type element_type() const;
  bool is_float() const { return element_type().isFloat(); }
  int width() const { return static_cast<int>(element_type().getIntOrFloatBitWidth()); }
  int lanes() const;
  // The type with these lanes and another element type.
  mlir::Type type_with(mlir::Type element) const;
  bool is_constant() const;
  // The value of every lane, if this is a float constant.
  std::optional<double> as_constant() const;

  // Constants of this type.
  Term number(double value) const;
  Term integer(uint64_t bits) const;

  template <typename MlirOp, typename... Arguments>
  Term make(Arguments... arguments) const {
    return {*builder_, MlirOp::create(*builder_, builder_->getUnknownLoc(), arguments...)};
  }
  template <typename MlirOp, typename... Terms>
  Term apply(Terms... others) const {
    return make<MlirOp>(value_, others.value()...);
  }
  template <typename MlirOp>
  Term cast(mlir::Type element) const {
    return element == element_type() ? *this : make<MlirOp>(type_with(element), value_);
  }

  // The same bits as an integer, and as a float.
  Term bits() const;
  Term as_float() const;
  Term resize_integer(int width, bool is_signed) const;
  Term resize_float(int width) const;

 private:
  mlir::OpBuilder* builder_;
  mlir::Value value_;
};

// A term, or a number that takes the type of the term beside it.
class TermOrNumber {
 public:
  TermOrNumber(Term term) : term_(term) {}
  TermOrNumber(double number) : number_(number) {}

  Term like(const Term& other) const { return term_ ? *term_ : other.number(number_); }

 private:
  std::optional<Term> term_;
  double number_ = 0;
};

Term operator-(Term x);
Term operator~(Term x);
Term operator+(Term x, TermOrNumber y);
Term operator-(Term x, TermOrNumber y);
Term operator*(Term x, TermOrNumber y);
Term operator/(Term x, TermOrNumber y);
Term operator&(Term x, TermOrNumber y);
Term operator|(Term x, TermOrNumber y);
Term operator^(Term x, TermOrNumber y);
Term operator<<(Term x, TermOrNumber count);
Term operator>>(Term x, TermOrNumber count);
Term shift_right_logical(Term x, TermOrNumber count);

// As in C++, only != holds for NaN.
Term operator==(Term x, TermOrNumber y);
Term operator!=(Term x, TermOrNumber y);
Term operator<(Term x, TermOrNumber y);
Term operator<=(Term x, TermOrNumber y);
Term operator>(Term x, TermOrNumber y);
Term operator>=(Term x, TermOrNumber y);
Term is_nan(Term x);

Term select(Term condition, TermOrNumber if_true, Term if_false);
// The same, but `if_true` is computed only when some lane needs it.
Term select_rarely(Term condition, llvm::function_ref<Term()> if_true, Term if_false);
// One instruction each. They give x if it equals the bound or either is NaN.
Term at_least(Term x, TermOrNumber bound);
Term at_most(Term x, TermOrNumber bound);

// `width` is that of the result. Truncating gives poison in the lanes that the integer cannot hold.
Term integer_to_float(Term x, bool is_signed, int width);
Term truncate_to_integer(Term x, bool is_signed, int width);
// The same between i64 and f64 for sizes below kShortIntegerLimit, which needs no conversion instruction:
// AVX2 has none for vectors.
inline constexpr double kShortIntegerLimit = 0x1p51;
Term short_integer_to_f64(Term x);
Term truncate_to_short_integer(Term x);

// Of floats.
Term abs(Term x);
Term sqrt(Term x);
Term fma(Term x, TermOrNumber factor, TermOrNumber addend);
// The coefficients rise in degree.
Term polynomial(Term x, std::span<const double> coefficients);
// `result` with its sign bit set where that of x is.
Term add_sign_of(Term x, Term result);
// `result`, but NaN where `condition` holds; cheaper than a select.
Term nan_where(Term condition, Term result);

}  // namespace lazuli::lowering
