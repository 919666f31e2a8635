#include "lazuli/runtime/environment.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include <cstdio>
#include <cstdlib>

namespace lazuli {
namespace {

void warn(const char* name, const std::string& text, const std::string& expected) {
  absl::FPrintF(stderr, "lazuli: ignoring %s=%s: it must be %s\n", name, text, expected);
}

}  // namespace

std::optional<std::string> environment_text(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return text;
}

bool environment_flag(const char* name) {
  const std::optional<std::string> text = environment_text(name);
  bool value = false;
  if (text && !absl::SimpleAtob(*text, &value)) warn(name, *text, "1 or 0");
  return value;
}

std::optional<int64_t> environment_integer(const char* name, int64_t low, int64_t high) {
  const std::optional<std::string> text = environment_text(name);
  if (!text) return std::nullopt;
  int64_t value = 0;
  if (absl::SimpleAtoi(*text, &value) && value >= low && value <= high) return value;
  warn(name, *text, absl::StrFormat("an integer from %d to %d", low, high));
  return std::nullopt;
}

}  // namespace lazuli
