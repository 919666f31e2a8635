#include "lazuli/lowering/mlir/object.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "lazuli/lowering/mlir/emit.h"
#include "lazuli/lowering/mlir/module_compiler.h"

namespace lazuli::lowering {

absl::StatusOr<Objects> compile_plan(const plan::Plan& plan, const plan::Target& target, Listings listings) {
  const int count = module_count(plan);
  std::vector<absl::StatusOr<Objects>> results(count);
  std::atomic<int> next = 0;
  const auto compile_remaining = [&] {
    for (int number = next++; number < count; number = next++) {
      const auto source = [&](mlir::MLIRContext& context) { return emit_module(plan, number, context); };
      results[number] = compile_module(source, target, listings);
    }
  };
  // These are not the runtime's threads, which running programs need. The default launch policy falls back
  // to this thread if no other can start.
  std::vector<std::future<void>> workers;
  for (int i = 1; i < std::min(count, compile_thread_count()); ++i)
    workers.push_back(std::async(compile_remaining));
  compile_remaining();
  for (std::future<void>& worker : workers) worker.get();

  Objects all;
  for (absl::StatusOr<Objects>& result : results) {
    if (!result.ok()) return result.status();
    all.files.push_back(std::move(result->files.front()));
    all.mlir += result->mlir;
    all.llvm += result->llvm;
    all.assembly += result->assembly;
  }
  return all;
}

}  // namespace lazuli::lowering
