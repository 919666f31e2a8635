#include "lazuli/compiler/lazy/borrow.h"

#include <algorithm>

#include "lazuli/compiler/lazy/core/borrowers.h"
#include "lazuli/compiler/lazy/core/evaluate.h"
#include "lazuli/compiler/lazy/core/failure.h"
#include "lazuli/compiler/lazy/core/host_data.h"
#include "lazuli/compiler/lazy/core/liveness.h"
#include "lazuli/compiler/lazy/exchange/dlpack.h"
#include "lazuli/compiler/lazy/exchange/foreign.h"
#include "lazuli/compiler/lazy/record.h"

namespace lazuli {

using namespace lazy;

namespace {

constexpr const char* kBorrow = "Borrow";

void evaluate_readers(const Node& memory, BorrowMask bit) {
  NodeRefs readers = find_borrowers(bit);
  // A named temporary, such as all pairs of rows, may dwarf a copy of the memory.
  const auto is_worth_storing = [&](const NodeRef& reader) {
    return reader->was_written || is_affordable(reader->byte_count(), memory.buffer.size());
  };
  if (!std::ranges::all_of(readers, is_worth_storing)) return;
  try {
    evaluate(readers, Purpose::kAhead);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // They stay pending, and throw when they are read.
  }
}

void move_to_own_memory(Node& memory, BorrowMask bit) {
  Buffer buffer = copied_bytes(memory.data(), memory.buffer.size());
  if (buffer) {
    const std::scoped_lock lock(graph_mutex());
    std::swap(memory.buffer, buffer);
    memory.borrows = 0;
  } else {
    mark_failed(memory, "Borrow: out of memory for a copy when the borrow ended");
  }
  // Another thread's run may have the old address.
  wait_for_runs(find_borrowers(bit));
}

}  // namespace

class Borrow::Loan {
 public:
  explicit Loan(const ForeignElements& elements) {
    if (is_tracing()) fail("Borrow: a traced function is replayed without it; borrow before the call");
    lent_ = read_in_place(kBorrow, elements, nullptr, bit_.value);
  }

  ~Loan() {
    lent_.tensor = Tensor();
    if (is_read() && lent_.memory->counts().holders == 0) evaluate_readers(*lent_.memory, bit_.value);
    if (is_read()) move_to_own_memory(*lent_.memory, bit_.value);
  }

  const Tensor& tensor() const { return lent_.tensor; }

 private:
  struct Bit {
    ~Bit() { release_borrow_bit(value); }

    const BorrowMask value = claim_borrow_bit();
  };

  bool is_read() const { return lent_.memory && lent_.memory->counts().references > 1; }

  Bit bit_;
  ForeignTensor lent_;
};

Borrow::Borrow(const void* data, DType dtype, IntArrayRef shape, IntArrayRef strides)
    : loan_(std::make_unique<Loan>(ForeignElements{data, dtype, shape, strides})) {}
Borrow::Borrow(const DLManagedTensor& lent) : loan_(std::make_unique<Loan>(elements_of(kBorrow, lent))) {}
Borrow::Borrow(const DLManagedTensorVersioned& lent)
    : loan_(std::make_unique<Loan>(elements_of(kBorrow, lent))) {}

Borrow::Borrow(Borrow&& other) noexcept = default;
Borrow& Borrow::operator=(Borrow&& other) noexcept = default;
Borrow::~Borrow() = default;

const Tensor& Borrow::tensor() const {
  if (loan_ == nullptr) fail("Borrow: it has ended, or was moved from, so it has no tensor");
  return loan_->tensor();
}

void Borrow::end() { loan_.reset(); }

}  // namespace lazuli
