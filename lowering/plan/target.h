#pragma once

#include <cstdint>
#include <string>

namespace lazuli::plan {

// The CPU that code is made for.
struct Target {
  std::string triple;
  std::string cpu;
  std::string features;  // As LLVM lists them: "+avx2,+fma".
  int vector_bytes = 32;
  int vector_registers = 16;
  // The data caches of one core.
  int64_t l1_bytes = 32 * 1024;
  int64_t l2_bytes = 512 * 1024;

  bool is_x86() const { return triple.starts_with("x86"); }
  bool has_fma() const { return !is_x86() || vector_bytes > 16; }
  friend bool operator==(const Target&, const Target&) = default;
};

}  // namespace lazuli::plan
