// Tells a compiled function when a variable that it captured may have become another tensor.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "lazuli/compiler/lazy/tensor.h"

namespace lazuli::lazy {

// One handle, for as long as it stays the same tensor with the same geometry.
struct Variable {
  const TensorState* state = nullptr;
  std::atomic<bool> has_changed = false;
};
using Variables = std::vector<std::shared_ptr<const Variable>>;

// While it exists, it notes the handles through which this thread uses tensors from outside any trace.
class VariableFinder {
 public:
  VariableFinder() { current_ = this; }
  VariableFinder(const VariableFinder&) = delete;
  ~VariableFinder() { current_ = nullptr; }

  static void note_use(const Tensor& handle, TensorState& state) {
    if (current_ != nullptr) watch(handle, state, current_->used_);
  }
  static void note_assignment(const Tensor& handle, TensorState& state) {
    if (current_ != nullptr) watch(handle, state, current_->assigned_);
  }

  // The handles that have outlived the function, and so are not its own. Throws if it assigned to one.
  Variables finish();

 private:
  static void watch(const Tensor& handle, TensorState& state, Variables& list);

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local VariableFinder* current_ = nullptr;

  Variables used_;
  Variables assigned_;
};

// The handle is being assigned to, moved from or destroyed.
void note_change(const Tensor& handle, const TensorState& state);
// The tensor has a new geometry, through all its handles.
void note_new_geometry(const TensorState& state);

}  // namespace lazuli::lazy
