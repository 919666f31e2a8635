#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {

const Index& thread_count() {
  static const Index& symbol = *new Index(Index::symbol("#threads", 1, INT32_MAX));
  return symbol;
}

std::optional<Index> lane_stride(const Exprs& exprs, const Index& address) {
  if (std::ranges::any_of(exprs.data_in(address), [](ExprRef data) { return data->width > 1; }))
    return std::nullopt;
  const ir::AtomPtr lane = lane_in(address);
  return lane ? exprs.direct_stride_of(address, lane->id) : 0;
}

bool fits_32_bits(const Index& index) {
  for (const ir::Term& term : index.terms()) {
    for (const ir::AtomPtr& atom : term.factors) {
      if (!atom->is_leaf() && !(fits_32_bits(atom->first) && fits_32_bits(atom->second))) return false;
    }
  }
  return index.lower_bound() >= INT32_MIN && index.upper_bound() <= INT32_MAX;
}

std::optional<Index> slack_in_32_bits(const Exprs& exprs, const Index& slack) {
  constexpr int64_t kFar = 1 << 24;
  const ir::AtomPtr lane = lane_in(slack);
  if (!lane || fits_32_bits(slack)) return std::nullopt;
  const std::optional<Index> stride = lane_stride(exprs, slack);
  if (!stride || !stride->is_constant() || std::abs(stride->constant()) >= kFar / lane_width(*lane))
    return std::nullopt;
  const Index across = *stride * Index(lane);
  return clamp(slack - across, -kFar, kFar) + across;
}

absl::flat_hash_set<BufferId> stored_in(const Statements& statements) {
  absl::flat_hash_set<BufferId> stored;
  for (const Statement& statement : statements) {
    if (const auto* loop = std::get_if<For>(&statement)) stored.merge(stored_in(loop->body));
    if (const auto* branch = std::get_if<If>(&statement)) stored.merge(stored_in(branch->body));
    if (const auto* sort = std::get_if<SortRow>(&statement)) stored.insert({sort->positions, sort->scratch});
    if (const auto* store = std::get_if<Store>(&statement)) {
      for (const Write& write : store->writes) stored.insert(write.buffer);
    }
  }
  return stored;
}

}  // namespace lazuli::plan
