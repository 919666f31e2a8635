#include "lazuli/ir/text/source.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "lazuli/runtime/status.h"

namespace lazuli::ir::text {
namespace {

// A line may hold megabytes of constants. An error shows this much on each side of its place.
constexpr size_t kExcerptBytes = 120;
// A message may quote a list of any length.
constexpr size_t kMaxMessageBytes = 2000;

bool continues_character(char c) { return (c & 0xC0) == 0x80; }

int64_t count_line_ends(std::string_view text) {
  int64_t count = 0;
  for (size_t i = 0; i < text.size(); ++i)
    count += text[i] == '\n' || (text[i] == '\r' && !text.substr(i).starts_with("\r\n"));
  return count;
}

// The line around `before.size()`, then a caret under that place.
std::string excerpt(std::string_view before, std::string_view after) {
  before.remove_prefix(before.size() - std::min(before.size(), kExcerptBytes));
  std::string line(before);
  line += after.substr(0, kExcerptBytes);
  std::ranges::replace_if(line, [](char c) { return absl::ascii_iscntrl(c) && c != '\t'; }, '?');
  std::string indent;
  for (const char c : before) {
    if (!continues_character(c)) indent += c == '\t' ? '\t' : ' ';
  }
  return absl::StrCat(line, "\n", indent, "^");
}

}  // namespace

std::string_view without_byte_order_mark(std::string_view source) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return source.substr(source.starts_with(kMark) ? kMark.size() : 0);
}

absl::Status error_in(std::string_view source, std::string_view file_name, size_t offset,
                      const std::string& message) {
  std::string_view before = source.substr(0, offset);
  std::string_view after = source.substr(before.size());
  const int64_t line = 1 + count_line_ends(before);
  before.remove_prefix(before.find_last_of("\r\n") + 1);
  after = after.substr(0, after.find_first_of("\r\n"));
  const int64_t column = 1 + std::ssize(before) - std::ranges::count_if(before, continues_character);
  const std::string shown =
      message.size() > kMaxMessageBytes ? message.substr(0, kMaxMessageBytes) + "..." : message;
  return invalid("%s:%d:%d: %s\n%s", file_name, line, column, shown, excerpt(before, after));
}

}  // namespace lazuli::ir::text
