#pragma once

#include <memory>
#include <string>
#include <system_error>

namespace lazuli {

// A hidden folder for files that are not finished, beside their destinations. It is removed with all that it
// holds. Its owner keeps it locked, so the next writer can tell one that a killed process left, and clear it.
class StagingFolder {
 public:
  // Null on an error.
  static std::unique_ptr<StagingFolder> make(const std::string& parent, std::error_code& error);
  StagingFolder(const StagingFolder&) = delete;
  ~StagingFolder();

  // For one more file.
  std::string new_path() { return path_ + "/" + std::to_string(file_count_++); }

 private:
  StagingFolder(std::string path, int lock) : path_(std::move(path)), lock_(lock) {}

  // Null if another writer or user has it.
  static std::unique_ptr<StagingFolder> claim(const std::string& path, bool is_new, std::error_code& error);
  void remove_files() const;

  std::string path_;
  int lock_;
  int file_count_ = 0;
};

}  // namespace lazuli
