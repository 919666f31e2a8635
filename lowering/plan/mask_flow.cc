#include "lazuli/lowering/plan/mask_flow.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lazuli::plan {
namespace {

using Kind = Expr::Kind;

// Half of this has an exp of 0 in every dtype.
constexpr double kHighestFiniteMask = -2000;

// What an expression is in a masked column, if it is not NaN.
enum class Masked : uint8_t { kUnknown, kFiniteMask, kMinusInfinity, kZeroWeight };

bool is_constant_between(ExprRef expr, double low, double high) {
  return expr->kind == Kind::kConstant && expr->constant.to_double() >= low &&
         expr->constant.to_double() <= high;
}

class MaskFollower {
 public:
  MaskFollower(Workspace& workspace, const Index& length, size_t shared_loops)
      : workspace_(workspace), exprs_(workspace.exprs), length_(length), shared_loops_(shared_loops) {}

  bool follow_masking(const Stage& stage) {
    if (stage.kind != Stage::Kind::kMap || stage.writes.size() != 1) return false;
    const Write& write = stage.writes.front();
    classify(stage);
    if (!is_constant_between(write.value, std::numeric_limits<double>::lowest(), kHighestFiniteMask))
      return follow_map(stage);
    // These columns are stored, in case the premise fails.
    finite_mask_ = write.value->constant.to_double();
    buffers_[write.buffer] = Masked::kFiniteMask;
    return true;
  }

  // Whether the stage needs none of the columns that are skipped.
  bool follow_reader(const Stage& stage, size_t number) {
    ExprList loads = stage.subexpressions(exprs_, Kind::kLoad);
    std::erase_if(loads, [&](ExprRef load) { return !buffers_.contains(load->number); });
    const auto is_stored = [&](ExprRef load) { return buffers_[load->number] == Masked::kFiniteMask; };
    const auto is_in_step = [&](ExprRef load) {
      return stage.loops.size() > shared_loops_ && walks_columns(load, stage.loops.back());
    };
    if (!loads.empty() && !flow.premise && std::ranges::all_of(loads, is_stored) &&
        std::ranges::all_of(loads, is_in_step))
      find_premise(stage, number);
    const bool starts_skipping = flow.premise && flow.premise->stage == number;
    if (!starts_skipping && std::ranges::all_of(loads, is_stored)) return true;
    classify(stage);
    ExprList unreduced = loads;
    for (const ExprRef reduction : stage.subexpressions(exprs_, Kind::kReduce)) {
      const Loop& loop = reduction->loops.back();
      const auto is_reduced = [&](ExprRef load) { return walks_columns(load, loop); };
      if (std::ranges::none_of(loads, is_reduced)) continue;
      std::erase_if(unreduced, is_reduced);
      const Masked input = known_[reduction->inputs().front()];
      const ir::Combiner combiner = reduction->fold.combiner;
      const bool is_identity = (combiner == ir::Combiner::kMax && input == Masked::kMinusInfinity) ||
                               (combiner == ir::Combiner::kAdd && input == Masked::kZeroWeight);
      if (!is_identity) return false;
      reaches_product = reaches_product || reduction->fold.of_products;
      flow.columns.insert(loop.id());
    }
    return unreduced.empty() || (std::ranges::all_of(unreduced, is_in_step) && follow_map(stage));
  }

  MaskFlow flow;
  bool reaches_product = false;

 private:
  bool follow_map(const Stage& stage) {
    flow.columns.insert(stage.loops.back().id());
    return stage.kind == Stage::Kind::kMap && std::ranges::all_of(stage.writes, [&](const Write& write) {
             buffers_[write.buffer] = known_[write.value];
             return known_[write.value] > Masked::kFiniteMask &&
                    workspace_.buffers[write.buffer].home == BufferInfo::Home::kScratch;
           });
  }

  bool walks_columns(ExprRef load, const Loop& loop) const {
    const Index row = load->index - loop.variable;
    return loop.begin == 0 && loop.end == length_ && !exprs_.depends_on(row, loop.id()) &&
           exact_quotient(row, length_);
  }

  // Looks for exp(mask - peak), with a peak for each row.
  void find_premise(const Stage& stage, size_t number) {
    for (const ExprRef expr : stage.subexpressions(exprs_, Kind::kApply)) {
      const ExprRef shifted = expr->operands.front();
      if (expr->op != Op::kExp || shifted->kind != Kind::kApply || shifted->op != Op::kSub) continue;
      const ExprRef score = shifted->operands[0];
      const ExprRef peak = shifted->operands[1];
      if (score->kind != Kind::kLoad || !buffers_.contains(score->number) ||
          depends_on_any(peak, std::span(stage.loops).subspan(shared_loops_)))
        continue;
      flow.premise = {number, exprs_.apply(Op::kGt, {peak, exprs_.constant(finite_mask_ / 2, peak->dtype)})};
      vanishing_ = expr;
    }
  }

  void classify(const Stage& stage) {
    for (const ExprRef expr : post_order(stage.roots(exprs_))) {
      Masked value = Masked::kUnknown;
      if (is_constant_between(expr, -INFINITY, -INFINITY)) value = Masked::kMinusInfinity;
      if (expr->kind == Kind::kLoad && buffers_.contains(expr->number)) value = buffers_[expr->number];
      if (expr->kind == Kind::kApply && is_float(expr->dtype)) value = classify(expr->op, expr->operands);
      known_[expr] = expr == vanishing_ ? Masked::kZeroWeight : value;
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
  size_t shared_loops_;
  double finite_mask_ = 0;
  ExprRef vanishing_ = nullptr;  // It is 0 by the premise.
  absl::flat_hash_map<int64_t, Masked> buffers_;
  absl::flat_hash_map<ExprRef, Masked> known_;
};

}  // namespace

std::optional<MaskFlow> follow_mask(Workspace& workspace, std::span<const Stage> stages, size_t first,
                                    size_t shared_loops) {
  MaskFollower follower(workspace, stages[first].loops.back().end, shared_loops);
  if (!follower.follow_masking(stages[first])) return std::nullopt;
  for (size_t i = first + 1; i < stages.size(); ++i) {
    if (!follower.follow_reader(stages[i], i)) return std::nullopt;
  }
  return follower.reaches_product ? std::optional(follower.flow) : std::nullopt;
}

}  // namespace lazuli::plan
