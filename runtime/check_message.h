#pragma once

#include <charconv>
#include <cstdint>
#include <span>
#include <string_view>

namespace lazuli {

// Calls `append` with the pieces of a check's message, in which {0}, {1} and so on become the details. It
// allocates nothing, and reads only the details that the message names.
template <typename Append>
void expand_check_message(std::string_view message, std::span<const int64_t> details, Append append) {
  for (size_t brace = 0; (brace = message.find('{', brace)) != std::string_view::npos;) {
    const char* const end = message.data() + message.size();
    size_t number = 0;
    const auto [after, error] = std::from_chars(message.data() + brace + 1, end, number);
    if (error != std::errc() || after == end || *after != '}' || number >= details.size()) {
      ++brace;
      continue;
    }
    char digits[24];
    append(message.substr(0, brace));
    append(std::string_view(digits, std::to_chars(digits, std::end(digits), details[number]).ptr));
    message = std::string_view(after + 1, end);
    brace = 0;
  }
  append(message);
}

}  // namespace lazuli
