#pragma once

#include <cstdint>

#include "lazuli/compiler/lazy/core/node.h"

namespace lazuli::lazy {

enum class Purpose : uint8_t {
  kRead,
  kFlush,  // To cut a backlog: whatever tensors hold on the way is stored too.
  kAhead,  // Before anyone asked: a check that fails is left for a read to report.
  kBlame,  // To find which check failed: no buffer is overwritten.
};

// Fills the roots, in one graph unless pieces.h cuts it. Throws Error if one depends on a failed check.
void evaluate(ArrayRef<NodeRef> roots, Purpose purpose = Purpose::kRead);

// Returns once no thread is computing any of these.
void wait_for_runs(ArrayRef<NodeRef> nodes);

}  // namespace lazuli::lazy
