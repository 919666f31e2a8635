// The arithmetic and the memory traffic that a kernel cannot do without, to judge its time by.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lazuli/lowering/plan/planner.h"

namespace lazuli::plan {

// Of one call. Packing, padded lanes and values that tiles compute or load again are not counted.
struct KernelWork {
  double flops = 0;      // Each float op is 1, however costly, and an fma 2. Moves and comparisons are 0.
  double f64_flops = 0;  // Those of them that are in f64.
  // An element counts once, however often it is touched. A thread's scratch does not count.
  double bytes_read = 0;
  double bytes_written = 0;
  double working_set = 0;        // In bytes; less than the sum of the two if it overwrites what it reads.
  std::vector<std::string> ops;  // Each once, operands first.
  std::string loops;             // Of its largest stage, as "128x768", and " over 64" for a reduction.
};

// By kernel number, for these values of the plan's symbols. It adds expressions that the plan does not use.
std::vector<KernelWork> count_work(Plan& plan, std::span<const int64_t> symbols);

}  // namespace lazuli::plan
