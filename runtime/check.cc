#include "lazuli/runtime/check.h"

#include "lazuli/runtime/check_message.h"

namespace lazuli {

absl::Status check_error(const std::string& message, std::span<const int64_t> details) {
  std::string text;
  expand_check_message(message, details, [&](std::string_view piece) { text += piece; });
  return absl::OutOfRangeError(text);
}

}  // namespace lazuli
