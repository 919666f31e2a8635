// This file is always optimized, and may contract a * b + c.
#include "machine_limits.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "lazuli/runtime/buffer.h"
#include "lazuli/runtime/call.h"
#include "lazuli/runtime/threads.h"
#include "timing.h"

namespace lazuli::cli {
namespace {

// Enough independent FMAs to hide their latency, and few enough for 16 registers.
constexpr int kChains = 12;
constexpr int64_t kFmaTurns = 100'000;
constexpr int64_t kStreamUnit = 256;  // Bytes; a whole number of vectors of any width.
constexpr int64_t kBytesPerTrial = 8 << 20;
constexpr int kFewestTrials = 4;
constexpr double kSecondsOfTrials = 0.02;

// One thread's part of a measurement.
struct Probe {
  int64_t fma_turns = 0;
  const std::byte* from = nullptr;
  std::byte* to = nullptr;  // Null to read only.
  int64_t bytes = 0;
  int64_t passes = 0;
};

template <int Bytes>
struct Loops {
  using Floats [[gnu::vector_size(Bytes)]] = float;
  using Words [[gnu::vector_size(Bytes), gnu::may_alias]] = uint32_t;
  static constexpr int kVectorsPerUnit = kStreamUnit / Bytes;

  [[gnu::always_inline]] static void multiply_and_add(int64_t turns) {
    volatile float opaque = 0.5;
    const Floats factor = Floats{} + opaque;
    Floats chains[kChains];
    for (Floats& chain : chains) chain = Floats{} + opaque;
    for (int64_t turn = 0; turn < turns; ++turn) {
#pragma GCC unroll kChains
      for (int i = 0; i < kChains; ++i) chains[i] = chains[i] * factor + factor;
    }
    [[maybe_unused]] volatile Floats kept;
    for (const Floats& chain : chains) kept = chain;
  }

  // The accesses are volatile, so that each is made although nothing uses the values.
  [[gnu::always_inline]] static void stream(const Probe& probe) {
    const volatile Words* from = reinterpret_cast<const volatile Words*>(probe.from);
    volatile Words* to = reinterpret_cast<volatile Words*>(probe.to);
    const int64_t vectors = probe.bytes / Bytes;
    for (int64_t first = 0; first < vectors; first += kVectorsPerUnit) {
#pragma GCC unroll 16
      for (int i = 0; i < kVectorsPerUnit; ++i) {
        const Words value = from[first + i];
        if (to != nullptr) to[first + i] = value;
      }
    }
  }

  // Returns the float operations done.
  [[gnu::always_inline]] static int64_t run(const Probe& probe) {
    multiply_and_add(probe.fma_turns);
    for (int64_t pass = 0; pass < probe.passes; ++pass) stream(probe);
    return probe.fma_turns * kChains * 2 * (Bytes / 4);
  }
};

#ifdef __x86_64__
[[gnu::target("avx512f,fma")]] int64_t run_avx512(const Probe& probe) { return Loops<64>::run(probe); }
[[gnu::target("avx2,fma")]] int64_t run_avx2(const Probe& probe) { return Loops<32>::run(probe); }
#endif

int64_t run_widest(const Probe& probe) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return run_avx512(probe);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return run_avx2(probe);
#endif
  return Loops<16>::run(probe);
}

using ThreadBody = absl::FunctionRef<void(int64_t thread)>;

// The seconds of the quickest of several trials, in each of which every thread runs `body`.
double best_time(ThreadBody body) {
  const KernelFunction kernel = [](const void* erased, int64_t begin, int64_t end, std::byte* /*scratch*/) {
    for (int64_t thread = begin; thread < end; ++thread) (*static_cast<const ThreadBody*>(erased))(thread);
  };
  Call call{};
  call.threads = thread_count();
  double best = INFINITY;
  const Stopwatch total;
  for (int trial = 0; trial < kFewestTrials || total.seconds() < kSecondsOfTrials; ++trial) {
    const Stopwatch stopwatch;
    lazuli_parallel_for(&call, kernel, &body, call.threads, /*cycles=*/INT32_MAX);
    best = std::min(best, stopwatch.seconds());
  }
  return best;
}

}  // namespace

double measure_peak_flops() {
  const Probe probe{.fma_turns = kFmaTurns};
  const auto flops = static_cast<double>(run_widest(probe) * thread_count());
  return flops / best_time([&](int64_t /*thread*/) { run_widest(probe); });
}

absl::StatusOr<double> measure_bandwidth(Access access, int64_t working_set) {
  const int64_t arrays = access == Access::kCopy ? 2 : 1;
  const int64_t bytes =
      std::max<int64_t>(working_set / thread_count() / arrays / kStreamUnit, 1) * kStreamUnit;
  const Buffer memory = Buffer::allocate(bytes * arrays * thread_count());
  if (!memory) return absl::ResourceExhaustedError("out of memory for measuring the bandwidth");
  // Pages that were never written would all be the same page of zeros.
  std::memset(memory.data(), 1, memory.size());

  const int64_t passes = std::max<int64_t>(kBytesPerTrial / bytes, 1);
  const double seconds = best_time([&](int64_t thread) {
    std::byte* from = memory.data() + thread * arrays * bytes;
    std::byte* to = access == Access::kRead ? nullptr : from + (arrays - 1) * bytes;
    run_widest({.from = from, .to = to, .bytes = bytes, .passes = passes});
  });
  const int64_t touches = access == Access::kRead ? 1 : 2;
  return static_cast<double>(touches * bytes * passes * thread_count()) / seconds;
}

}  // namespace lazuli::cli
