#include "lazuli/compiler/driver/jit.h"

#include <dlfcn.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#include <llvm/Support/MemoryBuffer.h>

#include <mutex>

#include "lazuli/compiler/driver/llvm_access.h"
#include "lazuli/runtime/kernel_timer.h"
#include "lazuli/runtime/status.h"

namespace lazuli::driver {
namespace {

namespace orc = llvm::orc;

// An object's code and its constants each start on a page of their own.
constexpr int64_t kPaddingPerObject = 8 << 10;

absl::Status to_status(llvm::Error error) {
  if (!error) return absl::OkStatus();
  return absl::InternalError("cannot load compiled code: " + llvm::toString(std::move(error)));
}

void* find_host_function(const std::string& name) {
  if (name == "lazuli_parallel_for") return reinterpret_cast<void*>(&lazuli_parallel_for);
  if (name == "lazuli_sort") return reinterpret_cast<void*>(&lazuli_sort);
  if (name == "lazuli_begin_kernel") return reinterpret_cast<void*>(&lazuli_begin_kernel);
  if (name == "lazuli_end_kernel") return reinterpret_cast<void*>(&lazuli_end_kernel);
  if (!is_sleef_function(name)) return dlsym(RTLD_DEFAULT, name.c_str());
  static void* const sleef = dlopen(kSleefLibraryName, RTLD_LAZY);
  return sleef != nullptr ? dlsym(sleef, name.c_str()) : nullptr;
}

// Defines the runtime's routines, the C library's and SLEEF's, as objects ask for them.
class HostFunctions : public orc::DefinitionGenerator {
 public:
  llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/, orc::JITDylib& library,
                            orc::JITDylibLookupFlags /*flags*/, const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& [name, flags] : wanted) {
      if (void* address = find_host_function((*name).str())) {
        found[name] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
      }
    }
    if (found.empty()) return llvm::Error::success();
    return library.define(orc::absoluteSymbols(std::move(found)));
  }
};

class Jit {
 public:
  // Never destroyed, since static objects may own programs.
  static Jit& instance() {
    static auto* const jit = new Jit;
    return *jit;
  }

  absl::StatusOr<LoadedProgramPtr> load(const CompiledProgram& program) {
    auto loaded = std::make_shared<LoadedProgram>();
    loaded->info = program.info;
    // After `loaded`: if linking fails, unloading takes the lock again.
    const std::lock_guard lock(mutex_);
    orc::JITDylib& library = session_.createBareJITDylib("program" + std::to_string(loaded_count_++));
    loaded->code = std::shared_ptr<void>(&library, [this](orc::JITDylib* unused) { unload(*unused); });
    library.addToLinkOrder(host_);
    for (const std::string& object : program.objects) {
      LAZULI_RETURN_IF_ERROR(to_status(linker_.add(library, llvm::MemoryBuffer::getMemBufferCopy(object))));
      loaded->bytes += std::ssize(object) + kPaddingPerObject;
    }
    LAZULI_ASSIGN_OR_RETURN(loaded->entry, find<EntryFunction>(library, kEntryName));
    LAZULI_ASSIGN_OR_RETURN(loaded->sizes, find<SizesFunction>(library, kSizesName));
    return loaded;
  }

 private:
  Jit()
      : session_(llvm::cantFail(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        linker_(session_),
        host_(session_.createBareJITDylib("host")) {
    host_.addGenerator(std::make_unique<HostFunctions>());
  }

  template <typename Function>
  absl::StatusOr<Function> find(orc::JITDylib& library, const char* name) {
    llvm::Expected<orc::ExecutorSymbolDef> symbol = session_.lookup({&library}, name);
    if (!symbol) return to_status(symbol.takeError());
    return symbol->getAddress().toPtr<Function>();
  }

  void unload(orc::JITDylib& library) {
    const LlvmAccess access(0);
    if (!access.status().ok()) return;
    const std::lock_guard lock(mutex_);
    if (llvm::Error error = session_.removeJITDylib(library)) session_.reportError(std::move(error));
    session_.getSymbolStringPool()->clearDeadEntries();
  }

  std::mutex mutex_;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer linker_;
  orc::JITDylib& host_;
  int64_t loaded_count_ = 0;
};

}  // namespace

absl::StatusOr<LoadedProgramPtr> load_program(const CompiledProgram& program) {
  // Each object is copied, and then laid out.
  int64_t bytes = LlvmAccess::kSmallJobBytes / 4;
  for (const std::string& object : program.objects) bytes += 2 * std::ssize(object);
  const LlvmAccess access(bytes);
  LAZULI_RETURN_IF_ERROR(access.status());
  return Jit::instance().load(program);
}

void prepare_loader() { Jit::instance(); }

}  // namespace lazuli::driver
