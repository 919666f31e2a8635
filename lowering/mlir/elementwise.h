// Elementwise ops on values in registers. A value is a scalar or a 1-D vector of 2 to 64 lanes, a power
// of two. Idle lanes hold arbitrary values, and no op may trap on them.
#pragma once

#include <mlir/IR/Builders.h>

#include "lazuli/ir/op.h"
#include "lazuli/lowering/plan/target.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli::lowering {

// In registers a bool is i1, and f16 and bf16 are f32 values that they can represent.
mlir::Type register_type(mlir::Builder& builder, DType dtype);
// In memory a bool is i8, and f16 and bf16 are i16.
mlir::Type storage_type(mlir::Builder& builder, DType dtype);

mlir::Value from_storage(mlir::OpBuilder& builder, DType dtype, mlir::Value stored);
mlir::Value to_storage(mlir::OpBuilder& builder, DType dtype, mlir::Value value);

// A scalar if `lanes` is 1.
mlir::Value emit_constant(mlir::OpBuilder& builder, Scalar value, int lanes);

// The operands have equal lanes. `operand_dtype` is that of the last one. Library routines get declared
// in the module around the builder's insertion point.
mlir::Value emit_elementwise(mlir::OpBuilder& builder, const plan::Target& target, ir::Op op,
                             DType operand_dtype, DType result_dtype, llvm::ArrayRef<mlir::Value> operands);

}  // namespace lazuli::lowering
