#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

namespace lazuli::aot {

// A new temporary folder that only this user can enter. It is removed with all that it holds.
class PrivateFolder {
 public:
  static absl::StatusOr<std::unique_ptr<PrivateFolder>> make();
  PrivateFolder(const PrivateFolder&) = delete;
  ~PrivateFolder();

  // An absolute path, which no program can take for a flag.
  std::string path_of(const std::string& name) const { return path_ + "/" + name; }

 private:
  explicit PrivateFolder(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace lazuli::aot
