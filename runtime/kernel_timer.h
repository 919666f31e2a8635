// Times the kernels of code that was compiled for profiling. Other code never comes here.
#pragma once

#include <cstdint>
#include <vector>

namespace lazuli {

struct KernelTime {
  int64_t calls = 0;
  double seconds = 0;  // Of all the calls.
};

// By kernel number, for the programs that this thread has run since it last asked. Kernels past the end of
// the list did not run.
std::vector<KernelTime> take_kernel_times();

// Such code calls these around each kernel.
extern "C" {
void lazuli_begin_kernel();
void lazuli_end_kernel(int64_t number);
}

}  // namespace lazuli
