#include "lazuli/runtime/machine.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>
#include <thread>
#include <vector>

namespace lazuli {
namespace {

std::vector<std::string> split(std::istream&& stream, char separator) {
  std::vector<std::string> parts;
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

// Version 2 has one hierarchy for all controllers, and lists none.
bool lists_controller(const std::string& list, const std::string& controller) {
  return ("," + list + ",").find("," + controller + ",") != std::string::npos;
}

// From the lines "ID:CONTROLLERS:PATH".
std::optional<std::string> own_group(const std::string& root, const std::string& controller) {
  for (const std::string& line : split(std::ifstream(root + "/proc/self/cgroup"), '\n')) {
    const std::vector<std::string> fields = split(std::istringstream(line), ':');
    if (fields.size() >= 3 && lists_controller(fields[1], controller))
      return line.substr(fields[0].size() + fields[1].size() + 2);
  }
  return std::nullopt;
}

// The folders of the process's group and of its visible ancestors. An empty controller means version 2.
std::vector<std::string> group_folders(const std::string& root, const std::string& controller) {
  const std::optional<std::string> group = own_group(root, controller);
  if (!group) return {};
  std::vector<std::string> folders;
  // "ID PARENT DEVICE TOP POINT OPTIONS [TAGS...] - TYPE SOURCE CONTROLLERS"
  for (const std::string& line : split(std::ifstream(root + "/proc/self/mountinfo"), '\n')) {
    const std::vector<std::string> fields = split(std::istringstream(line), ' ');
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    const bool has_controller = controller.empty()
                                    ? type == "cgroup2"
                                    : type == "cgroup" && lists_controller(fields.back(), controller);
    // A container may see only the part of the hierarchy below some top.
    const std::string top = fields[3] == "/" ? "" : fields[3];
    if (!has_controller || !(*group + "/").starts_with(top + "/")) continue;
    std::string folder = root + fields[4];
    for (const std::string& name : split(std::istringstream(group->substr(top.size()) + "/"), '/'))
      folders.push_back(folder += name + "/");
  }
  return folders;
}

// "max", -1 and a missing file all mean no limit.
int64_t limit_in(const std::string& path) {
  int64_t limit = 0;
  return std::ifstream(path) >> limit && limit > 0 ? limit : INT64_MAX;
}

int64_t cpus_of(int64_t quota, int64_t period) {
  return quota == INT64_MAX || period == INT64_MAX ? INT64_MAX : (quota - 1) / period + 1;
}

const ContainerLimits& container_limits() {
  static const ContainerLimits limits = read_container_limits();
  return limits;
}

int64_t memory_and_swap() {
  struct sysinfo info{};
  if (sysinfo(&info) != 0) return INT64_MAX;
  const int64_t unit = info.mem_unit;
  return std::min(static_cast<int64_t>(info.totalram) * unit, container_limits().memory_bytes) +
         static_cast<int64_t>(info.totalswap) * unit;
}

}  // namespace

ContainerLimits read_container_limits(const std::string& root) {
  ContainerLimits limits;
  for (const std::string& folder : group_folders(root, "")) {
    int64_t quota = 0;
    int64_t period = 0;
    if (std::ifstream(folder + "cpu.max") >> quota >> period && period > 0)
      limits.cpus = std::min(limits.cpus, cpus_of(quota, period));
    limits.memory_bytes = std::min(limits.memory_bytes, limit_in(folder + "memory.max"));
  }
  for (const std::string& folder : group_folders(root, "cpu")) {
    limits.cpus = std::min(
        limits.cpus, cpus_of(limit_in(folder + "cpu.cfs_quota_us"), limit_in(folder + "cpu.cfs_period_us")));
  }
  for (const std::string& folder : group_folders(root, "memory"))
    limits.memory_bytes = std::min(limits.memory_bytes, limit_in(folder + "memory.limit_in_bytes"));
  return limits;
}

int64_t usable_cpus() {
  cpu_set_t mask;
  const bool has_mask = sched_getaffinity(0, sizeof(mask), &mask) == 0;
  const int64_t cpus = has_mask ? CPU_COUNT(&mask) : std::thread::hardware_concurrency();
  return std::max<int64_t>(std::min(cpus, container_limits().cpus), 1);
}

int64_t memory_limit() {
  static const int64_t machine_bytes = memory_and_swap();
  rlim_t bytes = machine_bytes;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) bytes = std::min(bytes, limit.rlim_cur);
  }
  return static_cast<int64_t>(bytes);
}

bool can_map(int64_t bytes) {
  void* const mapping =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return mapping != MAP_FAILED && munmap(mapping, bytes) == 0;
}

}  // namespace lazuli
