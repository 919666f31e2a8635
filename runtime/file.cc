#include "lazuli/runtime/file.h"

#include <absl/strings/str_format.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>

#include "lazuli/runtime/status.h"

namespace lazuli {
namespace {

namespace fs = std::filesystem;

// Protobuf and MLIR stop here too, and an endless device must not fill the memory.
constexpr int64_t kMaxWholeFileBytes = int64_t{2} << 30;

absl::Status system_error(const char* action, const std::string& path, int error = errno) {
  return absl::ErrnoToStatus(error, absl::StrFormat("cannot %s %s", action, path));
}

// The system would cut it there, and so take it for another file's.
absl::Status check_path(const std::string& path) {
  if (path.find('\0') == std::string::npos) return absl::OkStatus();
  return invalid("the path that starts with '%s' holds a NUL byte", path.c_str());
}

absl::Status write_pieces(const File& file, Pieces pieces) {
  for (const std::string_view piece : pieces) LAZULI_RETURN_IF_ERROR(file.write(piece));
  return absl::OkStatus();
}

// Writing past `ulimit -f` would end the process with a signal.
bool exceeds_size_limit(int descriptor, size_t more_bytes) {
  rlimit limit{};
  struct stat status{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
         fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
         status.st_size + more_bytes > limit.rlim_cur;
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

// It stops at a link in /proc, as behind /dev/stdout, which stands for an open file and not for its name.
fs::path follow_links(fs::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMaxLinks && fs::is_symlink(path, error); ++links) {
    if (fs::canonical(folder_of(path), error).string().starts_with("/proc/")) break;
    path = folder_of(path) / fs::read_symlink(path, error);
  }
  return path;
}

}  // namespace

absl::StatusOr<File> File::open(std::string path, int flags, mode_t mode) {
  LAZULI_RETURN_IF_ERROR(check_path(path));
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
  if (exceeds_size_limit(descriptor_, bytes.size())) return system_error("write", path_, EFBIG);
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

absl::Status FileSet::add(const std::string& path, Pieces pieces) {
  LAZULI_RETURN_IF_ERROR(check_path(path));
  const std::string target = follow_links(path);
  struct stat status{};
  if (lstat(target.c_str(), &status) != 0) return stage(path, target, pieces, std::nullopt);
  if (S_ISREG(status.st_mode)) return stage(path, target, pieces, status.st_mode & 0777);
  LAZULI_ASSIGN_OR_RETURN(const File file, File::open(path, O_WRONLY | O_TRUNC));
  return write_pieces(file, pieces);
}

absl::Status FileSet::stage(const std::string& name, const std::string& target, Pieces pieces,
                            std::optional<mode_t> mode) {
  std::unique_ptr<StagingFolder>& folder = folders_[folder_of(target)];
  std::error_code error;
  if (folder == nullptr) folder = StagingFolder::make(folder_of(target), error);
  if (folder == nullptr) return system_error("write", name, error.value());

  Staged staged{name, target, folder->new_path(), folder->new_path()};
  File file(name,
            open(staged.new_file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode.value_or(0666)));
  if (file.descriptor() < 0) return system_error("write", name);
  // For the bits that the umask took. Some file systems have no modes.
  if (mode) fchmod(file.descriptor(), *mode);
  LAZULI_RETURN_IF_ERROR(write_pieces(file, pieces));
  // A network file system may report a full disk only at the close.
  if ((flush_ == Flush::kToDisk && fsync(file.descriptor()) != 0) ||
      close(std::exchange(file.descriptor_, -1)) != 0)
    return system_error("write", name);
  files_.push_back(std::move(staged));
  return absl::OkStatus();
}

absl::Status FileSet::commit() {
  std::vector<std::pair<const char*, const char*>> moves;
  moves.reserve(2 * files_.size());
  const auto move = [&](const std::string& from, const std::string& to) {
    const bool has_moved = rename(from.c_str(), to.c_str()) == 0;
    if (has_moved) moves.emplace_back(from.c_str(), to.c_str());
    return has_moved;
  };
  const auto undo = [&](const Staged& file) {
    const int error = errno;
    for (; !moves.empty(); moves.pop_back()) rename(moves.back().second, moves.back().first);
    return system_error("write", file.name, error);
  };
  for (const Staged& file : files_) {
    if (files_.size() > 1 && !move(file.target, file.old_file) && errno != ENOENT) return undo(file);
  }
  for (const Staged& file : files_) {
    if (!move(file.new_file, file.target)) return undo(file);
  }
  files_.clear();
  folders_.clear();
  return absl::OkStatus();
}

absl::Status write_file(const std::string& path, Pieces pieces, Flush flush) {
  FileSet files(flush);
  LAZULI_RETURN_IF_ERROR(files.add(path, pieces));
  return files.commit();
}

absl::Status create_folder(const std::string& path, mode_t mode) {
  LAZULI_RETURN_IF_ERROR(check_path(path));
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
