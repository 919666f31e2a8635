#include "lazuli/compiler/lazy/core/storage.h"

#include <chrono>
#include <thread>

#include "lazuli/compiler/lazy/core/borrowers.h"
#include "lazuli/compiler/lazy/core/evaluate.h"
#include "lazuli/compiler/lazy/core/failure.h"
#include "lazuli/compiler/lazy/core/recipes.h"
#include "lazuli/compiler/lazy/core/trace.h"
#include "lazuli/compiler/lazy/gradients/tape.h"

namespace lazuli::lazy {

StorageRef Storage::make(NodeRef value) {
  StorageRef storage = StorageRef::adopt(new Storage(value.detach()));
  if (const Trace* trace = Trace::current()) storage->trace = trace->token();
  if (needs_borrowed_memory(*storage->value_)) storage->note_borrowing();
  return storage;
}

Storage::~Storage() {
  if (has_borrowed_.load(std::memory_order_relaxed)) remove_borrower(*this);
  value_->release(1 + Node::kHolder);
}

void Storage::note_borrowing() {
  has_borrowed_.store(true, std::memory_order_relaxed);
  add_borrower(*this);
}

NodeRef Storage::peek() {
  lock();
  NodeRef value(*value_);
  unlock();
  return value;
}

NodeRef Storage::load() {
  Trace* tracing = Trace::current();
  return tracing != nullptr ? tracing->load(*this) : load_own();
}

void Storage::modify(absl::FunctionRef<NodeRef(NodeRef)> write) {
  if (frozen_by != 0) Tape::check_writable(*this);
  Trace* tracing = Trace::current();
  return tracing != nullptr ? tracing->modify(*this, write) : modify_own(write);
}

NodeRef Storage::load_own() {
  for (;;) {
    NodeRef value = peek();
    if (!value->can_fail.load(std::memory_order_relaxed)) return value;
    NodeRef fallback = find_fallback(*value);
    if (!fallback) return value;
    replace(value.get(), std::move(fallback));
  }
}

void Storage::modify_own(absl::FunctionRef<NodeRef(NodeRef)> write) {
  for (;;) {
    const NodeRef old_value = load_own();
    NodeRef next = write(old_value);
    if (next == old_value) return;
    if (Tape* tape = Tape::current()) tape->note_write(*old_value, *next);
    next->was_written.store(true, std::memory_order_relaxed);
    old_value->was_overwritten.store(true, std::memory_order_relaxed);
    if (replace(old_value.get(), std::move(next))) return;
  }
}

void Storage::lock() {
  constexpr int kYields = 100;
  for (int i = 0; i < kYields; ++i) {
    if (try_lock()) return;
    std::this_thread::yield();
  }
  // Only a claim lasts this long.
  while (!try_lock()) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

Storage::Claim Storage::Claim::attempt(Storage& storage, const Node& value) {
  Claim claim;
  if (storage.try_lock()) claim.storage_.reset(&storage);
  if (claim && storage.value_ != &value) claim.storage_.reset();
  return claim;
}

void Storage::Claim::assign(NodeRef value) const {
  value->hold();
  value->was_written.store(true, std::memory_order_relaxed);
  storage_->value_->was_overwritten.store(true, std::memory_order_relaxed);
  std::exchange(storage_->value_, value.detach())->release(1 + Node::kHolder);
}

bool Storage::replace(const Node* expected, NodeRef next) {
  const bool borrows = needs_borrowed_memory(*next);
  lock();
  Node* const old_value = value_;
  if (old_value == expected) {
    value_ = next.detach();
    value_->hold();
  }
  unlock();
  if (old_value != expected) return false;
  if (borrows) note_borrowing();
  old_value->release(1 + Node::kHolder);
  return true;
}

Tensor TensorState::holding(NodeRef value) {
  const Node& node = *value;
  Tensor tensor;
  tensor.state_ = new TensorState(Storage::make(std::move(value)), node.dtype);
  tensor.state_->geometry.lay_out(node.shape);
  return tensor;
}

Tensor TensorState::viewing(StorageRef storage, DType dtype, const ir::Geometry& geometry, bool is_whole) {
  Tensor tensor;
  tensor.state_ = new TensorState(std::move(storage), dtype, geometry, is_whole);
  return tensor;
}

NodeRef read(const Tensor& tensor) {
  const TensorState& state = TensorState::of(tensor);
  NodeRef value = state.storage->load();
  if (state.equals(*value)) return value;
  return view_of(std::move(value), state.geometry);
}

NodeRef evaluate_storage(const char* op, const Tensor& tensor) {
  if (const Trace* trace = Trace::current()) {
    fail(
        "%s: a value cannot be read inside %s, which records the function once and replays it for other "
        "values; "
        "return the tensor and read it outside, or choose with where() or cond()",
        op, trace->op());
  }
  NodeRef value = TensorState::of(tensor).storage->load_own();
  evaluate(value);
  return value;
}

}  // namespace lazuli::lazy
