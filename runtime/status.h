#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_format.h>

#include <utility>

#define LAZULI_RETURN_IF_ERROR(expression)                                                    \
  do {                                                                                        \
    if (absl::Status lazuli_status = (expression); !lazuli_status.ok()) return lazuli_status; \
  } while (false)

#define LAZULI_JOIN_TOKENS(a, b) a##b
#define LAZULI_JOIN(a, b) LAZULI_JOIN_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): the target may be a declaration.
#define LAZULI_ASSIGN_OR_RETURN(target, expression)                                                     \
  auto LAZULI_JOIN(lazuli_result, __LINE__) = (expression);                                             \
  if (!LAZULI_JOIN(lazuli_result, __LINE__).ok()) return LAZULI_JOIN(lazuli_result, __LINE__).status(); \
  target = *std::move(LAZULI_JOIN(lazuli_result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace lazuli {

template <typename... Arguments>
absl::Status invalid(const absl::FormatSpec<Arguments...>& format, const Arguments&... arguments) {
  return absl::InvalidArgumentError(absl::StrFormat(format, arguments...));
}

}  // namespace lazuli
