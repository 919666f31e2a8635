#include "lazuli/runtime/file.h"

#include <absl/strings/str_format.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <utility>

#include "lazuli/runtime/status.h"

namespace lazuli {
namespace {

namespace fs = std::filesystem;

// Protobuf and MLIR stop here too, and an endless device must not fill the memory.
constexpr int64_t kMaxWholeFileBytes = int64_t{2} << 30;

absl::Status system_error(const char* action, const std::string& path) {
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrFormat("cannot %s %s", action, path));
}

absl::Status write_pieces(const File& file, absl::Span<const std::string_view> pieces) {
  for (const std::string_view piece : pieces) LAZULI_RETURN_IF_ERROR(file.write(piece));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<File> File::open(std::string path, int flags, mode_t mode) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor < 0) return system_error("open", path);
  return File(std::move(path), descriptor);
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::StatusOr<int64_t> File::read(void* destination, int64_t count) const {
  int64_t done = 0;
  while (done < count) {
    const ssize_t step = ::read(descriptor_, static_cast<char*>(destination) + done, count - done);
    if (step == 0) break;
    if (step < 0 && errno != EINTR) return system_error("read", path_);
    if (step > 0) done += step;
  }
  return done;
}

absl::StatusOr<std::string> File::read_rest() const {
  std::string bytes;
  if (struct stat status{}; fstat(descriptor_, &status) == 0 && status.st_size < kMaxWholeFileBytes)
    bytes.reserve(status.st_size);
  char block[1 << 16];
  while (std::ssize(bytes) < kMaxWholeFileBytes) {
    LAZULI_ASSIGN_OR_RETURN(const int64_t count, read(block, sizeof(block)));
    bytes.append(block, count);
    if (count < std::ssize(block)) return bytes;
  }
  return absl::ResourceExhaustedError(absl::StrFormat("cannot read %s: it has 2 GiB or more", path_));
}

absl::Status File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t step = ::write(descriptor_, bytes.data(), bytes.size());
    if (step < 0 && errno != EINTR) return system_error("write", path_);
    if (step > 0) bytes.remove_prefix(step);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> read_file(const std::string& path) {
  LAZULI_ASSIGN_OR_RETURN(const File file, File::open(path, O_RDONLY));
  return file.read_rest();
}

absl::Status replace_file(const std::string& path, absl::Span<const std::string_view> pieces, mode_t mode,
                          Flush flush) {
  const std::string temporary = absl::StrFormat("%s.%08x.tmp", path, std::random_device()());
  const absl::StatusOr<File> file = File::open(temporary, O_WRONLY | O_CREAT | O_EXCL, mode);
  if (!file.ok()) return system_error("write", path);
  absl::Status status = write_pieces(*file, pieces);
  if (status.ok() && flush == Flush::kToDisk && fsync(file->descriptor()) != 0)
    status = system_error("write", path);
  if (status.ok() && rename(temporary.c_str(), path.c_str()) != 0) status = system_error("write", path);
  if (!status.ok()) unlink(temporary.c_str());
  return status;
}

absl::Status write_file(const std::string& path, absl::Span<const std::string_view> pieces, Flush flush) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return replace_file(path, pieces, 0666, flush);
  if (S_ISREG(status.st_mode)) return replace_file(path, pieces, status.st_mode & 0777, flush);
  LAZULI_ASSIGN_OR_RETURN(const File file, File::open(path, O_WRONLY | O_CREAT | O_TRUNC));
  return write_pieces(file, pieces);
}

absl::Status create_folder(const std::string& path, mode_t mode) {
  fs::path prefix;
  for (const fs::path& part : fs::path(path)) {
    prefix /= part;
    if (mkdir(prefix.c_str(), mode) != 0 && errno != EEXIST) return system_error("create the folder", path);
  }
  std::error_code error;
  if (!fs::is_directory(path, error))
    return invalid("cannot create the folder '%s': it names no folder", path);
  return absl::OkStatus();
}

}  // namespace lazuli
