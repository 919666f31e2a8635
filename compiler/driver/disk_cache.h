#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>
#include <string>

#include "lazuli/compiler/driver/pipeline.h"

namespace lazuli::driver {

// Compiled programs in a folder, a file for each, which any number of processes may share without locks.
class DiskCache {
 public:
  // Only entries of the same `producer` are accepted.
  DiskCache(std::string folder, int64_t max_bytes, std::string producer)
      : folder_(std::move(folder)), max_bytes_(max_bytes), producer_(std::move(producer)) {}

  // Anything wrong with an entry makes it a miss. So does a file that another user could have written: an
  // entry is code that will run.
  std::optional<CompiledProgram> find(const std::string& key) const;
  // When the folder grows past its bound, this removes the entries that were used longest ago.
  absl::Status store(const std::string& key, const CompiledProgram& program) const;

 private:
  std::string path_of(const std::string& key) const;
  absl::Status account_for(int64_t bytes) const;
  // Returns the bytes that remain.
  int64_t trim() const;

  std::string folder_;
  int64_t max_bytes_;
  std::string producer_;
};

}  // namespace lazuli::driver
