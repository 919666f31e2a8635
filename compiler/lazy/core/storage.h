#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cstdint>
#include <memory>

#include "lazuli/compiler/lazy/core/node.h"
#include "lazuli/compiler/lazy/core/variables.h"
#include "lazuli/compiler/lazy/fail.h"
#include "lazuli/ir/geometry.h"

namespace lazuli::lazy {

class Storage;
using StorageRef = Ref<Storage>;

// Shared by the storages that one traced function makes.
struct TraceToken {};

// What aliases share: the current value. A write replaces it, and values computed earlier keep the old one.
class Storage : public Pooled<Storage> {
 public:
  static StorageRef make(NodeRef value);

  // These two pass through the function that this thread is tracing, if any.
  NodeRef load();
  // Gives `write` the current value and takes its result; again, if another thread wrote in between.
  void modify(absl::FunctionRef<NodeRef(NodeRef)> write);

  // The same, whatever is being traced.
  NodeRef load_own();
  void modify_own(absl::FunctionRef<NodeRef(NodeRef)> write);

  // The value as it is, even if it is a write that failed.
  NodeRef peek();

  // Keeps other threads from a storage while its value's buffer is overwritten.
  class Claim {
   public:
    // Null if the storage is busy, or no longer has this value.
    static Claim attempt(Storage& storage, const Node& value);
    explicit operator bool() const { return storage_ != nullptr; }
    // Gives the storage this value, which needs no borrowed memory.
    void assign(NodeRef value) const;

   private:
    struct Unlock {
      void operator()(Storage* storage) const { storage->unlock(); }
    };
    std::unique_ptr<Storage, Unlock> storage_;
  };

  void retain() { references_.add(); }
  void release() {
    if (references_.remove()) delete this;
  }

  bool is_unique() const { return references_.get() == 1; }

  std::shared_ptr<const TraceToken> trace;  // Of the function that made it.
  uint32_t frozen_by = 0;                   // The tape that forbids writes to it: see tape.h.
  uint64_t borrower_number = 0;             // Its place in the list of borrowers.h, if it has one.

 private:
  explicit Storage(Node* value) : value_(value) { value->hold(); }
  ~Storage();

  bool try_lock() { return !is_locked_.exchange(true, std::memory_order_acquire); }
  void lock();
  void unlock() { is_locked_.store(false, std::memory_order_release); }
  bool replace(const Node* expected, NodeRef next);
  void note_borrowing();

  ReferenceCount references_;
  std::atomic<bool> is_locked_ = false;
  std::atomic<bool> has_borrowed_ = false;
  Node* value_;
};

// What the handles of one tensor share.
struct TensorState : Pooled<TensorState> {
  TensorState(StorageRef viewed, DType type) : storage(std::move(viewed)), dtype(type), is_whole(true) {}
  TensorState(StorageRef viewed, DType type, const ir::Geometry& layout, bool whole)
      : storage(std::move(viewed)), dtype(type), is_whole(whole), geometry(layout) {}

  static TensorState& of(const Tensor& tensor) {
    if (tensor.state_ == nullptr) fail("the tensor is undefined: it was never assigned, or was moved from");
    VariableFinder::note_use(tensor, *tensor.state_);
    return *tensor.state_;
  }
  // A tensor with new storage.
  static Tensor holding(NodeRef value);
  static Tensor viewing(StorageRef storage, DType dtype, const ir::Geometry& geometry, bool is_whole = false);

  // Whether the tensor is that value of its storage, with no view in between.
  bool equals(const Node& value) const { return is_whole && value.shape == geometry.sizes; }

  ReferenceCount references;
  StorageRef storage;
  DType dtype;
  // It was made with its storage. A view that happens to cover everything is not, or the structure of a
  // loop's graph would change with its numbers.
  bool is_whole;
  std::atomic<bool> is_watched = false;  // A compiled function may have captured one of its handles.
  ir::Geometry geometry;
};

// The tensor's elements as they are now, in row-major order.
NodeRef read(const Tensor& tensor);

// The value of the tensor's storage, filled. `op` names the reader in errors.
NodeRef evaluate_storage(const char* op, const Tensor& tensor);

}  // namespace lazuli::lazy
