#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

#include "lazuli/ir/format.h"

namespace lazuli::ir::text {

enum class TokenKind : uint8_t { kWord, kLabel, kNumber, kString, kPunctuation, kEnd };

struct Token {
  TokenKind kind;
  std::string_view text;  // A part of the source, with a label's % and a string's quotes.
};

// Whether the text reads as one word.
bool is_word(std::string_view text);
// As a string token.
std::string quote(std::string_view text);

// The tokens of a source, and a place among them. The source must outlive this.
class Tokens {
 public:
  static absl::StatusOr<Tokens> read(std::string_view source, std::string_view file_name);

  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  const Token& take();
  // Takes the next token if it has this text.
  bool take_if(std::string_view text);
  absl::Status expect(std::string_view text);
  absl::StatusOr<std::string> take_string();
  // A word or a string.
  absl::StatusOr<std::string> take_name();
  absl::StatusOr<int64_t> take_integer();
  absl::StatusOr<Ints> take_integers();
  // Reads "[item, item]"; a comma may follow the last.
  absl::Status take_list(absl::FunctionRef<absl::Status()> take_item);

  // The error, with the token's place, its line and a caret.
  absl::Status error_at(const Token& token, const absl::Status& error) const;
  // "expected `what`", at the next token.
  absl::Status expected(std::string_view what) const;

 private:
  Tokens(std::string_view source, std::string_view file_name) : source_(source), file_name_(file_name) {}

  std::string_view source_;
  std::string_view file_name_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
};

}  // namespace lazuli::ir::text
