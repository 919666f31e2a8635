#include "lazuli/lowering/plan/expr.h"

#include <algorithm>

#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

using Kind = Expr::Kind;

void insert(Variables& set, VariableId variable) {
  const auto place = std::ranges::lower_bound(set, variable);
  if (place == set.end() || *place != variable) set.insert(place, variable);
}

std::optional<Index> as_index(ExprRef expr) {
  constexpr int64_t kSafeMagnitude = int64_t{1} << 40;  // Sums and products of these cannot wrap unnoticed.
  if (expr->kind == Kind::kIndex) return expr->index;
  if (expr->kind != Kind::kConstant || !is_integer(expr->dtype)) return std::nullopt;
  if (std::abs(expr->constant.to_double()) > kSafeMagnitude) return std::nullopt;
  return expr->constant.to_int();
}

bool fits(const Index& value, DType dtype) {
  if (dtype == kInt64) return true;  // Indices are computed in 64 bits, and wrap alike.
  const int64_t highest = dtype == kUInt64 ? INT64_MAX - 1 : Scalar::highest(dtype).to_int();
  return value.lower_bound() >= Scalar::lowest(dtype).to_int() && value.upper_bound() <= highest;
}

}  // namespace

Index lanes(int width, const Index& count) { return Index::variable(kFirstLane + width, 0, count - 1); }

double estimate(const Index& size) {
  const std::optional<int64_t> value = size.evaluate([](const Atom& leaf) -> int64_t {
    if (leaf.kind == Atom::Kind::kVariable) return static_cast<int64_t>(estimate(leaf.first));
    return std::clamp(tuning::kTypicalSymbol, leaf.lower_bound, leaf.upper_bound);
  });
  if (!value) return 1e18;
  // A difference of symbols says nothing about its size.
  if (*value <= 0 && !size.is_constant() && !size.as_atom()) {
    return static_cast<double>(std::clamp<int64_t>(size.upper_bound(), 0, tuning::kTypicalSymbol));
  }
  return static_cast<double>(*value);
}

size_t Exprs::Hash::operator()(ExprRef e) const {
  return absl::HashOf(e->kind, e->dtype, e->op, e->number, e->constant.bits(), e->index, e->operands,
                      e->mask);
}

bool Exprs::Equal::operator()(ExprRef a, ExprRef b) const {
  const auto fields = [](ExprRef e) {
    return std::tie(e->kind, e->dtype, e->op, e->number, e->constant, e->index, e->operands, e->mask, e->fold,
                    e->loops);
  };
  return fields(a) == fields(b);
}

Index Exprs::variable(const Index& low, const Index& high) {
  return Index::variable(++next_variable_, low, high);
}

Loop Exprs::loop(const Index& begin, const Index& end) {
  return {.variable = variable(begin, end - 1),
          .begin = begin,
          .end = end,
          .trips = std::max(estimate(end - begin), 1.0)};
}

Index Exprs::data(ExprRef value, const Index& low, const Index& high) {
  if (std::optional<Index> known = as_index(value)) return *known;
  return Index::variable(kFirstData + value->id, low, high);
}

ExprList Exprs::data_in(const Index& index) const {
  ExprList data;
  index.for_each_leaf([&](const ir::AtomPtr& leaf) {
    if (is_data(*leaf)) data.push_back(data_of(*leaf));
  });
  return data;
}

Variables Exprs::variables_of(const Index& index) const {
  Variables found;
  index.for_each_leaf([&](const ir::AtomPtr& leaf) {
    if (leaf->kind == Atom::Kind::kSymbol) return;
    if (!is_data(*leaf)) insert(found, leaf->id);
    if (leaf->id < kFirstLane) return;
    for (const VariableId other : is_data(*leaf) ? data_of(*leaf)->variables : variables_of(leaf->second)) {
      insert(found, other);
    }
  });
  return found;
}

bool Exprs::depends_on(const Index& index, VariableId variable) const {
  return std::ranges::binary_search(variables_of(index), variable);
}

std::optional<Index> Exprs::stride_of(const Index& index, VariableId variable) const {
  const bool moves_data =
      std::ranges::any_of(data_in(index), [&](ExprRef data) { return data->depends_on(variable); });
  return moves_data ? std::nullopt : direct_stride_of(index, variable);
}

