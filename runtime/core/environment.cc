#include "lazuli/runtime/environment.h"

#include <strings.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace lazuli {
namespace {

constexpr const char* kTrueWords[] = {"1", "true", "t", "yes", "y"};
constexpr const char* kFalseWords[] = {"0", "false", "f", "no", "n"};

void warn(const char* name, const std::string& text, const std::string& expected) {
  std::fprintf(stderr, "lazuli: ignoring %s=%s: it must be %s\n", name, text.c_str(), expected.c_str());
}

}  // namespace

std::optional<std::string> environment_text(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return text;
}

bool environment_flag(const char* name) {
  const std::optional<std::string> text = environment_text(name);
  if (!text) return false;
  const auto is_text = [&](const char* word) { return strcasecmp(word, text->c_str()) == 0; };
  if (std::ranges::any_of(kTrueWords, is_text)) return true;
  if (std::ranges::none_of(kFalseWords, is_text)) warn(name, *text, "1 or 0");
  return false;
}

std::optional<int64_t> environment_integer(const char* name, int64_t low, int64_t high) {
  const std::optional<std::string> text = environment_text(name);
  if (!text) return std::nullopt;
  char* end = nullptr;
  const int64_t value = std::strtoll(text->c_str(), &end, 10);
  const bool is_number =
      end != text->c_str() && text->find_first_not_of(" \t\r\n", end - text->c_str()) == text->npos;
  if (is_number && value >= low && value <= high) return value;
  warn(name, *text, "an integer from " + std::to_string(low) + " to " + std::to_string(high));
  return std::nullopt;
}

}  // namespace lazuli
