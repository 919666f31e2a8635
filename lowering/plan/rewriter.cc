#include <algorithm>

#include "lazuli/lowering/plan/expr.h"

namespace lazuli::plan {

Rewriter& Rewriter::bind(VariableId variable, Index value) {
  bindings_.insert_or_assign(variable, std::move(value));
  return *this;
}

Rewriter& Rewriter::replace(ExprRef from, ExprRef to) {
  done_.insert_or_assign(from, to);
  has_replacements_ = true;
  return *this;
}

ExprRef Rewriter::operator()(ExprRef expr) {
  const auto is_bound = [&](VariableId variable) { return bindings_.contains(variable); };
  if (!finish_ && !has_replacements_ && std::ranges::none_of(expr->variables, is_bound)) return expr;
  if (const auto found = done_.find(expr); found != done_.end()) return found->second;
  ExprRef result = rebuild(*expr);
  if (finish_) result = finish_(result);
  done_.emplace(expr, result);
  return result;
}

ExprList Rewriter::operator()(std::span<const ExprRef> list) {
  ExprList results;
  results.reserve(list.size());
  for (const ExprRef expr : list) results.push_back((*this)(expr));
  return results;
}

Index Rewriter::operator()(const Index& index) {
  return index.substitute([&](const Atom& leaf) -> std::optional<Index> {
    if (leaf.kind == Atom::Kind::kSymbol) return std::nullopt;
    if (is_data(leaf)) {
      const ExprRef value = (*this)(exprs_.data_of(leaf));
      if (value == exprs_.data_of(leaf)) return std::nullopt;
      return exprs_.data(value, leaf.first, leaf.second);
    }
    const auto found = bindings_.find(leaf.id);
    return found == bindings_.end() ? std::nullopt : std::optional(found->second);
  });
}

Loop Rewriter::operator()(Loop loop) {
  loop.begin = (*this)(loop.begin);
  loop.end = (*this)(loop.end);
  return loop;
}

ExprRef Rewriter::rebuild(const Expr& expr) {
  switch (expr.kind) {
    case Expr::Kind::kConstant:
    case Expr::Kind::kRegister:
    case Expr::Kind::kLaneMask:
    case Expr::Kind::kMaskedLoad:
      return &expr;
    case Expr::Kind::kIndex:
    case Expr::Kind::kGuard:
    case Expr::Kind::kLoad: {
      const Index index = (*this)(expr.index);
      if (index == expr.index) return &expr;
      if (expr.kind == Expr::Kind::kLoad) return exprs_.load(expr.buffer(), expr.dtype, index);
      return expr.kind == Expr::Kind::kGuard ? exprs_.guard(index) : exprs_.index(index, expr.dtype);
    }
    case Expr::Kind::kApply: {
      // A decided branch is not rebuilt, which keeps a long concatenation cheap.
      if (expr.op == Op::kSelect) {
        const ExprRef condition = (*this)(expr.operands[0]);
        if (condition->kind == Expr::Kind::kConstant)
          return (*this)(expr.operands[condition->constant.bits() ? 1 : 2]);
      }
      ExprList operands = (*this)(expr.operands);
      return operands == expr.operands ? &expr : exprs_.apply(expr.op, std::move(operands), expr.dtype);
    }
    case Expr::Kind::kShuffle: {
      const ExprList operands = (*this)(expr.operands);
      return exprs_.shuffle(operands[0], operands[1], static_cast<int>(expr.number), expr.mask, expr.dtype);
    }
    case Expr::Kind::kReduce: {
      std::vector<Loop> loops = expr.loops;
      for (Loop& loop : loops) loop = (*this)(loop);
      const ExprList inputs = (*this)(expr.inputs());
      return exprs_.reduce(expr.fold, std::move(loops), inputs, (*this)(expr.initial_values()));
    }
    case Expr::Kind::kResult:
      return exprs_.result((*this)(expr.operands[0]), expr.number);
  }
  return &expr;
}

ExprList post_order(std::span<const ExprRef> roots) {
  ExprList order;
  absl::flat_hash_set<ExprRef> seen;
  std::vector<std::pair<ExprRef, size_t>> path;
  for (const ExprRef root : roots) {
    if (seen.insert(root).second) path.emplace_back(root, 0);
    while (!path.empty()) {
      auto& [expr, next] = path.back();
      if (next == expr->operands.size()) {
        order.push_back(expr);
        path.pop_back();
      } else if (const ExprRef operand = expr->operands[next++]; seen.insert(operand).second) {
        path.emplace_back(operand, 0);
      }
    }
  }
  return order;
}

ir::AtomPtr lane_in(const Index& index) {
  ir::AtomPtr lane;
  index.for_each_leaf([&](const ir::AtomPtr& leaf) {
    if (is_lane(*leaf)) lane = leaf;
  });
  return lane;
}

}  // namespace lazuli::plan
