#pragma once

namespace lazuli {

inline constexpr int kMaxThreads = 1024;

// How many threads a kernel may use: LAZULI_THREADS, or else usable_cpus() of machine.h.
int thread_count();
// For the runs that start later. The count is clamped to [1, kMaxThreads]. Results do not depend on it.
void set_thread_count(int count);
// Starts the threads now, which the first kernel that uses them would otherwise do.
void start_threads();

}  // namespace lazuli
