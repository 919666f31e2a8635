// For headers that only name these types. Their definitions would take a quarter of the time to compile
// lazuli.h.
#pragma once

#include <memory>

namespace lazuli::ir {

class Graph;
using GraphPtr = std::shared_ptr<const Graph>;
struct Requirement;

}  // namespace lazuli::ir
