// The instruction sets that compiled code may use, and those that this CPU has.
#pragma once

#include <cstdint>

namespace lazuli {

// Those of x86-64-v4, by LLVM's names. Code uses no others, so that a model can test for all that it needs.
// AArch64 code uses only what every such CPU has.
#define LAZULI_X86_FEATURES(X) \
  X("sse3")                    \
  X("ssse3")                   \
  X("sse4.1")                  \
  X("sse4.2")                  \
  X("popcnt")                  \
  X("avx")                     \
  X("avx2")                    \
  X("fma")                     \
  X("f16c")                    \
  X("bmi")                     \
  X("bmi2") X("lzcnt") X("movbe") X("avx512f") X("avx512vl") X("avx512bw") X("avx512dq") X("avx512cd")

#define LAZULI_LIST_ITEM(name) name,
inline constexpr const char* kCpuFeatures[] = {LAZULI_X86_FEATURES(LAZULI_LIST_ITEM)};
#undef LAZULI_LIST_ITEM

// Bit i stands for kCpuFeatures[i]. Exported models hold such a set, so new features go last.
using CpuFeatures = uint64_t;

// What both the CPU and the operating system support.
CpuFeatures host_features();

}  // namespace lazuli
