// One masked column is always kept. It holds any NaN that the others get from their row, as when the whole
// row is masked, so results differ only by an inf or NaN in masked-out data.
#include "lazuli/lowering/plan/masked_columns.h"

#include <algorithm>
#include <cmath>
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

using Kind = Expr::Kind;

// What an expression is in a masked column, if it is not NaN.
enum class Masked : uint8_t { kUnknown, kMinusInfinity, kZeroWeight };

bool is_constant_between(ExprRef expr, double low, double high) {
  return expr->kind == Kind::kConstant && expr->constant.to_double() >= low &&
         expr->constant.to_double() <= high;
}

// Follows the masked columns from the stage that masks them through those after it.
class MaskFlow {
 public:
  MaskFlow(const Workspace& workspace, Exprs& exprs, const Index& length)
      : workspace_(workspace), exprs_(exprs), length_(length) {}

  // Whether the stage's masked columns need not be stored.
  bool follow_map(const Stage& stage) {
    classify(stage.roots(exprs_));
    columns.insert(stage.loops.back().id());
    return stage.kind == Stage::Kind::kMap && std::ranges::all_of(stage.writes, [&](const Write& write) {
             buffers_[write.buffer] = known_[write.value];
             return known_[write.value] != Masked::kUnknown &&
                    workspace_.buffers[write.buffer].home == BufferInfo::Home::kScratch;
           });
  }

  // Whether the stage needs none of the masked columns.
  bool follow_reader(const Stage& stage, size_t shared_loops) {
    ExprList loads = stage.subexpressions(exprs_, Kind::kLoad);
    std::erase_if(loads, [&](ExprRef load) { return !buffers_.contains(load->number); });
    classify(stage.roots(exprs_));
    for (const ExprRef reduction : stage.subexpressions(exprs_, Kind::kReduce)) {
      const Loop& loop = reduction->loops.back();
      if (std::erase_if(loads, [&](ExprRef load) { return walks_columns(load, loop); }) == 0) continue;
      const Masked input = known_[reduction->inputs().front()];
      const ir::Combiner combiner = reduction->fold.combiner;
      const bool is_identity = (combiner == ir::Combiner::kMax && input == Masked::kMinusInfinity) ||
                               (combiner == ir::Combiner::kAdd && input == Masked::kZeroWeight);
      if (!is_identity) return false;
      reaches_product = reaches_product || reduction->fold.of_products;
      columns.insert(loop.id());
    }
    if (loads.empty()) return true;
    const auto is_in_step = [&](ExprRef load) { return walks_columns(load, stage.loops.back()); };
    return stage.loops.size() > shared_loops && std::ranges::all_of(loads, is_in_step) && follow_map(stage);
  }

  absl::flat_hash_set<VariableId> columns;  // The loops over them.
  bool reaches_product = false;

 private:
  bool walks_columns(ExprRef load, const Loop& loop) const {
    const Index row = load->index - loop.variable;
    return loop.begin == 0 && loop.end == length_ && !exprs_.depends_on(row, loop.id()) &&
           exact_quotient(row, length_);
  }

  void classify(const ExprList& roots) {
    for (const ExprRef expr : post_order(roots)) {
      Masked value = Masked::kUnknown;
      if (is_constant_between(expr, -INFINITY, -INFINITY)) value = Masked::kMinusInfinity;
      if (expr->kind == Kind::kLoad && buffers_.contains(expr->number)) value = buffers_[expr->number];
      if (expr->kind == Kind::kApply && is_float(expr->dtype)) value = classify(expr->op, expr->operands);
      known_[expr] = value;
    }
  }

  Masked scaled(ExprRef x, ExprRef factor) {
    const bool keeps_sign = is_constant_between(factor, 0, INFINITY);
    return known_[x] == Masked::kZeroWeight || keeps_sign ? known_[x] : Masked::kUnknown;
  }

  Masked classify(Op op, const ExprList& x) {
    const auto infinite_if = [](bool holds) { return holds ? Masked::kMinusInfinity : Masked::kUnknown; };
    const auto is_infinite = [&](ExprRef operand) { return known_[operand] == Masked::kMinusInfinity; };
    const auto product = [&] { return std::max(scaled(x[0], x[1]), scaled(x[1], x[0])); };
    const auto chosen = [&](ExprRef a, ExprRef b) {
      const bool agrees =
          known_[a] == known_[b] || (known_[a] == Masked::kZeroWeight && is_constant_between(b, 0, 0));
      return agrees ? known_[a] : Masked::kUnknown;
    };
    switch (op) {
      case Op::kConvert:
        return known_[x[0]];
      case Op::kAdd:
        return infinite_if(is_infinite(x[0]) || is_infinite(x[1]));
      case Op::kSub:
        return infinite_if(is_infinite(x[0]));
      case Op::kFma:
        return infinite_if(product() == Masked::kMinusInfinity || is_infinite(x[2]));
      case Op::kMul:
        return product();
      case Op::kDiv:
        return scaled(x[0], x[1]);
      case Op::kExp:
      case Op::kExp2:
        return is_infinite(x[0]) ? Masked::kZeroWeight : Masked::kUnknown;
      case Op::kSelect:
        return std::max(chosen(x[1], x[2]), chosen(x[2], x[1]));
      default:
        return Masked::kUnknown;
    }
  }

