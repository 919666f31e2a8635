// The text of a program, made fit for MLIR's parser, and errors that point into it.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

namespace lazuli::stablehlo {

// Both count from 1.
struct Position {
  int64_t line = 1;
  int64_t column = 1;
};

class Source {
 public:
  // Refuses bytecode, and text on which the parser would overflow its stack or run out of memory.
  static absl::StatusOr<Source> make(std::string_view text, std::string_view file_name);

  const std::string& text() const { return text_; }
  const std::string& file_name() const { return file_name_; }

  // "file:line:column: message", then the line and a caret.
  absl::Status error(Position position, const std::string& message) const;

 private:
  Source() = default;

  absl::Status scan();
  absl::Status error_at(size_t offset, const std::string& message) const;

  std::string text_;
  std::string file_name_;
};

}  // namespace lazuli::stablehlo
