// The JSON header of a .safetensors file.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lazuli/runtime/array.h"

namespace lazuli::lazy {

struct SafetensorsHeader {
  // The limit of the format's own library.
  static constexpr uint64_t kMaxBytes = 100'000'000;

  struct Entry {
    std::string name;
    DType dtype;
    Ints sizes;
    int64_t begin;  // In bytes, from the end of the header.
    int64_t end;
  };

  std::vector<Entry> entries;
  std::map<std::string, std::string> metadata;
};

// Checks that the entries have the bytes that their types need, and together cover the data exactly once.
absl::StatusOr<SafetensorsHeader> parse_safetensors_header(std::string_view text, int64_t data_bytes);
absl::StatusOr<std::string> print_safetensors_header(const SafetensorsHeader& header);

}  // namespace lazuli::lazy
