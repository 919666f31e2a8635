#include "lazuli/lowering/mlir/backend.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

#include "lazuli/lowering/mlir/instruction_order.h"
#include "lazuli/runtime/status.h"

namespace lazuli::lowering {
namespace {

constexpr char kPipeline[] =
    "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm)";
constexpr int kLoopAlignment = 32;

// A process pays for setting up other architectures only if it asks for one.
absl::StatusOr<const llvm::Target*> find_architecture(const llvm::Triple& triple) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  std::string error;
  if (const llvm::Target* known = llvm::TargetRegistry::lookupTarget(triple, error)) return known;
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
  if (const llvm::Target* known = llvm::TargetRegistry::lookupTarget(triple, error)) return known;
  return invalid("this build of LLVM cannot generate code for %s: %s", triple.str(), error);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> Backend::make(const plan::Target& target) {
  const llvm::Triple triple(target.triple);
  LAZULI_ASSIGN_OR_RETURN(const llvm::Target* architecture, find_architecture(triple));
  // The target's CPU would bring all its instruction sets, so it only tunes the code.
  const char* const baseline = target.is_x86() ? "x86-64" : "generic";

  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  options.LoopAlignment = kLoopAlignment;
  std::unique_ptr<Backend> backend(new Backend);
  backend->target_ = target;
  backend->machine_.reset(architecture->createTargetMachine(triple, baseline, target.features, options,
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
    function.addFnAttr("tune-cpu", target_.cpu);
    // Else a spilled vector may straddle two cache lines.
    function.addFnAttr(
        llvm::Attribute::getWithStackAlignment(module.getContext(), llvm::Align(target_.vector_bytes)));
    // SSE4A's shuffles have no AVX form, and each stalls the AVX code around it.
    if (target_.is_x86())
      function.addFnAttr("target-features", machine_->getTargetFeatureString().str() + ",-sse4a");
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
    const InstructionOrder order(module, target_.vector_bytes);
    passes.run(module);
  }
  return std::string(bytes);
}

}  // namespace lazuli::lowering
