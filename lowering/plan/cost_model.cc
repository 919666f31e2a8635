#include "lazuli/lowering/plan/cost_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <ranges>

#include "lazuli/ir/lists.h"
#include "lazuli/lowering/plan/cache_blocks.h"
#include "lazuli/lowering/plan/clamped_loads.h"
#include "lazuli/lowering/plan/loops.h"
#include "lazuli/lowering/plan/plan.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

using Kind = Expr::Kind;

uint64_t loop_set(const Variables& variables, std::span<const Loop> loops) {
  uint64_t set = 0;
  for (size_t i = 0; i < loops.size(); ++i)
    set |= uint64_t{std::ranges::binary_search(variables, loops[i].id())} << i;
  return set;
}

}  // namespace

int widest_bytes(const Exprs& exprs, const Stage& stage) {
  int bytes = 1;
  const auto count = [&](DType dtype) { bytes = std::max(bytes, is_half(dtype) ? 4 : byte_width(dtype)); };
  bool has_floats = false;
  const ExprList all = post_order(stage.roots(exprs));
  for (const ExprRef expr : all) {
    if (!is_float(expr->dtype) || expr->variables.empty()) continue;
    count(expr->dtype);
    has_floats = true;
  }
  if (has_floats) return bytes;
  for (const ExprRef expr : all) {
    if (!expr->variables.empty()) count(expr->kind == Kind::kGuard ? kInt32 : expr->dtype);
  }
  for (const Write& write : stage.writes) count(write.value->dtype);
  return std::min(bytes, 4);
}

CostModel::CostModel(const Workspace& workspace, const Stage& stage) : workspace_(workspace), stage_(stage) {
  native_width_ = workspace.target.vector_bytes / widest_bytes(workspace.exprs, stage);
  const ExprList all = post_order(stage.roots(workspace.exprs));
  absl::flat_hash_map<std::pair<int64_t, Index>, int> neighbours;
  const auto family = [](ExprRef load) {
    return std::pair(load->number, load->index - load->index.constant());
  };
  for (const ExprRef expr : all) {
    if (expr->kind == Kind::kLoad) ++neighbours[family(expr)];
  }
  absl::flat_hash_set<ExprRef> inside_reductions;
  const auto add = [&](ExprRef expr, std::span<const Loop> loops, std::vector<Operation>& list) {
    if (expr->kind == Kind::kConstant || expr->kind == Kind::kResult || expr->kind == Kind::kReduce) return;
    list.push_back(describe(expr, loops));
    if (expr->kind == Kind::kLoad) list.back().neighbours = neighbours.at(family(expr));
  };
  for (const ExprRef expr : all) {
    if (expr->kind != Kind::kReduce) continue;
    const std::vector<Loop> loops = ir::concatenated(stage.loops, expr->loops);
    Reduction& reduction = reductions_.emplace_back(Reduction{expr, loop_set(expr->variables, stage.loops)});
    for (const ExprRef inner : post_order(expr->inputs())) {
      if (!depends_on_any(inner, expr->loops)) continue;
      inside_reductions.insert(inner);
      if (!expr->fold.of_products || inner != expr->inputs().front()) add(inner, loops, reduction.body);
    }
    mark_operands(reduction);
  }
  absl::flat_hash_map<ExprRef, double> ready_at;
  for (const ExprRef expr : all) {
    if (inside_reductions.contains(expr)) continue;
    add(expr, stage.loops, operations_);
    if (expr->kind != Kind::kApply || stage.loops.empty() || !expr->depends_on(stage.loops.back().id()))
      continue;
    double start = 0;
    for (const ExprRef operand : expr->operands) start = std::max(start, ready_at[operand]);
    latency_ = std::max(latency_,
                        ready_at[expr] = start + ir::info(expr->op).cost * (is_float(expr->dtype) ? 3 : 1));
  }
  for (const Write& write : stage.writes)
    operations_.push_back(describe_access(write.address, write.value->dtype, stage.loops));
  can_block_ = can_block_for_cache(workspace.exprs, stage);

  finishes_apart_ = can_block_ && reductions_.size() == 1 &&
                    has_long_epilogue(workspace.exprs, stage, reductions_.front().expr);
  order_loops();
}

void CostModel::mark_operands(Reduction& reduction) const {
  absl::flat_hash_map<ExprRef, ExprRef> operand_of;
  for (Operation& operation : std::views::reverse(reduction.body)) {
    const bool is_reusable = (operation.loops & reduction.loops) != reduction.loops;
    ExprRef& operand = operand_of[operation.expr];
    if (operand == nullptr && (is_reusable || !operation.strides.empty())) operand = operation.expr;
    operation.operand = operand;
    for (const ExprRef inner : operation.expr->operands) {
      if (operation.operand != nullptr) operand_of.try_emplace(inner, operation.operand);
    }
  }
}

