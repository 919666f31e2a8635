// What this process may use of the machine.
#pragma once

#include <cstdint>
#include <string>

namespace lazuli {

// The tightest limits of a process's control groups and their ancestors, of version 1 or 2.
struct ContainerLimits {
  int64_t cpus = INT64_MAX;  // The quota, rounded up.
  int64_t memory_bytes = INT64_MAX;
};

// `root` stands before the paths of /proc and of the groups' mounts.
ContainerLimits read_container_limits(const std::string& root = "");

// The CPUs of the affinity mask, within the container's quota.
int64_t usable_cpus();

// The most bytes that the process could ever hold: the machine's or the container's memory, with the swap,
// within `ulimit -v` and `ulimit -d`.
int64_t memory_limit();

// Whether the system would grant this many more bytes now.
bool can_map(int64_t bytes);

}  // namespace lazuli
