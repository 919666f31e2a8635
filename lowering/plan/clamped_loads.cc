#include "lazuli/lowering/plan/clamped_loads.h"

#include <algorithm>

namespace lazuli::plan {
namespace {

using Kind = Expr::Kind;

ExprRef all_hold(Exprs& exprs, const Shape& slacks) {
  ExprRef all = exprs.constant(true, kBool);
  for (const Index& slack : slacks) all = exprs.both(all, exprs.guard(slack));
  return all;
}

// The lanes outside the clamp repeat the first or the last lane. Null if the load is not clamped.
ExprRef masked(Exprs& exprs, ExprRef load) {
  const ir::AtomPtr lane = lane_in(load->index);
  const std::optional<Unclamped> parts = lane ? unclamp(exprs, load->index, lane->id) : std::nullopt;
  if (!parts) return nullptr;
  const ExprRef inside = exprs.both(all_hold(exprs, parts->rising), all_hold(exprs, parts->falling));
  ExprRef value = exprs.masked_load(load->buffer(), load->dtype, parts->dense,
                                    exprs.both(inside, exprs.lane_mask(Index(lane))));
  const auto at_lane = [&](const Index& number) { return Rewriter(exprs).bind(lane->id, number)(load); };
  for (const Index& slack : parts->rising) value = exprs.select(exprs.guard(slack), value, at_lane(0));
  for (const Index& slack : parts->falling)
    value = exprs.select(exprs.guard(slack), value, at_lane(lane->second));
  return value;
}

// Folds the selects that repeat a guard of the select around them, as those of a pad's own load do.
ExprRef assume_guards(Exprs& exprs, ExprRef select) {
  const ExprRef holds = exprs.constant(true, kBool);
  const ExprRef condition = select->operands[0];
  Rewriter if_true(exprs);
  for (ExprList pending = {condition}; !pending.empty();) {
    const ExprRef part = pending.back();
    pending.pop_back();
    if (part->kind == Kind::kGuard) if_true.replace(part, holds);
    if (part->kind == Kind::kApply && part->op == Op::kAnd)
      std::ranges::copy(part->operands, std::back_inserter(pending));
  }
  Rewriter if_false(exprs);
  if (condition->kind == Kind::kGuard) if_false.replace(exprs.guard(-condition->index - 1), holds);
  return exprs.select(condition, if_true(select->operands[1]), if_false(select->operands[2]));
}

}  // namespace

std::optional<Unclamped> unclamp(const Exprs& exprs, const Index& address, VariableId variable) {
  const auto moves = [&](const ir::Term& term) {
    return exprs.depends_on(Index::sum_of(0, {term}), variable);
  };
  Index dense = address;
  Shape lowest;  // The addresses at which the clamps take hold.
  Shape highest;
  while (exprs.stride_of(dense, variable) != Index(1)) {
    const auto terms = dense.terms();
    const auto term = std::ranges::find_if(terms, moves);
    if (std::ranges::count_if(terms, moves) != 1 || term->coefficient != 1 || term->factors.size() != 1)
      return std::nullopt;
    const ir::AtomPtr clamp = term->factors.front();
    if (clamp->kind != Atom::Kind::kMin && clamp->kind != Atom::Kind::kMax) return std::nullopt;
    const bool first_moves = exprs.depends_on(clamp->first, variable);
    const Index& bound = first_moves ? clamp->second : clamp->first;
    if (exprs.depends_on(bound, variable)) return std::nullopt;
    const Index rest = dense - Index(clamp);
    (clamp->kind == Atom::Kind::kMax ? lowest : highest).push_back(rest + bound);
    dense = rest + (first_moves ? clamp->first : clamp->second);
  }
  if (dense == address) return std::nullopt;
  Unclamped parts{dense};
  for (const Index& low : lowest) parts.rising.push_back(dense - low);
  for (const Index& high : highest) parts.falling.push_back(high - dense);
  return parts;
}

ExprList mask_clamped_loads(Exprs& exprs, const Target& target, std::span<const ExprRef> roots) {
  Rewriter rewriter(exprs, [&](ExprRef expr) {
    return expr->kind == Kind::kApply && expr->op == Op::kSelect ? assume_guards(exprs, expr) : expr;
  });
  bool changes = false;
  for (const ExprRef expr : post_order(roots)) {
    if (expr->kind != Kind::kLoad || expr->width == 1 || !target.has_masked_loads(byte_width(expr->dtype)))
      continue;
    if (const ExprRef replacement = masked(exprs, expr)) {
      rewriter.replace(expr, replacement);
      changes = true;
    }
  }
  return changes ? rewriter(roots) : ExprList(roots.begin(), roots.end());
}

}  // namespace lazuli::plan
