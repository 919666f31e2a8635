#include "lazuli/compiler/lazy/gradients/tape.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "lazuli/compiler/lazy/core/recipes.h"
#include "lazuli/compiler/lazy/core/trace.h"
#include "lazuli/ir/lists.h"

namespace lazuli::lazy {
namespace {

// The tapes of all threads. A mark of any other tape is stale, and means nothing.
class OpenTapes {
 public:
  static OpenTapes& shared() {
    static auto* const tapes = new OpenTapes;
    return *tapes;
  }

  uint32_t open() {
    const std::scoped_lock lock(mutex_);
    last_id_ = last_id_ % UINT32_MAX + 1;
    ++count_;
    return ids_.emplace_back(last_id_);
  }

  void close(uint32_t id) {
    const std::scoped_lock lock(mutex_);
    --count_;
    std::erase(ids_, id);
  }

  bool contains(uint32_t id) {
    if (count_ == 0) return false;
    const std::scoped_lock lock(mutex_);
    return ir::contains(ids_, id);
  }

 private:
  std::mutex mutex_;
  std::vector<uint32_t> ids_;
  std::atomic<int> count_ = 0;
  uint32_t last_id_ = 0;
};

// A node of its own for a value. The tape makes its entry, and no other.
constexpr Recipe kAlias{
    .name = "alias", .build = [](const Inputs& in) { return in.operands[0]; }, .is_free = true};

void add_to(NodeRef& sum, NodeRef gradient) {
  if (!gradient) return;
  sum = sum ? read(TensorState::holding(sum).add(TensorState::holding(std::move(gradient))))
            : std::move(gradient);
}

}  // namespace

Tape::Scope::Scope()
    : is_outermost_(current_ == nullptr),
      tape_(is_outermost_ ? std::make_shared<Tape>() : current_->shared_from_this()) {
  if (!is_outermost_) return;
  tape_->id_ = OpenTapes::shared().open();
  tape_->trace_ = Trace::current();
  current_ = tape_.get();
}

Tape::Scope::~Scope() {
  if (!is_outermost_) return;
  current_ = nullptr;
  OpenTapes::shared().close(tape_->id_);
}

void Tape::note(Node& node) {
  bool is_own = false;
  for (const NodeRef& operand : node.operands) {
    if (current_ != nullptr && current_->is_connected(*operand)) {
      is_own = true;
    } else if (operand->tape_mark != 0 && OpenTapes::shared().contains(operand->tape_mark >> 32)) {
      fail("%s: another thread is differentiating this tensor, and would miss the op", node.recipe->name);
    }
  }
  if (is_own && node.recipe != &kAlias) current_->add(node);
}

void Tape::check_writable(const Storage& storage) {
  if (current_ == nullptr || storage.frozen_by != current_->id_) return;
  fail(
      "grad: the function writes in place to a parameter, to the result of detach(), or to a view of either; "
      "clone() it first");
}

bool Tape::is_in_body() const { return Trace::current() != trace_; }

NodeRefs Tape::take_written_state() {
  std::erase_if(written_,
                [](const NodeRef& value) { return !value->is_pending() || value->counts().holders == 0; });
  return std::exchange(written_, {});
}

Tape::Slot Tape::append(Entry entry) {
  entries_.push_back(std::move(entry));
  return next_slot() - 1;
}

void Tape::add(Node& node) {
  Entry entry;
  Flags wanted;
  for (const NodeRef& operand : node.operands)
    wanted.push_back(entry.sources.emplace_back(slot_of(*operand)) != kNoSlot);
  bool is_differentiable = ir::contains(wanted, true) && node.dtype != kBool;
  if (node.recipe == &kResult) {
    entry.result = node.numbers[0];
    is_differentiable &= is_float(node.dtype);
  } else if (is_differentiable) {
    entry.op = OpRecord(node);
    entry.derivative = derivative_of(entry.op, wanted);
    is_differentiable = entry.derivative->is_differentiable;
    if (is_differentiable) keep_needed_values(entry.op, *entry.derivative, node);
  }
  if (is_differentiable || is_float(node.dtype)) {
    mark(node, is_differentiable ? append(std::move(entry)) : kNoSlot);
  } else {
    last_break_ = node.recipe->name;
  }
}

NodeRef Tape::add_copy(NodeRef value, Slot source, int64_t result) {
  NodeRef node = Node::pending(kAlias, value->dtype, value->shape);
  node->operands.push_back(std::move(value));
  node->seal();
  if (is_float(node->dtype)) mark(*node, append({.sources = {source}, .result = result}));
  return node;
}

NodeRef Tape::add_parameter(NodeRef value) {
  const Slot source = slot_of(*value);
  return add_copy(std::move(value), source, 0);
}

NodeRefs Tape::add_rule(const NodeRefs& values, const NodeRefs& sources,
                        absl::FunctionRef<Rule(const NodeRefs&)> rule_for) {
  Entry entry;
  for (const NodeRef& source : sources) entry.sources.push_back(slot_of(*source));
  const Slot slot = append(std::move(entry));
  NodeRefs copies;
  for (const NodeRef& value : values) copies.push_back(add_copy(value, slot, std::ssize(copies)));
  entries_[slot].rule = rule_for(copies);
  return copies;
}

// One backward pass over the entries from `first` up to `end`.
class Tape::Reversal {
 public:
  Reversal(Tape& tape, Slot first, int64_t count, Slot end)
      : tape_(tape), first_(first), is_active_(end - first), gradients_(end - first) {
    for (Slot slot = first; slot < end; ++slot) {
      is_active_[slot - first] =
          slot < first + count ||
          std::ranges::any_of(tape.entries_[slot].sources, [&](Slot source) { return is_active(source); });
    }
  }

