#include "lazuli/lowering/plan/joined_functions.h"

#include <algorithm>
#include <bit>
#include <map>

#include "lazuli/lowering/plan/shuffles.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

bool is_long_function(ExprRef expr) {
  return expr->kind == Expr::Kind::kApply && is_float(expr->dtype) &&
         ir::info(expr->op).cost >= tuning::kLongFunction && expr->width > 1 &&
         std::ranges::all_of(expr->operands, [&](ExprRef operand) { return operand->width == expr->width; });
}

// Calls that can be joined, those that others wait for first.
std::vector<ExprList> independent_calls(std::span<const ExprRef> roots) {
  absl::flat_hash_map<ExprRef, int> depths;
  std::map<std::tuple<int, Op, DType, int, Variables>, ExprList> calls;
  for (const ExprRef expr : post_order(roots)) {
    int depth = 0;
    for (const ExprRef operand : expr->operands) depth = std::max(depth, depths.at(operand));
    if (is_long_function(expr))
      calls[{++depth, expr->op, expr->dtype, expr->width, expr->variables}].push_back(expr);
    depths[expr] = depth;
  }
  std::vector<ExprList> groups;
  for (auto& [key, group] : calls) groups.push_back(std::move(group));
  return groups;
}

void join(Exprs& exprs, std::span<const ExprRef> calls, Rewriter& rewriter) {
  const Expr& first = *calls.front();
  ExprList operands;
  for (size_t i = 0; i < first.operands.size(); ++i) {
    ExprList parts;
    for (const ExprRef call : calls) parts.push_back(rewriter(call->operands[i]));
    operands.push_back(side_by_side(exprs, std::move(parts), first.width));
  }
  const ExprRef joined = exprs.apply(first.op, std::move(operands), first.dtype);
  for (int i = 0; i < std::ssize(calls); ++i)
    rewriter.replace(calls[i],
                     take_lanes(exprs, joined, joined, joined->width, i * first.width, first.width));
}

}  // namespace

ExprList join_functions(Exprs& exprs, const Target& target, std::span<const ExprRef> roots) {
  Rewriter rewriter(exprs);
  for (const ExprList& group : independent_calls(roots)) {
    const int bytes = group.front()->width * byte_width(math_dtype(group.front()->dtype));
    const size_t most = std::max(tuning::kMostJoinedRegisters * target.vector_bytes / bytes, 1);
    for (std::span<const ExprRef> rest = group; rest.size() > 1 && most > 1;) {
      const size_t count = std::bit_floor(std::min(rest.size(), most));
      join(exprs, rest.first(count), rewriter);
      rest = rest.subspan(count);
    }
  }
  return rewriter(roots);
}

}  // namespace lazuli::plan
