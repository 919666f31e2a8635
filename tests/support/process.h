// What this process uses, limits on it, and its environment.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <string>

namespace lazuli::test {

inline constexpr int64_t kMiB = 1 << 20;

struct Footprint {
  static Footprint now() {
    Footprint used;
    std::ifstream("/proc/self/statm") >> used.mapped_bytes >> used.resident_bytes;
    used.mapped_bytes *= getpagesize();
    used.resident_bytes *= getpagesize();
    std::ifstream maps("/proc/self/maps");
    used.mappings = std::count(std::istreambuf_iterator(maps), {}, '\n');
    used.descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    return used;
  }

  int64_t mapped_bytes = 0;
  int64_t resident_bytes = 0;
  int64_t mappings = 0;
  int64_t descriptors = 0;
};

// As `ulimit`, while it exists. Child processes inherit it.
class ScopedLimit {
 public:
  using Resource = decltype(RLIMIT_AS);

  ScopedLimit(Resource resource, int64_t value) : resource_(resource) {
    getrlimit(resource, &before_);
    const rlimit lowered{static_cast<rlim_t>(value), before_.rlim_max};
    setrlimit(resource, &lowered);
  }
  ScopedLimit(const ScopedLimit&) = delete;
  ~ScopedLimit() { setrlimit(resource_, &before_); }

  static ScopedLimit of_spare_memory(int64_t bytes) {
    return {RLIMIT_AS, Footprint::now().mapped_bytes + bytes};
  }

 private:
  Resource resource_;
  rlimit before_{};
};

// Sets an environment variable, while it exists.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ~ScopedVariable() {
    if (before_) {
      setenv(name_, before_->c_str(), 1);
    } else {
      unsetenv(name_);
    }
  }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace lazuli::test
