#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "folder.h"

namespace gpt2 {

// Byte-level byte-pair encoding: text is split into words, whose bytes then merge in pairs.
class Tokenizer {
 public:
  Tokenizer(const Vocabulary& vocabulary, const Merges& merges, int64_t end_token);

  // Throws unless the text is UTF-8. The end token's name in the text stands for that token.
  std::vector<int64_t> encode(const std::string& text) const;
  // A token's bytes, which may be only part of a character.
  std::string decode(int64_t token) const;

 private:
  struct Merge {
    int64_t rank;
    int64_t token;
  };

  void encode_word(const std::string& word, std::vector<int64_t>& tokens) const;

  absl::flat_hash_map<int64_t, std::string> names_;
  absl::flat_hash_map<std::pair<int64_t, int64_t>, Merge> merges_;
  std::array<int64_t, 256> byte_tokens_{};
  int64_t end_token_;
};

// Turns the bytes of tokens into UTF-8 text, holding back a character until it is whole.
class TextStream {
 public:
  // Bytes that can be no character become U+FFFD.
  std::string add(const std::string& bytes);
  std::string finish();

 private:
  std::string held_;
};

// The character, in UTF-8, that stands for a byte in the names of tokens.
std::string name_of_byte(uint8_t byte);

}  // namespace gpt2
