#pragma once

#include <mlir/IR/OpImplementation.h>

namespace lazuli::stablehlo {

// Reads the short form of an op, after its name, and gives its attributes the names of the generic form.
mlir::ParseResult parse_operation(mlir::OpAsmParser& parser, mlir::OperationState& state);

}  // namespace lazuli::stablehlo
