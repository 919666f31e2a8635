#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>

#include "lazuli/compiler/driver/stage.h"

namespace lazuli {

// docs/caches.md gives the environment variable of each option.
struct CompileOptions {
  bool interpret = false;  // Run the reference interpreter instead of machine code.
  bool explain = false;    // Say on standard error why each compile happens.
  Stages dump;
  std::string dump_folder;   // Empty: dump to standard error. Otherwise, with no stage named, dump all.
  std::string cache_folder;  // Empty: no disk cache.
  int64_t cache_bytes = int64_t{1} << 30;
  std::string target;    // x86_64 or aarch64. Empty: this machine's.
  std::string cpu;       // sse2, avx2, avx512, neon or LLVM's name. Empty: this one, or the target's oldest.
  int vector_bytes = 0;  // 16, 32 or 64: plan for these vectors, whatever the CPU has. 0: for its own.

  static absl::StatusOr<CompileOptions> from_environment();

  bool dumps() const { return !dump.empty() || !dump_folder.empty(); }
};

}  // namespace lazuli
