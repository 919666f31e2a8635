#include "lazuli/lowering/plan/slabs.h"

#include <algorithm>
#include <cmath>

#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/plan.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

// The rows that make the most of one load of a reduction; nothing if no block does.
std::optional<double> rows_to_reuse(const Stage& stage, int depth, ExprRef reduction, ExprRef load,
                                    double most_bytes) {
  double bytes = byte_width(load->dtype) * trips_of(reduction->loops);
  double inner_reuse = 1;
  bool is_reread = false;
  for (int i = 0; i < std::ssize(stage.loops); ++i) {
    const Loop& loop = stage.loops[i];
    const bool varies = load->depends_on(loop.id());
    if (i >= depth) (varies ? bytes : inner_reuse) *= loop.trips;
    if (i >= depth || varies || loop.is_tiny()) continue;
    if (i < depth - 1) return std::nullopt;
    is_reread = true;
  }
  if (!is_reread) return 1;
  if (bytes > most_bytes) return std::nullopt;
  return std::ceil(tuning::kWantedReuse / inner_reuse);
}

}  // namespace

bool stays_in_slab(const Workspace& workspace, const Stage& stage, int depth, ExprRef load) {
  const auto shared = std::span(stage.loops).first(depth);
  const std::optional<Index> slab =
      exact_quotient(workspace.buffers[load->number].elements, extent_of(shared));
  if (!slab) return false;
  const Index within = load->index - flatten(shared) * *slab;
  return surely_less_equal(0, within) && surely_less_equal(within + 1, *slab);
}

std::optional<SlabNeeds> slab_needs(const Workspace& workspace, std::span<const Stage> stages, int depth) {
  SlabNeeds needs;
  const double slabs = trips_of(std::span(stages.front().loops).first(depth));
  absl::flat_hash_set<BufferId> counted;
  const auto count = [&](BufferId buffer) {
    if (counted.insert(buffer).second)
      needs.bytes_per_row += estimate(workspace.buffers[buffer].bytes()) / slabs;
  };
  // An operand that each slab reads again stays in cache, or is little beside the rows that slabs keep there.
  double most_bytes = static_cast<double>(workspace.target.l2_bytes) / 2;
  for (const Stage& stage : stages) {
    for (const Write& write : stage.writes) {
      count(write.buffer);
      most_bytes = std::max(
          most_bytes, tuning::kMostRereadRows * estimate(workspace.buffers[write.buffer].bytes()) / slabs);
    }
  }
  for (const Stage& stage : stages) {
    // A slab of a transposed operand takes whole cache lines.
    for (const ExprRef load : stage.subexpressions(workspace.exprs, Expr::Kind::kLoad)) {
      if (workspace.exprs.stride_of(load->index, stage.loops[depth - 1].id()) == Index(1) &&
          depends_on_any(load, std::span(stage.loops).subspan(depth)))
        needs.least_rows = std::max(needs.least_rows, kCacheLine / byte_width(load->dtype));
    }
    for (const ExprRef reduction : stage.subexpressions(workspace.exprs, Expr::Kind::kReduce)) {
      for (const ExprRef load : streamed_loads(reduction)) {
        const std::optional<double> rows = rows_to_reuse(stage, depth, reduction, load, most_bytes);
        if (!rows) return std::nullopt;
        needs.least_rows = std::max(needs.least_rows, static_cast<int64_t>(*rows));
        if (stays_in_slab(workspace, stage, depth, load)) count(load->buffer());
      }
    }
  }
  return needs;
}

}  // namespace lazuli::plan
