// The ops that depend on parameters being differentiated, in the order of their recording.
//
// A thread has one tape, which its outermost grad() or vjp() opens. Inner ones share it, so the gradients
// that they record are ops on it like any other. A node's tape_mark names the tape and the node's entry, and
// the entry holds what the gradient needs, so evaluating a node does not cut its history.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>

#include "lazuli/compiler/lazy/core/storage.h"
#include "lazuli/compiler/lazy/gradients/derivative.h"

namespace lazuli::lazy {

class Trace;

class Tape : public std::enable_shared_from_this<Tape> {
 public:
  // An entry's position, or kNoSlot for a value that has no gradient.
  using Slot = int32_t;
  static constexpr Slot kNoSlot = -1;

  // From the gradients of some values to those of their sources. Null means zero.
  using Rule = std::function<FewNodes(const FewNodes& gradients)>;

  // Keeps this thread's tape open.
  class Scope {
   public:
    Scope();
    Scope(const Scope&) = delete;
    ~Scope();

    const std::shared_ptr<Tape>& tape() const { return tape_; }
    bool is_outermost() const { return is_outermost_; }

   private:
    bool is_outermost_;
    std::shared_ptr<Tape> tape_;
  };

  static Tape* current() { return current_; }

  // For a new node, some operand of which has a mark.
  static void note(Node& node);
  // Throws if the open tape has frozen it.
  static void check_writable(const Storage& storage);

  void note_write(const Node& old_value, Node& next) {
    if (is_connected(next) && !is_connected(old_value)) written_.emplace_back(next);
  }
  // The pending values, such as running statistics, that were written to storage that still has them.
  NodeRefs take_written_state();

  // A node with this value, which takes the next slot.
  NodeRef add_parameter(NodeRef value);
  // Nodes with these values, whose gradients reach `sources` by the rule.
  NodeRefs add_rule(const NodeRefs& values, const NodeRefs& sources,
                    absl::FunctionRef<Rule(const NodeRefs&)> rule_for);
  void freeze(Storage& storage) const { storage.frozen_by = id_; }

  // Whether it was computed from a parameter by ops on floats, even ones like detach() that pass no gradient.
  bool is_connected(const Node& node) const { return node.tape_mark >> 32 == id_; }
  Slot slot_of(const Node& node) const {
    return is_connected(node) ? static_cast<Slot>(node.tape_mark) : kNoSlot;
  }
  // The latest op that turned a connected value into one that is not, or null.
  const char* last_break() const { return last_break_; }
  Slot next_slot() const { return static_cast<Slot>(entries_.size()); }
  // Whether ops now go into the body of a loop or branch, which is differentiated as IR.
  bool is_in_body() const;

  struct Seed {
    Slot slot;
    NodeRef gradient;
  };
  // Records the gradients of `count` parameters, whose slots are those from `first` on. Null means zero. With
  // `consumes`, it empties the entries on its way, so that their values can be freed.
  NodeRefs pull_back(Slot first, int64_t count, std::span<const Seed> seeds, bool consumes);

 private:
  struct Entry {
    absl::InlinedVector<Slot, 3> sources;
    // One of these, or none if it passes its gradient on.
    OpRecord op;
    Rule rule;
    DerivativePtr derivative;  // Of the op, for all its sources.
    int64_t result = 0;        // Which of its source's results it is.
  };
  class Reversal;

  void add(Node& node);
  void mark(Node& node, Slot slot) const {
    node.tape_mark = uint64_t{id_} << 32 | static_cast<uint32_t>(slot);
  }
  Slot append(Entry entry);
  NodeRef add_copy(NodeRef value, Slot source, int64_t result);

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Tape* current_ = nullptr;

  uint32_t id_ = 0;
  const Trace* trace_ = nullptr;
  const char* last_break_ = nullptr;
  NodeRefs written_;
  std::deque<Entry> entries_;  // An inner backward pass appends while it reads.
};

}  // namespace lazuli::lazy
