#include "lazuli/lowering/plan/plan.h"

namespace lazuli::plan {

const Index& thread_count() {
  static const Index& symbol = *new Index(Index::symbol("#threads", 1, INT32_MAX));
  return symbol;
}

std::optional<Index> lane_stride(const Exprs& exprs, const Index& address) {
  bool has_vector_data = false;
  address.for_each_leaf([&](const ir::AtomPtr& leaf) {
    has_vector_data = has_vector_data || (is_data(*leaf) && exprs.data_of(*leaf)->width > 1);
  });
  if (has_vector_data) return std::nullopt;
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

void for_each_statement(const Statements& statements, absl::FunctionRef<void(const Statement&)> visit) {
  for (const Statement& statement : statements) {
    visit(statement);
    if (const auto* loop = std::get_if<For>(&statement)) for_each_statement(loop->body, visit);
    if (const auto* branch = std::get_if<If>(&statement)) for_each_statement(branch->body, visit);
  }
}

std::vector<BufferId> stored_by(const Statement& statement) {
  std::vector<BufferId> buffers;
  if (const auto* store = std::get_if<Store>(&statement)) {
    for (const Write& write : store->writes) buffers.push_back(write.buffer);
  }
  if (const auto* sort = std::get_if<SortRow>(&statement)) buffers = {sort->positions, sort->scratch};
  return buffers;
}

}  // namespace lazuli::plan