// The largest operand of the reductions is read once, if reading it again would miss the cache.
void CostModel::order_loops() {
  order_.resize(stage_.loops.size());
  std::iota(order_.begin(), order_.end(), 0);
  double most_bytes = static_cast<double>(workspace_.target.l1_bytes);
  LoopSet outer = 0;
  for (const Reduction& reduction : reductions_) {
    for (const Operation& load : reduction.body) {
      double bytes = load.strides.empty() ? 0 : load.bytes * trips_of(reduction.expr->loops);
      for (const size_t i : order_) bytes *= has(load.loops, static_cast<int>(i)) ? stage_.loops[i].trips : 1;
      if (bytes > most_bytes) std::tie(most_bytes, outer) = std::pair(bytes, load.loops);
    }
  }
  const auto must_stay = [&](const Loop& loop) {
    return (loop.ordered && stage_.kind != Stage::Kind::kTotal) ||
           (!has(outer, static_cast<int>(&loop - stage_.loops.data())) &&
            shapes_other_loops(workspace_.exprs, stage_, loop));
  };
  if (outer == 0 || std::ranges::any_of(stage_.loops, must_stay)) return;
  std::ranges::stable_partition(order_, [&](size_t i) { return has(outer, static_cast<int>(i)); });
}

CostModel::Operation CostModel::describe(ExprRef expr, std::span<const Loop> loops) const {
  Operation operation =
      expr->kind == Kind::kLoad ? describe_access(expr->index, expr->dtype, loops) : Operation();
  operation.expr = expr;
  operation.loops = loop_set(expr->variables, loops);
  if (expr->kind == Kind::kLoad) return operation;
  operation.bytes = expr->kind == Kind::kApply ? byte_width(expr->operands.back()->dtype) : 4;
  operation.cycles = tuning::kInstruction * (expr->kind == Kind::kApply ? ir::info(expr->op).cost : 2);
  return operation;
}

CostModel::Operation CostModel::describe_access(const Index& address, DType dtype,
                                                std::span<const Loop> loops) const {
  Operation access{.loops = loop_set(workspace_.exprs.variables_of(address), loops),
                   .bytes = byte_width(dtype)};
  for (const Loop& loop : loops) {
    const std::optional<Index> stride = workspace_.exprs.stride_of(address, loop.id());
    const bool is_masked = !stride && loops.size() == stage_.loops.size() &&
                           workspace_.target.has_masked_loads(access.bytes) &&
                           unclamp(workspace_.exprs, address, loop.id());
    access.strides.push_back(is_masked               ? kClamped
                             : !stride               ? kIrregular
                             : stride->is_constant() ? stride->constant()
                                                     : kLongStride);
  }
  return access;
}

bool CostModel::is_transposed(int loop, int lanes) const {
  return std::ranges::any_of(operations_, [&](const Operation& access) {
    return !access.strides.empty() && access.strides[loop] == 1 && access.strides[lanes] != 0;
  });
}

double CostModel::registers(int bytes, int width) const {
  return std::max(1.0, static_cast<double>(bytes) * width / workspace_.target.vector_bytes);
}

// How many neighbouring elements a tile accesses side by side, apart from its lanes.
int64_t CostModel::unrolled_run(const Operation& access, const std::vector<Tile>& tiles) {
  int64_t run = access.neighbours;
  for (size_t i = 0; i < tiles.size(); ++i) {
    if (access.strides[i] == 1 && tiles[i].width == 1) run *= tiles[i].unroll;
  }
  return run;
}

// For one vector of `width` lanes along `lane_loop`.
double CostModel::cycles_of(const Operation& operation, const std::vector<Tile>& tiles, int lane_loop,
                            int width) const {
  const bool is_store = operation.expr == nullptr;
  const bool is_vector = has(operation.loops, lane_loop) && width > 1;
  const double count = is_vector ? registers(operation.bytes, width) : 1;
  if (operation.strides.empty()) return operation.cycles * count;
  const double dense = (is_store ? tuning::kStore : tuning::kLoad) * count;
  const int64_t stride = is_vector ? operation.strides[lane_loop] : 0;
  if (stride == 0 || stride == 1) return dense;
  if (stride == -1 || (stride == kClamped && !is_store)) return dense + tuning::kShuffle * count;

  const int64_t run = unrolled_run(operation, tiles);
  if (std::abs(stride) <= kLongestShuffledStride && (!is_store || (stride > 0 && run >= stride))) {
    return dense + tuning::kShuffle * count * static_cast<double>(std::abs(stride));
  }
  if (stride < kClamped && run >= kTransposedRun && width >= kTransposedRun) {
    // Short runs use only part of each cache line.
    return (dense + tuning::kShuffle * count) * 2 +
           count * 8 / static_cast<double>(std::min<int64_t>(run, 16));
  }
  return tuning::kLaneAccess * width * (is_store ? 1.5 : 1);
}

