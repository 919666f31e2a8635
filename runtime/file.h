// Whole files, with errors that name the path and the cause.
#pragma once

#include <absl/status/statusor.h>
#include <absl/types/span.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lazuli/runtime/staging_folder.h"

namespace lazuli {

// An open file, which may be a pipe.
class File {
 public:
  // With the flags and the mode of open(2).
  static absl::StatusOr<File> open(std::string path, int flags, mode_t mode = 0666);
  File(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  // Returns how many bytes it read, which is fewer than `count` only at the end of the file.
  absl::StatusOr<int64_t> read(void* destination, int64_t count) const;
  absl::StatusOr<std::string> read_rest() const;
  absl::Status write(std::string_view bytes) const;

 private:
  friend class FileSet;

  File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

  std::string path_;
  int descriptor_;
};

absl::StatusOr<std::string> read_file(const std::string& path);

// With kToDisk, a power failure too leaves the old file or the whole new one.
enum class Flush : uint8_t { kNone, kToDisk };

// The parts of a file, one after another.
using Pieces = absl::Span<const std::string_view>;

// Files that replace their old versions together. An error changes none of them, and a reader never sees a
// part of one. A process that is killed in commit() may leave some missing, but never old beside new ones.
class FileSet {
 public:
  explicit FileSet(Flush flush = Flush::kNone) : flush_(flush) {}

  // It follows links and keeps a file's mode. A pipe or a device is written at once.
  absl::Status add(const std::string& path, Pieces pieces);
  // A file that only this user can read, in place of whatever has the name.
  absl::Status add_private(const std::string& path, Pieces pieces) { return stage(path, path, pieces, 0600); }
  absl::Status commit();

 private:
  struct Staged {
    std::string name;  // As the caller gave it.
    std::string target;
    std::string new_file;
    std::string old_file;  // Where the old one waits during the commit.
  };

  absl::Status stage(const std::string& name, const std::string& target, Pieces pieces,
                     std::optional<mode_t> mode);

  Flush flush_;
  std::map<std::string, std::unique_ptr<StagingFolder>> folders_;  // By their parents.
  std::vector<Staged> files_;
};

// A set of one, so a reader always sees the old file or the new one.
absl::Status write_file(const std::string& path, Pieces pieces, Flush flush = Flush::kNone);

// With its missing parents. It may exist already.
absl::Status create_folder(const std::string& path, mode_t mode = 0777);

}  // namespace lazuli
