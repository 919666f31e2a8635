#include "lazuli/compiler/driver/explainer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <vector>

#include "lazuli/compiler/driver/key_hash.h"
#include "lazuli/ir/text.h"

namespace lazuli::driver {

struct Explainer::Listing {
  struct Line {
    std::string text;       // Shortened.
    uint64_t hash;          // Of the whole line.
    uint64_t pattern_hash;  // Of the line without its numbers.
  };

  int64_t number = 0;
  std::vector<Line> lines;
  std::vector<uint64_t> sorted_hashes;  // Of both kinds.
};

namespace {

using Listing = Explainer::Listing;
using Line = Listing::Line;

constexpr size_t kMaxListings = 128;
constexpr size_t kMaxLineLength = 160;
constexpr int kMaxShownDifferences = 3;

// Digits inside a word, as in "f32", stay.
std::string without_numbers(const std::string& line) {
  std::string pattern;
  for (const char c : line) {
    const bool in_word = !pattern.empty() && absl::ascii_isalnum(pattern.back());
    if (in_word || !(absl::ascii_isdigit(c) || c == '.' || c == '-')) pattern += c;
  }
  return pattern;
}

Listing list(const ir::Graph& graph) {
  Listing listing;
  std::vector<std::string> lines = absl::StrSplit(ir::print(graph), '\n', absl::SkipWhitespace());
  for (std::string& text : lines) {
    absl::StripAsciiWhitespace(&text);
    const Line line{.text = text.size() <= kMaxLineLength ? text : text.substr(0, kMaxLineLength) + "...",
                    .hash = checksum(text),
                    .pattern_hash = checksum(without_numbers(text))};
    listing.lines.push_back(line);
    listing.sorted_hashes.insert(listing.sorted_hashes.end(), {line.hash, line.pattern_hash});
  }
  std::ranges::sort(listing.sorted_hashes);
  return listing;
}

size_t distance(const Listing& a, const Listing& b) {
  std::vector<uint64_t> unshared;
  std::ranges::set_symmetric_difference(a.sorted_hashes, b.sorted_hashes, std::back_inserter(unshared));
  return unshared.size();
}

std::string show_change(const std::string& was, const std::string& now) {
  return absl::StrFormat("  was: %s\n  now: %s\n", was, now);
}

std::string describe_number_changes(const Listing& was, const Listing& now) {
  std::string shown;
  int count = 0;
  for (size_t i = 0; i < now.lines.size(); ++i) {
    if (was.lines[i].hash == now.lines[i].hash || ++count > kMaxShownDifferences) continue;
    shown += show_change(was.lines[i].text, now.lines[i].text);
  }
  if (count == 0) {
    return absl::StrFormat("it equals graph %d, which left the cache or had other options\n", was.number);
  }
  if (count > kMaxShownDifferences) shown += absl::StrFormat("  and %d more\n", count - kMaxShownDifferences);
  return absl::StrFormat("it has the ops of graph %d, but other sizes, offsets, constants or operands\n%s",
                         was.number, shown);
}

std::string describe_difference(const Listing& was, const Listing& now) {
  const auto [old_line, new_line] =
      std::ranges::mismatch(was.lines, now.lines, {}, &Line::pattern_hash, &Line::pattern_hash);
  if (old_line == was.lines.end() && new_line == now.lines.end()) return describe_number_changes(was, now);
  const std::string change = show_change(old_line != was.lines.end() ? old_line->text : "(the end)",
                                         new_line != now.lines.end() ? new_line->text : "(the end)");
  return absl::StrFormat("it differs from the nearest, graph %d, in ops or types, first at line %d\n%s",
                         was.number, new_line - now.lines.begin() + 1, change);
}

}  // namespace

std::string Explainer::explain_compile(const ir::Graph& graph) {
  const std::shared_ptr<const Listing> listing = remember(graph);
  const std::lock_guard lock(mutex_);
  const Listing* nearest = nullptr;
  size_t least_distance = SIZE_MAX;
  for (const std::shared_ptr<const Listing>& other : listings_) {
    if (other == listing) continue;
    if (const size_t found = distance(*other, *listing); found <= least_distance) {
      nearest = other.get();
      least_distance = found;
    }
  }
  return absl::StrFormat("lazuli: compiling graph %d (%d nodes): %s", listing->number, graph.nodes().size(),
                         nearest != nullptr ? describe_difference(*nearest, *listing) : "it is the first\n");
}

std::string Explainer::explain_disk_hit(const ir::Graph& graph) {
  return absl::StrFormat("lazuli: graph %d (%d nodes) comes from the disk cache\n", remember(graph)->number,
                         graph.nodes().size());
}

std::shared_ptr<const Listing> Explainer::remember(const ir::Graph& graph) {
  const auto listing = std::make_shared<Listing>(list(graph));
  const std::lock_guard lock(mutex_);
  listing->number = ++count_;
  listings_.push_back(listing);
  if (listings_.size() > kMaxListings) listings_.pop_front();
  return listing;
}

}  // namespace lazuli::driver
