#include <algorithm>

#include "lazuli/ir/autodiff.h"
#include "lazuli/tests/support/generator.h"

namespace lazuli::test {

using namespace ir;

namespace {

constexpr int kMostDepth = 2;

}  // namespace

// Within a body: a value of each item's type, most often made from that item.
Handles Generator::next_values(const Items& state) {
  const Items outer_pool = pool_;
  ++depth_;
  pool_.insert(pool_.end(), state.begin(), state.end());
  grow(dice_.between(0, 3));
  Handles next;
  for (const Item& item : state) {
    Items results;
    for (int tries = 0; tries < 3 && (results.empty() || results[0].handle.type() != item.handle.type());
         ++tries) {
      results = apply_random_op(item);
    }
    const bool fits = !results.empty() && results[0].handle.type() == item.handle.type();
    next.push_back(fits ? results[0].handle : value_of(item.handle.type()).handle);
  }
  --depth_;
  pool_ = outer_pool;
  return next;
}

Items Generator::looped(const Item& x) {
  if (depth_ >= kMostDepth) return {};
  const Handle limit = dice_.one_in(2) ? builder_.scalar(dice_.between(0, 4), kInt32)
                                       : new_parameter({kInt32, {}}, {0, 4}).handle;
  Handles state = {builder_.scalar(0, kInt32), x.handle};
  for (int64_t more = dice_.between(0, 2); more > 0; --more) state.push_back(any_item().handle);
  const auto body = [&](const Handles& now) {
    pool_.emplace_back(now[0]);
    Handles next = next_values({now.begin() + 1, now.end()});
    pool_.pop_back();
    next.insert(next.begin(), now[0] + 1);
    return next;
  };
  const Handles results = while_loop(state, [&](const Handles& now) { return lt(now[0], limit); }, body);
  return {results.rbegin(), results.rend() - 1};
}

Items Generator::branched(const Item& x) {
  if (depth_ >= kMostDepth) return {};
  Items models = {x};
  if (dice_.one_in(2)) models.push_back(any_item());
  const std::vector<Branch> branches(dice_.between(1, 3), [&] { return next_values(models); });
  const Handles chosen = switch_case(index_into(std::ssize(branches), {}), branches);
  // The marks for differentiation must change no value.
  const Handles results =
      custom_gradient(chosen, {stop_gradient(chosen[0])},
                      [](const Handles&, const Handles& gradients) { return Handles{gradients[0]}; });
  return {results.begin(), results.end()};
}

// At most one check can fail, and it is an output, so that the run has just one right error.
Items Generator::checked(const Item& x) {
  if (depth_ == 0 && !may_fail_ && dice_.one_in(3)) {
    may_fail_ = true;
    final_values_.push_back(check_range(convert(x.handle, random_dtype(Op::kPopcount)), -3, 20, "lookup"));
    return {};
  }
  return {check_range(convert(x.handle, kInt32) & 15, 0, 16, "lookup")};
}

}  // namespace lazuli::test