  const Workspace& workspace_;
  Exprs& exprs_;
  Index length_;
  absl::flat_hash_map<int64_t, Masked> buffers_;
  absl::flat_hash_map<ExprRef, Masked> known_;
};

// The columns to keep, in units.
struct Window {
  Index first;
  Index end;
};

// Narrows the window to where `slack` is not negative for some row of the slab. False if it has no such edge.
bool narrow(Exprs& exprs, Index slack, const Stage& stage, std::span<const Loop> slab, Window& window) {
  const Loop& column = stage.loops.back();
  const std::optional<Index> slope = exprs.stride_of(slack, column.id());
  if (!slope || !slope->is_constant() || *slope == 0) return false;
  slack -= *slope * column.variable;
  Variables unknown = exprs.variables_of(slack);
  for (size_t i = 0; i < slab.size(); ++i) {
    const Index& row = stage.loops[i].variable;
    const std::optional<Index> step = exprs.stride_of(slack, id_of(row));
    if (!step || !step->is_constant()) return false;
    slack += *step * ((step->constant() > 0 ? slab[i].end - 1 : slab[i].begin) - row);
    unknown.erase(std::remove(unknown.begin(), unknown.end(), id_of(row)), unknown.end());
  }
  if (!unknown.empty()) return false;
  if (slope->constant() < 0) {
    window.end = min(window.end, max(ceil_div(floor_div(slack, -*slope) + 2, tuning::kMaskedColumnUnit), 1));
  } else {
    window.first = max(window.first, floor_div(ceil_div(-slack, *slope) - 1, tuning::kMaskedColumnUnit));
  }
  return true;
}

void narrow_loops(Exprs& exprs, std::span<Stage> stages, const absl::flat_hash_set<VariableId>& columns,
                  const Window& window) {
  const auto narrowed = [&](std::vector<Loop> loops) {
    Loop& loop = loops.back();
    if (!columns.contains(loop.id())) return loops;
    const Index end = window.end * tuning::kMaskedColumnUnit;
    loop.begin = max(min(window.first, window.end - 1), 0) * tuning::kMaskedColumnUnit;
    loop.end = exact_quotient(loop.end, tuning::kMaskedColumnUnit) ? end : min(loop.end, end);
    return loops;
  };
  Rewriter rewriter(exprs, [&](ExprRef expr) {
    if (expr->kind != Kind::kReduce) return expr;
    return exprs.reduce(expr->fold, narrowed(expr->loops), expr->inputs(), expr->initial_values());
  });
  for (Stage& stage : stages) {
    stage.rewrite(rewriter);
    stage.loops = narrowed(stage.loops);
  }
}

}  // namespace

bool skip_masked_columns(Workspace& workspace, std::span<Stage> stages, std::span<const Loop> slab) {
  Exprs& exprs = workspace.exprs;
  bool skips = false;
  for (; stages.size() > 1; stages = stages.subspan(1)) {
    const Stage& masking = stages.front();
    if (masking.loops.size() == slab.size() || masking.loops.back().begin != 0) continue;
    const Index length = masking.loops.back().end;
    Window window{0, ceil_div(length, tuning::kMaskedColumnUnit)};
    absl::flat_hash_set<VariableId> columns;
    for (const ExprRef guard : masking.subexpressions(exprs, Kind::kGuard)) {
      for (const bool masks_if : {false, true}) {
        Stage masked = masking;
        masked.rewrite(Rewriter(exprs).replace(guard, exprs.constant(masks_if, kBool)));
        MaskFlow flow(workspace, exprs, length);
        const auto is_known = [&](const Stage& stage) { return flow.follow_reader(stage, slab.size()); };
        const bool can_skip = flow.follow_map(masked) && std::ranges::all_of(stages.subspan(1), is_known) &&
                              flow.reaches_product;
        if (can_skip && narrow(exprs, masks_if ? -guard->index - 1 : guard->index, masking, slab, window))
          columns = std::move(flow.columns);
      }
    }
    if (!columns.empty()) narrow_loops(exprs, stages, columns, window);
    skips = skips || !columns.empty();
  }
  return skips;
}

}  // namespace lazuli::plan
