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
  // Refuses bytecode, and nesting so deep that the parser would overflow the stack.
  static absl::StatusOr<Source> make(std::string_view text, std::string_view file_name);

  const std::string& text() const { return text_; }
  const std::string& file_name() const { return file_name_; }

  // "file:line:column: message", then the line and a caret.
  absl::Status error(Position position, const std::string& message) const;

 private:
  Source() = default;

  absl::Status scan();
  Position position_of(size_t offset) const;

  std::string text_;
  std::string file_name_;
};

}  // namespace lazuli::stablehlo
