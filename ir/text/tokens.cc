#include "lazuli/ir/text/tokens.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "lazuli/ir/text/source.h"

namespace lazuli::ir::text {
namespace {

constexpr std::string_view kPunctuation = "=,:[](){}+-*";
constexpr size_t kMaxQuotedTokenBytes = 80;

bool is_word_character(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; }

size_t end_of_word(std::string_view text, size_t start) {
  return std::find_if_not(text.begin() + start, text.end(), is_word_character) - text.begin();
}

std::string_view skip_space(std::string_view rest) {
  while (!rest.empty()) {
    if (rest.starts_with('#') || rest.starts_with("//")) {
      rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size()));
    } else if (absl::ascii_isspace(rest[0])) {
      rest.remove_prefix(1);
    } else {
      break;
    }
  }
  return rest;
}

Token scan_number(std::string_view rest) {
  size_t end = end_of_word(rest, 0);
  const bool has_exponent_sign = end < rest.size() && (rest[end] == '+' || rest[end] == '-') &&
                                 absl::ascii_tolower(rest[end - 1]) == 'e';
  if (has_exponent_sign) end = end_of_word(rest, end + 1);
  return {TokenKind::kNumber, rest.substr(0, end)};
}

absl::StatusOr<Token> scan_string(std::string_view rest) {
  for (size_t i = 1; i < rest.size() && rest[i] != '\n' && rest[i] != '\r'; ++i) {
    if (rest[i] == '"') return Token{TokenKind::kString, rest.substr(0, i + 1)};
    if (rest[i] == '\\') ++i;
  }
  return invalid("the string has no closing quote");
}

absl::StatusOr<Token> scan_token(std::string_view rest) {
  const char first = rest[0];
  if (absl::ascii_isdigit(first) || first == '.') return scan_number(rest);
  if (is_word_character(first)) return Token{TokenKind::kWord, rest.substr(0, end_of_word(rest, 0))};
  if (first == '%' && end_of_word(rest, 1) > 1)
    return Token{TokenKind::kLabel, rest.substr(0, end_of_word(rest, 1))};
  if (first == '"') return scan_string(rest);
  if (kPunctuation.find(first) != std::string_view::npos)
    return Token{TokenKind::kPunctuation, rest.substr(0, 1)};
  return invalid("unexpected character '%s'", absl::CHexEscape(std::string(1, first)));
}

}  // namespace

bool is_word(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) && text[0] != '.' &&
         end_of_word(text, 0) == text.size();
}

std::string quote(std::string_view text) {
  // Single quotes, which fill the names that JAX gives, need no escape.
  const std::string escaped = absl::Utf8SafeCEscape(std::string(text));
  return absl::StrCat("\"", absl::StrReplaceAll(escaped, {{"\\'", "'"}}), "\"");
}

absl::StatusOr<Tokens> Tokens::read(std::string_view source, std::string_view file_name) {
  source = without_byte_order_mark(source);
  Tokens tokens(source, file_name);
  std::string_view rest = source;
  for (std::string_view next = skip_space(rest); !next.empty(); next = skip_space(rest)) {
    const absl::StatusOr<Token> token = scan_token(next);
    if (!token.ok()) return tokens.error_at({TokenKind::kEnd, next}, token.status());
    tokens.tokens_.push_back(*token);
    rest = next.substr(token->text.size());
  }
  tokens.tokens_.push_back({TokenKind::kEnd, rest.substr(0, 0)});
  return tokens;
}

const Token& Tokens::take() {
  const Token& token = peek();
  ++next_;
  return token;
}

bool Tokens::take_if(std::string_view text) {
  if (peek().text != text) return false;
  take();
  return true;
}

absl::Status Tokens::expect(std::string_view text) {
  return take_if(text) ? absl::OkStatus() : expected(absl::StrFormat("'%s'", text));
}

absl::StatusOr<std::string> Tokens::take_string() {
  if (peek().kind != TokenKind::kString) return expected("a string in double quotes");
  const Token& token = take();
  std::string text;
  std::string error;
  if (!absl::CUnescape({token.text.data() + 1, token.text.size() - 2}, &text, &error))
    return error_at(token, invalid("%s", error));
  return text;
}

absl::StatusOr<std::string> Tokens::take_name() {
  if (peek().kind == TokenKind::kString) return take_string();
  if (peek().kind != TokenKind::kWord) return expected("a name");
  return std::string(take().text);
}

absl::StatusOr<int64_t> Tokens::take_integer() {
  const std::string sign = take_if("-") ? "-" : "";
  int64_t value = 0;
  if (!absl::SimpleAtoi(sign + std::string(peek().text), &value))
    return expected("an integer that fits in 64 bits");
  take();
  return value;
}

absl::StatusOr<Ints> Tokens::take_integers() {
  Ints list;
  LAZULI_RETURN_IF_ERROR(take_list([&] {
    LAZULI_ASSIGN_OR_RETURN(list.emplace_back(), take_integer());
    return absl::OkStatus();
  }));
  return list;
}

absl::Status Tokens::take_list(absl::FunctionRef<absl::Status()> take_item) {
  LAZULI_RETURN_IF_ERROR(expect("["));
  while (!take_if("]")) {
    LAZULI_RETURN_IF_ERROR(take_item());
    if (!take_if(",") && peek().text != "]") return expected("',' or ']'");
  }
  return absl::OkStatus();
}

absl::Status Tokens::error_at(const Token& token, const absl::Status& error) const {
  return error_in(source_, file_name_, token.text.data() - source_.data(), std::string(error.message()));
}

absl::Status Tokens::expected(std::string_view what) const {
  if (peek().kind == TokenKind::kEnd)
    return error_at(peek(), invalid("expected %s, but the text ends", what));
  return error_at(peek(),
                  invalid("expected %s, but found '%s'", what, peek().text.substr(0, kMaxQuotedTokenBytes)));
}

}  // namespace lazuli::ir::text
