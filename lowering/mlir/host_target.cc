#include <absl/strings/str_join.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>

#include "lazuli/lowering/mlir/object.h"

namespace lazuli::lowering {
namespace {

plan::Target detect_host() {
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  std::vector<std::string> flags;
  for (const auto& feature : features) flags.push_back((feature.second ? "+" : "-") + feature.first().str());
  std::ranges::sort(flags);  // The list is part of cache keys.

  plan::Target target{.triple = llvm::sys::getProcessTriple(),
                      .cpu = llvm::sys::getHostCPUName().str(),
                      .features = absl::StrJoin(flags, ","),
                      .vector_bytes = 16,
                      .vector_registers = 32};
  if (!target.is_x86()) return target;
  const auto has = [&](llvm::StringRef name) { return features.lookup(name); };
  if (has("avx512f") && has("avx512vl") && has("avx512bw") && has("avx512dq")) {
    target.vector_bytes = 64;
  } else {
    target.vector_bytes = has("avx2") && has("fma") ? 32 : 16;
    target.vector_registers = 16;
  }
  return target;
}

}  // namespace

const plan::Target& host_target() {
  static const plan::Target target = detect_host();
  return target;
}

}  // namespace lazuli::lowering