  bool is_active(Slot slot) const { return slot >= first_ && is_active_[slot - first_]; }

  NodeRef& sum_of(Slot slot, int64_t result = 0) {
    FewNodes& sums = gradients_[slot - first_];
    if (result >= std::ssize(sums)) sums.resize(result + 1);
    return sums[result];
  }

  void visit(Slot slot) {
    const FewNodes given = std::move(gradients_[slot - first_]);
    if (std::ranges::count(given, NodeRef()) == std::ssize(given)) return;
    const Entry& entry = tape_.entries_[slot];
    if (entry.derivative) return pull_back_op(entry, given);
    if (!entry.rule) return give(entry.sources[0], given[0], entry.result);
    const FewNodes gradients = entry.rule(given);
    for (size_t i = 0; i < gradients.size(); ++i) give(entry.sources[i], gradients[i]);
  }

  void give(Slot slot, NodeRef gradient, int64_t result = 0) {
    if (is_active(slot)) add_to(sum_of(slot, result), std::move(gradient));
  }

 private:
  // The entry's own serves unless an inner pass wants fewer gradients, or only some results have one.
  DerivativePtr derivative_for(const Entry& entry, const FewNodes& given) const {
    Flags wanted;
    bool is_own = entry.op.recipe->build != nullptr;
    for (const Slot source : entry.sources)
      is_own &= wanted.emplace_back(is_active(source)) == (source != kNoSlot);
    if (is_own) return entry.derivative;
    Flags has_gradient;
    for (const NodeRef& gradient : given) has_gradient.push_back(static_cast<bool>(gradient));
    return derivative_of(entry.op, wanted, has_gradient);
  }

  void pull_back_op(const Entry& entry, const FewNodes& given) {
    const DerivativePtr derivative = derivative_for(entry, given);
    if (!derivative->refusal.empty()) fail("grad: %s", derivative->refusal);
    // The op adds to what its operands have so far, which lets it write only the elements that it read.
    FewNodes sums(entry.sources.size());
    for (size_t i = 0; i < sums.size(); ++i) {
      const int gradient = derivative->operands[i].gradient;
      if (gradient == Derivative::kComputed) sums[i] = std::move(sum_of(entry.sources[i]));
    }
    record_gradients(entry.op, *derivative, given, sums);
    for (size_t i = 0; i < sums.size(); ++i) {
      const int gradient = derivative->operands[i].gradient;
      if (sums[i]) flush_if_due(*sums[i]);
      give(entry.sources[i], gradient >= 0 ? given[gradient] : sums[i]);
    }
  }

  Tape& tape_;
  Slot first_;
  std::vector<bool> is_active_;  // Whether it depends on this pass's parameters.
  std::vector<FewNodes> gradients_;
};

NodeRefs Tape::pull_back(Slot first, int64_t count, std::span<const Seed> seeds, bool consumes) {
  const Slot after_parameters = first + static_cast<Slot>(count);
  Slot end = after_parameters;
  for (const Seed& seed : seeds) end = std::max(end, seed.slot + 1);
  if (consumes) entries_.resize(end);
  Reversal reversal(*this, first, count, end);
  for (const Seed& seed : seeds) reversal.give(seed.slot, seed.gradient);
  for (Slot slot = end - 1; slot >= after_parameters; --slot) {
    reversal.visit(slot);
    if (consumes) entries_.pop_back();
  }
  NodeRefs gradients;
  for (Slot slot = first; slot < after_parameters; ++slot) gradients.push_back(reversal.sum_of(slot));
  return gradients;
}

}  // namespace lazuli::lazy
