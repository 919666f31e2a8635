#include "lazuli/compiler/driver/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "generated/cache_entry.pb.h"
#include "lazuli/compiler/driver/key_hash.h"
#include "lazuli/runtime/file.h"
#include "lazuli/runtime/status.h"

namespace lazuli::driver {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kPrivateFile = 0600;
constexpr mode_t kPrivateFolder = 0700;
constexpr int64_t kBlockBytes = 4096;
// Well below what protobuf can hold.
constexpr int64_t kMaxEntryBytes = int64_t{1} << 30;
constexpr size_t kHashDigits = 16;
constexpr char kExtension[] = ".lazuli-cache";
// It has a byte for each block that entries take, so that a store need not list the folder to know its size.
constexpr char kUsageFile[] = "lazuli-usage";

int64_t blocks_of(int64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

// The folder may hold the user's files too.
bool is_cache_file(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kHashDigits &&
         name.substr(kHashDigits).starts_with(kExtension);
}

absl::StatusOr<File> open_private(const std::string& path, int flags) {
  LAZULI_ASSIGN_OR_RETURN(File file, File::open(path, flags | O_NOFOLLOW | O_NONBLOCK, kPrivateFile));
  struct stat status{};
  const bool is_private = fstat(file.descriptor(), &status) == 0 && S_ISREG(status.st_mode) &&
                          status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  if (!is_private) return absl::PermissionDeniedError(path + " is not a file that only this user can write");
  return file;
}

proto::CacheEntry to_entry(const CompiledProgram& program) {
  proto::CacheEntry entry;
  for (const std::string& object : program.objects) entry.add_objects(object);
  for (const int input : program.info.reused_inputs) entry.add_reused_inputs(input);
  for (const ProgramInfo::Check& check : program.info.checks) {
    proto::CacheEntry::Check& saved = *entry.add_checks();
    saved.set_message(check.message);
    for (const int input : check.overwritten_inputs) saved.add_overwritten_inputs(input);
  }
  entry.set_kernel_count(program.info.kernel_count);
  return entry;
}

template <typename Field>
auto to_vector(const Field& field) {
  return std::vector<typename Field::value_type>(field.begin(), field.end());
}

CompiledProgram to_program(const proto::CacheEntry& entry) {
  // Naming every field makes a new one an error here, and so keeps it from being left out of the cache.
  CompiledProgram program{.objects = to_vector(entry.objects())};
  auto& [reused_inputs, checks, kernel_count] = program.info;
  reused_inputs = to_vector(entry.reused_inputs());
  for (const proto::CacheEntry::Check& check : entry.checks()) {
    checks.push_back({check.message(), to_vector(check.overwritten_inputs())});
  }
  kernel_count = entry.kernel_count();
  return program;
}

std::optional<proto::CacheEntry> read_entry(const File& file) {
  const absl::StatusOr<std::string> bytes = file.read_rest();
  proto::SealedEntry sealed;
  proto::CacheEntry entry;
  const bool is_whole = bytes.ok() && sealed.ParseFromString(*bytes) &&
                        checksum(sealed.entry()) == sealed.checksum() &&
                        entry.ParseFromString(sealed.entry());
  return is_whole ? std::optional(std::move(entry)) : std::nullopt;
}

}  // namespace

std::optional<CompiledProgram> DiskCache::find(const std::string& key) const {
  const absl::StatusOr<File> file = open_private(path_of(key), O_RDONLY);
  if (!file.ok()) return std::nullopt;
  const std::optional<proto::CacheEntry> entry = read_entry(*file);
  if (!entry || entry->producer() != producer_ || entry->key() != key) return std::nullopt;
  futimens(file->descriptor(), nullptr);
  return to_program(*entry);
}

absl::Status DiskCache::store(const std::string& key, const CompiledProgram& program) const {
  proto::CacheEntry entry = to_entry(program);
  entry.set_producer(producer_);
  entry.set_key(key);
  if (static_cast<int64_t>(entry.ByteSizeLong()) > std::min(max_bytes_ / 2, kMaxEntryBytes)) {
    return absl::ResourceExhaustedError("the program would take over half of the cache");
  }
  proto::SealedEntry sealed;
  sealed.set_entry(entry.SerializeAsString());
  sealed.set_checksum(checksum(sealed.entry()));
  const std::string bytes = sealed.SerializeAsString();

  LAZULI_RETURN_IF_ERROR(create_folder(folder_, kPrivateFolder));
  FileSet files;
  LAZULI_RETURN_IF_ERROR(files.add_private(path_of(key), {bytes}));
  LAZULI_RETURN_IF_ERROR(files.commit());
  return account_for(std::ssize(bytes));
}

std::string DiskCache::path_of(const std::string& key) const {
  return absl::StrFormat("%s/%0*x%s", folder_, kHashDigits, hash_key(key) ^ hash_key(producer_), kExtension);
}

absl::Status DiskCache::account_for(int64_t bytes) const {
  const absl::StatusOr<File> usage = open_private(folder_ + "/" + kUsageFile, O_WRONLY | O_CREAT | O_APPEND);
  const bool is_counted = usage.ok() && usage->write(std::string(blocks_of(bytes), '.')).ok();
  if (is_counted) {
    const int64_t blocks = lseek(usage->descriptor(), 0, SEEK_END);
    const bool count_is_new = blocks == blocks_of(bytes);
    if (!count_is_new && blocks <= max_bytes_ / kBlockBytes) return absl::OkStatus();
  }
  const int64_t remaining = trim();
  if (is_counted && ftruncate(usage->descriptor(), blocks_of(remaining)) == 0) return absl::OkStatus();
  return absl::UnavailableError(absl::StrFormat("cannot update %s/%s", folder_, kUsageFile));
}

int64_t DiskCache::trim() const {
  struct Item {
    fs::file_time_type used_at;
    int64_t bytes;
    fs::path path;
  };
  std::vector<Item> items;
  int64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator file(folder_, error), end; file != end; file.increment(error)) {
    if (!is_cache_file(file->path().filename().string())) continue;
    const auto size = static_cast<int64_t>(file->file_size(error));
    if (error) continue;
    items.push_back({file->last_write_time(error), blocks_of(size) * kBlockBytes, file->path()});
    total += items.back().bytes;
  }
  // Going well below the bound leaves room for many stores before the next listing.
  std::ranges::sort(items, {}, &Item::used_at);
  for (const Item& item : items) {
    if (total <= max_bytes_ / 4 * 3) break;
    fs::remove(item.path, error);
    total -= item.bytes;
  }
  return total;
}

}  // namespace lazuli::driver
