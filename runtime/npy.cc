#include "lazuli/runtime/npy.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "lazuli/runtime/file.h"
#include "lazuli/runtime/npy_header.h"
#include "lazuli/runtime/status.h"

namespace lazuli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kDataAlignment = 64;
constexpr uint32_t kMaxHeaderBytes = 1 << 20;

absl::Status truncated(const std::string& part, double bytes, int64_t found) {
  return invalid("it is truncated: %s needs %.0f bytes, and %d are there", part, bytes, found);
}

absl::Status read_exactly(const File& file, void* destination, int64_t bytes, const std::string& part) {
  LAZULI_ASSIGN_OR_RETURN(const int64_t found, file.read(destination, bytes));
  return found == bytes ? absl::OkStatus() : truncated(part, bytes, found);
}

absl::Status check_magic(const File& file) {
  std::string magic(kMagic.size(), '\0');
  LAZULI_ASSIGN_OR_RETURN(const int64_t found, file.read(magic.data(), std::ssize(magic)));
  if (magic == kMagic) return absl::OkStatus();
  if (found == 0) return invalid("it is empty");
  if (magic.starts_with("PK")) {
    return invalid("it is an archive, such as .npz or .pt; save each array by itself with numpy.save");
  }
  return invalid("it is not a .npy file; write it with numpy.save");
}

absl::StatusOr<NpyHeader> read_header(const File& file) {
  LAZULI_RETURN_IF_ERROR(check_magic(file));
  uint8_t version[2];
  LAZULI_RETURN_IF_ERROR(read_exactly(file, version, 2, "the version"));
  if (version[0] < 1 || version[0] > 3) {
    return invalid("it has .npy version %d.%d, and Lazuli reads 1 to 3", version[0], version[1]);
  }
  uint32_t length = 0;
  LAZULI_RETURN_IF_ERROR(read_exactly(file, &length, version[0] == 1 ? 2 : 4, "the header's length"));
  if (length > kMaxHeaderBytes)
    return invalid("its header has %d bytes; the limit is %d", length, kMaxHeaderBytes);
  std::string text(length, '\0');
  LAZULI_RETURN_IF_ERROR(read_exactly(file, text.data(), length, "the header"));
  return parse_npy_header(text);
}

void reverse_element_bytes(const Array& array) {
  const int width = byte_width(array.dtype);
  std::byte* const end = array.buffer.data() + array.byte_count();
  for (std::byte* element = array.buffer.data(); element != end; element += width) {
    std::reverse(element, element + width);
  }
}

absl::StatusOr<Array> to_row_major(const Array& column_major) {
  const Ints& sizes = column_major.sizes;
  LAZULI_ASSIGN_OR_RETURN(Array result, Array::allocate(column_major.dtype, sizes));
  const int width = byte_width(result.dtype);
  Ints source_strides = {width};
  for (const int64_t size : sizes) source_strides.push_back(source_strides.back() * size);

  Ints index(sizes.size(), 0);
  int64_t source = 0;
  const int64_t bytes = result.byte_count();
  for (int64_t target = 0; target < bytes; target += width) {
    std::memcpy(result.buffer.data() + target, column_major.buffer.data() + source, width);
    for (int64_t dim = std::ssize(sizes) - 1; dim >= 0; --dim) {
      source += source_strides[dim];
      if (++index[dim] < sizes[dim]) break;
      source -= source_strides[dim + 1];
      index[dim] = 0;
    }
  }
  return result;
}

// A damaged header must not take the memory that it claims. A pipe's length shows only as it is read.
absl::Status check_length(const File& file, const NpyHeader& header) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode)) return absl::OkStatus();
  const int64_t found = status.st_size - lseek(file.descriptor(), 0, SEEK_CUR);
  double bytes = byte_width(header.dtype);
  for (const int64_t size : header.sizes) bytes *= size;
  return bytes > found ? truncated(Array{header.dtype, header.sizes}.type_string(), bytes, found)
                       : absl::OkStatus();
}

absl::StatusOr<Array> read_array(const File& file) {
  LAZULI_ASSIGN_OR_RETURN(const NpyHeader header, read_header(file));
  LAZULI_RETURN_IF_ERROR(check_length(file, header));
  LAZULI_ASSIGN_OR_RETURN(Array array, Array::allocate(header.dtype, header.sizes));
  LAZULI_RETURN_IF_ERROR(read_exactly(file, array.buffer.data(), array.byte_count(), array.type_string()));
  if (header.is_big_endian) reverse_element_bytes(array);
  if (array.dtype == kBool) {
    // NumPy takes any byte but 0 as true, and compiled code only 1.
    for (uint8_t& element : array.elements<uint8_t>()) element = element != 0;
  }
  if (header.is_column_major) return to_row_major(array);
  return array;
}

}  // namespace

absl::StatusOr<Array> read_npy(const std::string& path) {
  LAZULI_ASSIGN_OR_RETURN(const File file, File::open(path, O_RDONLY));
  absl::StatusOr<Array> array = read_array(file);
  // The system's errors name the path already.
  if (array.ok() || absl::IsFailedPrecondition(array.status())) return array;
  return absl::Status(array.status().code(),
                      absl::StrFormat("cannot read %s: %s", path, array.status().message()));
}

absl::Status write_npy(const std::string& path, const Array& array) {
  FileSet files;
  LAZULI_RETURN_IF_ERROR(add_npy(files, path, array));
  return files.commit();
}

absl::Status add_npy(FileSet& files, const std::string& path, const Array& array) {
  if (array.sizes.size() > NpyHeader::kMaxRank) {
    return invalid("cannot write %s: NumPy allows %d dims, not %d", path, NpyHeader::kMaxRank,
                   array.sizes.size());
  }
  constexpr size_t kPrefixBytes = kMagic.size() + 4;
  std::string header = print_npy_header(array.dtype, array.sizes);
  header.append(kDataAlignment - 1 - (kPrefixBytes + header.size()) % kDataAlignment, ' ');
  header += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(header.size() & 0xff),
                                          static_cast<char>(header.size() >> 8)};
  const std::string_view data(reinterpret_cast<const char*>(array.buffer.data()), array.byte_count());
  return files.add(path, {kMagic, version_and_length, header, data});
}

}  // namespace lazuli
