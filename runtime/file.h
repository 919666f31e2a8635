// Whole files, with errors that name the path and the cause.
#pragma once

#include <absl/status/statusor.h>
#include <absl/types/span.h>
#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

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
  File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

  std::string path_;
  int descriptor_;
};

absl::StatusOr<std::string> read_file(const std::string& path);

// With kToDisk, a power failure too leaves the old file or the whole new one.
enum class Flush : uint8_t { kNone, kToDisk };

// Writes the pieces one after another. A reader sees the old file or the whole new one, never a part.
absl::Status replace_file(const std::string& path, absl::Span<const std::string_view> pieces, mode_t mode,
                          Flush flush = Flush::kNone);
// The same, except that it writes through a link, and into a pipe or a device.
absl::Status write_file(const std::string& path, absl::Span<const std::string_view> pieces,
                        Flush flush = Flush::kNone);

// With its missing parents. It may exist already.
absl::Status create_folder(const std::string& path, mode_t mode = 0777);

}  // namespace lazuli
