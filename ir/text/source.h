// What the readers of program text share.
#pragma once

#include <absl/status/status.h>

#include <string_view>

namespace lazuli::ir::text {

std::string_view without_byte_order_mark(std::string_view source);

// "file:line:column: message" for the byte at `offset`, then its line and a caret. A line ends with LF, CRLF
// or CR.
absl::Status error_in(std::string_view source, std::string_view file_name, size_t offset,
                      const std::string& message);

}  // namespace lazuli::ir::text
