// Teaches MLIR's parser the short forms of StableHLO, CHLO and Shardy, without their libraries. The ops stay
// unregistered, and their attributes become builtin ones: strings for enums, and dictionaries for structures.
#pragma once

namespace mlir {
class MLIRContext;
}

namespace lazuli::stablehlo {

void load_dialects(mlir::MLIRContext& context);

}  // namespace lazuli::stablehlo