std::optional<Index> Exprs::direct_stride_of(const Index& index, VariableId variable) const {
  const auto is_it = [&](const ir::AtomPtr& atom) {
    return atom->kind == Atom::Kind::kVariable && atom->id == variable;
  };
  std::vector<ir::Term> slope;
  for (const ir::Term& term : index.terms()) {
    int64_t degree = 0;
    for (const ir::AtomPtr& factor : term.factors) {
      if (!factor->is_leaf() && depends_on(Index(factor), variable)) return std::nullopt;
      degree += is_it(factor) ? 1 : 0;
    }
    if (degree > 1) return std::nullopt;
    if (degree == 0) continue;
    auto& factors = slope.emplace_back(term).factors;
    factors.erase(std::ranges::find_if(factors, is_it));
  }
  return Index::sum_of(0, std::move(slope));
}

ExprRef Exprs::intern(Expr expr) {
  if (const auto found = interned_.find(&expr); found != interned_.end()) return *found;
  for (const ExprRef operand : expr.operands) {
    if (expr.kind != Kind::kShuffle) expr.width = std::max(expr.width, operand->width);
    for (const VariableId variable : operand->variables) insert(expr.variables, variable);
  }
  for (const Loop& loop : expr.loops) {
    for (const Index& bound : {loop.begin, loop.end}) {
      for (const VariableId variable : variables_of(bound)) insert(expr.variables, variable);
    }
  }
  for (const Loop& loop : expr.loops) {
    expr.variables.erase(std::remove(expr.variables.begin(), expr.variables.end(), loop.id()),
                         expr.variables.end());
  }
  expr.id = static_cast<int>(all_.size());
  return *interned_.insert(&all_.emplace_back(std::move(expr))).first;
}

ExprRef Exprs::intern_indexed(Expr expr, ExprRef last_operand) {
  expr.index.for_each_leaf([&](const ir::AtomPtr& leaf) {
    if (is_lane(*leaf)) expr.width = lane_width(*leaf);
    if (is_data(*leaf)) expr.operands.push_back(data_of(*leaf));
  });
  if (last_operand != nullptr) expr.operands.push_back(last_operand);
  expr.variables = variables_of(expr.index);
  return intern(std::move(expr));
}

ExprRef Exprs::constant(Scalar value, DType dtype) {
  return intern({.kind = Kind::kConstant,
                 .dtype = dtype,
                 .constant = value.dtype() == dtype ? value : value.to(dtype)});
}

ExprRef Exprs::index(const Index& value, DType dtype) {
  if (value.is_constant()) return constant(value.constant(), dtype);
  if (!is_integer(dtype) || !fits(value, dtype))
    return convert(index(value, fits(value, kInt32) ? kInt32 : kInt64), dtype);
  return intern_indexed({.kind = Kind::kIndex, .dtype = dtype, .index = value});
}

ExprRef Exprs::guard(const Index& slack) {
  const ir::Truth holds = ir::is_less_equal(0, slack);
  if (holds != ir::Truth::kUnknown) return constant(holds == ir::Truth::kYes, kBool);
  return intern_indexed({.kind = Kind::kGuard, .index = slack});
}

ExprRef Exprs::lane_mask(const Index& lane) {
  const Atom& atom = *lane.as_atom();
  if (lane_count(atom) == lane_width(atom)) return constant(true, kBool);
  return intern_indexed({.kind = Kind::kLaneMask, .index = lane});
}

ExprRef Exprs::load(BufferId buffer, DType dtype, const Index& address) {
  return intern_indexed({.kind = Kind::kLoad, .dtype = dtype, .number = buffer, .index = address});
}

ExprRef Exprs::masked_load(BufferId buffer, DType dtype, const Index& address, ExprRef mask) {
  return intern_indexed({.kind = Kind::kMaskedLoad, .dtype = dtype, .number = buffer, .index = address},
                        mask);
}

ExprRef Exprs::fold_logic(Op op, const ExprList& operands) {
  const auto is_known = [](ExprRef e) { return e->kind == Kind::kConstant && e->dtype == kBool; };
  const auto is_true = [](ExprRef e) { return e->constant.bits() != 0; };
  if (op == Op::kSelect && is_known(operands[0])) return operands[is_true(operands[0]) ? 1 : 2];
  if (op == Op::kSelect && operands[1] == operands[2]) return operands[1];
  if (op == Op::kSelect && is_known(operands[1]) && is_known(operands[2]) && is_true(operands[1]))
    return operands[0];
  if (op == Op::kNot && is_known(operands[0])) return constant(!is_true(operands[0]), kBool);
  if (op != Op::kAnd && op != Op::kOr) return nullptr;
  for (const int side : {0, 1}) {
    if (is_known(operands[side]))
      return operands[is_true(operands[side]) == (op == Op::kOr) ? side : 1 - side];
  }
  return nullptr;
}

