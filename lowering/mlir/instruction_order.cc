#include "lazuli/lowering/mlir/instruction_order.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace lazuli::lowering {
namespace {

// The CPU overlaps shorter chains by itself.
constexpr int64_t kFewestSteps = 12;
// More vectors than this, taking turns, would spill.
constexpr int kMostVectors = 4;

bool is_mostly_polynomials(const llvm::Function& function, int vector_bytes) {
  int64_t steps = 0;
  int64_t other_fmas = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr || call->getIntrinsicID() != llvm::Intrinsic::fma) continue;
    const llvm::Value* addend = call->getArgOperand(2);
    const bool is_accumulator = llvm::isa<llvm::PHINode>(addend);
    const uint64_t bytes = call->getType()->getPrimitiveSizeInBits() / 8;
    if (is_accumulator || bytes > kMostVectors * vector_bytes) return false;
    ++(llvm::isa<llvm::Constant>(addend) ? steps : other_fmas);
  }
  return steps >= kFewestSteps && steps > other_fmas;
}

}  // namespace

InstructionOrder::InstructionOrder(llvm::Module& module, int vector_bytes)
    : module_(module), previous_(module.getContext().getOptPassGate()) {
  for (const llvm::Function& function : module) {
    if (is_mostly_polynomials(function, vector_bytes))
      unscheduled_.insert("function (" + function.getName().str() + ")");
  }
  module.getContext().setOptPassGate(*this);
}

InstructionOrder::~InstructionOrder() { module_.getContext().setOptPassGate(previous_); }

bool InstructionOrder::shouldRunPass(llvm::StringRef pass, llvm::StringRef function) const {
  return pass != "machine-scheduler" || !unscheduled_.contains(function);
}

}  // namespace lazuli::lowering
