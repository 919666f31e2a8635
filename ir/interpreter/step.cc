#include "lazuli/ir/interpreter/step.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "lazuli/ir/interpreter/arithmetic.h"
#include "lazuli/ir/lists.h"

namespace lazuli::ir::interpreter {
namespace {

bool holds(Op comparison, Scalar a, Scalar b) {
  return apply_elementwise(comparison, Scalars{a, b}, kBool).bits() != 0;
}

// Whether `next` strictly beats the best so far.
bool beats(Combiner combiner, Scalar next, Scalar best) {
  if (std::isnan(best.to_double())) return false;
  return std::isnan(next.to_double()) || holds(combiner == Combiner::kArgMax ? Op::kGt : Op::kLt, next, best);
}

}  // namespace

int64_t Sizes::of(const Index& index) {
  const std::optional<int64_t> value = evaluate(index, graph_, symbols_);
  overflowed_ |= !value;
  return value.value_or(0);
}

Ints Sizes::of(const Shape& shape) {
  Ints values;
  for (const Index& index : shape) values.push_back(of(index));
  return values;
}

void for_each_position(const Ints& sizes, absl::FunctionRef<void(const Ints&, int64_t)> visit) {
  if (contains(sizes, 0)) return;
  Ints position(sizes.size(), 0);
  for (int64_t flat = 0;; ++flat) {
    visit(position, flat);
    int64_t d = std::ssize(sizes) - 1;
    for (; d >= 0 && ++position[d] == sizes[d]; --d) position[d] = 0;
    if (d < 0) return;
  }
}

int64_t flat_of(const Array& array, const Ints& position) {
  int64_t flat = 0;
  for (size_t d = 0; d < position.size(); ++d) flat = flat * array.sizes[d] + position[d];
  return flat;
}

void set_element(const Array& array, int64_t flat, Scalar value) {
  value.to(array.dtype).store(array.buffer.data() + flat * byte_width(array.dtype));
}

void copy_elements(const Array& from, const Array& to) {
  std::memcpy(to.buffer.data(), from.buffer.data(), to.byte_count());
}

int64_t get_index(const Array& array, int64_t flat) { return saturated_int(element_of(array, flat)); }

std::vector<int64_t> offsets_along(const Array& array, const Ints& dims) {
  std::vector<int64_t> offsets;
  Ints position(array.sizes.size(), 0);
  for_each_position(picked(array.sizes, dims), [&](const Ints& p, int64_t) {
    for (size_t j = 0; j < dims.size(); ++j) position[dims[j]] = p[j];
    offsets.push_back(flat_of(array, position));
  });
  return offsets;
}

Scalars get_all(std::span<const Array> arrays, int64_t flat) {
  Scalars values;
  for (const Array& array : arrays) values.push_back(element_of(array, flat));
  return values;
}

void set_all(std::span<const Array> arrays, int64_t flat, const Scalars& values) {
  for (size_t i = 0; i < arrays.size(); ++i) set_element(arrays[i], flat, values[i]);
}

Combine::Combine(const Step& step) : combiner_(step.node.combiner()) {
  if (combiner_ != Combiner::kCustom) return;
  const Graph& body = *step.node.bodies()[0];
  absl::flat_hash_map<const Node*, int64_t> register_of;
  for (const NodePtr& node : body.nodes()) {
    register_of[node.get()] = std::ssize(registers_);
    Scalar& value = registers_.emplace_back();
    if (node->op() == Op::kConstant) value = element_of(node->literal(), 0);
    if (node->op() == Op::kSize) value = step.sizes.of(node->index(Attr::kValue));
    if (node->operands().empty()) continue;
    Ints operands;
    for (const Value& operand : node->operands()) operands.push_back(register_of[operand.node.get()]);
    instructions_.push_back({node.get(), operands, register_of[node.get()]});
  }
  for (const Output& output : body.outputs()) outputs_.push_back(register_of[output.value.node.get()]);
}

void Combine::operator()(Scalars& accumulated, const Scalars& next) {
  if (is_elementwise(combiner_)) {
    const Scalar operands[] = {accumulated[0], next[0].to(accumulated[0].dtype())};
    accumulated[0] = apply_elementwise(op_of(combiner_), operands, accumulated[0].dtype());
  } else if (combiner_ == Combiner::kCustom) {
    std::ranges::copy(next, std::ranges::copy(accumulated, registers_.begin()).out);
    for (const Instruction& instruction : instructions_) {
      Scalars operands;
      for (const int64_t operand : instruction.operands) operands.push_back(registers_[operand]);
      registers_[instruction.result] =
          apply_elementwise(instruction.node->op(), operands, instruction.node->type().dtype);
    }
    for (size_t i = 0; i < outputs_.size(); ++i) accumulated[i] = registers_[outputs_[i]];
  } else if (combiner_ == Combiner::kAssign || beats(combiner_, next[0], accumulated[0])) {
    accumulated = next;
  }
}

}  // namespace lazuli::ir::interpreter
