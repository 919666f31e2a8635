#pragma once

#include <mlir/IR/BuiltinOps.h>

#include "lazuli/lowering/mlir/emit_values.h"

namespace lazuli::lowering {

// What a kernel's code is given.
struct KernelInputs {
  std::vector<mlir::Value> arguments;
  SymbolValues symbols;
  mlir::Value scratch;
  mlir::Value first_task;
  mlir::Value end_task;
};

// Emits the tasks at the end of the builder's block.
void emit_tasks(mlir::OpBuilder& builder, const plan::Workspace& workspace, const plan::Kernel& kernel,
                const KernelInputs& inputs);

// Defines the kernel as a KernelFunction. Its `arguments` are 8-byte words: the buffers, then the symbols.
void define_kernel(mlir::ModuleOp module, const plan::Plan& plan, int number);
std::string kernel_name(int number);

// Declares a function without results, unless the module has it already.
mlir::FlatSymbolRefAttr declare_function(mlir::OpBuilder& builder, llvm::StringRef name,
                                         mlir::TypeRange parameters);
void call_function(mlir::OpBuilder& builder, llvm::StringRef name, mlir::ValueRange arguments);
// Adds a function to the module, and moves the builder into it.
mlir::Block* define_function(mlir::OpBuilder& builder, mlir::ModuleOp module, llvm::StringRef name,
                             mlir::TypeRange parameters, mlir::TypeRange results = {});

// The address of 8-byte word `number`.
mlir::Value word_at(mlir::OpBuilder& builder, mlir::Value pointer, int64_t number);
mlir::Value integer(mlir::OpBuilder& builder, int64_t value);

}  // namespace lazuli::lowering
