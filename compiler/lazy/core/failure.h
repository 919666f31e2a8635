// What becomes of values after a check fails.
//
// Only the node with that check is marked at once. Nodes do not know their users, so the mark spreads later:
// when a storage is next used, it looks for marks behind its value, unless nothing has failed since it last
// looked.
#pragma once

#include <cstdint>
#include <string>

#include "lazuli/compiler/lazy/core/node.h"

namespace lazuli::lazy {

uint32_t failure_count();
void count_failure();

// Whether it is a write with the storage's earlier value as its first operand.
bool is_undoable_write(const Node& node);

void mark_failed(Node& node, const std::string& message);

// Marks the node if it depends on a failed one. If it is a write that failed, returns the value to go back
// to.
NodeRef find_fallback(Node& node);

}  // namespace lazuli::lazy
