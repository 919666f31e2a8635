#include "lazuli/compiler/lazy/core/borrowers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <map>
#include <mutex>

#include "lazuli/compiler/lazy/core/storage.h"

namespace lazuli::lazy {
namespace {

// A storage leaves the list before it lets go of its value, so the mutex keeps both alive.
struct Borrowers {
  static Borrowers& shared() {
    static auto* const borrowers = new Borrowers;
    return *borrowers;
  }

  std::mutex mutex;
  std::array<int64_t, std::numeric_limits<BorrowMask>::digits> borrows_per_bit{};
  std::map<uint64_t, Storage*> by_number;
  uint64_t last_number = 0;
};

}  // namespace

BorrowMask claim_borrow_bit() {
  Borrowers& borrowers = Borrowers::shared();
  const std::scoped_lock lock(borrowers.mutex);
  const auto least_used = std::ranges::min_element(borrowers.borrows_per_bit);
  ++*least_used;
  return BorrowMask{1} << (least_used - borrowers.borrows_per_bit.begin());
}

void release_borrow_bit(BorrowMask bit) {
  Borrowers& borrowers = Borrowers::shared();
  const std::scoped_lock lock(borrowers.mutex);
  --borrowers.borrows_per_bit[std::countr_zero(bit)];
}

void add_borrower(Storage& storage) {
  Borrowers& borrowers = Borrowers::shared();
  const std::scoped_lock lock(borrowers.mutex);
  if (storage.borrower_number != 0) return;
  storage.borrower_number = ++borrowers.last_number;
  borrowers.by_number.emplace(borrowers.last_number, &storage);
}

void remove_borrower(Storage& storage) {
  Borrowers& borrowers = Borrowers::shared();
  const std::scoped_lock lock(borrowers.mutex);
  borrowers.by_number.erase(storage.borrower_number);
}

NodeRefs find_borrowers(BorrowMask bit) {
  NodeRefs values;
  {
    Borrowers& borrowers = Borrowers::shared();
    const std::scoped_lock lock(borrowers.mutex);
    std::erase_if(borrowers.by_number, [&](const auto& entry) {
      Storage& storage = *entry.second;
      const bool is_done = !needs_borrowed_memory(*values.emplace_back(storage.peek()));
      if (is_done) storage.borrower_number = 0;
      return is_done;
    });
  }
  std::erase_if(values,
                [&](const NodeRef& value) { return !value->is_pending() || (value->borrows & bit) == 0; });
  return values;
}

}  // namespace lazuli::lazy
