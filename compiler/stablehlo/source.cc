#include "lazuli/compiler/stablehlo/source.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "lazuli/ir/text/source.h"
#include "lazuli/runtime/status.h"

namespace lazuli::stablehlo {
namespace {

constexpr int kMaxNesting = 128;
// For `%x#n`, MLIR makes room for n results, and for an element of type `in`, for n bits.
constexpr uint64_t kMaxResults = 1 << 16;
constexpr uint64_t kMaxIntegerBits = 1 << 10;
// MLIR reads a number or a list of sizes in quadratic time.
constexpr size_t kMaxWordBytes = 2048;

// The element count of the type in `> : tensor<2x3xi1>`, or 0 if the text starts otherwise.
uint64_t bool_element_count(absl::string_view text) {
  for (const char* token : {">", ":", "tensor<"}) {
    text = absl::StripLeadingAsciiWhitespace(text);
    if (!absl::ConsumePrefix(&text, token)) return 0;
  }
  absl::string_view sizes = text.substr(0, text.find('>'));
  if (!absl::ConsumeSuffix(&sizes, "xi1")) return 0;
  uint64_t count = 1;
  for (const absl::string_view part : absl::StrSplit(sizes, 'x')) {
    uint64_t size = 0;
    if (!absl::SimpleAtoi(part, &size)) return 0;
    count *= size;
  }
  return count;
}

// JAX prints a large bool constant in hex with a byte for each element, but this MLIR reads packed bits. The
// quotes are at `open` and `close`. Spaces take the place of what is saved, so that no position moves.
void pack_bool_literal(std::string& text, size_t open, size_t close) {
  absl::string_view digits(text.data() + open + 1, close - open - 1);
  if (!absl::ConsumePrefix(&digits, "0x")) return;
  const uint64_t count = bool_element_count(absl::string_view(text).substr(close + 1));
  if (count == 0 || count != digits.size() / 2) return;
  std::string bits((count + 7) / 8, '\0');
  for (uint64_t i = 0; i < count; ++i) {
    if (digits.substr(2 * i, 2) != "00") bits[i / 8] |= 1 << (i % 8);
  }
  std::string packed = "\"0x" + absl::BytesToHexString(bits) + "\"";
  packed.resize(close + 1 - open, ' ');
  std::ranges::copy(packed, text.begin() + open);
}

// Where the string that opens at `open` closes, or the text's end.
size_t closing_quote(const std::string& text, size_t open) {
  size_t at = open + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at, text.size());
}

bool continues_word(unsigned char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

// Empty, or the limit that a word or a result's number is past. `before` is the character in front of it.
std::string limit_passed_by(std::string_view word, char before) {
  if (word.size() > kMaxWordBytes)
    return absl::StrFormat("a word or number may have at most %d characters", kMaxWordBytes);
  const std::string_view stem = word.substr(0, word.find_last_not_of("0123456789") + 1);
  uint64_t number = 0;
  if (!absl::SimpleAtoi({word.data() + stem.size(), word.size() - stem.size()}, &number)) return "";
  if (stem == "#" && number >= kMaxResults)
    return absl::StrFormat("an op may have at most %d results", kMaxResults);
  const std::string_view type = stem.substr(stem.rfind('x') + 1);
  const bool is_integer_type =
      (type == "i" || type == "si" || type == "ui") && !absl::StrContains("%@^", before);
  if (is_integer_type && number > kMaxIntegerBits) return "Lazuli's integers have at most 64 bits";
  return "";
}

}  // namespace

absl::StatusOr<Source> Source::make(std::string_view text, std::string_view file_name) {
  if (text.starts_with("ML\xEFR")) {
    return invalid(
        "%s is MLIR bytecode, and Lazuli reads text. In JAX, save exported.mlir_module() or "
        "lowered.as_text(); or print it with `stablehlo-translate --deserialize`",
        file_name);
  }
  Source source;
  source.text_ = ir::text::without_byte_order_mark(text);
  source.file_name_ = file_name;
  LAZULI_RETURN_IF_ERROR(source.scan());
  return source;
}

absl::Status Source::scan() {
  int depth = 0;
  std::string_view word;  // The last one.
  for (size_t at = 0; at < text_.size(); ++at) {
    const char letter = text_[at];
    if (letter == '"') {
      const size_t close = closing_quote(text_, at);
      if (close < text_.size()) pack_bool_literal(text_, at, close);
      at = close;
    } else if (letter == '/' && text_[at + 1] == '/') {
      at = std::min(text_.find_first_of("\r\n", at), text_.size()) - 1;
    } else if (letter == '\r' && text_[at + 1] != '\n') {
      text_[at] = '\n';  // MLIR counts only these.
    } else if (letter == '#' || continues_word(letter)) {
      const auto start = text_.begin() + at;
      const auto continues = letter == '#' ? absl::ascii_isdigit : continues_word;
      word = std::string_view(start, std::find_if_not(start + 1, text_.end(), continues));
      const std::string limit = limit_passed_by(word, at > 0 ? text_[at - 1] : ' ');
      if (!limit.empty()) return error_at(at, limit);
      at += word.size() - 1;
    } else if (letter == '<' && (word == "affine_map" || word == "affine_set")) {
      // Their operators nest without brackets.
      return error_at(at, "StableHLO has no affine maps or sets");
    } else if (letter == '-' && text_[at + 1] == '>') {
      ++at;
    } else if (absl::StrContains(")]}>", letter)) {
      depth = std::max(depth - 1, 0);
    } else if (absl::StrContains("([{<", letter) && ++depth > kMaxNesting) {
      return error_at(at, absl::StrFormat("brackets nest more than %d deep", kMaxNesting));
    }
  }
  return absl::OkStatus();
}

absl::Status Source::error_at(size_t offset, const std::string& message) const {
  return ir::text::error_in(text_, file_name_, offset, message);
}

absl::Status Source::error(Position position, const std::string& message) const {
  size_t line_start = 0;
  for (int64_t line = 1; line < position.line; ++line) line_start = text_.find('\n', line_start) + 1;
  return error_at(line_start + std::max<int64_t>(position.column - 1, 0), message);
}

}  // namespace lazuli::stablehlo
