#pragma once

#include <absl/functional/function_ref.h>

#include <string_view>

#include "lazuli/ir/builder.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {

// Runs a library function, and gives its error to x's builder under the function's name.
inline Handle guarded(std::string_view name, const Handle& x, Site site,
                      absl::FunctionRef<absl::StatusOr<Handle>()> build) {
  const absl::StatusOr<Handle> result = build();
  return result.ok() ? *result : x.builder().fail(invalid("%s: %s", name, result.status().message()), site);
}

}  // namespace lazuli::ir
