// NumPy's .npy files. bf16 is stored as NumPy stores it: as `V2`, two bytes of no known type.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "lazuli/runtime/array.h"

namespace lazuli {

class FileSet;

// Reads versions 1 to 3, in either element order and either byte order.
absl::StatusOr<Array> read_npy(const std::string& path);
// A reader sees the old file or the whole new one.
absl::Status write_npy(const std::string& path, const Array& array);
absl::Status add_npy(FileSet& files, const std::string& path, const Array& array);

}  // namespace lazuli
