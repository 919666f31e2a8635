// Inputs and clocks for the benchmarks that are built on both libraries.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "backend.h"

inline std::mt19937 generator(0);

// Uniform in [-1, 1].
inline lz::Tensor noise(const std::vector<int64_t>& shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(generator() % 2'000'001) / 1e6F - 1;
  return lz::tensor(values).view(shape);
}

inline lz::Tensor indices(int64_t count, int64_t bound) {
  std::vector<int64_t> values(count);
  for (int64_t& value : values) value = static_cast<int64_t>(generator() % bound);
  return lz::tensor(values);
}

inline double microseconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

inline double median_microseconds(double seconds, const std::function<void()>& work) {
  std::vector<double> times;
  for (double spent = 0; times.size() < 3 || (spent < seconds * 1e6 && times.size() < 5000);)
    spent += times.emplace_back(microseconds_of(work));
  std::ranges::sort(times);
  return times[times.size() / 2];
}
