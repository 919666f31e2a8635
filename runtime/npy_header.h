// The text at the start of a .npy file, a Python dictionary such as
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "lazuli/runtime/array.h"

namespace lazuli {

struct NpyHeader {
  static constexpr int kMaxRank = 64;

  DType dtype = kFloat32;
  Ints sizes;
  bool is_big_endian = false;
  bool is_column_major = false;
};

absl::StatusOr<NpyHeader> parse_npy_header(std::string_view text);
// For little-endian, row-major data.
std::string print_npy_header(DType dtype, const Ints& sizes);

}  // namespace lazuli
