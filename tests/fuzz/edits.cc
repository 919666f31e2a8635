#include "lazuli/tests/fuzz/edits.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <random>

namespace lazuli::fuzz {
namespace {

constexpr int64_t kEdgeNumbers[] = {0,         1,         2,         3,         4,         7,
                                    -1,        -2,        64,        65,        257,       65536,
                                    1 << 30,   INT32_MAX, 1LL << 31, 1LL << 32, 1LL << 40, 1LL << 59,
                                    1LL << 62, INT64_MAX, INT64_MIN};

bool is_in_number(char letter) { return absl::ascii_isdigit(letter); }
bool is_in_word(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }
bool is_in_label(char letter) { return is_in_word(letter) || letter == '%'; }
bool is_in_line(char letter) { return letter != '\n'; }

class Editor {
 public:
  Editor(const std::string& text, uint32_t seed) : text_(text), random_(seed) {}

  std::string edit(const Strings& dictionary) {
    switch (below(8)) {
      case 0:
      case 1:
        return replace(pick_number(), edge_number());
      case 2:
        return replace_number_in_all_like_words();
      case 3:
        return replace(pick(is_in_word), dictionary[below(dictionary.size())]);
      case 4:
        return replace_all(pick(is_in_word), pick(is_in_word));
      case 5:
        return replace(pick(is_in_label, "%"), pick(is_in_label, "%"));
      case 6:
        return repeat_or_drop_list_entry();
      default:
        return replace(pick(is_in_line), pick(is_in_line));
    }
  }

 private:
  static constexpr int kTries = 200;

  size_t below(size_t end) { return random_() % end; }
  std::string edge_number() { return std::to_string(kEdgeNumbers[below(std::size(kEdgeNumbers))]); }

  // The longest run of such letters around a place.
  std::string_view run_at(size_t place, bool (*belongs)(char)) const {
    size_t start = place;
    size_t end = place;
    while (start > 0 && belongs(text_[start - 1])) --start;
    while (end < text_.size() && belongs(text_[end])) ++end;
    return text_.substr(start, end - start);
  }

  // A random run, or an empty one at the start.
  std::string_view pick(bool (*belongs)(char), std::string_view prefix = "") {
    for (int i = 0; i < kTries; ++i) {
      const std::string_view run = run_at(below(text_.size() + 1), belongs);
      if (!run.empty() && run.starts_with(prefix)) return run;
    }
    return text_.substr(0, 0);
  }

  // Not the digits of a name such as %3 or f32.
  std::string_view pick_number() {
    std::string_view number;
    for (int i = 0; i < kTries; ++i) {
      number = pick(is_in_number);
      const char before = number.data() == text_.data() ? ' ' : number.data()[-1];
      if (before == 'x' || !is_in_label(before)) break;
    }
    return number;
  }

  std::string replace(std::string_view part, std::string_view with) const {
    return std::string(text_).replace(part.data() - text_.data(), part.size(), with);
  }

  std::string replace_all(std::string_view part, std::string_view with) const {
    return absl::StrReplaceAll(std::string(text_), {{std::string(part), std::string(with)}});
  }

  // A size in a type, such as 2x3xf32, must change wherever the type is repeated.
  std::string replace_number_in_all_like_words() {
    const std::string_view number = pick_number();
    const std::string_view word = run_at(number.data() - text_.data(), is_in_word);
    const std::string size = below(4) == 0 ? "?" : edge_number();
    return replace_all(word, std::string(word).replace(number.data() - word.data(), number.size(), size));
  }

  std::string repeat_or_drop_list_entry() {
    const std::string_view entry = pick([](char letter) { return is_in_label(letter) || letter == ','; });
    if (below(2) == 0) return replace(entry, "");
    return replace(entry, std::string(entry).append(entry.ends_with(',') ? "" : ",").append(entry));
  }

  std::string_view text_;
  std::minstd_rand random_;
};

}  // namespace

std::string edited(const std::string& input, const Strings& dictionary, uint32_t seed) {
  return Editor(input, seed).edit(dictionary);
}

}  // namespace lazuli::fuzz
