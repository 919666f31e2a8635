#include "lazuli/lowering/mlir/module_compiler.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Parser/Parser.h>

#include <algorithm>
#include <mutex>

#include "lazuli/lowering/mlir/backend.h"
#include "lazuli/lowering/mlir/software_fma.h"
#include "lazuli/lowering/mlir/to_llvm.h"
#include "lazuli/runtime/machine.h"
#include "lazuli/runtime/status.h"

namespace lazuli::lowering {
namespace {

#ifdef NDEBUG
constexpr bool kAlwaysVerify = false;
#else
constexpr bool kAlwaysVerify = true;
#endif

// An MLIR context only grows, and keeps every constant. So a toolchain is replaced after this many modules,
// or bytes of objects.
constexpr int kModulesPerToolchain = 256;
constexpr int64_t kBytesPerToolchain = 16 << 20;
// Each thread's toolchain takes megabytes and milliseconds to set up.
constexpr int64_t kMaxCompileThreads = 8;
// Its stack, its heap, which the C library reserves whole, and its work.
constexpr int64_t kAddressSpacePerThread = 256 << 20;

struct Toolchain {
  Translator translator;
  std::unique_ptr<Backend> backend;
  int modules_compiled = 0;
  int64_t bytes_compiled = 0;
};

// The toolchains that no thread is using.
class ToolchainPool {
 public:
  // Never destroyed, since other threads may be compiling at exit.
  static ToolchainPool& instance() {
    static auto* pool = new ToolchainPool;
    return *pool;
  }

  absl::StatusOr<std::unique_ptr<Toolchain>> take(const plan::Target& target) {
    std::unique_ptr<Toolchain> toolchain = take_idle();
    if (!toolchain) toolchain = std::make_unique<Toolchain>();
    if (!toolchain->backend || toolchain->backend->target() != target) {
      LAZULI_ASSIGN_OR_RETURN(toolchain->backend, Backend::make(target));
    }
    return toolchain;
  }

  void give_back(std::unique_ptr<Toolchain> toolchain) {
    if (++toolchain->modules_compiled >= kModulesPerToolchain ||
        toolchain->bytes_compiled >= kBytesPerToolchain)
      return;
    const std::lock_guard lock(mutex_);
    if (std::ssize(idle_) < kMaxCompileThreads) idle_.push_back(std::move(toolchain));
  }

 private:
  std::unique_ptr<Toolchain> take_idle() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Toolchain> toolchain = std::move(idle_.back());
    idle_.pop_back();
    return toolchain;
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Toolchain>> idle_;
};

absl::StatusOr<Objects> compile_with(Toolchain& toolchain, ModuleSource source, Listings listings) {
  Objects result;
  const mlir::OwningOpRef<mlir::ModuleOp> module = source(toolchain.translator.context());
  Backend& backend = *toolchain.backend;
  if (!backend.target().has_fma()) expand_f32_fma(*module);
  if (kAlwaysVerify || listings.mlir) LAZULI_RETURN_IF_ERROR(toolchain.translator.verify(*module));
  if (listings.mlir) llvm::raw_string_ostream(result.mlir) << *module << "\n";

  llvm::LLVMContext llvm_context;
  llvm_context.setDiscardValueNames(true);
  LAZULI_ASSIGN_OR_RETURN(const auto code, toolchain.translator.translate(*module, llvm_context));
  backend.optimize(*code);
  if (listings.llvm) llvm::raw_string_ostream(result.llvm) << *code << "\n";
  if (listings.assembly) {
    LAZULI_ASSIGN_OR_RETURN(result.assembly,
                            backend.emit(*llvm::CloneModule(*code), Backend::Format::kAssembly));
  }
  LAZULI_ASSIGN_OR_RETURN(result.files.emplace_back(), backend.emit(*code, Backend::Format::kObject));
  toolchain.bytes_compiled += std::ssize(result.files.front());
  return result;
}

// A small loop, whose compilation makes LLVM build its tables.
mlir::OwningOpRef<mlir::ModuleOp> warm_up_module(mlir::MLIRContext& context) {
  return mlir::parseSourceString<mlir::ModuleOp>(R"(
    func.func @warm_up(%data: !llvm.ptr, %begin: i64, %end: i64, %step: i64) {
      scf.for %i = %begin to %end step %step : i64 {
        %address = llvm.getelementptr %data[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
        %x = llvm.load %address : !llvm.ptr -> vector<8xf32>
        %y = math.fma %x, %x, %x : vector<8xf32>
        llvm.store %y, %address : vector<8xf32>, !llvm.ptr
      }
      return
    })",
                                                 &context);
}

}  // namespace

absl::StatusOr<Objects> compile_module(ModuleSource source, const plan::Target& target, Listings listings) {
  LAZULI_ASSIGN_OR_RETURN(auto toolchain, ToolchainPool::instance().take(target));
  absl::StatusOr<Objects> result = compile_with(*toolchain, source, listings);
  ToolchainPool::instance().give_back(std::move(toolchain));
  return result;
}

int compile_thread_count() {
  int64_t count = std::min(usable_cpus(), kMaxCompileThreads);
  while (count > 1 && !can_map(count * kAddressSpacePerThread)) --count;
  return static_cast<int>(count);
}

void prepare_code_generator() {
  // A failure here comes again, and is reported, when a program is compiled.
  std::vector<std::unique_ptr<Toolchain>> toolchains;
  while (std::ssize(toolchains) < compile_thread_count()) {
    auto toolchain = ToolchainPool::instance().take(host_target());
    if (!toolchain.ok()) break;
    compile_with(**toolchain, warm_up_module, {}).IgnoreError();
    toolchains.push_back(*std::move(toolchain));
  }
  for (auto& toolchain : toolchains) ToolchainPool::instance().give_back(std::move(toolchain));
}

}  // namespace lazuli::lowering
