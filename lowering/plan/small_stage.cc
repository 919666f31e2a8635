#include "lazuli/lowering/plan/small_stage.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <bit>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/cost_model.h"
#include "lazuli/lowering/plan/shuffles.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

// The addresses of vector `number` of a buffer.
Index aligned_vector(int64_t number, int width, int64_t elements) {
  return number * width + lanes(width, std::min<int64_t>(width, elements - number * width));
}

// The load in terms of aligned vectors of `width` lanes, or null if it would have to gather.
ExprRef from_aligned_vectors(Workspace& workspace, ExprRef load, int width) {
  const ir::AtomPtr lane = lane_in(load->index);
  const BufferId buffer = load->buffer();
  const Index elements = workspace.buffers[buffer].elements;
  // A single element comes from its vector too, if that may be in a register.
  bool is_static = lane ? elements.is_constant() : workspace.buffers[buffer].fits_on_stack() && elements != 1;
  load->index.for_each_leaf([&](const ir::AtomPtr& leaf) { is_static = is_static && is_lane(*leaf); });
  if (!is_static) {
    const std::optional<Index> stride = lane_stride(workspace.exprs, load->index);
    return stride == Index(0) || stride == Index(1) ? load : nullptr;
  }
  std::vector<std::pair<int, int>> picks;
  ExprList sources;
  for (int64_t i = 0; i < width; ++i) {
    const int64_t address =
        *load->index.evaluate([&](const Atom&) { return std::min(i, lane->upper_bound); });
    const ExprRef source =
        workspace.load(buffer, aligned_vector(address / width, width, elements.constant()));
    if (!ir::contains(sources, source)) sources.push_back(source);
    picks.emplace_back(ir::position_of(sources, source), address % width);
  }
  if (sources.front() == load) return load;
  if (!lane) return workspace.exprs.shuffle(sources.front(), sources.front(), width, {picks.front().second});
  if (std::ssize(sources) > tuning::kMostShuffledSources) return nullptr;
  return collect_lanes(workspace.exprs, sources, width, [&](int i) { return picks[i]; });
}

}  // namespace

std::optional<Kernel> lower_small_stage(Workspace& workspace, const Stage& stage) {
  Exprs& exprs = workspace.exprs;
  const Index extent = extent_of(stage.loops);
  if (stage.kind != Stage::Kind::kMap || !extent.is_constant() || extent.constant() < 2) return std::nullopt;
  const int64_t points = extent.constant();
  const int lane_bytes = widest_bytes(exprs, stage);
  if (points > tuning::kLargestLocal / lane_bytes ||
      !stage.subexpressions(exprs, Expr::Kind::kReduce).empty())
    return std::nullopt;
  const int width =
      std::min(workspace.target.vector_bytes / lane_bytes, static_cast<int>(std::bit_ceil<uint64_t>(points)));
  const int64_t vectors = (points + width - 1) / width;
  const int64_t operations = vectors * std::ssize(post_order(stage.roots(exprs)));
  if (operations > tuning::kMostUnrolledOperations) return std::nullopt;

  Shape shape;
  for (const Loop& loop : stage.loops) shape.push_back(loop.end);
  Stage all;
  for (int64_t vector = 0; vector < vectors; ++vector) {
    const Shape position = unflatten(aligned_vector(vector, width, points), shape);
    Rewriter at_vector(exprs);
    for (size_t d = 0; d < shape.size(); ++d) at_vector.bind(stage.loops[d].id(), position[d]);
    for (const Write& write : stage.writes)
      all.writes.push_back({write.buffer, at_vector(write.address), at_vector(write.value)});
  }
  Rewriter aligned(exprs);
  for (const ExprRef load : all.subexpressions(exprs, Expr::Kind::kLoad)) {
    const ExprRef replacement = from_aligned_vectors(workspace, load, width);
    if (replacement == nullptr) return std::nullopt;
    if (replacement != load) aligned.replace(load, replacement);
  }
  all.rewrite(aligned);
  return Kernel{.task = exprs.variable(0, 0),
                .tasks = 1,
                .body = {Store{std::move(all.writes)}},
                .cycles = operations / 2,
                .notes = {absl::StrCat("map [", points, " in aligned vectors of ", width, " lanes]")}};
}

}  // namespace lazuli::plan
