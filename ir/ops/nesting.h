// Turns traced functions into the closed bodies of a node.
#pragma once

#include <span>
#include <vector>

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

std::vector<Type> types_of(const Handles& handles);
Values values_of(const Handles& handles);

// The values from outside that the traces use, each once. Constants, iotas and sizes are not among them: a
// body holds its own.
Handles captures_of(Builder& builder, std::span<const Builder::Trace> traces);

// The graph from the trace's arguments and then the captures, to its results. Null if the builder has failed.
GraphPtr close_trace(Builder& builder, const Builder::Trace& trace, const Handles& captures, Site site);

}  // namespace lazuli::ir
