// For the headers of lazuli.h, which only name these types: Abseil's definitions would add a third to the
// time that it takes to compile. A caller of a function that returns one includes <absl/status/statusor.h>.
#pragma once

#include <absl/base/config.h>

namespace absl {
ABSL_NAMESPACE_BEGIN
class Status;
template <typename T>
class StatusOr;
ABSL_NAMESPACE_END
}  // namespace absl
