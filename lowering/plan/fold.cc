#include "lazuli/lowering/plan/fold.h"

#include "lazuli/ir/lists.h"
#include "lazuli/ir/literal.h"

namespace lazuli::plan {
namespace {

using ir::Combiner;

bool seeks_highest(Combiner combiner) { return combiner == Combiner::kMax || combiner == Combiner::kArgMax; }

ExprList inline_body(Exprs& exprs, const ir::Graph& body, ExprList arguments) {
  absl::flat_hash_map<const ir::Node*, ExprRef> values;
  for (const ir::NodePtr& node : body.nodes()) {
    ExprList operands;
    for (const ir::Value& operand : node->operands()) operands.push_back(values.at(operand.node.get()));
    const DType dtype = node->type().dtype;
    ExprRef& value = values[node.get()];
    if (node->op() == Op::kParameter) {
      value = arguments[node->integer(ir::Attr::kNumber)];
    } else if (node->op() == Op::kConstant) {
      value = exprs.constant(ir::element_of(node->literal()), dtype);
    } else if (node->op() == Op::kSize) {
      value = exprs.index(node->index(ir::Attr::kValue), dtype);
    } else {
      value = exprs.apply(node->op(), std::move(operands), dtype);
    }
  }
  ExprList results;
  for (const ir::Output& output : body.outputs()) results.push_back(values.at(output.value.node.get()));
  return results;
}

// Whether `challenger` is strictly better than `holder`. NaN is better than any number.
ExprRef beats(Exprs& exprs, Combiner combiner, ExprRef challenger, ExprRef holder) {
  const bool highest = seeks_highest(combiner);
  if (!is_float(holder->dtype)) return exprs.apply(highest ? Op::kGt : Op::kLt, {challenger, holder});
  const ExprRef loses = exprs.apply(highest ? Op::kLe : Op::kGe, {challenger, holder});
  return exprs.both(exprs.apply(Op::kNot, {loses}), exprs.apply(Op::kEq, {holder, holder}));
}

ExprList choose(Exprs& exprs, ExprRef condition, const ExprList& a, const ExprList& b) {
  return {exprs.select(condition, a[0], b[0]), exprs.select(condition, a[1], b[1])};
}

}  // namespace

Fold fold_of(const ir::Node& node) {
  const bool custom = node.combiner() == Combiner::kCustom;
  return {.combiner = node.combiner(), .body = custom ? node.bodies().front().get() : nullptr};
}

ExprList identities(Exprs& exprs, const Fold& fold, DType dtype, DType position_dtype) {
  Scalar identity = 0;
  if (fold.combiner == Combiner::kMul) identity = 1;
  if (fold.combiner == Combiner::kAnd) identity = -1;
  if (seeks_highest(fold.combiner)) identity = Scalar::lowest(dtype);
  if (fold.combiner == Combiner::kMin || fold.combiner == Combiner::kArgMin)
    identity = Scalar::highest(dtype);
  ExprList values = {exprs.constant(identity, dtype)};
  if (finds_position(fold.combiner)) values.push_back(exprs.constant(0, position_dtype));
  return values;
}

ExprList accumulate(Exprs& exprs, const Fold& fold, const ExprList& accumulated, const ExprList& values) {
  if (fold.combiner == Combiner::kAssign) return values;
  if (fold.combiner == Combiner::kCustom)
    return inline_body(exprs, *fold.body, ir::concatenated(accumulated, values));
  if (finds_position(fold.combiner)) {
    return choose(exprs, beats(exprs, fold.combiner, values[0], accumulated[0]), values, accumulated);
  }
  const ExprRef value = values.front();
  if (fold.of_products && value->kind == Expr::Kind::kApply && value->op == Op::kMul) {
    return {exprs.apply(Op::kFma, {value->operands[0], value->operands[1], accumulated.front()})};
  }
  if (is_float(value->dtype) && (fold.combiner == Combiner::kMax || fold.combiner == Combiner::kMin)) {
    // Leaving the two zeros unordered halves the instructions.
    const ExprRef wins =
        exprs.apply(seeks_highest(fold.combiner) ? Op::kGt : Op::kLt, {value, accumulated.front()});
    const ExprRef best = exprs.select(wins, value, accumulated.front());
    const ExprRef is_nan = exprs.apply(Op::kNe, {value, value});
    if (is_half(value->dtype)) return {exprs.select(is_nan, value, best)};
    // All bits set are a NaN too, and setting them is quicker than a select.
    const DType bits = value->dtype == kFloat32 ? kInt32 : kInt64;
    const ExprRef nan_bits = exprs.select(is_nan, exprs.constant(-1, bits), exprs.constant(0, bits));
    const ExprRef joined = exprs.apply(Op::kOr, {exprs.apply(Op::kBitcast, {best}, bits), nan_bits});
    return {exprs.apply(Op::kBitcast, {joined}, value->dtype)};
  }
  return {exprs.apply(ir::op_of(fold.combiner), {accumulated.front(), value})};
}

ExprList merge(Exprs& exprs, const Fold& fold, const ExprList& a, const ExprList& b) {
  if (!finds_position(fold.combiner)) return accumulate(exprs, {fold.combiner, fold.body}, a, b);
  const ExprRef holds = exprs.apply(Op::kNot, {beats(exprs, fold.combiner, a[0], b[0])});
  const ExprRef ties_earlier = exprs.both(holds, exprs.apply(Op::kLt, {b[1], a[1]}));
  return choose(exprs, exprs.apply(Op::kOr, {beats(exprs, fold.combiner, b[0], a[0]), ties_earlier}), b, a);
}

}  // namespace lazuli::plan
