#include "lazuli/lowering/mlir/to_llvm.h"

#include <llvm/IR/Module.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h>
#include <mlir/Conversion/LLVMCommon/TypeConverter.h>
#include <mlir/Conversion/MathToLLVM/MathToLLVM.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Conversion/UBToLLVM/UBToLLVM.h>
#include <mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/Dialect/Vector/Transforms/LoweringPatterns.h>
#include <mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>
#include <mlir/Transforms/DialectConversion.h>

#include <string>
#include <utility>

namespace lazuli::lowering {
namespace {

mlir::FrozenRewritePatternSet conversion_patterns(mlir::MLIRContext& context,
                                                  const mlir::LLVMTypeConverter& types) {
  mlir::RewritePatternSet patterns(&context);
  mlir::populateSCFToControlFlowConversionPatterns(patterns);
  mlir::vector::populateVectorStepLoweringPatterns(patterns);
  mlir::vector::populateVectorInsertExtractStridedSliceTransforms(patterns);
  mlir::populateVectorToLLVMConversionPatterns(types, patterns);
  mlir::populateMathToLLVMConversionPatterns(types, patterns);
  mlir::arith::populateArithToLLVMConversionPatterns(types, patterns);
  mlir::cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  mlir::populateFuncToLLVMConversionPatterns(types, patterns);
  mlir::ub::populateUBToLLVMConversionPatterns(types, patterns);
  return patterns;
}

}  // namespace

struct Translator::State {
  State() {
    context.loadDialect<mlir::arith::ArithDialect, mlir::cf::ControlFlowDialect, mlir::func::FuncDialect,
                        mlir::LLVM::LLVMDialect, mlir::math::MathDialect, mlir::scf::SCFDialect,
                        mlir::vector::VectorDialect>();
    mlir::registerBuiltinDialectTranslation(context);
    mlir::registerLLVMDialectTranslation(context);
    context.getDiagEngine().registerHandler([this](mlir::Diagnostic& diagnostic) {
      diagnostics += "\n" + diagnostic.str();
      for (const mlir::Diagnostic& note : diagnostic.getNotes()) diagnostics += "\n" + note.str();
    });
    patterns = conversion_patterns(context, types.emplace(&context));
    target.addLegalDialect<mlir::LLVM::LLVMDialect>();
    target.addLegalOp<mlir::ModuleOp>();
  }

  absl::Status failure(const std::string& what) {
    return absl::InternalError("the generated MLIR " + what + ":" + std::exchange(diagnostics, ""));
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::ConversionTarget target{context};
  std::optional<mlir::LLVMTypeConverter> types;
  mlir::FrozenRewritePatternSet patterns;
  std::string diagnostics;
};

Translator::Translator() : state_(std::make_unique<State>()) {}
Translator::~Translator() = default;

mlir::MLIRContext& Translator::context() { return state_->context; }

absl::Status Translator::verify(mlir::ModuleOp module) {
  return mlir::failed(mlir::verify(module)) ? state_->failure("is invalid") : absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<llvm::Module>> Translator::translate(mlir::ModuleOp module,
                                                                    llvm::LLVMContext& llvm_context) {
  // One walk converts all the dialects. Folding is left to LLVM, which does it anyway.
  mlir::ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = mlir::DialectConversionFoldingMode::AfterPatterns;
  if (mlir::failed(mlir::applyFullConversion(module, state_->target, state_->patterns, config))) {
    return state_->failure("does not convert to the LLVM dialect");
  }
  auto result = mlir::translateModuleToLLVMIR(module, llvm_context, "lazuli", /*disableVerification=*/true);
  if (!result) return state_->failure("does not translate to LLVM IR");
  return result;
}

}  // namespace lazuli::lowering
