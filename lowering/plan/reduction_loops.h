#pragma once

#include "lazuli/lowering/plan/plan.h"
#include "lazuli/lowering/plan/schedule.h"

namespace lazuli::plan {

// Statements to run about `count` times in the course of a reduction.
struct Interlude {
  double count;
  std::function<void(const Index& number, const Index& exact_count, Statements&)> append;
};

// Appends the loops of the reductions in a tile's expressions; the copies of one reduction share their
// loops. The result rewrites those expressions to use what the loops leave in registers.
// A reduction is skipped where the index that `needed` has for its first loop is negative.
Rewriter lower_reductions(Workspace& workspace, const Schedule& schedule, std::span<const ExprRef> roots,
                          const absl::flat_hash_map<VariableId, Index>& needed,
                          std::optional<Interlude> interlude, Statements& out);

// The reductions whose results are selected only where an index is not negative, with that index.
std::vector<std::pair<ExprRef, Index>> guarded_reductions(std::span<const ExprRef> roots);

}  // namespace lazuli::plan
