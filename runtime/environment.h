// Settings from environment variables. An empty variable counts as unset.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lazuli {

std::optional<std::string> environment_text(const char* name);

// These warn on standard error about a value that they cannot use, and then treat it as unset.
bool environment_flag(const char* name);
std::optional<int64_t> environment_integer(const char* name, int64_t low, int64_t high);

}  // namespace lazuli
