#include "lazuli/compiler/stablehlo/source.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "lazuli/runtime/status.h"

namespace lazuli::stablehlo {
namespace {

constexpr int kMaxNesting = 128;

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

}  // namespace

absl::StatusOr<Source> Source::make(std::string_view text, std::string_view file_name) {
  if (text.starts_with("ML\xEFR")) {
    return invalid(
        "%s is MLIR bytecode, and Lazuli reads text. In JAX, save exported.mlir_module() or "
        "lowered.as_text(); or print it with `stablehlo-translate --deserialize`",
        file_name);
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Source source;
  source.text_ = text;
  source.file_name_ = file_name;
  LAZULI_RETURN_IF_ERROR(source.scan());
  return source;
}

absl::Status Source::scan() {
  int depth = 0;
  for (size_t at = 0; at < text_.size(); ++at) {
    const char letter = text_[at];
    if (letter == '"') {
      const size_t close = closing_quote(text_, at);
      if (close < text_.size()) pack_bool_literal(text_, at, close);
      at = close;
    } else if (letter == '/' && text_[at + 1] == '/') {
      at = std::min(text_.find_first_of("\r\n", at), text_.size());
    } else if (letter == '-' && text_[at + 1] == '>') {
      ++at;
    } else if (absl::StrContains(")]}>", letter)) {
      depth = std::max(depth - 1, 0);
    } else if (absl::StrContains("([{<", letter) && ++depth > kMaxNesting) {
      return error(position_of(at), absl::StrFormat("brackets nest more than %d deep", kMaxNesting));
    }
  }
  return absl::OkStatus();
}

Position Source::position_of(size_t offset) const {
  const std::string_view before(text_.data(), offset);
  return {1 + std::ranges::count(before, '\n'), static_cast<int64_t>(offset - before.rfind('\n'))};
}

absl::Status Source::error(Position position, const std::string& message) const {
  // A line may hold megabytes of constants.
  constexpr int64_t kContext = 120;
  std::string_view line = text_;
  for (int64_t skipped = 1; skipped < position.line; ++skipped) line.remove_prefix(line.find('\n') + 1);
  line = line.substr(0, line.find_first_of("\r\n"));
  const int64_t caret = std::clamp<int64_t>(position.column - 1, 0, std::ssize(line));
  const int64_t first = std::max<int64_t>(caret - kContext, 0);
  std::string shown(line.substr(first, caret - first + kContext));
  std::ranges::replace(shown, '\t', ' ');
  return invalid("%s:%d:%d: %s\n%s\n%s^", file_name_, position.line, position.column, message, shown,
                 std::string(caret - first, ' '));
}

}  // namespace lazuli::stablehlo
