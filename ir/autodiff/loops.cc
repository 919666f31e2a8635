// The gradient of a loop needs its states in reverse, and their number may be known only at run time.
//
// So state u is kept in slot popcount(u), where it replaces an earlier one. After trip 13, binary 1101, the
// slots hold states 0, 8, 12 and 13: each is the last with that many bits. Going back from 12, states 9 to 11
// are computed again from 8. For n trips that is n * log2(n) / 2 more, in a fixed amount of memory.
#include "lazuli/ir/autodiff/rules.h"
#include "lazuli/ir/bodies.h"
#include "lazuli/ir/lists.h"

namespace lazuli::ir::autodiff {
namespace {

constexpr int64_t kSlots = 32;

// The state that depends on a wanted operand after any number of trips.
Ints find_active_state(const Step& step, const Graph& body) {
  Ints active;
  for (size_t before = -1; active.size() != before;) {
    before = active.size();
    const ActiveValues values(picked(parameter_values(body), active), body.nodes());
    active.clear();
    for (int64_t i = 0; i < std::ssize(body.outputs()); ++i) {
      if (step.wants(i) || values.contains(body.outputs()[i].value)) active.push_back(i);
    }
  }
  return active;
}

// Those of `active` that a result with a gradient depends on. The rest, such as a residual that only ends the
// loop, must not run backward: an infinite slope would turn their gradient of 0 into NaN.
Ints keep_useful_state(const Step& step, const Graph& body, const Ints& active) {
  const ActiveValues values(picked(parameter_values(body), active), body.nodes());
  absl::flat_hash_set<Value> reached;
  Values pending;
  Ints useful;
  do {
    while (!pending.empty()) {
      const Value value = std::move(pending.back());
      pending.pop_back();
      if (!values.contains(value) || !reached.insert(value).second) continue;
      std::ranges::copy(value.node->operands(), std::back_inserter(pending));
    }
    useful.clear();
    for (const int64_t i : active) {
      if (!step.gradients()[i] && !reached.contains(body.parameters()[i].value)) continue;
      useful.push_back(i);
      const Value& next = body.outputs()[i].value;
      if (values.contains(next) && !reached.contains(next)) pending.push_back(next);
    }
  } while (!pending.empty());
  return useful;
}

class LoopReversal {
 public:
  explicit LoopReversal(Step& step)
      : step_(step),
        builder_(step.builder()),
        body_(loop_body(step.node())),
        initial_(step.operands(0)),
        active_(keep_useful_state(step, body_, find_active_state(step, body_))) {
    for (int64_t i = 0; i < std::ssize(initial_); ++i) {
      if (!is_unchanged(step.node(), i)) changing_.push_back(i);
    }
  }

  void run() {
    Handles state = run_forward();
    trips_ = state[0] = check(state[0], ge(state[0], (int64_t{1} << kSlots) - 1),
                              "while: {0} trips are too many for a gradient", {state[0]});
    for (const int64_t i : active_) state.push_back(step_.gradient(static_cast<int>(i)));
    state = while_loop(
        state, [](const Handles& now) { return gt(now[0], 0); },
        [&](const Handles& now) { return undo_trip(now); });
    for (size_t k = 0; k < active_.size(); ++k) step_.give(active_[k], state[1 + changing_.size() + k]);
  }

 private:
  // A count of trips, and then for each changing state its slots.
  using Record = Handles;

  Handles whole_state(std::span<const Handle> changing) const {
    Handles state = initial_;
    for (size_t k = 0; k < changing_.size(); ++k) state[changing_[k]] = changing[k];
    return state;
  }

  Handles next_state(std::span<const Handle> changing) const {
    return picked(inline_body(builder_, body_, whole_state(changing)), changing_);
  }

  static Shape slots_shape(Shape shape, int64_t count) {
    shape.insert(shape.begin(), count);
    return shape;
  }

  Handles slot_starts(const Handle& trips, const Handle& slots) const {
    Handles starts(slots.rank(), builder_.scalar(0, kInt64));
    if (!starts.empty()) starts[0] = popcount(trips);
    return starts;
  }

  // The state after the record's trips.
  Handles load(const Record& record) const {
    Handles state;
    for (size_t k = 0; k < changing_.size(); ++k) {
      const Handle& slots = record[1 + k];
      const Shape& shape = initial_[changing_[k]].shape();
      state.push_back(
          reshape(dynamic_slice(slots, slot_starts(record[0], slots), slots_shape(shape, 1)), shape));
    }
    return state;
  }

  Record store(Record record, std::span<const Handle> state) const {
    for (size_t k = 0; k < changing_.size(); ++k) {
      Handle& slots = record[1 + k];
      const Handle slot = reshape(state[k], slots_shape(state[k].shape(), 1));
      slots = dynamic_update_slice(slots, slot, slot_starts(record[0], slots));
    }
    return record;
  }

  // Stores the state before each trip, and counts them.
  Record run_forward() const {
    const Handles first = picked(initial_, changing_);
    Record record = {builder_.scalar(0, kInt64)};
    for (const Handle& x : first)
      record.push_back(builder_.full(0, {x.dtype(), slots_shape(x.shape(), kSlots)}));
    const size_t length = record.size();
    const auto goes_on = [&](const Handles& now) {
      return inline_body(builder_, loop_condition(step_.node()),
                         whole_state(std::span(now).subspan(length)))[0];
    };
    Handles last = while_loop(concatenated(record, first), goes_on, [&](const Handles& now) {
      const std::span<const Handle> state = std::span(now).subspan(length);
      Record stored = store({now.begin(), now.begin() + std::ssize(record)}, state);
      stored[0] = stored[0] + 1;
      return concatenated(stored, next_state(state));
    });
    last.resize(length);
    return last;
  }

  // The record of one trip fewer.
  Record rewind(Record record) const {
    const Handle goal = record[0] - 1;
    record[0] = select(eq(record[0], trips_), goal, record[0] & goal);
    return while_loop(
        record, [&](const Record& now) { return lt(now[0], goal); },
        [&](const Record& now) {
          Record next = now;
          next[0] = now[0] + 1;
          return store(next, next_state(load(now)));
        });
  }

  // Maps a record and the gradients of the active state after it to those before its last trip.
  Handles undo_trip(const Handles& now) const {
    const auto first_gradient = now.begin() + 1 + std::ssize(changing_);
    const Record record = rewind({now.begin(), first_gradient});
    const Handles state = whole_state(load(record));
    const Handles inputs = picked(state, active_);
    const Handles outputs = picked(inline_body(builder_, body_, state), active_);
    return concatenated(record,
                        or_zeros(backpropagate(outputs, {first_gradient, now.end()}, inputs, state), inputs));
  }

  Step& step_;
  Builder& builder_;
  const Graph& body_;
  const Handles initial_;
  const Ints active_;
  Ints changing_;
  Handle trips_;
};

}  // namespace

void pull_back_while(Step& step) { LoopReversal(step).run(); }

}  // namespace lazuli::ir::autodiff
