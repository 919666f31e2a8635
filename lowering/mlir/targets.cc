#include "lazuli/lowering/mlir/targets.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/AArch64TargetParser.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/TargetParser/X86TargetParser.h>
#include <unistd.h>

#include "lazuli/runtime/status.h"

namespace lazuli::lowering {
namespace {

// `has` is asked for each name of kCpuFeatures.
CpuFeatures features_where(absl::FunctionRef<bool(const char*)> has) {
  CpuFeatures features = 0;
  for (int bit = 0; const char* name : kCpuFeatures) features |= CpuFeatures{has(name)} << bit++;
  return features;
}

std::vector<std::string> names_of(CpuFeatures features, const char* prefix) {
  std::vector<std::string> names;
  for (int bit = 0; const char* name : kCpuFeatures) {
    if ((features >> bit++ & 1) != 0) names.push_back(absl::StrCat(prefix, name));
  }
  return names;
}

void set_vector_bytes(plan::Target& target, int bytes) {
  target.vector_bytes = bytes;
  target.vector_registers = target.is_x86() && bytes < 64 ? 16 : 32;
}

plan::Target make_target(const llvm::Triple& triple, std::string cpu, CpuFeatures features) {
  plan::Target target{
      .triple = triple.str(), .cpu = std::move(cpu), .features = absl::StrJoin(names_of(features, "+"), ",")};
  set_vector_bytes(target, register_bytes(target));
  return target;
}

plan::Target detect_host() {
  plan::Target target = make_target(llvm::Triple(llvm::sys::getProcessTriple()),
                                    llvm::sys::getHostCPUName().str(), host_features());
  if (const int64_t bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) target.l1_bytes = bytes;
  if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.l2_bytes = bytes;
  return target;
}

absl::StatusOr<llvm::Triple> parse_architecture(const std::string& name) {
  if (name.empty()) return llvm::Triple(host_target().triple);
  const llvm::Triple given(llvm::Triple::normalize(name == "x86-64" ? "x86_64" : name));
  const bool is_known = given.getArch() == llvm::Triple::x86_64 || given.getArch() == llvm::Triple::aarch64;
  const bool is_bare = given.getOSName().empty() && given.getVendorName().empty();
  const bool has_64_bit_pointers = !given.isX32() && given.getEnvironment() != llvm::Triple::GNUILP32;
  if (!is_known || !(is_bare || given.isOSLinux()) || !has_64_bit_pointers)
    return invalid("unknown target '%s'; the targets are x86_64, aarch64 and their 64-bit Linux triples",
                   name);
  return llvm::Triple(llvm::Triple::getArchTypeName(given.getArch()), "unknown", "linux", "gnu");
}

absl::StatusOr<plan::Target> x86_target(const llvm::Triple& triple, const std::string& cpu) {
  std::string name = cpu;
  if (cpu.empty() || cpu == "sse2") name = "x86-64";
  if (cpu == "avx2") name = "x86-64-v3";
  if (cpu == "avx512" || cpu == "avx-512") name = "x86-64-v4";
  if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) == llvm::X86::CK_None) {
    return invalid("unknown CPU '%s' for x86_64; give native, sse2, avx2, avx512, or LLVM's name, as znver3",
                   cpu);
  }
  llvm::SmallVector<llvm::StringRef> listed;
  llvm::X86::getFeaturesForCPU(name, listed);
  llvm::StringMap<bool> features;
  for (const llvm::StringRef feature : listed) {
    features[feature] = true;
    llvm::X86::updateImpliedFeatures(feature, /*Enabled=*/true, features);
  }
  return make_target(triple, name,
                     features_where([&](const char* feature) { return features.lookup(feature); }));
}

absl::StatusOr<plan::Target> aarch64_target(const llvm::Triple& triple, const std::string& cpu) {
  const std::string name = cpu.empty() || cpu == "neon" ? "generic" : cpu;
  if (!llvm::AArch64::parseCpu(name))
    return invalid("unknown CPU '%s' for aarch64; give neon, or LLVM's name, as cortex-a72", cpu);
  return make_target(triple, name, 0);
}

bool is_host_architecture(const llvm::Triple& triple) {
  return triple.getArch() == llvm::Triple(host_target().triple).getArch();
}

}  // namespace

const plan::Target& host_target() {
  // Never destroyed, since static objects and other threads may evaluate at exit.
  static const plan::Target& target = *new plan::Target(detect_host());
  return target;
}

absl::StatusOr<plan::Target> find_target(const std::string& architecture, const std::string& cpu) {
  LAZULI_ASSIGN_OR_RETURN(const llvm::Triple triple, parse_architecture(architecture));
  if (is_host_architecture(triple) && (cpu.empty() || cpu == "native")) return host_target();
  if (cpu == "native") return invalid("the CPU 'native' is this machine's, which is no %s", architecture);
  return triple.isX86() ? x86_target(triple, cpu) : aarch64_target(triple, cpu);
}

absl::StatusOr<plan::Target> with_vector_bytes(plan::Target target, int bytes) {
  if (bytes != 16 && bytes != 32 && bytes != 64)
    return invalid("vectors have 16, 32 or 64 bytes, not %d", bytes);
  set_vector_bytes(target, bytes);
  return target;
}

int register_bytes(const plan::Target& target) {
  if (target.has("avx512f") && target.has("avx512vl") && target.has("avx512bw") && target.has("avx512dq"))
    return 64;
  return target.has("avx2") && target.has("fma") ? 32 : 16;
}

CpuFeatures features_of(const plan::Target& target) {
  return features_where([&](const char* name) { return target.has(name); });
}

bool has_host_architecture(const plan::Target& target) {
  return is_host_architecture(llvm::Triple(target.triple));
}

absl::Status check_runs_on_host(const plan::Target& target) {
  if (!has_host_architecture(target))
    return invalid("this machine cannot run code for %s; export it as an object instead", target.triple);
  const CpuFeatures missing = features_of(target) & ~host_features();
  if (missing == 0) return absl::OkStatus();
  return invalid("this CPU cannot run code for %s, since it lacks %s", target.cpu,
                 absl::StrJoin(names_of(missing, ""), " "));
}

}  // namespace lazuli::lowering
