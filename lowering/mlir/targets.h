// The CPUs that code can be made for. This header shows no LLVM.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "lazuli/lowering/plan/target.h"
#include "lazuli/runtime/cpu.h"

namespace lazuli::lowering {

const plan::Target& host_target();

// `architecture` is x86_64, aarch64 or a Linux triple of either; empty for the host's. `cpu` is native, sse2,
// avx2, avx512, neon or one of LLVM's names; empty for the host's, or for the oldest of another architecture.
absl::StatusOr<plan::Target> find_target(const std::string& architecture, const std::string& cpu);

// The same CPU, planned for as if its vectors had 16, 32 or 64 bytes. LLVM splits those that are too wide.
absl::StatusOr<plan::Target> with_vector_bytes(plan::Target target, int bytes);

// The bytes of the CPU's own vectors.
int register_bytes(const plan::Target& target);

CpuFeatures features_of(const plan::Target& target);
bool has_host_architecture(const plan::Target& target);
// Fails unless this process can run the target's code.
absl::Status check_runs_on_host(const plan::Target& target);

}  // namespace lazuli::lowering
