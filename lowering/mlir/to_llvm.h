// From MLIR to LLVM IR. The conversions' headers are slow to compile, so only to_llvm.cc includes them.
#pragma once

#include <absl/status/statusor.h>

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace mlir {
class MLIRContext;
class ModuleOp;
}  // namespace mlir

namespace lazuli::lowering {

// An MLIR context with the dialects of emit.h loaded, and their conversions. One thread uses it at a time.
class Translator {
 public:
  Translator();
  ~Translator();

  mlir::MLIRContext& context();

  absl::Status verify(mlir::ModuleOp module);
  // Converts `module` to the LLVM dialect in place, then translates it.
  absl::StatusOr<std::unique_ptr<llvm::Module>> translate(mlir::ModuleOp module,
                                                          llvm::LLVMContext& llvm_context);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lazuli::lowering
