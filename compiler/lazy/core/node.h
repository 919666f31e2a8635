#pragma once

#include <absl/container/inlined_vector.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "lazuli/compiler/lazy/core/backlog.h"
#include "lazuli/compiler/lazy/core/pool.h"
#include "lazuli/compiler/lazy/lists.h"
#include "lazuli/compiler/lazy/recipe.h"

namespace lazuli::lazy {

class Node;
using NodeRef = Ref<Node>;
using NodeRefs = std::vector<NodeRef>;
using BorrowMask = uint32_t;

// Guards the operands, history and watchers of all nodes that more than their maker can reach. It is never
// held while compiling or running, nor while letting go of a node.
std::mutex& graph_mutex();

// A lazy value: a recorded op, until it is filled with its result, once.
class Node : public Pooled<Node> {
 public:
  enum class State : uint8_t {
    kPending,
    kFilled,
    kFailed,   // It depends on a check that failed.
    kStandIn,  // For an input of a function that is being traced.
  };

  struct Failure {
    std::string message;
    NodeRef fallback;  // For a write, the storage's value before the first write that failed.
  };

  // What evaluations have seen of a node.
  struct History {
    bool is_running = false;    // Some thread is computing it, to fill it.
    bool was_computed = false;  // On the way to another value.
    bool was_shared = false;    // It has had more than one user.
    bool was_kept = false;      // It was filled unasked, as a loop's likely state.
  };

  static NodeRef from_buffer(DType dtype, SizeList shape, Buffer buffer);
  static NodeRef from_scalar(Scalar scalar);
  static NodeRef stand_in(DType dtype, SizeList shape);
  // The caller adds the operands and numbers, and then calls seal().
  static NodeRef pending(const Recipe& recipe, DType dtype, SizeList shape);
  void seal();

  State state() const { return state_.load(std::memory_order_acquire); }
  bool is_pending() const { return state() == State::kPending; }
  bool is_filled() const { return state() == State::kFilled; }
  bool is_host_scalar() const { return recipe == nullptr && is_filled() && !buffer; }
  std::byte* data() { return buffer ? buffer.data() : reinterpret_cast<std::byte*>(&scalar_bits_); }
  // Saturates at a limit that stays safe to add up; a symbolic shape has that too.
  int64_t byte_count() const;
  IntArrayRef attributes() const { return {numbers.data(), attribute_count}; }

  // These need the graph mutex, and hand the operands to `released`.
  void fill(Buffer result, NodeRefs& released);
  void fail(Failure cause, NodeRefs& released);

  // A watcher is listed at its first operand, so that an evaluation can find it from there.
  void start_watching();
  bool is_watching() const { return is_watcher_ && watcher_link_ != nullptr; }
  Node* first_watcher() const { return first_watcher_; }
  Node* next_watcher() const { return next_watcher_; }
  // For a watcher, which may be dying: null if it is.
  NodeRef try_retain();

  // A holder is a storage that has this as its value. Holders count as references too.
  struct Counts {
    int64_t references;
    int64_t holders;
  };
  static constexpr uint64_t kHolder = uint64_t{1} << 32;
  Counts counts() const {
    const uint64_t both = counts_.load(std::memory_order_acquire);
    return {static_cast<int64_t>(both % kHolder), static_cast<int64_t>(both / kHolder)};
  }
  void retain(uint64_t amount = 1) { counts_.fetch_add(amount, std::memory_order_relaxed); }
  void release(uint64_t amount = 1) {
    if (drop(amount)) destroy(this);
  }
  // Turns the caller's reference into a holder's.
  void hold() {
    if (is_sole(1)) return counts_.store(1 + kHolder, std::memory_order_relaxed);
    retain(kHolder);
  }

  const Recipe* const recipe;  // Null for data and stand-ins.
  const DType dtype;
  const Sizes shape;
  absl::InlinedVector<NodeRef, 3> operands;
  absl::InlinedVector<int64_t, 8> numbers;  // The attributes, then the sizes.
  uint32_t attribute_count = 0;
  uint32_t op_hash = 0;       // Of the recipe and attributes.
  uint32_t hash = 0;          // Of the last four ops on each path to it.
  uint32_t reads_before = 0;  // The evaluations that its thread had asked for when it was recorded.
  History history;
  uint64_t tape_mark = 0;  // Not 0 if it depends on a parameter that is being differentiated: see tape.h.
  std::vector<BodyPtr> bodies;
  Buffer buffer;
  std::unique_ptr<Failure> failure;

  std::atomic<Backlog> backlog{};
  std::atomic<uint32_t> failures_seen = 0;  // See failure.h.
  std::atomic<BorrowMask> borrows = 0;      // Whose memory it is, or may need. See borrowers.h.
  std::atomic<bool> can_fail = false;       // It failed, or it needs a check or a huge value first.
  std::atomic<bool> was_written = false;    // A write made it a storage's value.
  std::atomic<bool> was_overwritten = false;

 private:
  Node(State state, const Recipe* op, DType type, SizeList sizes);
  ~Node();

  // A watcher can gain a reference from nobody's hands.
  bool is_sole(uint64_t amount) const {
    return !is_watcher_ && counts_.load(std::memory_order_acquire) == amount;
  }
  bool drop(uint64_t amount) {
    return is_sole(amount) || counts_.fetch_sub(amount, std::memory_order_acq_rel) == amount;
  }
  static void destroy(Node* node);
  void finish(State state, NodeRefs& released);
  void stop_watching();

  std::atomic<State> state_;
  bool is_watcher_ = false;
  std::atomic<uint64_t> counts_ = 1;
  uint64_t scalar_bits_ = 0;
  Node* first_watcher_ = nullptr;
  Node* next_watcher_ = nullptr;
  Node** watcher_link_ = nullptr;  // What points to this in the list.
};

}  // namespace lazuli::lazy
