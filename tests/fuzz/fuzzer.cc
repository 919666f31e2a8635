// usage: lazuli_fuzzer --reader=NAME [--prepare=FOLDER | libFuzzer's arguments]
// With --prepare it writes the reader's seeds to FOLDER/corpus and its words to FOLDER/dictionary.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>

#include "lazuli/tests/fuzz/edits.h"
#include "lazuli/tests/fuzz/readers.h"

namespace lazuli::fuzz {
namespace {

const Reader* chosen_reader = nullptr;

std::string flag_value(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return std::string(argument.substr(prefix.size()));
  }
  return "";
}

void prepare(const Reader& reader, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder / "corpus");
  int number = 0;
  for (const std::string& seed : reader.seeds())
    std::ofstream(folder / "corpus" / absl::StrCat("seed", number++), std::ios::binary) << seed;
  std::ofstream dictionary(folder / "dictionary");
  const auto append_escaped = [](std::string* out, char letter) {
    absl::StrAppendFormat(out, "\\x%02x", letter);
  };
  for (const std::string& word : reader.dictionary())
    dictionary << '"' << absl::StrJoin(word, "", append_escaped) << "\"\n";
}

// Takes the edit to be in the header, whose length is little-endian.
void mend_length(std::string& input, size_t offset, int64_t growth) {
  uint16_t length = 0;
  if (input.size() < offset + sizeof(length)) return;
  std::memcpy(&length, input.data() + offset, sizeof(length));
  length += growth;
  std::memcpy(input.data() + offset, &length, sizeof(length));
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t capacity);

extern "C" int LLVMFuzzerInitialize(const int* count, char*** list) {
  const std::span arguments(*list, *count);
  for (const Reader* reader : kReaders) {
    if (reader->name == flag_value(arguments, "--reader=")) chosen_reader = reader;
  }
  if (chosen_reader == nullptr) {
    for (const Reader* reader : kReaders) absl::FPrintF(stderr, "--reader=%s\n", std::string(reader->name));
    absl::FPrintF(stderr, "lazuli_fuzzer: name one of these readers\n");
    std::exit(2);
  }
  if (const std::string folder = flag_value(arguments, "--prepare="); !folder.empty()) {
    prepare(*chosen_reader, folder);
    std::exit(0);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen_reader->check({data, size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t capacity, unsigned seed) {
  static const Strings kDictionary = chosen_reader->dictionary();
  std::string input;
  if (seed % 3 == 0) {
    input.assign(data, LLVMFuzzerMutate(data, size, capacity));
  } else {
    input = edited({data, size}, kDictionary, seed);
  }
  if (chosen_reader->length_offset && seed % 4 != 0)
    mend_length(input, *chosen_reader->length_offset, std::ssize(input) - static_cast<int64_t>(size));
  return input.copy(data, capacity);
}

}  // namespace lazuli::fuzz
