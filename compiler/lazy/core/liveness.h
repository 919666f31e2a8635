// Decides which values an evaluation stores beside those asked for, and which buffers it may overwrite.
//
// A value that only a variable holds costs no store, since it is most likely a named temporary. These are
// stored:
//  - a storage that was written in place;
//  - a value that pending ops outside the graph use;
//  - a value that is being computed for the second time, and new ones that look like its successors;
//  - a small read of a large buffer, where it alone keeps that buffer from being updated in place.
#pragma once

#include "lazuli/compiler/lazy/core/evaluate.h"
#include "lazuli/compiler/lazy/core/walk.h"

namespace lazuli::lazy {

// Whether `reader` is worth storing to spare a copy of `source`.
bool is_sliver_of(const Node& reader, const Node& source);

// Whether this much may be stored on a mere guess, beside these inputs.
bool is_affordable(int64_t bytes, int64_t input_bytes);

// Adds roots from outside the graph, owned by `added`: the other results of its nodes, and the slivers of
// what it overwrites.
void add_watchers(Walk& walk, NodeRefs& added);

// Whether an evaluation stores what later ones are likely to need, or only its roots, to save memory.
enum class Stores : uint8_t { kLikelyNeeded, kRootsOnly };

// Sets the visits' flags, and the history of their nodes. The roots must be pending.
void choose_outputs(Walk& walk, Purpose purpose, Stores stores);

}  // namespace lazuli::lazy
