#include "lazuli/compiler/lazy/core/variables.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <mutex>

#include "lazuli/compiler/lazy/core/storage.h"

namespace lazuli::lazy {
namespace {

// The addresses only identify handles; nothing is read through them.
struct WatchedVariables {
  static WatchedVariables& shared() {
    static auto* const watched = new WatchedVariables;
    return *watched;
  }

  std::mutex mutex;
  absl::flat_hash_map<const Tensor*, std::shared_ptr<Variable>> by_address;
};

}  // namespace

void VariableFinder::watch(const Tensor& handle, TensorState& state, Variables& list) {
  if (state.storage->trace != nullptr) return;
  WatchedVariables& watched = WatchedVariables::shared();
  const std::scoped_lock lock(watched.mutex);
  state.is_watched.store(true, std::memory_order_relaxed);
  std::shared_ptr<Variable>& variable = watched.by_address[&handle];
  if (variable == nullptr) {
    variable = std::make_shared<Variable>();
    variable->state = &state;
  }
  if (list.empty() || list.back() != variable) list.push_back(variable);
}

Variables VariableFinder::finish() {
  for (Variables* list : {&used_, &assigned_}) {
    std::erase_if(*list, [](const auto& variable) { return variable->has_changed.load(); });
  }
  if (!assigned_.empty()) {
    fail(
        "compile: the function assigned to a variable outside, which a replay could not do; return the "
        "tensor, or write in place with copy_()");
  }
  std::ranges::sort(used_);
  used_.erase(std::ranges::unique(used_).begin(), used_.end());
  return std::move(used_);
}

void note_change(const Tensor& handle, const TensorState& state) {
  if (!state.is_watched.load(std::memory_order_relaxed)) return;
  WatchedVariables& watched = WatchedVariables::shared();
  const std::scoped_lock lock(watched.mutex);
  if (const auto entry = watched.by_address.extract(&handle)) entry.mapped()->has_changed = true;
}

void note_new_geometry(const TensorState& state) {
  if (!state.is_watched.load(std::memory_order_relaxed)) return;
  WatchedVariables& watched = WatchedVariables::shared();
  const std::scoped_lock lock(watched.mutex);
  absl::erase_if(watched.by_address, [&](const auto& entry) {
    if (entry.second->state != &state) return false;
    entry.second->has_changed = true;
    return true;
  });
}

void note_new_owner(const Tensor& handle) noexcept {
  if (!handle.defined()) return;
  TensorState& state = TensorState::of(handle);
  note_change(handle, state);
  VariableFinder::note_assignment(handle, state);
}

}  // namespace lazuli::lazy
