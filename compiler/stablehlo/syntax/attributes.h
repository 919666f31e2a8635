// The syntax of attributes. As in MLIR's own parsers, a ParseResult is true on failure.
#pragma once

#include <mlir/IR/OpImplementation.h>

namespace lazuli::stablehlo {

// What follows `name =`. A pair `[0] x [1]` gives lhs_name and rhs_name.
mlir::ParseResult parse_field(mlir::AsmParser& parser, llvm::StringRef name, mlir::NamedAttrList& fields);
// `name = value, name = value`
mlir::ParseResult parse_fields(mlir::AsmParser& parser, mlir::NamedAttrList& fields);

// Reads `#dialect<kind CASE>` and the structures that bear on a program's meaning; all else is a unit.
mlir::Attribute parse_dialect_attribute(mlir::AsmParser& parser);

}  // namespace lazuli::stablehlo
