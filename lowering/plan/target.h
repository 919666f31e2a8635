#pragma once

#include <cstdint>
#include <string>

namespace lazuli::plan {

// The CPU that code is made for.
struct Target {
  std::string triple;
  std::string cpu;       // What the code is tuned for.
  std::string features;  // All that it may use beyond the architecture's baseline, as "+avx2,+fma".
  int vector_bytes = 32;
  int vector_registers = 16;
  // The data caches of one core.
  int64_t l1_bytes = 32 * 1024;
  int64_t l2_bytes = 512 * 1024;

  bool is_x86() const { return triple.starts_with("x86"); }
  bool has(const std::string& feature) const {
    return (features + ",").find("+" + feature + ",") != std::string::npos;
  }
  bool has_fma() const { return !is_x86() || has("fma"); }
  bool has_masked_loads(int element_bytes) const {
    return is_x86() && vector_bytes >= (element_bytes >= 4 ? 32 : 64);
  }
  friend bool operator==(const Target&, const Target&) = default;
};

}  // namespace lazuli::plan
