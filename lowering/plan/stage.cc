#include "lazuli/lowering/plan/stage.h"

#include <algorithm>

#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {

bool BufferInfo::fits_on_stack() const {
  return elements.is_constant() && elements.constant() <= tuning::kLargestLocal / byte_width(dtype);
}

BufferId Workspace::new_buffer(DType dtype, const Index& elements, std::string reason) {
  buffers.push_back({.dtype = dtype, .elements = elements, .reason = std::move(reason)});
  return static_cast<BufferId>(buffers.size() - 1);
}

BufferId Workspace::new_scratch(DType dtype, const Index& elements, std::string reason) {
  const BufferId buffer = new_buffer(dtype, elements, std::move(reason));
  buffers[buffer].home = BufferInfo::Home::kScratch;
  return buffer;
}

BufferId Workspace::owner(BufferId buffer) const {
  while (buffers[buffer].host >= 0) buffer = buffers[buffer].host;
  return buffer;
}

ExprList Stage::roots(const Exprs& exprs) const {
  ExprList all;
  if (condition != nullptr) all.push_back(condition);
  for (const Write& write : writes) {
    all.push_back(write.value);
    for (const ExprRef data : exprs.data_in(write.address)) all.push_back(data);
  }
  return all;
}

ExprList Stage::subexpressions(const Exprs& exprs, Expr::Kind wanted) const {
  ExprList found = post_order(roots(exprs));
  std::erase_if(found, [&](ExprRef expr) { return expr->kind != wanted; });
  return found;
}

void Stage::rewrite(Rewriter& rewriter) {
  if (condition != nullptr) condition = rewriter(condition);
  for (Loop& loop : loops) loop = rewriter(loop);
  for (Write& write : writes) write = {write.buffer, rewriter(write.address), rewriter(write.value)};
}

bool Stage::is_row_major() const { return writes.empty() || writes.front().address == flatten(loops); }

double Stage::points() const { return trips_of(loops); }

std::vector<BufferId> Step::reads(const Exprs& exprs) const {
  std::vector<BufferId> all = operands;
  for (const Stage& stage : stages) {
    for (const ExprRef load : stage.subexpressions(exprs, Expr::Kind::kLoad)) {
      all.push_back(load->buffer());
    }
  }
  return all;
}

std::vector<BufferId> Step::needs(const Exprs& exprs) const {
  std::vector<BufferId> all = reads(exprs);
  for (const Seed& seed : seeds) all.push_back(seed.base);
  return all;
}

std::vector<BufferId> Step::writes() const {
  std::vector<BufferId> all = results;
  for (const Stage& stage : stages) {
    for (const Write& write : stage.writes) all.push_back(write.buffer);
  }
  return all;
}

Shape open_loops(Exprs& exprs, std::span<const Index> shape, std::vector<Loop>& loops) {
  Shape position;
  for (const Index& size : shape)
    position.push_back(size == 1 ? 0 : loops.emplace_back(exprs.loop(size)).variable);
  return position;
}

Index flatten(std::span<const Index> position, std::span<const Index> shape) {
  Index address = 0;
  for (size_t d = 0; d < shape.size(); ++d) address = address * shape[d] + position[d];
  return address;
}

Shape unflatten(const Index& address, std::span<const Index> shape) {
  const Shape strides = ir::row_major_strides(shape);
  Shape position;
  Index outer = 0;
  for (size_t d = 0; d < shape.size(); ++d) {
    const Index through_here = shape[d] == 1 ? outer : floor_div(address, strides[d]);
    position.push_back(through_here - outer * shape[d]);
    outer = through_here;
  }
  return position;
}

Index flatten(std::span<const Loop> loops) {
  Index address = 0;
  for (const Loop& loop : loops) address = address * loop.extent() + loop.variable - loop.begin;
  return address;
}

Index extent_of(std::span<const Loop> loops) {
  Index extent = 1;
  for (const Loop& loop : loops) extent *= loop.extent();
  return extent;
}

double trips_of(std::span<const Loop> loops) {
  double trips = 1;
  for (const Loop& loop : loops) trips *= loop.trips;
  return trips;
}

bool depends_on_any(ExprRef expr, std::span<const Loop> loops) {
  return std::ranges::any_of(loops, [&](const Loop& loop) { return expr->depends_on(loop.id()); });
}

bool is_surely_in_bounds(const Workspace& workspace, ExprRef load) {
  return surely_less_equal(0, load->index) &&
         surely_less_equal(load->index + 1, workspace.buffers[load->buffer()].elements);
}

std::vector<Loop> loops_of(const Workspace& workspace, ExprRef expr, std::vector<Loop> loops) {
  const auto is_safe_outside = [&](const Loop& loop) {
    return surely_less_equal(1, loop.extent()) ||
           std::ranges::all_of(post_order({&expr, 1}), [&](ExprRef part) {
             return part->kind != Expr::Kind::kLoad || is_surely_in_bounds(workspace, part);
           });
  };
  std::erase_if(loops,
                [&](const Loop& loop) { return !expr->depends_on(loop.id()) && is_safe_outside(loop); });
  return loops;
}

Step kernel_step(Stage stage) {
  Step step;
  step.stages.push_back(std::move(stage));
  return step;
}

Step copy_step(Workspace& workspace, BufferId from, BufferId to) {
  Stage stage;
  const Index address =
      open_loops(workspace.exprs, {&workspace.buffers[to].elements, 1}, stage.loops).front();
  stage.writes.push_back({to, address, workspace.load(from, address)});
  Step step = kernel_step(std::move(stage));
  step.bytes_copied = workspace.buffers[to].bytes();
  return step;
}

ExprRef store_first(Workspace& workspace, ExprRef value, std::vector<Loop> loops, std::string reason,
                    std::vector<Step>& steps) {
  for (Loop& loop : loops) loop.ordered = false;
  const BufferId buffer = workspace.new_buffer(value->dtype, extent_of(loops), std::move(reason));
  const Index address = flatten(loops);
  steps.push_back(kernel_step({.loops = std::move(loops), .writes = {{buffer, address, value}}}));
  return workspace.load(buffer, address);
}

void prepend_steps(Block& block, absl::FunctionRef<void(Step&, std::vector<Step>&)> change) {
  std::vector<Step> steps;
  for (Step& step : block.steps) {
    if (step.kind == Step::Kind::kKernel) change(step, steps);
    steps.push_back(std::move(step));
  }
  block.steps = std::move(steps);
}

absl::flat_hash_map<BufferId, size_t> last_reads(const Exprs& exprs, const Block& block) {
  absl::flat_hash_map<BufferId, size_t> last;
  for (size_t i = 0; i < block.steps.size(); ++i) {
    for (const BufferId buffer : block.steps[i].needs(exprs)) last[buffer] = i;
  }
  for (const BufferId buffer : block.results) last[buffer] = block.steps.size();
  return last;
}

}  // namespace lazuli::plan
