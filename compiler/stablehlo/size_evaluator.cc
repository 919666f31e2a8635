#include "lazuli/compiler/stablehlo/size_evaluator.h"

#include <algorithm>

#include "lazuli/ir/graph.h"
#include "lazuli/ir/literal.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli::stablehlo {
namespace {

using ir::Index;
using ir::Node;
using ir::Op;
using ir::Shape;

// Sizes come in short lists and have short formulas. What is larger counts as data, which also bounds the
// work that a program can ask for.
constexpr int64_t kMaxElements = 256;
constexpr size_t kMaxFormulaLength = 1000;
constexpr int64_t kDataBound = int64_t{1} << 40;

bool is_small_integer_tensor(const ir::Type& type) {
  const Index count = type.element_count();
  return !is_float(type.dtype) && count.is_constant() && count.constant() <= kMaxElements;
}

// Bools are 0 and 1.
Index is_less(const Index& a, const Index& b) { return clamp(b - a, 0, 1); }
Index differs(const Index& a, const Index& b) { return is_less(a, b) + is_less(b, a); }

std::optional<Index> truncated_quotient(const Index& a, const Index& b) {
  if (a.is_constant() && b.is_constant() && b.constant() < -1) return a.constant() / b.constant();
  if (b.lower_bound() < 1) return std::nullopt;
  return floor_div(max(a, 0), b) - floor_div(max(-a, 0), b);
}

std::optional<Index> apply_to_bools(Op op, const Shape& x) {
  switch (op) {
    case Op::kNot:
      return 1 - x[0];
    case Op::kAnd:
      return min(x[0], x[1]);
    case Op::kOr:
      return max(x[0], x[1]);
    case Op::kXor:
    case Op::kNe:
      return differs(x[0], x[1]);
    case Op::kEq:
      return 1 - differs(x[0], x[1]);
    case Op::kLt:
      return is_less(x[0], x[1]);
    case Op::kGt:
      return is_less(x[1], x[0]);
    case Op::kLe:
      return 1 - is_less(x[1], x[0]);
    case Op::kGe:
      return 1 - is_less(x[0], x[1]);
    default:
      return std::nullopt;
  }
}

// Sizes are taken not to overflow 32 bits, as StableHLO's own shape refinement takes them.
std::optional<Index> apply_to_integers(Op op, const Shape& x) {
  switch (op) {
    case Op::kConvert:
      return x[0];
    case Op::kNeg:
      return -x[0];
    case Op::kAbs:
      return max(x[0], -x[0]);
    case Op::kSign:
      return clamp(x[0], -1, 1);
    case Op::kAdd:
      return x[0] + x[1];
    case Op::kSub:
      return x[0] - x[1];
    case Op::kMul:
      return x[0] * x[1];
    case Op::kMax:
      return max(x[0], x[1]);
    case Op::kMin:
      return min(x[0], x[1]);
    case Op::kDiv:
      return truncated_quotient(x[0], x[1]);
    case Op::kRem:
      if (const std::optional<Index> quotient = truncated_quotient(x[0], x[1]))
        return x[0] - *quotient * x[1];
      return std::nullopt;
    case Op::kSelect:
      return x[2] + x[0] * (x[1] - x[2]);
    default:
      return std::nullopt;
  }
}

std::optional<Shape> apply_elementwise(const Node& node, const std::vector<Shape>& operands) {
  const DType dtype = node.type().dtype;
  if (dtype != kBool && byte_width(dtype) < 4) return std::nullopt;
  Shape result;
  for (int64_t i = 0; i < node.type().element_count().constant(); ++i) {
    Shape x;
    for (const Shape& operand : operands) x.push_back(operand[operand.size() == 1 ? 0 : i]);
    const std::optional<Index> element = (dtype == kBool ? apply_to_bools : apply_to_integers)(node.op(), x);
    if (!element || element->to_string().size() > kMaxFormulaLength) return std::nullopt;
    result.push_back(*element);
  }
  return result;
}

Shape elements_of(const Array& literal) {
  Shape elements;
  for (int64_t i = 0; i < literal.element_count(); ++i)
    elements.emplace_back(ir::element_of(literal, i).to_int());
  return elements;
}

Shape concatenated(const Node& node, const std::vector<Shape>& operands) {
  const int64_t rows =
      ir::product(std::span(node.type().shape).first(node.integer(ir::Attr::kDim))).constant();
  Shape result;
  for (int64_t row = 0; row < rows; ++row) {
    for (const Shape& operand : operands) {
      const int64_t length = std::ssize(operand) / rows;
      result.insert(result.end(), operand.begin() + row * length, operand.begin() + (row + 1) * length);
    }
  }
  return result;
}

std::optional<Shape> sliced(const Node& node, const Shape& operand) {
  if (node.type().rank() != 1 || !node.indices(ir::Attr::kStarts)[0].is_constant()) return std::nullopt;
  Shape result;
  for (int64_t i = 0; i < node.type().shape[0].constant(); ++i) {
    result.push_back(
        operand[node.indices(ir::Attr::kStarts)[0].constant() + i * node.ints(ir::Attr::kSteps)[0]]);
  }
  return result;
}

const Node* operand_if(const Node* node, int64_t i, Op op) {
  return node != nullptr && node->operand(i).node->op() == op ? node->operand(i).node.get() : nullptr;
}

}  // namespace

