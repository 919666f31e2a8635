// MLIR's types and attributes as those of module.h.
#pragma once

#include <absl/status/statusor.h>
#include <mlir/IR/BuiltinAttributeInterfaces.h>

#include "lazuli/compiler/stablehlo/module.h"

namespace lazuli::stablehlo {

std::optional<DType> dtype_of(mlir::Type type);
ValueType value_type_of(mlir::Type root);
// Entries nearer to the top win over those of the same name further in.
Attributes flatten(mlir::Attribute root);
// A scalar if all elements are equal.
absl::StatusOr<Array> literal_of(mlir::ElementsAttr value, DType dtype);

// As MLIR prints them, unless they are too large for a message.
std::string text_of(mlir::Type type);
std::string text_of(mlir::Attribute attribute);

}  // namespace lazuli::stablehlo
