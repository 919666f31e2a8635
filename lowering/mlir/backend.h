// From LLVM IR to machine code.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

#include "lazuli/lowering/plan/target.h"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace lazuli::lowering {

// One thread uses it at a time.
class Backend {
 public:
  enum class Format : uint8_t { kObject, kAssembly };

  static absl::StatusOr<std::unique_ptr<Backend>> make(const plan::Target& target);
  ~Backend();

  const plan::Target& target() const { return target_; }

  // Cleans up. The code is already vectorized and unrolled.
  void optimize(llvm::Module& module);
  // Changes the module, which cannot be emitted again.
  absl::StatusOr<std::string> emit(llvm::Module& module, Format format);

 private:
  Backend() = default;

  plan::Target target_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace lazuli::lowering
