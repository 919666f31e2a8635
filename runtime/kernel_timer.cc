#include "lazuli/runtime/kernel_timer.h"

#include <chrono>
#include <utility>

namespace lazuli {
namespace {

thread_local std::chrono::steady_clock::time_point kernel_began;
thread_local std::vector<KernelTime> kernel_times;

}  // namespace

std::vector<KernelTime> take_kernel_times() { return std::exchange(kernel_times, {}); }

void lazuli_begin_kernel() { kernel_began = std::chrono::steady_clock::now(); }

void lazuli_end_kernel(int64_t number) {
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - kernel_began;
  if (number >= std::ssize(kernel_times)) kernel_times.resize(number + 1);
  ++kernel_times[number].calls;
  kernel_times[number].seconds += taken.count();
}

}  // namespace lazuli
