// What this machine can do on Lazuli's threads, measured by loops that do nothing else. Each takes
// milliseconds.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>

namespace lazuli::cli {

// f32 operations a second, of which an FMA is two.
double measure_peak_flops();

enum class Access : uint8_t { kRead, kCopy, kUpdateInPlace };

// Bytes read and written a second, in repeated passes over this many bytes.
absl::StatusOr<double> measure_bandwidth(Access access, int64_t working_set);

}  // namespace lazuli::cli
