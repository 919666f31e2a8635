// A file is the header's length as a little-endian u64, the header, and the tensors' row-major bytes.
#include "lazuli/compiler/lazy/safetensors.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "lazuli/compiler/lazy/core/host_data.h"
#include "lazuli/compiler/lazy/exchange/foreign.h"
#include "lazuli/compiler/lazy/exchange/safetensors_header.h"
#include "lazuli/runtime/file.h"
#include "lazuli/runtime/status.h"

namespace lazuli {

using namespace lazy;

namespace {

constexpr const char* kLoad = "load_safetensors";
constexpr const char* kSave = "save_safetensors";
constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr size_t kSavedDataAlignment = 64;

struct MappedFile {
  std::shared_ptr<const void> mapping;
  std::string_view bytes;
};

absl::StatusOr<MappedFile> map_file(const File& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode))
    return invalid("it is not a regular file");
  const size_t size = status.st_size;
  if (size < kLengthBytes) return invalid("it has only %d bytes", size);
  // Writable, though private, so that a DLPack consumer that writes neither crashes nor changes the file.
  void* const start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.descriptor(), 0);
  if (start == MAP_FAILED) return absl::ErrnoToStatus(errno, "it cannot be mapped");
  return MappedFile{.mapping = {start, [size](void* mapped) { munmap(mapped, size); }},
                    .bytes = {static_cast<const char*>(start), size}};
}

absl::StatusOr<std::string_view> header_text_of(std::string_view bytes) {
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  const uint64_t rest = bytes.size() - kLengthBytes;
  if (length <= std::min(rest, SafetensorsHeader::kMaxBytes)) return bytes.substr(kLengthBytes, length);
  if (bytes.starts_with("version https://git-lfs"))
    return invalid("it is a Git LFS pointer; run `git lfs pull`");
  if (bytes.starts_with("PK\3\4"))
    return invalid("it is a zip archive, such as .pt or .npz, not safetensors");
  if (length > SafetensorsHeader::kMaxBytes) {
    return invalid("it is damaged or not safetensors: its header claims %d bytes, and the limit is %d",
                   length, SafetensorsHeader::kMaxBytes);
  }
  return invalid("it is truncated: its header needs %d bytes, and %d are there", length, rest);
}

struct Checkpoint {
  std::shared_ptr<const void> mapping;
  SafetensorsHeader header;
  std::string_view data;
};

absl::StatusOr<Checkpoint> read_checkpoint(const File& file) {
  LAZULI_ASSIGN_OR_RETURN(const MappedFile mapped, map_file(file));
  LAZULI_ASSIGN_OR_RETURN(const std::string_view text, header_text_of(mapped.bytes));
  const std::string_view data = mapped.bytes.substr(kLengthBytes + text.size());
  LAZULI_ASSIGN_OR_RETURN(SafetensorsHeader header, parse_safetensors_header(text, std::ssize(data)));
  return Checkpoint{mapped.mapping, std::move(header), data};
}

Checkpoint open_checkpoint(const std::string& path) {
  // Opening a pipe must not wait for a writer.
  const File file = value_or_fail(kLoad, File::open(path, O_RDONLY | O_NONBLOCK));
  absl::StatusOr<Checkpoint> checkpoint = read_checkpoint(file);
  if (!checkpoint.ok()) fail("%s: cannot read %s: %s", kLoad, path, checkpoint.status().message());
  return *std::move(checkpoint);
}

absl::Status write_checkpoint(const std::string& path, const SafetensorsHeader& header,
                              std::span<const Array> arrays) {
  LAZULI_ASSIGN_OR_RETURN(std::string text, print_safetensors_header(header));
  text.append(-(kLengthBytes + text.size()) % kSavedDataAlignment, ' ');
  const uint64_t length = text.size();
  if (length > SafetensorsHeader::kMaxBytes) {
    return invalid("the header would have %d bytes, and the limit is %d", length,
                   SafetensorsHeader::kMaxBytes);
  }
  std::vector<std::string_view> pieces = {{reinterpret_cast<const char*>(&length), kLengthBytes}, text};
  for (const Array& array : arrays) {
    pieces.emplace_back(reinterpret_cast<const char*>(array.buffer.data()), array.byte_count());
  }
  return write_file(path, pieces, Flush::kToDisk);
}

}  // namespace

std::map<std::string, Tensor> load_safetensors(const std::string& path) {
  const Checkpoint checkpoint = open_checkpoint(path);
  std::map<std::string, Tensor> tensors;
  for (const SafetensorsHeader::Entry& entry : checkpoint.header.entries) {
    const ForeignElements elements{checkpoint.data.data() + entry.begin, entry.dtype, entry.sizes};
    tensors.emplace(entry.name, read_in_place(kLoad, elements, checkpoint.mapping).tensor);
  }
  return tensors;
}

std::map<std::string, std::string> load_safetensors_metadata(const std::string& path) {
  return open_checkpoint(path).header.metadata;
}

void save_safetensors(const std::string& path, const std::map<std::string, Tensor>& tensors,
                      const std::map<std::string, std::string>& metadata) {
  SafetensorsHeader header{.metadata = metadata};
  std::vector<Tensor> values;
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.defined()) fail("%s: the tensor '%s' is undefined", kSave, name);
    header.entries.push_back({.name = name, .dtype = tensor.dtype()});
    values.push_back(tensor);
  }
  eval(values);

  // The format allows no padding between tensors, so wide elements go first to keep all aligned.
  std::ranges::stable_sort(header.entries, std::greater(),
                           [](const auto& entry) { return byte_width(entry.dtype); });
  std::vector<Array> arrays;
  int64_t offset = 0;
  for (SafetensorsHeader::Entry& entry : header.entries) {
    const Array& array = arrays.emplace_back(transient_array(kSave, tensors.at(entry.name)));
    entry.sizes = array.sizes;
    entry.begin = offset;
    offset += array.byte_count();
    entry.end = offset;
  }
  if (const absl::Status status = write_checkpoint(path, header, arrays); !status.ok()) {
    fail("%s: %s", kSave, status.message());
  }
}

}  // namespace lazuli
