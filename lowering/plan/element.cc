#include "lazuli/lowering/plan/element.h"

#include <algorithm>

#include "lazuli/ir/lists.h"
#include "lazuli/ir/literal.h"
#include "lazuli/lowering/plan/fold.h"
#include "lazuli/lowering/plan/tuning.h"

namespace lazuli::plan {
namespace {

using ir::Attr;

// Puts values[j] at dims[j], and fills the other dims in order from `rest`, which advances.
Shape interleave(int64_t rank, const Ints& dims, const Shape& values, const Index*& rest) {
  Shape position(rank);
  for (int64_t d = 0; d < rank; ++d) {
    const auto found = std::ranges::find(dims, d);
    position[d] = found == dims.end() ? *rest++ : values[found - dims.begin()];
  }
  return position;
}

// Whether only a run gives it, and no reduction does.
bool is_run_time_number(ExprRef expr) {
  const auto is_reduction = [](ExprRef part) { return part->kind == Expr::Kind::kReduce; };
  return expr->variables.empty() && expr->kind != Expr::Kind::kIndex && expr->kind != Expr::Kind::kConstant &&
         expr->dtype != kUInt64 && std::ranges::none_of(post_order({&expr, 1}), is_reduction);
}

// A position that is compared with one such number gives guards, whose edges can bound loops. Else null.
ExprRef compare_as_positions(Exprs& exprs, const ir::Node& node, ExprList operands) {
  const Op op = node.op();
  const auto is_position = [](ExprRef e) { return e->kind == Expr::Kind::kIndex && !e->variables.empty(); };
  const size_t side = is_position(operands[0]) ? 0 : 1;
  ExprRef& position = operands[side];
  ExprRef& number = operands[1 - side];
  if (!is_position(position) || !repeats_one_integer(node.operand(1 - side)) || !is_run_time_number(number))
    return nullptr;
  // Past the position's range, all numbers give the same answer.
  constexpr int64_t kFarthest = int64_t{1} << 60;
  const int64_t low = std::max(position->index.lower_bound(), -kFarthest) - 1;
  const int64_t high = std::min(position->index.upper_bound(), kFarthest) + 1;
  number = exprs.apply(Op::kMin, {exprs.convert(number, kInt64), exprs.constant(high, kInt64)});
  number = exprs.apply(Op::kMax, {number, exprs.constant(low, kInt64)});
  number = exprs.index(exprs.data(number, low, high), kInt64);
  position = exprs.index(position->index, kInt64);
  if (op != Op::kEq && op != Op::kNe) return exprs.apply(op, operands);
  const ExprRef is_equal = exprs.both(exprs.apply(Op::kGe, operands), exprs.apply(Op::kLe, operands));
  return op == Op::kEq ? is_equal : exprs.apply(Op::kNot, {is_equal});
}

}  // namespace

bool can_inline(const ir::Node& node) {
  const Op op = node.op();
  if (op == Op::kConstant) return node.literal().element_count() == 1;
  if (op == Op::kCheck) return true;
  const ir::OpKind kind = ir::info(op).kind;
  return op != Op::kParameter && op != Op::kScatter && op != Op::kScan && op != Op::kSort &&
         kind != ir::OpKind::kUpdate && kind != ir::OpKind::kControl;
}

bool repeats_one_integer(ir::Value value) {
  while (value.node->op() == Op::kExpand || value.node->op() == Op::kReshape)
    value = ir::Value(value.node->operand(0));
  return is_integer(value.dtype()) && value.type().element_count() == 1;
}

Index reduction_length(const ir::Node& node) {
  if (node.op() != Op::kReduce && node.op() != Op::kDot) return 1;
  return product(ir::picked(node.operand(0).shape(),
                            node.ints(node.op() == Op::kDot ? Attr::kLhsContract : Attr::kDims)));
}

bool needs_reduction_loop(const ir::Node& node) {
  // Positions are costly to merge across lanes. Unrolled, each lane can take a row of its own.
  const bool searches_rows = node.op() == Op::kReduce && finds_position(node.combiner()) &&
                             node.ints(Attr::kDims).back() == node.type().rank() &&
                             estimate(node.type().element_count()) >= tuning::kFewestSearchedRows;
  const Index length = reduction_length(node);
  return !length.is_constant() || length.constant() > (searches_rows ? tuning::kLongestUnrolledSearch
                                                                     : tuning::kLongestUnrolledReduction);
}

int64_t target_count(const ir::Node& node) {
  return node.op() == Op::kScatter || ir::info(node.op()).kind == ir::OpKind::kUpdate
             ? std::ssize(node.types())
             : 0;
}

std::span<const ir::Value> parts_of(const ir::Node& node) {
  return node.op() == Op::kConcatenate ? node.operands()
                                       : node.operands().first(node.op() == Op::kPad ? 1 : 0);
}

bool has_vanishing_part(const ir::Node& node) {
  const auto surely_remains = [](const Index& part, const Index& whole) {
    return part == whole || part.is_constant() || part.lower_bound() > 0;
  };
  return !std::ranges::all_of(parts_of(node), [&](const ir::Value& part) {
    return std::ranges::equal(part.shape(), node.type().shape, surely_remains);
  });
}

ExprList ElementBuilder::element(const ir::Node& node, const Shape& position) {
  const DType dtype = node.type().dtype;
  switch (node.op()) {
    case Op::kConstant:
      return {exprs_.constant(ir::element_of(node.literal()), dtype)};
    case Op::kIota:
      return {exprs_.index(position[node.integer(Attr::kDim)], dtype)};
    case Op::kSize:
      return {exprs_.index(node.index(Attr::kValue), dtype)};
    case Op::kCheck:
      return {read(node.operand(0), position)};
    case Op::kPad:
      return {pad(node, position)};
    case Op::kConcatenate:
      return {concatenation(node.operands(), node.integer(Attr::kDim), position)};
    case Op::kGather:
      return {gather(node, position)};
    case Op::kReduce:
      return reduce(node, position);
    case Op::kDot:
      return dot(node, position);
    default:
      break;
  }
  if (ir::info(node.op()).kind == ir::OpKind::kView) return {view(node, position)};
  ExprList operands;
  for (const ir::Value& operand : node.operands())
    operands.push_back(read(operand, operand.shape().empty() ? Shape() : position));
  if (const ExprRef mask = is_comparison(node.op()) ? compare_as_positions(exprs_, node, operands) : nullptr)
    return {mask};
  return {exprs_.apply(node.op(), std::move(operands), dtype)};
}

ExprRef ElementBuilder::view(const ir::Node& node, Shape position) {
  const Shape& from = node.operand(0).shape();
  const Shape& to = node.type().shape;
  const int64_t rank = std::ssize(from);
  Shape source = position;
  switch (node.op()) {
    case Op::kAsStrided: {
      Index address = node.index(Attr::kOffset);
      for (size_t d = 0; d < to.size(); ++d) address += position[d] * node.indices(Attr::kStrides)[d];
      source = unflatten(address, from);
      break;
    }
    case Op::kReshape:
      source = unflatten(flatten(position, to), from);
      break;
    case Op::kSlice:
      for (int64_t d = 0; d < rank; ++d)
        source[d] = node.indices(Attr::kStarts)[d] + position[d] * node.ints(Attr::kSteps)[d];
      break;
    case Op::kDynamicSlice:
      for (int64_t d = 0; d < rank; ++d) source[d] += clamped_index(node.operand(1 + d), {}, from[d] - to[d]);
      break;
    case Op::kExpand:
      source.assign(position.end() - rank, position.end());
      for (int64_t d = 0; d < rank; ++d) source[d] = from[d] == 1 ? 0 : source[d];
      break;
    case Op::kTranspose:
      for (int64_t d = 0; d < rank; ++d) source[node.ints(Attr::kDims)[d]] = position[d];
      break;
    case Op::kReverse:
      for (const int64_t d : node.ints(Attr::kDims)) source[d] = from[d] - 1 - position[d];
      break;
    default:  // Windows.
      source.resize(rank);
      for (int64_t j = 0; const int64_t d : node.ints(Attr::kDims)) {
        source[d] =
            position[d] * node.ints(Attr::kSteps)[j] + position[rank + j] * node.ints(Attr::kDilations)[j];
        ++j;
      }
  }
  return read(node.operand(0), source);
}

ExprRef ElementBuilder::pad(const ir::Node& node, Shape position) {
  const Shape& from = node.operand(0).shape();
  ExprRef inside = exprs_.constant(product(from) != 0, kBool);
  for (size_t d = 0; d < from.size(); ++d) {
    const int64_t step = node.ints(Attr::kInterior)[d] + 1;
    const Index shifted = position[d] - node.indices(Attr::kLow)[d];
    inside = exprs_.both(inside, exprs_.guard(shifted));
    inside = exprs_.both(inside, exprs_.guard((from[d] - 1) * step - shifted));
    inside = exprs_.both(inside, exprs_.guard(-mod(shifted, step)));
    position[d] = clamp(floor_div(shifted, step), 0, from[d] - 1);
  }
  const ExprRef padding = read(node.operand(1), {});
  if (inside == exprs_.constant(false, kBool)) return padding;
  return exprs_.select(inside, read(node.operand(0), position), padding);
}

// A balanced tree of choices, so that many parts make no deep expression.
ExprRef ElementBuilder::concatenation(std::span<const ir::Value> parts, int64_t dim, Shape position) {
  if (parts.size() == 1) {
    position[dim] = clamp(position[dim], 0, parts.front().shape()[dim] - 1);
    return read(parts.front(), position);
  }
  const auto first = parts.first(parts.size() / 2);
  const auto second = parts.subspan(first.size());
  const auto length = [&](std::span<const ir::Value> values) {
    Index sum = 0;
    for (const ir::Value& value : values) sum += value.shape()[dim];
    return sum;
  };
  Shape shifted = position;
  shifted[dim] -= length(first);
  const ExprRef in_second = exprs_.guard(shifted[dim]);
  if (length(second) == 0) return concatenation(first, dim, position);
  if (length(first) == 0 || in_second == exprs_.constant(true, kBool))
    return concatenation(second, dim, shifted);
  const ExprRef from_first = concatenation(first, dim, position);
  if (in_second == exprs_.constant(false, kBool)) return from_first;
  return exprs_.select(in_second, concatenation(second, dim, shifted), from_first);
}

Index ElementBuilder::clamped_index(const ir::Value& index, const Shape& position, const Index& highest) {
  const Index limit = max(highest, 0);
  if (limit == 0) return 0;
  // Indices stay in 32 bits where they can: those lanes are half as wide.
  const DType dtype = index.dtype() == kUInt32        ? kInt64
                      : byte_width(index.dtype()) < 4 ? kInt32
                                                      : index.dtype();
  ExprRef value = exprs_.convert(read(index, position), dtype);
  value =
      exprs_.apply(Op::kMin, {value, exprs_.index(dtype == kInt32 ? min(limit, INT32_MAX) : limit, dtype)});
  if (dtype != kUInt64) value = exprs_.apply(Op::kMax, {value, exprs_.constant(0, dtype)});
  return exprs_.data(value, 0, limit);
}

ExprRef ElementBuilder::gather(const ir::Node& node, const Shape& position) {
  const Shape& from = node.operand(0).shape();
  const Ints& along = node.ints(Attr::kAlong);
  if (product(from) == 0) return exprs_.constant(0, node.type().dtype);
  Shape source;
  for (const int64_t dim : along) source.push_back(dim < 0 ? 0 : position[dim]);
  for (int64_t operand = 1; const int64_t d : node.ints(Attr::kDims)) {
    const Index window = along[d] < 0 ? 1 : node.type().shape[along[d]];
    source[d] += clamped_index(node.operand(operand++), position, from[d] - window);
  }
  return read(node.operand(0), source);
}

ExprList ElementBuilder::fold_over(const ir::Node& node, const Fold& fold, const Shape& sizes,
                                   const ExprList& initial_values,
                                   absl::FunctionRef<ExprList(const Shape&)> values_at) {
  if (!needs_reduction_loop(node)) {
    ExprList accumulated = initial_values;
    for (int64_t i = 0; i < product(sizes).constant(); ++i) {
      const ExprList values = values_at(unflatten(i, sizes));
      // A sum starts from +0, which the first value cannot stand for.
      const bool is_float_sum = fold.combiner == ir::Combiner::kAdd && is_float(values.front()->dtype);
      const bool starts_over = i == 0 && fold.may_reorder() && !is_float_sum;
      accumulated = starts_over ? values : accumulate(exprs_, fold, accumulated, values);
    }
    return accumulated;
  }
  const size_t depth = loops_.size();
  const Shape position = open_loops(exprs_, sizes, loops_);
  ExprList values = values_at(position);
  const ExprRef reduction =
      exprs_.reduce(fold, {loops_.begin() + depth, loops_.end()}, values, initial_values);
  loops_.resize(depth);
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = exprs_.result(reduction, i);
  return values;
}

ExprList ElementBuilder::reduce(const ir::Node& node, const Shape& position) {
  const Fold fold = fold_of(node);
  const auto inputs = node.operands().first(node.types().size());
  const Shape& from = inputs.front().shape();
  const Ints& dims = node.ints(Attr::kDims);
  ExprList initial_values;
  for (const ir::Value& value : node.operands().subspan(inputs.size()))
    initial_values.push_back(read(value, {}));
  if (fold.may_reorder())
    initial_values = identities(exprs_, fold, node.type().dtype, node.types().back().dtype);
  return fold_over(node, fold, ir::picked(from, dims), initial_values, [&](const Shape& reduced) {
    const Index* kept = position.data();
    const Shape source = interleave(std::ssize(from), dims, reduced, kept);
    ExprList values;
    for (const ir::Value& input : inputs) values.push_back(read(input, source));
    return values;
  });
}

ExprList ElementBuilder::dot(const ir::Node& node, const Shape& position) {
  const DType dtype = node.type().dtype;
  const Fold fold{.of_products = (dtype == kFloat32 || dtype == kFloat64) && has_fma_};
  const int64_t batch_rank = std::ssize(node.ints(Attr::kLhsBatch));
  const Shape sizes = ir::picked(node.operand(0).shape(), node.ints(Attr::kLhsContract));
  return fold_over(node, fold, sizes, {exprs_.constant(0, dtype)}, [&](const Shape& reduced) {
    const Shape shared = ir::concatenated(Shape(position.begin(), position.begin() + batch_rank), reduced);
    const Index* free = position.data() + batch_rank;
    const auto side = [&](const ir::Value& operand, Attr batch, Attr contracted) {
      return read(operand,
                  interleave(operand.type().rank(), ir::concatenated(node.ints(batch), node.ints(contracted)),
                             shared, free));
    };
    const ExprRef left = side(node.operand(0), Attr::kLhsBatch, Attr::kLhsContract);
    const ExprRef right = side(node.operand(1), Attr::kRhsBatch, Attr::kRhsContract);
    return ExprList{exprs_.apply(Op::kMul, {left, right})};
  });
}

}  // namespace lazuli::plan
