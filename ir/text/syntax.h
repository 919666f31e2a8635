// The parts of the text form below a statement, each with its reader and its writer.
#pragma once

#include <optional>
#include <string>

#include "lazuli/ir/binding.h"
#include "lazuli/ir/text/tokens.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli::ir::text {

// Adds a symbol, whose bounds and name must be valid.
absl::Status declare_symbol(SymbolMap& symbols, const std::string& name, int64_t low, int64_t high);

// A word as it is, and any other name in quotes.
std::string name_text(const std::string& name);

absl::StatusOr<Index> take_index(Tokens& tokens, const SymbolMap& symbols);
std::string index_text(const Index& index);

absl::StatusOr<Shape> take_shape(Tokens& tokens, const SymbolMap& symbols);
std::string shape_text(const Shape& shape);

absl::StatusOr<DType> take_dtype(Tokens& tokens);
absl::StatusOr<Type> take_type(Tokens& tokens, const SymbolMap& symbols);
std::string type_text(const Type& type);

// A number as it was written, before its dtype is known.
struct Numeral {
  bool negative;
  Token token;
};
absl::StatusOr<Numeral> take_numeral(Tokens& tokens);
absl::StatusOr<Array> scalar_literal(const Tokens& tokens, const Numeral& numeral, DType dtype);

absl::StatusOr<Array> array_from_bytes(DType dtype, const Ints& sizes, const std::string& bytes);

struct Literal {
  Shape shape;
  Array elements;  // A scalar, if one number stands for many.
};
// A type, then the elements.
absl::StatusOr<Literal> take_literal(Tokens& tokens);
std::string literal_text(const Array& literal);

// What an attribute is when the text leaves it out, if it may. `earlier` are the attributes before it.
std::optional<Attribute> default_attribute(Op op, Attr name, std::span<const Value> operands,
                                           std::span<const Attribute> earlier, bool has_bodies);

// Whether the op's dtype and shape are written together, as a type.
inline bool declares_type(Op op) { return op == Op::kParameter || op == Op::kIota; }
// Whether the attribute has a place of its own among the op's arguments.
inline bool is_listed(Op op, Attr name) {
  if (name == Attr::kNumber) return op != Op::kParameter;
  return name != Attr::kBodies && !(name == Attr::kShape && declares_type(op));
}
inline bool takes_bodies(Op op) {
  return !info(op).attributes.empty() && info(op).attributes.back() == Attr::kBodies;
}

template <typename T>
absl::StatusOr<Attribute> as_attribute(absl::StatusOr<T> value) {
  if (!value.ok()) return value.status();
  return Attribute(*std::move(value));
}

}  // namespace lazuli::ir::text
