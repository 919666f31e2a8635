#include "tokenizer.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <unicode/regex.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <map>
#include <set>
#include <stdexcept>

namespace gpt2 {
namespace {

// The rule that the model was trained with.
constexpr const char16_t* kWordPattern =
    uR"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

std::string to_utf8(const icu::UnicodeString& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

std::string with_invalid_bytes_replaced(const std::string& bytes) {
  return to_utf8(icu::UnicodeString::fromUTF8(bytes));
}

std::vector<std::string> split_words(const std::string& bytes) {
  const icu::UnicodeString text = icu::UnicodeString::fromUTF8(bytes);
  UErrorCode status = U_ZERO_ERROR;
  icu::RegexMatcher matcher(kWordPattern, text, 0, status);
  std::vector<std::string> words;
  while (matcher.find(status)) words.push_back(to_utf8(matcher.group(status)));
  if (U_FAILURE(status))
    throw std::runtime_error(absl::StrCat("cannot split the text: ", u_errorName(status)));
  return words;
}

// Visible Latin-1 characters stand for themselves, and the other bytes take the characters from U+0100 on.
const icu::UnicodeString& byte_characters() {
  static const icu::UnicodeString characters = [] {
    icu::UnicodeString all;
    UChar32 spare = 0x100;
    for (UChar32 byte = 0; byte < 256; ++byte) {
      const bool is_visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      all.append(is_visible ? byte : spare++);
    }
    return all;
  }();
  return characters;
}

}  // namespace

std::string name_of_byte(uint8_t byte) { return to_utf8(byte_characters().tempSubString(byte, 1)); }

Tokenizer::Tokenizer(const Vocabulary& vocabulary, const Merges& merges, int64_t end_token)
    : end_token_(end_token) {
  const auto token_named = [&](const std::string& name) {
    const auto found = vocabulary.find(name);
    if (found == vocabulary.end()) throw std::runtime_error("vocab.json has no token named '" + name + "'");
    return found->second;
  };
  for (const auto& [name, token] : vocabulary) names_[token] = name;
  for (int byte = 0; byte < 256; ++byte) byte_tokens_[byte] = token_named(name_of_byte(byte));
  int64_t rank = 0;
  for (const auto& [left, right] : merges) {
    merges_[{token_named(left), token_named(right)}] = {rank++, token_named(left + right)};
  }
}

std::vector<int64_t> Tokenizer::encode(const std::string& text) const {
  if (with_invalid_bytes_replaced(text) != text) throw std::runtime_error("the text is not valid UTF-8");
  std::vector<int64_t> tokens;
  for (const absl::string_view document : absl::StrSplit(text, decode(end_token_))) {
    for (const std::string& word : split_words(std::string(document))) encode_word(word, tokens);
    tokens.push_back(end_token_);
  }
  tokens.pop_back();
  return tokens;
}

// Merges the neighbours of the lowest rank, the leftmost first, until none can merge.
void Tokenizer::encode_word(const std::string& word, std::vector<int64_t>& tokens) const {
  std::map<size_t, int64_t> parts;             // The token that starts at each byte.
  std::set<std::pair<int64_t, size_t>> queue;  // A merge's rank and start. Its parts may have changed since.
  const auto merge_at = [&](size_t start) -> const Merge* {
    const auto left = parts.find(start);
    if (left == parts.end() || std::next(left) == parts.end()) return nullptr;
    const auto found = merges_.find({left->second, std::next(left)->second});
    return found != merges_.end() ? &found->second : nullptr;
  };
  const auto enqueue = [&](size_t start) {
    if (const Merge* merge = merge_at(start)) queue.emplace(merge->rank, start);
  };

  for (size_t i = 0; i < word.size(); ++i) parts[i] = byte_tokens_[static_cast<uint8_t>(word[i])];
  for (size_t i = 0; i < word.size(); ++i) enqueue(i);
  while (!queue.empty()) {
    const auto [rank, start] = queue.extract(queue.begin()).value();
    const Merge* merge = merge_at(start);
    if (merge == nullptr || merge->rank != rank) continue;
    const auto left = parts.find(start);
    left->second = merge->token;
    parts.erase(std::next(left));
    enqueue(start);
    if (left != parts.begin()) enqueue(std::prev(left)->first);
  }
  for (const auto& [start, token] : parts) tokens.push_back(token);
}

std::string Tokenizer::decode(int64_t token) const {
  const auto found = names_.find(token);
  if (found == names_.end()) throw std::runtime_error(absl::StrCat("vocab.json has no token number ", token));
  const icu::UnicodeString name = icu::UnicodeString::fromUTF8(found->second);
  std::string bytes;
  for (int32_t i = 0; i < name.length(); ++i) bytes += static_cast<char>(byte_characters().indexOf(name[i]));
  return bytes;
}

std::string TextStream::add(const std::string& bytes) {
  held_ += bytes;
  auto whole = static_cast<int32_t>(held_.size());
  U8_TRUNCATE_IF_INCOMPLETE(held_.data(), 0, whole);
  return with_invalid_bytes_replaced(std::exchange(held_, held_.substr(whole)).substr(0, whole));
}

std::string TextStream::finish() { return with_invalid_bytes_replaced(std::exchange(held_, "")); }

}  // namespace gpt2
