// The file readers as the fuzzer sees them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lazuli::fuzz {

using Strings = std::vector<std::string>;

struct Reader {
  std::string_view name;
  // Whether the reader accepts the input. It throws if what was read lacks a property that all results have.
  bool (*check)(std::string_view input);
  // Inputs that it accepts.
  Strings (*seeds)();
  // Words of the format.
  Strings (*dictionary)();
  // Where the input states the length of its header, if it does.
  std::optional<size_t> length_offset;
};

extern const Reader kTextReader;
extern const Reader kStableHloReader;
extern const Reader kSavedGraphReader;
extern const Reader kNpyReader;
extern const Reader kSafetensorsReader;

inline constexpr const Reader* kReaders[] = {&kTextReader, &kStableHloReader, &kSavedGraphReader, &kNpyReader,
                                             &kSafetensorsReader};

}  // namespace lazuli::fuzz
