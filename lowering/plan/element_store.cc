// The stages that store nodes.
#include <algorithm>

#include "lazuli/ir/geometry.h"
#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/element.h"
#include "lazuli/lowering/plan/fold.h"

namespace lazuli::plan {
namespace {

using ir::Attr;

bool may_overlap(const Shape& sizes, const Shape& strides) {
  ir::Geometry geometry;
  for (size_t d = 0; d < sizes.size(); ++d) {
    geometry.sizes.push_back(ir::Size(sizes[d]));
    geometry.strides.push_back(ir::Size(strides[d]));
  }
  return ir::overlap_of(geometry) != ir::Overlap::kNone;
}

void mark_ordered(std::vector<Loop>& loops, const Index& coordinate, bool ordered) {
  for (Loop& loop : loops) {
    if (loop.variable == coordinate) loop.ordered = ordered;
  }
}

}  // namespace

Shape ElementBuilder::open_stage(Stage::Kind kind, const Shape& shape) {
  loops_.clear();
  Shape position = open_loops(exprs_, shape, loops_);
  stage_loops_ = loops_.size();
  stage_kind_ = kind;
  return position;
}

Step ElementBuilder::store(const ir::Node& node, std::span<const BufferId> buffers) {
  if (node.op() == Op::kScatter) return kernel_step(scatter(node, buffers));
  if (node.op() == Op::kScan) return kernel_step(scan(node, buffers));
  if (target_count(node) > 0) return update(node, buffers.front());
  const Shape position = open_stage(Stage::Kind::kMap, node.type().shape);
  Stage stage{.loops = loops_};
  for (const ExprRef value : element(node, position)) {
    stage.writes.push_back({buffers[stage.writes.size()], flatten(stage.loops), value});
  }
  return kernel_step(std::move(stage));
}

Stage ElementBuilder::fill(const ir::Node& pad, BufferId buffer) {
  open_stage(Stage::Kind::kMap, pad.type().shape);
  Stage stage{.loops = loops_};
  stage.writes.push_back({buffer, flatten(stage.loops), read(pad.operand(1), {})});
  return stage;
}

Stage ElementBuilder::place(const ir::Node& node, const ir::Value& part, const Shape& start,
                            BufferId buffer) {
  const Shape& whole = node.type().shape;
  const auto step = [&](size_t d) { return node.op() == Op::kPad ? node.ints(Attr::kInterior)[d] + 1 : 1; };
  Shape skipped(whole.size(), 0);
  Shape kept = part.shape();
  // Negative padding cuts elements off.
  for (size_t d = 0; node.op() == Op::kPad && d < whole.size(); ++d) {
    skipped[d] = max(ceil_div(-start[d], step(d)), 0);
    kept[d] = max(min(kept[d], ceil_div(whole[d] - start[d], step(d))) - skipped[d], 0);
  }
  Shape source = open_stage(Stage::Kind::kUpdate, kept);
  Stage stage{.kind = Stage::Kind::kUpdate, .loops = loops_};
  Shape target;
  for (size_t d = 0; d < whole.size(); ++d) {
    source[d] += skipped[d];
    target.push_back(start[d] + source[d] * step(d));
  }
  if (product(kept) != 0) stage.writes.push_back({buffer, flatten(target, whole), read(part, source)});
  return stage;
}

Step ElementBuilder::update(const ir::Node& node, BufferId buffer) {
  const Shape& whole = node.type().shape;
  const Shape& sizes = node.operand(1).shape();
  const Shape position = open_stage(Stage::Kind::kUpdate, sizes);
  Stage stage{.kind = Stage::Kind::kUpdate, .loops = loops_};
  Index address;
  if (node.op() == Op::kAsStridedUpdate) {
    address = node.index(Attr::kOffset);
    for (size_t d = 0; d < sizes.size(); ++d) address += position[d] * node.indices(Attr::kStrides)[d];
    const bool overlaps = may_overlap(sizes, node.indices(Attr::kStrides));
    for (Loop& loop : stage.loops) loop.ordered = overlaps;
  } else {
    Shape target;
    for (int64_t d = 0; d < std::ssize(whole); ++d) {
      target.push_back(node.op() == Op::kUpdateSlice
                           ? node.indices(Attr::kStarts)[d] + position[d] * node.ints(Attr::kSteps)[d]
                           : clamped_index(node.operand(2 + d), {}, whole[d] - sizes[d]) + position[d]);
    }
    address = flatten(target, whole);
  }
  stage.writes.push_back({buffer, address, read(node.operand(1), position)});
  Step step = kernel_step(std::move(stage));
  if (node.op() == Op::kUpdateSlice && std::ranges::count(node.ints(Attr::kSteps), 1) == std::ssize(whole)) {
    step.region = {whole, node.indices(Attr::kStarts), sizes, position};
  }
  return step;
}

Stage ElementBuilder::scatter(const ir::Node& node, std::span<const BufferId> buffers) {
  const Shape& whole = node.type().shape;
  const Ints& along = node.ints(Attr::kAlong);
  const Ints& dims = node.ints(Attr::kDims);
  const auto updates = node.operands().subspan(buffers.size(), buffers.size());
  const Shape position = open_stage(Stage::Kind::kScatter, updates.front().shape());

  // A loop that alone decides a coordinate never meets the same element twice.
  for (Loop& loop : loops_) loop.ordered = true;
  Shape target;
  for (int64_t d = 0; d < std::ssize(whole); ++d) {
    target.push_back(along[d] < 0 ? 0 : position[along[d]]);
    if (!ir::contains(dims, d)) mark_ordered(loops_, target[d], false);
  }

  Stage stage{.kind = Stage::Kind::kScatter, .loops = loops_, .fold = fold_of(node)};
  stage.condition = exprs_.constant(true, kBool);
  for (int64_t operand = 2 * std::ssize(buffers); const int64_t d : dims) {
    ExprRef index = read(node.operand(operand++), position);
    if (index->dtype == kUInt64) index = exprs_.apply(Op::kMin, {index, exprs_.constant(INT64_MAX, kUInt64)});
    const bool is_narrow =
        target[d] == 0 && byte_width(index->dtype) <= 4 && whole[d].upper_bound() <= INT32_MAX;
    ExprRef coordinate = exprs_.convert(index, is_narrow ? kInt32 : kInt64);
    if (target[d] != 0) coordinate = exprs_.apply(Op::kAdd, {coordinate, exprs_.index(target[d], kInt64)});
    const ExprRef inside = exprs_.lies_below(coordinate, whole[d]);
    stage.condition = exprs_.both(stage.condition, inside);
    target[d] = exprs_.data(coordinate, 0, whole[d] - 1);
  }
  for (int64_t d = 0; d < std::ssize(whole); ++d) {
    if (!ir::contains(dims, d))
      stage.condition = exprs_.both(stage.condition, exprs_.guard(whole[d] - 1 - target[d]));
  }
  for (const ir::Value& update : updates) {
    stage.writes.push_back({buffers[stage.writes.size()], flatten(target, whole), read(update, position)});
  }
  return stage;
}

Stage ElementBuilder::scan(const ir::Node& node, std::span<const BufferId> buffers) {
  const Shape position = open_stage(Stage::Kind::kScan, node.type().shape);
  mark_ordered(loops_, position[node.integer(Attr::kDim)], true);
  const bool has_length = position[node.integer(Attr::kDim)] != 0;
  Stage stage{
      .kind = has_length ? Stage::Kind::kScan : Stage::Kind::kMap, .loops = loops_, .fold = fold_of(node)};
  for (const ir::Value& input : node.operands()) {
    stage.writes.push_back({buffers[stage.writes.size()], flatten(stage.loops), read(input, position)});
  }
  return stage;
}

}  // namespace lazuli::plan
