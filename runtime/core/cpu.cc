#include "lazuli/runtime/cpu.h"

namespace lazuli {
namespace {

CpuFeatures detect_features() {
  CpuFeatures features = 0;
#ifdef __x86_64__
  __builtin_cpu_init();
#define LAZULI_SUPPORTS(name) __builtin_cpu_supports(name) != 0,
  const bool supported[] = {LAZULI_X86_FEATURES(LAZULI_SUPPORTS)};
#undef LAZULI_SUPPORTS
  for (int bit = 0; const bool is_supported : supported) features |= CpuFeatures{is_supported} << bit++;
#endif
  return features;
}

}  // namespace

CpuFeatures host_features() {
  static const CpuFeatures features = detect_features();
  return features;
}

}  // namespace lazuli