bool SizeEvaluator::is_known(const Index& index) {
  bool known = true;
  index.for_each_leaf(
      [&](const ir::AtomPtr& leaf) { known = known && leaf->kind == ir::Atom::Kind::kSymbol; });
  return known;
}

std::optional<Shape> SizeEvaluator::elements(const ir::Value& value) {
  if (!is_small_integer_tensor(value.type())) return std::nullopt;
  const auto is_pending = [&](const Node& node) {
    const auto is_small = [](const ir::Value& operand) { return is_small_integer_tensor(operand.type()); };
    return !visited_.contains(&node) && node.types().size() == 1 && is_small_integer_tensor(node.type()) &&
           std::ranges::all_of(node.operands(), is_small);
  };
  for (const ir::NodePtr& node : ir::post_order({&value, 1}, is_pending)) {
    visited_.emplace(node.get(), node);
    if (std::optional<Shape> result = evaluate(*node)) elements_[ir::Value{node}] = *std::move(result);
  }
  return lookup(value);
}

Shape SizeEvaluator::lookup(const ir::Value& value) {
  const auto [entry, is_new] = elements_.try_emplace(value);
  for (int64_t i = 0; is_new && i < value.type().element_count().constant(); ++i) {
    entry->second.push_back(Index::variable(variable_count_++, -kDataBound, kDataBound));
  }
  return entry->second;
}

// JAX rounds a quotient down by `select(and(signs differ, remainder != 0), a / b - 1, a / b)`. Read step by
// step, that would be a long formula which equals no other.
std::optional<Index> SizeEvaluator::evaluate_floor_division(const Node& select) {
  const Node* const quotient = operand_if(&select, 2, Op::kDiv);
  const Node* const condition = operand_if(&select, 0, Op::kAnd);
  const Node* const signs = operand_if(condition, 0, Op::kNe);
  const Node* const inexact = operand_if(condition, 1, Op::kNe);
  const Node* const remainder = operand_if(inexact, 0, Op::kRem);
  const Node* const sign_parts[] = {operand_if(signs, 0, Op::kSign), operand_if(signs, 1, Op::kSign)};
  if (!quotient || !remainder || !sign_parts[0] || !sign_parts[1] || select.type().rank() != 0)
    return std::nullopt;
  const auto scalar = [&](const Node* node, int64_t i) {
    const std::optional<Shape> all = elements(node->operand(i));
    return all ? all->front() : Index(-1);
  };
  for (const int64_t i : {0, 1}) {
    if (scalar(remainder, i) != scalar(quotient, i) || scalar(sign_parts[i], 0) != scalar(quotient, i)) {
      return std::nullopt;
    }
  }
  if (scalar(inexact, 1) != 0 || scalar(&select, 1) != scalar(&select, 2) - 1 ||
      scalar(quotient, 1).lower_bound() < 1) {
    return std::nullopt;
  }
  return floor_div(scalar(quotient, 0), scalar(quotient, 1));
}

std::optional<Shape> SizeEvaluator::evaluate(const Node& node) {
  std::vector<Shape> operands;
  for (const ir::Value& operand : node.operands()) operands.push_back(lookup(operand));
  const int64_t count = node.type().element_count().constant();
  switch (node.op()) {
    case Op::kConstant:
      return elements_of(node.literal());
    case Op::kSize:
      return Shape{node.index(ir::Attr::kValue)};
    case Op::kReshape:
    case Op::kExpand:
      if (std::ssize(operands[0]) == count) return operands[0];
      if (operands[0].size() == 1) return Shape(count, operands[0][0]);
      return std::nullopt;
    case Op::kConcatenate:
      return concatenated(node, operands);
    case Op::kSlice:
      return sliced(node, operands[0]);
    case Op::kSelect:
      if (const std::optional<Index> quotient = evaluate_floor_division(node)) return Shape{*quotient};
      return apply_elementwise(node, operands);
    default:
      return info(node.op()).kind == ir::OpKind::kElementwise ? apply_elementwise(node, operands)
                                                              : std::nullopt;
  }
}

}  // namespace lazuli::stablehlo
