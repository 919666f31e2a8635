// Scopes, expressions and indices.
#include "lazuli/lowering/mlir/emit_values.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "lazuli/lowering/mlir/elementwise.h"

namespace lazuli::lowering {

using ir::Atom;
using ir::Index;
using Kind = plan::Expr::Kind;
namespace arith = mlir::arith;

mlir::Type with_lanes(mlir::Type element, int width) {
  return width == 1 ? element : mlir::VectorType::get({width}, element);
}

ValueEmitter::ValueEmitter(mlir::OpBuilder& builder, const plan::Workspace& workspace,
                           const SymbolValues& symbols, BufferAddresses buffers)
    : builder_(builder), workspace_(workspace), symbols_(symbols), buffers_(std::move(buffers)) {
  scopes_.push_back({builder.getInsertionBlock()});
}

void ValueEmitter::enter(mlir::Block* block, std::optional<absl::flat_hash_set<plan::BufferId>> stored) {
  scopes_.push_back({block, std::move(stored)});
  move_to(scopes_.size() - 1);
}

void ValueEmitter::leave() {
  for (const auto& key : scopes_.back().exprs) exprs_.erase(key);
  for (const IndexKey& key : scopes_.back().indices) indices_.erase(key);
  scopes_.pop_back();
  move_to(scopes_.size() - 1);
}

void ValueEmitter::bind(const Index& variable, mlir::Value value) {
  variables_[plan::id_of(variable)] = {value, scopes_.size() - 1};
}
void ValueEmitter::bind(plan::ExprRef carried, mlir::Value value) {
  exprs_[{carried, carried->width}] = {value, scopes_.size() - 1};
}

void ValueEmitter::move_to(size_t scope) {
  if (scope + 1 == scopes_.size()) return builder_.setInsertionPointToEnd(scopes_.back().block);
  builder_.setInsertionPoint(scopes_[scope + 1].block->getParentOp());
}

mlir::Value ValueEmitter::finish(const Placed& placed) {
  move_to(scopes_.size() - 1);
  return placed.value;
}

mlir::Value ValueEmitter::value(plan::ExprRef expr, int width) { return finish(expr_at(expr, width)); }
mlir::Value ValueEmitter::index(const Index& index) { return finish(index_at(index)); }

ValueEmitter::Placed ValueEmitter::remember(IndexKey key, absl::FunctionRef<Placed()> make) {
  if (const auto found = indices_.find(key); found != indices_.end()) return found->second;
  const Placed placed = make();
  scopes_[placed.scope].indices.push_back(key);
  return indices_[std::move(key)] = placed;
}

ValueEmitter::Placed ValueEmitter::broadcast(const Placed& scalar, int width) {
  move_to(scalar.scope);
  return {make<mlir::vector::BroadcastOp>(builder_, with_lanes(scalar.value.getType(), width), scalar.value),
          scalar.scope};
}

ValueEmitter::Placed ValueEmitter::expr_at(plan::ExprRef expr, int width) {
  if (const auto found = exprs_.find({expr, width}); found != exprs_.end()) return found->second;
  Placed placed;
  if (expr->kind == Kind::kConstant) {
    move_to(0);
    placed.value = emit_constant(builder_, expr->constant, width);
  } else {
    placed = width == expr->width ? compute(*expr) : broadcast(expr_at(expr, 1), width);
  }
  scopes_[placed.scope].exprs.emplace_back(expr, width);
  return exprs_[{expr, width}] = placed;
}

ValueEmitter::Placed ValueEmitter::compute(const plan::Expr& expr) {
  if (expr.kind == Kind::kLoad || expr.kind == Kind::kMaskedLoad) return load(expr);
  if (expr.kind == Kind::kLaneMask) return lane_mask(*expr.index.as_atom());
  if (expr.kind == Kind::kIndex || expr.kind == Kind::kGuard) return compute_from_index(expr);

  const int operand_width = expr.kind == Kind::kShuffle ? static_cast<int>(expr.number) : expr.width;
  llvm::SmallVector<mlir::Value, 3> operands;
  size_t scope = 0;
  for (const plan::ExprRef operand : expr.operands) {
    const Placed placed = expr_at(operand, operand_width);
    operands.push_back(placed.value);
    scope = std::max(scope, placed.scope);
  }
  move_to(scope);
  if (expr.kind == Kind::kApply) {
    return {emit_elementwise(builder_, workspace_.target, expr.op, expr.operands.back()->dtype, expr.dtype,
                             operands),
            scope};
  }
  const llvm::SmallVector<int64_t> mask(expr.mask.begin(), expr.mask.end());
  if (mask.size() == 1) {
    return {make<mlir::vector::ExtractOp>(builder_, operands[mask.front() / operand_width],
                                          mask.front() % operand_width),
            scope};
  }
  const mlir::Value picked = make<mlir::vector::ShuffleOp>(builder_, operands[0], operands[1], mask);
  if (std::ssize(mask) == expr.width) return {picked, scope};
  const mlir::Type joined = with_lanes(storage_type(builder_, expr.dtype), expr.width);
  return {make<mlir::vector::BitCastOp>(builder_, joined, picked), scope};
}

ValueEmitter::Placed ValueEmitter::compute_from_index(const plan::Expr& expr) {
  const std::optional<Index> narrow =
      expr.kind == Kind::kGuard ? plan::slack_in_32_bits(workspace_.exprs, expr.index) : std::nullopt;
  const int bits = narrow || (expr.width > 1 && plan::fits_32_bits(expr.index)) ? 32 : 64;
  const Placed number = index_at(narrow.value_or(expr.index), expr.width, bits);
  move_to(number.scope);
  const Term result = expr.kind == Kind::kGuard ? term(number) >= 0.0
                                                : term(number).resize_integer(bit_width(expr.dtype), true);
  return {result.value(), number.scope};
}

bool ValueEmitter::has_lanes(const Index& index) const {
  bool found = false;
  index.for_each_leaf([&](const ir::AtomPtr& leaf) {
    found =
        found || plan::is_lane(*leaf) || (plan::is_data(*leaf) && workspace_.exprs.data_of(*leaf)->width > 1);
  });
  return found;
}

ValueEmitter::Placed ValueEmitter::integer_at(int64_t value, int width, int bits) {
  move_to(0);
  return {emit_constant(builder_, Scalar(value).to(bits == 32 ? kInt32 : kInt64), width)};
}

ValueEmitter::Placed ValueEmitter::index_at(const Index& index, int width, int bits) {
  return remember({index, width, bits, -1}, [&] {
    if (index.is_constant()) return integer_at(index.constant(), width, bits);
    if (width == 1 || has_lanes(index)) return sum_at(index, width, bits);
    const Placed scalar = index_at(index);
    move_to(scalar.scope);
    return broadcast({term(scalar).resize_integer(bits, true).value(), scalar.scope}, width);
  });
}

// Outer loops come first among the terms, so each partial sum is computed as far out as it can be.
ValueEmitter::Placed ValueEmitter::sum_at(const Index& index, int width, int bits) {
  const auto combine = [&](const Placed& a, const Placed& b, Term (*operation)(Term, TermOrNumber)) {
    const size_t scope = std::max(a.scope, b.scope);
    move_to(scope);
    return Placed{operation(term(a), term(b)).value(), scope};
  };
  const Index last =
      index.constant() != 0 ? Index(index.constant()) : Index::sum_of(0, {index.terms().back()});
  if (last != index) {
    const Placed rest = index_at(index - last, width, bits);
    return combine(rest, index_at(last, width, bits), operator+);
  }
  ir::Term rest = index.terms().front();
  const ir::AtomPtr atom = rest.factors.back();
  rest.factors.pop_back();
  if (rest.coefficient == 1 && rest.factors.empty()) return atom_at(atom, width, bits);
  const Placed factor = index_at(Index::sum_of(0, {rest}), width, bits);
  return combine(index_at(Index(atom), width, bits), factor, operator*);
}

ValueEmitter::Placed ValueEmitter::lane_numbers(int width, int bits) {
  llvm::SmallVector<llvm::APInt> numbers;
  for (int lane = 0; lane < width; ++lane) numbers.emplace_back(bits, lane);
  move_to(0);
  const auto type = mlir::VectorType::get({width}, builder_.getIntegerType(bits));
  return {make<arith::ConstantOp>(builder_, mlir::DenseElementsAttr::get(type, numbers))};
}

ValueEmitter::Placed ValueEmitter::lane_mask(const Atom& lane) {
  const int width = plan::lane_width(lane);
  const Placed numbers = lane_numbers(width, 32);
  const Placed count = index_at(plan::lane_count(lane), width, 32);
  move_to(count.scope);
  return {(term(numbers) < term(count)).value(), count.scope};
}

ValueEmitter::Placed ValueEmitter::atom_at(const ir::AtomPtr& atom, int width, int bits) {
  if (atom->kind == Atom::Kind::kSymbol) return {symbols_.at(atom->name)};
  if (plan::is_data(*atom)) {
    const plan::ExprRef data = workspace_.exprs.data_of(*atom);
    const Placed value = expr_at(data, width);
    move_to(value.scope);
    return {term(value).resize_integer(bits, atom->lower_bound < 0).value(), value.scope};
  }
  const bool is_lane = plan::is_lane(*atom);
  if (atom->kind == Atom::Kind::kVariable && !is_lane) return variables_.at(atom->id);
  if (is_lane && plan::lane_count(*atom) == width) return lane_numbers(width, bits);

  // Idle lanes repeat the last one in use. A divisor is 0 only where its quotient was hoisted out of an empty
  // loop.
  const bool divides = atom->kind == Atom::Kind::kFloorDiv;
  const Placed a = is_lane ? lane_numbers(width, bits) : index_at(atom->first, width, bits);
  const Placed b =
      index_at(divides || is_lane ? max(atom->second, divides ? 1 : 0) : atom->second, width, bits);
  const size_t scope = std::max(a.scope, b.scope);
  move_to(scope);
  if (atom->kind == Atom::Kind::kMax) return {term(a).apply<arith::MaxSIOp>(term(b)).value(), scope};
  if (!divides) return {term(a).apply<arith::MinSIOp>(term(b)).value(), scope};
  if (atom->first.lower_bound() >= 0) return {term(a).apply<arith::DivUIOp>(term(b)).value(), scope};
  const Term sign = term(a) >> (bits - 1);
  return {((term(a) ^ sign).apply<arith::DivUIOp>(term(b)) ^ sign).value(), scope};
}

}  // namespace lazuli::lowering
