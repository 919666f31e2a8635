#include "lazuli/runtime/check.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <utility>
#include <vector>

namespace lazuli {

absl::Status check_error(const std::string& message, std::span<const int64_t> details) {
  std::vector<std::pair<std::string, std::string>> replacements;
  for (size_t i = 0; i < details.size(); ++i) {
    const std::string placeholder = absl::StrCat("{", i, "}");
    if (message.find(placeholder) == std::string::npos) continue;
    replacements.emplace_back(placeholder, absl::StrCat(details[i]));
  }
  return absl::OutOfRangeError(absl::StrReplaceAll(message, replacements));
}

}  // namespace lazuli