// Arithmetic on iotas stays an index, so that a mask becomes a guard and a computed gather a view.
ExprRef Exprs::fold_indices(Op op, const ExprList& operands, DType dtype) {
  const std::optional<Index> a = as_index(operands.front());
  const std::optional<Index> b = as_index(operands.back());
  if (!a || !b || operands.size() > 2) return nullptr;
  const auto is_small = [](const Index& x) {
    return x.lower_bound() >= INT32_MIN && x.upper_bound() <= INT32_MAX;
  };
  const auto if_fits = [&](const Index& value) {
    return is_integer(dtype) && fits(value, dtype) ? index(value, dtype) : nullptr;
  };
  switch (op) {
    case Op::kConvert:
      return if_fits(*a);
    case Op::kAdd:
      return if_fits(*a + *b);
    case Op::kSub:
      return if_fits(*a - *b);
    case Op::kMul:
      return is_small(*a) && is_small(*b) ? if_fits(*a * *b) : nullptr;
    case Op::kMin:
      return if_fits(ir::min(*a, *b));
    case Op::kMax:
      return if_fits(ir::max(*a, *b));
    case Op::kLt:
      return guard(*b - *a - 1);
    case Op::kLe:
      return guard(*b - *a);
    case Op::kGt:
      return guard(*a - *b - 1);
    case Op::kGe:
      return guard(*a - *b);
    default:
      return nullptr;
  }
}

ExprRef Exprs::apply(Op op, ExprList operands, DType dtype) {
  if (op == Op::kBarrier || (op == Op::kConvert && operands[0]->dtype == dtype)) return operands[0];
  if (op == Op::kConvert && operands[0]->kind == Kind::kConstant)
    return constant(operands[0]->constant, dtype);
  if (const ExprRef folded = fold_logic(op, operands)) return folded;
  if (const ExprRef folded = fold_indices(op, operands, dtype)) return folded;
  return intern({.kind = Kind::kApply, .dtype = dtype, .op = op, .operands = std::move(operands)});
}

ExprRef Exprs::apply(Op op, ExprList operands) {
  const DType dtype = is_comparison(op) ? kBool : operands.back()->dtype;
  return apply(op, std::move(operands), dtype);
}

ExprRef Exprs::lies_below(ExprRef value, const Index& end) {
  const DType dtype = value->dtype == kInt32 ? kUInt32 : kUInt64;
  return apply(Op::kLt, {convert(value, dtype), index(max(end, 0), dtype)});
}

ExprRef Exprs::shuffle(ExprRef a, ExprRef b, int source_width, std::vector<int> mask,
                       std::optional<DType> dtype) {
  if (a == b && a->width == 1) return a;
  const int width =
      static_cast<int>(mask.size()) * byte_width(a->dtype) / byte_width(dtype.value_or(a->dtype));
  return intern({.kind = Kind::kShuffle,
                 .dtype = dtype.value_or(a->dtype),
                 .number = source_width,
                 .operands = {a, b},
                 .mask = std::move(mask),
                 .width = width});
}

ExprRef Exprs::reduce(const Fold& fold, std::vector<Loop> loops, std::span<const ExprRef> inputs,
                      std::span<const ExprRef> initial_values) {
  ExprList operands(inputs.begin(), inputs.end());
  operands.insert(operands.end(), initial_values.begin(), initial_values.end());
  return intern({.kind = Kind::kReduce,
                 .dtype = inputs.front()->dtype,
                 .operands = std::move(operands),
                 .fold = fold,
                 .loops = std::move(loops)});
}

ExprRef Exprs::result(ExprRef reduction, int64_t number) {
  return intern({.kind = Kind::kResult,
                 .dtype = reduction->operands[number]->dtype,
                 .number = number,
                 .operands = {reduction}});
}

ExprRef Exprs::new_register(DType dtype, int width) {
  return intern({.kind = Kind::kRegister, .dtype = dtype, .number = std::ssize(all_), .width = width});
}

}  // namespace lazuli::plan
