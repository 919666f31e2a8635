#include "lazuli/compiler/stablehlo/syntax/attributes.h"

#include <mlir/IR/Builders.h>

#include "lazuli/compiler/stablehlo/module.h"

namespace lazuli::stablehlo {
namespace {

using llvm::StringRef;
using mlir::AsmParser;
using mlir::failure;
using mlir::NamedAttrList;
using mlir::ParseResult;
using mlir::succeeded;
using mlir::success;

// An integer, `?`, word, list, structure in <>, or any attribute of MLIR's.
ParseResult parse_value(AsmParser& parser, mlir::Attribute& value) {
  mlir::Builder& builder = parser.getBuilder();
  int64_t integer = kDynamic;
  if (const mlir::OptionalParseResult parsed = parser.parseOptionalInteger(integer);
      parsed.has_value() || succeeded(parser.parseOptionalQuestion())) {
    value = builder.getI64IntegerAttr(integer);
    return parsed.has_value() ? *parsed : ParseResult(success());
  }
  if (StringRef word; succeeded(parser.parseOptionalKeyword(&word))) {
    value = builder.getStringAttr(word);
    return success();
  }
  if (succeeded(parser.parseOptionalLess())) {
    NamedAttrList fields;
    if (parse_fields(parser, fields) || parser.parseGreater()) return failure();
    value = fields.getDictionary(parser.getContext());
    return success();
  }
  const char* const start = parser.getCurrentLocation().getPointer();
  if (*start != '[') return parser.parseAttribute(value);
  llvm::SmallVector<mlir::Attribute> elements;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                     [&] { return parse_value(parser, elements.emplace_back()); })) {
    return failure();
  }
  value = builder.getArrayAttr(elements);
  return success();
}

// A list like [b, 0, 1, f] becomes the dims of the two lettered roles and then of the spatial ones.
ParseResult parse_layout(AsmParser& parser, StringRef name, StringRef letters, NamedAttrList& fields) {
  const llvm::SMLoc start = parser.getCurrentLocation();
  mlir::Attribute value;
  if (parse_value(parser, value)) return failure();
  const auto roles = llvm::dyn_cast<mlir::ArrayAttr>(value);
  if (!roles) return parser.emitError(start, "expected a list of a convolution's dims");
  llvm::SmallVector<int64_t> layout(roles.size(), -1);
  for (const auto [dim, role] : llvm::enumerate(roles)) {
    size_t place = layout.size();
    if (const auto letter = llvm::dyn_cast<mlir::StringAttr>(role)) place = letters.find(letter.getValue());
    if (const auto number = llvm::dyn_cast<mlir::IntegerAttr>(role))
      place = number.getValue().getLimitedValue() + 2;
    if (place >= layout.size()) return parser.emitError(start, "unknown dim of a convolution: ") << role;
    layout[place] = dim;
  }
  fields.set(name, parser.getBuilder().getDenseI64ArrayAttr(layout));
  return success();
}

ParseResult parse_layouts(AsmParser& parser, NamedAttrList& fields) {
  return failure(parse_layout(parser, "input_layout", "bf", fields) || parser.parseKeyword("x") ||
                 parse_layout(parser, "kernel_layout", "oi", fields) || parser.parseArrow() ||
                 parse_layout(parser, "output_layout", "bf", fields));
}

}  // namespace

ParseResult parse_field(AsmParser& parser, StringRef name, NamedAttrList& fields) {
  if (name == "dim_numbers") return parse_layouts(parser, fields);
  if (name == "window")
    return failure(parser.parseLBrace() || parse_fields(parser, fields) || parser.parseRBrace());
  mlir::Attribute value;
  if (parse_value(parser, value)) return failure();
  if (parser.parseOptionalKeyword("x")) {
    fields.set(name, value);
    return success();
  }
  fields.set(("lhs_" + name).str(), value);
  if (parse_value(parser, value)) return failure();
  fields.set(("rhs_" + name).str(), value);
  return success();
}

ParseResult parse_fields(AsmParser& parser, NamedAttrList& fields) {
  for (StringRef name; succeeded(parser.parseOptionalKeyword(&name));) {
    if (parser.parseEqual() || parse_field(parser, name, fields)) return failure();
    if (parser.parseOptionalComma()) break;
  }
  return success();
}

mlir::Attribute parse_dialect_attribute(AsmParser& parser) {
  mlir::Builder& builder = parser.getBuilder();
  StringRef kind;
  StringRef word;
  if (parser.parseOptionalKeyword(&kind)) return builder.getUnitAttr();
  if (succeeded(parser.parseOptionalKeyword(&word))) return builder.getStringAttr(word);
  if (kind == "bounds") {
    llvm::SmallVector<mlir::Attribute> bounds;
    const auto parse_bound = [&] { return parse_value(parser, bounds.emplace_back()); };
    if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, parse_bound)) return {};
    return builder.getDictionaryAttr(builder.getNamedAttr("bounds", builder.getArrayAttr(bounds)));
  }
  if (kind == "conv") {
    NamedAttrList fields;
    if (parser.parseLess() || parse_layouts(parser, fields)) return {};
    return fields.getDictionary(parser.getContext());
  }
  if (!llvm::is_contained({"gather", "scatter", "dot", "dot_algorithm", "type_extensions"}, kind)) {
    return builder.getUnitAttr();
  }
  mlir::Attribute value;
  return parse_value(parser, value) ? mlir::Attribute() : value;
}

}  // namespace lazuli::stablehlo
