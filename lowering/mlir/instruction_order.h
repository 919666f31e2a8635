// LLVM's machine scheduler saves registers by finishing one vector's chain of instructions before it starts
// the next. That suits a tile of accumulators, but makes a polynomial wait for each of its steps. A function
// that is mostly long polynomials therefore keeps its order, in which the vectors of an unrolled loop take
// turns.
#pragma once

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/OptBisect.h>

namespace llvm {
class Module;
}

namespace lazuli::lowering {

// Applies to the module's code generation for as long as it lives.
class InstructionOrder : private llvm::OptPassGate {
 public:
  InstructionOrder(llvm::Module& module, int vector_bytes);
  ~InstructionOrder() override;
  InstructionOrder(const InstructionOrder&) = delete;
  InstructionOrder& operator=(const InstructionOrder&) = delete;

 private:
  bool isEnabled() const override { return !unscheduled_.empty(); }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef function) const override;

  llvm::Module& module_;
  llvm::OptPassGate& previous_;
  llvm::StringSet<> unscheduled_;  // Functions, as LLVM describes them to a gate.
};

}  // namespace lazuli::lowering
