// Finds what still reads borrowed memory. Each borrow has a bit, which passes from an operand to the ops that
// use it, and the storages whose values have any bit are listed here.
#pragma once

#include <cstdint>

#include "lazuli/compiler/lazy/core/node.h"

namespace lazuli::lazy {

class Storage;

// A bit that no other borrow has. Past that many at once they share one, which only evaluates more.
BorrowMask claim_borrow_bit();
void release_borrow_bit(BorrowMask bit);

inline bool needs_borrowed_memory(const Node& value) {
  return value.borrows.load(std::memory_order_relaxed) != 0 && value.is_pending();
}

// Lists the storage, if it is not listed.
void add_borrower(Storage& storage);
void remove_borrower(Storage& storage);

// The pending values with this bit that storages hold, in an order that a loop's steps share.
NodeRefs find_borrowers(BorrowMask bit);

}  // namespace lazuli::lazy