// For all the copies of an operation outside any reduction.
double CostModel::cycles_in_tile(const Operation& operation, const Schedule& schedule) const {
  const int lanes = schedule.vector_loop();
  const int width = lanes < 0 ? 1 : schedule.tiles[lanes].width;
  const double apart =
      copies(schedule, operation.loops, -1) * cycles_of(operation, schedule.tiles, lanes, width);
  if (lanes < 1 || !schedule.tiles[lanes - 1].is_joined || !has(operation.loops, lanes - 1)) return apart;
  const int rows = schedule.tiles[lanes - 1].unroll;
  const bool is_whole = operation.strides.empty()
                            ? operation.expr->kind == Kind::kApply
                            : operation.strides[lanes] == 1 && operation.strides[lanes - 1] == width;
  if (has(operation.loops, lanes) && is_whole)
    return cycles_of(operation, schedule.tiles, lanes, rows * width);
  return apart + tuning::kShuffle * std::max(0.0, rows - registers(operation.bytes, rows * width));
}

double CostModel::turns(const Schedule& schedule, size_t loop) const {
  return std::ceil(stage_.loops[loop].trips / schedule.tiles[loop].size());
}

// How often an operation stands in one tile.
double CostModel::copies(const Schedule& schedule, LoopSet loops, int unrolled_lanes) const {
  double count = 1;
  for (int i = 0; i < std::ssize(schedule.tiles); ++i) {
    if (has(loops, i)) count *= i == unrolled_lanes ? schedule.tiles[i].size() : schedule.tiles[i].unroll;
  }
  return count;
}

Schedule CostModel::complete(std::vector<Tile> tiles) const {
  Schedule schedule{.tiles = std::move(tiles), .order = order_};
  const int vector_loop = schedule.vector_loop();
  const Tile lanes = vector_loop < 0 ? Tile() : schedule.tiles[vector_loop];
  const int width = lanes.width;
  double all_turns = 1;
  for (size_t i = 0; i < stage_.loops.size(); ++i) all_turns *= turns(schedule, i);
  // The last tile of the vector loop has only the vectors that it needs.
  double fill = 1;
  if (vector_loop >= 0) {
    const double unit = lanes.tail_width > 0 ? lanes.tail_width : width;
    fill = std::ceil(stage_.loops[vector_loop].trips / unit) * unit /
           (turns(schedule, vector_loop) * lanes.size());
  }
  // The core overlaps most of a chain with the next turn's; a vector of several registers shares the rest.
  schedule.cycles = all_turns * (tuning::kLoopTurn + std::max(0.0, latency_ - tuning::kHiddenLatency) / 4);
  for (const Reduction& reduction : reductions_) {
    const Price price = schedule_reduction(schedule, reduction, vector_loop);
    schedule.cycles += all_turns * price.cycles * (fill + (1 - fill) * tuning::kIdleTileShare);
    schedule.instructions += price.instructions;
  }
  for (const Operation& operation : operations_) {
    double repeats = 1;
    bool is_hoisted = true;
    for (const size_t i : std::views::reverse(schedule.order)) {
      is_hoisted = is_hoisted && (!has(operation.loops, static_cast<int>(i)) || turns(schedule, i) == 1);
      if (!is_hoisted) repeats *= turns(schedule, i);
    }
    const double cycles = cycles_in_tile(operation, schedule);
    schedule.cycles += repeats * cycles * fill;
    if (!finishes_apart_ || schedule.packed.empty()) schedule.instructions += cycles / tuning::kInstruction;
  }
  if (stage_.kind == Stage::Kind::kScan) {
    const size_t scanned = std::ranges::find_if(stage_.loops, &Loop::ordered) - stage_.loops.begin();
    // Inner loops give other work to fill the wait.
    double wait = (static_cast<int>(scanned) == vector_loop ? 1 : 3) * tuning::kAccumulatorLatency;
    for (size_t i = scanned + 1; i < stage_.loops.size(); ++i) wait /= turns(schedule, i);
    const double prefix = has(uint64_t{1} << scanned, vector_loop)
                              ? std::log2(width) * registers(4, width) * 2 * tuning::kShuffle
                              : 0;
    schedule.cycles += all_turns * (wait + prefix);
  }
  return schedule;
}

}  // namespace lazuli::plan
