#include "lazuli/lowering/mlir/backend.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

#include "lazuli/runtime/status.h"

namespace lazuli::lowering {
namespace {

constexpr char kPipeline[] =
    "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm)";
constexpr int kLoopAlignment = 32;

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> Backend::make(const plan::Target& target) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  const llvm::Triple triple(target.triple);
  std::string error;
  const llvm::Target* architecture = llvm::TargetRegistry::lookupTarget(triple, error);
  if (architecture == nullptr) return invalid("cannot generate code for %s: %s", target.triple, error);

  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  options.LoopAlignment = kLoopAlignment;
  std::unique_ptr<Backend> backend(new Backend);
  backend->target_ = target;
  backend->machine_.reset(architecture->createTargetMachine(triple, target.cpu, target.features, options,
                                                            llvm::Reloc::PIC_, llvm::CodeModel::Small));
  return backend;
}

Backend::~Backend() = default;

void Backend::optimize(llvm::Module& module) {
  module.setTargetTriple(machine_->getTargetTriple());
  module.setDataLayout(machine_->createDataLayout());
  module.setPICLevel(llvm::PICLevel::BigPIC);

  // In this order, so that each is destroyed before those it refers to.
  llvm::LoopAnalysisManager loop_analyses;
  llvm::FunctionAnalysisManager function_analyses;
  llvm::CGSCCAnalysisManager call_graph_analyses;
  llvm::ModuleAnalysisManager module_analyses;
  llvm::PassBuilder builder(machine_.get());
  builder.registerModuleAnalyses(module_analyses);
  builder.registerFunctionAnalyses(function_analyses);
  builder.registerLoopAnalyses(loop_analyses);
  builder.crossRegisterProxies(loop_analyses, function_analyses, call_graph_analyses, module_analyses);
  llvm::FunctionPassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, kPipeline));

  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.setDoesNotThrow();
    function.addFnAttr("prefer-vector-width", std::to_string(8 * target_.vector_bytes));
    passes.run(function, function_analyses);
  }
}

absl::StatusOr<std::string> Backend::emit(llvm::Module& module, Format format) {
  llvm::SmallString<0> bytes;
  {
    llvm::raw_svector_ostream stream(bytes);
    llvm::legacy::PassManager passes;
    const auto type =
        format == Format::kObject ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
    if (machine_->addPassesToEmitFile(passes, stream, nullptr, type)) {
      return invalid("LLVM cannot write code for %s", target_.triple);
    }
    passes.run(module);
  }
  return std::string(bytes);
}

}  // namespace lazuli::lowering
