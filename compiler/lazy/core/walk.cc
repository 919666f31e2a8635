#include "lazuli/compiler/lazy/core/walk.h"

namespace lazuli::lazy {

void Walk::clear() {
  visits_.clear();
  operands_.clear();
  roots_.clear();
  positions_.clear();
  path_.clear();
  finished_.clear();
}

Node* Walk::add_root(Node& root) {
  if (!enter(root)) return &root;
  while (!path_.empty()) {
    Frame& frame = path_.back();
    if (frame.next_operand < frame.node->operands.size()) {
      Node& operand = *frame.node->operands[frame.next_operand++];
      if (!enter(operand)) return &operand;
    } else {
      leave(*frame.node, frame.is_shared);
      path_.pop_back();
    }
  }
  roots_.push_back(finished_.back());
  finished_.pop_back();
  return nullptr;
}

bool Walk::enter(Node& node) {
  const bool is_shared = node.counts().references > 1 || node.is_watching();
  if (is_shared) {
    if (const auto found = positions_.find(&node); found != positions_.end()) {
      ++visits_[found->second].uses;
      finished_.push_back(found->second);
      return true;
    }
  }
  const Node::State state = node.state();
  if (state == Node::State::kFailed || node.history.is_running) return false;
  if (state == Node::State::kStandIn && !accepts_stand_ins_) return false;
  if (node.operands.empty()) {
    leave(node, is_shared);
  } else {
    Frame& frame = path_.emplace_back();
    frame.node = &node;
    frame.is_shared = is_shared;
  }
  return true;
}

void Walk::leave(Node& node, bool is_shared) {
  const uint32_t position = visits_.size();
  // Set in place: copying a struct whose fields were just stored stalls the CPU.
  Visit& visit = visits_.emplace_back();
  visit.node = &node;
  visit.first_operand = operands_.size();
  const size_t first = finished_.size() - node.operands.size();
  for (size_t i = first; i < finished_.size(); ++i) operands_.push_back(finished_[i]);
  finished_.erase(finished_.begin() + first, finished_.end());
  finished_.push_back(position);
  if (is_shared) positions_.emplace(&node, position);
}

}  // namespace lazuli::lazy
