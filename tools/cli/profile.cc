#include "profile.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "lazuli/runtime/kernel_timer.h"
#include "lazuli/runtime/status.h"
#include "machine_limits.h"
#include "timing.h"

namespace lazuli::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int64_t kMaxProfiledRuns = 10'000;
// Smaller sets fit any first-level cache, and larger ones no cache at all.
constexpr double kSmallestWorkingSet = 8 << 10;
constexpr double kLargestWorkingSet = 512 << 20;

struct KernelSamples {
  std::vector<double> seconds;  // Of a call, in each run that made any.
  double calls = 0;             // In a mean run.
};

absl::StatusOr<std::vector<KernelSamples>> sample_kernels(absl::FunctionRef<absl::Status()> call,
                                                          size_t kernels, double seconds) {
  LAZULI_RETURN_IF_ERROR(call());
  take_kernel_times();  // That run was the warm-up.
  std::vector<KernelSamples> samples(kernels);
  int64_t runs = 0;
  for (const Stopwatch total; runs < kMinSamples || (total.seconds() < seconds && runs < kMaxProfiledRuns);
       ++runs) {
    LAZULI_RETURN_IF_ERROR(call());
    const std::vector<KernelTime> times = take_kernel_times();
    for (size_t k = 0; k < times.size(); ++k) {
      if (times[k].calls > 0) samples[k].seconds.push_back(times[k].seconds / times[k].calls);
      samples[k].calls += times[k].calls;
    }
  }
  for (KernelSamples& kernel : samples) {
    std::ranges::sort(kernel.seconds);
    kernel.calls /= runs;
  }
  return samples;
}

Access access_of(const plan::KernelWork& work) {
  const double bytes = work.bytes_read + work.bytes_written;
  if (work.bytes_written < bytes / 5) return Access::kRead;
  return work.working_set < 0.75 * bytes ? Access::kUpdateInPlace : Access::kCopy;
}

// Kernels whose working sets are within a factor of about 1.4 share a measurement.
class Bandwidths {
 public:
  absl::StatusOr<double> limit_of(const plan::KernelWork& work) {
    const double bytes = std::clamp(work.working_set, kSmallestWorkingSet, kLargestWorkingSet);
    const int64_t nearest = std::llround(std::exp2(std::round(2 * std::log2(bytes)) / 2));
    double& limit = measured_[{access_of(work), nearest}];
    if (limit == 0) {
      LAZULI_ASSIGN_OR_RETURN(limit, measure_bandwidth(access_of(work), nearest));
    }
    return limit;
  }

 private:
  std::map<std::pair<Access, int64_t>, double> measured_;
};

Json rate_kernel(size_t number, const plan::KernelWork& work, const KernelSamples& samples, double peak_flops,
                 double bandwidth) {
  const double seconds = std::max(median(samples.seconds), 1e-9);
  const double bytes = work.bytes_read + work.bytes_written;
  // A vector holds half as many f64.
  const double flops_limit = work.flops > 0 ? peak_flops / (1 + work.f64_flops / work.flops) : peak_flops;
  return {{"kernel", number},
          {"us", rounded(seconds * samples.calls * 1e6)},
          {"calls", rounded(samples.calls)},
          {"flops", std::llround(work.flops)},
          {"bytes", std::llround(bytes)},
          {"working_set_bytes", std::llround(work.working_set)},
          {"gflop_per_s", rounded(work.flops / seconds / 1e9)},
          {"limit_gflop_per_s", rounded(flops_limit / 1e9)},
          {"gb_per_s", rounded(bytes / seconds / 1e9)},
          {"limit_gb_per_s", rounded(bandwidth / 1e9)},
          {"share_of_limit", rounded(std::max(work.flops / flops_limit, bytes / bandwidth) / seconds)},
          {"loops", work.loops},
          {"ops", work.ops}};
}

}  // namespace

absl::StatusOr<Json> profile_kernels(absl::FunctionRef<absl::Status()> call,
                                     std::span<const plan::KernelWork> work, double seconds) {
  LAZULI_ASSIGN_OR_RETURN(const std::vector<KernelSamples> samples,
                          sample_kernels(call, work.size(), seconds));
  const double peak_flops = measure_peak_flops();
  Bandwidths bandwidths;
  std::vector<Json> kernels;
  for (size_t k = 0; k < work.size(); ++k) {
    if (samples[k].seconds.empty()) continue;
    LAZULI_ASSIGN_OR_RETURN(const double bandwidth, bandwidths.limit_of(work[k]));
    kernels.push_back(rate_kernel(k, work[k], samples[k], peak_flops, bandwidth));
  }
  std::ranges::stable_sort(kernels, std::greater(), [](const Json& row) { return row["us"].get<double>(); });
  return kernels;
}

void print_profile(const Json& profile) {
  absl::PrintF("\n%6s %10s %6s %8s %6s %7s %6s %8s  %s\n", "kernel", "us", "calls", "GFLOP/s", "limit",
               "GB/s", "limit", "of limit", "loops: ops");
  for (const Json& row : profile) {
    const auto field = [&](const char* name) { return row[name].get<double>(); };
    absl::PrintF("%6.0f %10.2f %6g %8.1f %6.0f %7.1f %6.0f %7.0f%%  %s: %s\n", field("kernel"), field("us"),
                 field("calls"), field("gflop_per_s"), field("limit_gflop_per_s"), field("gb_per_s"),
                 field("limit_gb_per_s"), 100 * field("share_of_limit"), row["loops"].get<std::string>(),
                 absl::StrJoin(row["ops"].get<std::vector<std::string>>(), " "));
  }
}

}  // namespace lazuli::cli
