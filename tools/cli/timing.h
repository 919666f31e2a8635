#pragma once

#include <chrono>
#include <cmath>
#include <vector>

namespace lazuli::cli {

inline constexpr int kMinSamples = 3;

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

inline double median(const std::vector<double>& sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

// For reports.
inline double rounded(double value) { return std::round(value * 1000) / 1000; }

}  // namespace lazuli::cli
