#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <span>
#include <string>

namespace lazuli {

// The OutOfRange error of a failed check: its message with {0}, {1} and so on replaced by the details. Only
// the details that the message names are read.
absl::Status check_error(const std::string& message, std::span<const int64_t> details);

}  // namespace lazuli
