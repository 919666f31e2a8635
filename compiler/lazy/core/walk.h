#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <vector>

#include "lazuli/compiler/lazy/core/node.h"

namespace lazuli::lazy {

// A node in one graph, and what is to become of it there.
struct Visit {
  Node* node;
  uint32_t first_operand = 0;
  uint32_t uses = 1;  // The references to it from this graph's nodes and roots.
  bool is_output = false;
  bool is_donated = false;
  bool is_recomputed = false;  // An earlier evaluation computed it, and a new node uses it.
  bool is_needed = false;      // A later evaluation will probably use it.
  bool survives = false;       // Something will still reach it after this evaluation.
};

// The nodes that some roots need, operands first, down to those that are not pending. Using it needs the
// graph mutex. Nodes carry no marks, and a walk keeps its memory for the next.
class Walk {
 public:
  explicit Walk(bool accepts_stand_ins = false) : accepts_stand_ins_(accepts_stand_ins) {}

  void clear();
  // The caller owns a reference for each call. Returns null, or a node in the way, which spoils the walk: one
  // that failed, is running or is a stand-in.
  Node* add_root(Node& root);

  std::span<Visit> visits() { return visits_; }
  std::span<const Visit> visits() const { return visits_; }
  std::span<const uint32_t> roots() const { return roots_; }
  std::span<const uint32_t> operands_of(const Visit& visit) const {
    return {operands_.data() + visit.first_operand, visit.node->operands.size()};
  }
  bool has_watcher(const Node& watcher) const { return positions_.contains(&watcher); }

 private:
  struct Frame {
    Node* node;
    uint32_t next_operand;
    bool is_shared;
  };

  bool enter(Node& node);
  void leave(Node& node, bool is_shared);

  bool accepts_stand_ins_;
  std::vector<Visit> visits_;
  std::vector<uint32_t> operands_;
  std::vector<uint32_t> roots_;
  absl::flat_hash_map<const Node*, uint32_t> positions_;  // Only of nodes that can be met twice.
  std::vector<Frame> path_;
  std::vector<uint32_t> finished_;  // The operands so far of the nodes on the path.
};

}  // namespace lazuli::lazy
