#include "lazuli/compiler/lazy/core/structure.h"

#include <absl/hash/hash.h>
#include <absl/strings/string_view.h>

#include <type_traits>

#include "lazuli/compiler/lazy/core/recipes.h"
#include "lazuli/compiler/lazy/gradients/derivative.h"
#include "lazuli/compiler/lazy/record.h"
#include "lazuli/ir/format.h"
#include "lazuli/ir/ops.h"

namespace lazuli::lazy {
namespace {

template <typename T>
absl::string_view bytes_of(const std::vector<T>& list) {
  static_assert(std::has_unique_object_representations_v<T>);
  return {reinterpret_cast<const char*>(list.data()), list.size() * sizeof(T)};
}

template <typename T>
std::span<const T> take(std::span<const T>& rest, size_t count) {
  return std::exchange(rest, rest.subspan(count)).first(count);
}

class GraphMaker {
 public:
  GraphMaker(const Structure& structure, std::span<const ir::Index> numbers, ir::Example example)
      : structure_(structure),
        words_(structure.words),
        bodies_(structure.bodies),
        numbers_(numbers),
        example_(example) {
    // The body of a loop or branch keeps no more than its IR, to be differentiated later.
    builder_.keep_gradient_rules(is_tracing() && is_differentiating());
  }

  absl::StatusOr<ir::GraphPtr> make(std::span<const ir::Index> symbols) {
    for (const Step& step : structure_.steps) {
      results_.push_back(step.recipe == nullptr ? ir::Handles{add_parameter(step)} : add_op(step));
      if (!builder_.status().ok()) {
        return invalid("%s: %s", step.recipe != nullptr ? step.recipe->name : "input",
                       builder_.cause().message());
      }
    }
    for (const ir::Index& symbol : symbols) builder_.size_parameter(symbol);
    ir::Handles outputs;
    for (const uint32_t position : structure_.outputs) outputs.push_back(results_[position][0]);
    return builder_.build(outputs);
  }

 private:
  ir::Type take_type(const Step& step) {
    const std::span<const ir::Index> shape = take(numbers_, step.rank);
    return {step.dtype, {shape.begin(), shape.end()}};
  }

  ir::Handle add_parameter(const Step& step) {
    const ir::Handle parameter = builder_.parameter(take_type(step));
    if (step.flag == Step::kDonated) builder_.donate(parameter);
    return parameter;
  }

  ir::Handles add_op(const Step& step) {
    // A node with several results gives them all.
    ir::Handles operands;
    for (const int64_t position : take(words_, step.operand_count)) {
      operands.insert(operands.end(), results_[position].begin(), results_[position].end());
    }
    const Inputs inputs{.builder = builder_,
                        .operands = operands,
                        .attributes = take(words_, step.attribute_count),
                        .sizes = take(numbers_, step.size_count),
                        .bodies = take(bodies_, step.body_count),
                        .dtype = step.dtype,
                        .name = step.recipe->name,
                        .example = example_};
    if (step.recipe->build == nullptr) return step.recipe->build_several(inputs);

    ir::Handle result = step.recipe->build(inputs);
    if (!builder_.status().ok()) return {};
    // A product that has other users must round here as it does for them, so no fma may absorb it.
    const bool is_product =
        result.valid() && result.value().node->op() == ir::Op::kMul && is_float(step.dtype);
    if (step.flag == Step::kShared && is_product) result = ir::barrier(result);
    return {with_type(result, take_type(step))};
  }

  // The recipe may derive a dim, such as n + m, that the numbers give as a symbol of its own.
  ir::Handle with_type(const ir::Handle& result, const ir::Type& type) {
    if (result.type() == type) return result;
    bool can_be_equal = result.dtype() == type.dtype && result.rank() == type.rank();
    for (int64_t d = 0; can_be_equal && d < type.rank(); ++d) {
      const ir::Index difference = result.shape()[d] - type.shape[d];
      can_be_equal = difference.is_constant() ? difference == 0 : example_(difference).value_or(0) == 0;
    }
    if (!can_be_equal)
      return builder_.fail(invalid("the result is %s, but was recorded as %s", result.type(), type));
    return ir::slice(result, ir::Shape(type.rank(), 0), type.shape);
  }

  const Structure& structure_;
  std::span<const int64_t> words_;
  std::span<const BodyPtr> bodies_;
  std::span<const ir::Index> numbers_;
  ir::Example example_;
  ir::Builder builder_;
  std::vector<ir::Handles> results_;
};

}  // namespace

bool operator==(const Structure& a, const Structure& b) {
  return bytes_of(a.steps) == bytes_of(b.steps) && a.words == b.words && a.bodies == b.bodies &&
         a.outputs == b.outputs;
}

uint64_t hash_of(const Structure& structure) {
  return absl::HashOf(bytes_of(structure.steps), bytes_of(structure.words), structure.bodies,
                      bytes_of(structure.outputs));
}

void encode(const Walk& walk, Structure& structure, Numbers& numbers) {
  structure.steps.clear();
  structure.words.clear();
  structure.bodies.clear();
  numbers.clear();
  for (const Visit& visit : walk.visits()) {
    const Node& node = *visit.node;
    Step& step = structure.steps.emplace_back();
    step.rank = node.shape.size();
    step.dtype = node.dtype;
    if (node.is_pending()) {
      step.recipe = node.recipe;
      step.operand_count = node.operands.size();
      step.attribute_count = node.attribute_count;
      step.size_count = node.numbers.size() - node.attribute_count;
      step.body_count = node.bodies.size();
      if (node.history.was_shared) step.flag = Step::kShared;
      for (const uint32_t position : walk.operands_of(visit)) structure.words.push_back(position);
      for (const int64_t attribute : node.attributes()) structure.words.push_back(attribute);
      for (const BodyPtr& body : node.bodies) structure.bodies.push_back(body);
      for (const int64_t size : std::span(node.numbers).last(step.size_count)) numbers.push_back(size);
    } else if (visit.is_donated) {
      step.flag = Step::kDonated;
    }
    for (const Size size : node.shape) numbers.push_back(size.constant());
  }
}

Roles find_roles(const Structure& structure) {
  Roles roles;
  for (const Step& step : structure.steps) {
    const bool is_strided =
        step.recipe == &kView || step.recipe == &kUpdate || is_gradient_of_view(step.recipe);
    roles.insert(roles.end(), step.size_count, is_strided ? Role::kExtent : Role::kOther);
    if (is_strided) roles.back() = step.recipe == &kView ? Role::kReadOffset : Role::kOther;
    roles.insert(roles.end(), step.rank, Role::kExtent);
  }
  return roles;
}

absl::StatusOr<ir::GraphPtr> build_graph(const Structure& structure, std::span<const ir::Index> numbers,
                                         std::span<const ir::Index> symbols, ir::Example example) {
  return GraphMaker(structure, numbers, example).make(symbols);
}

std::vector<ir::Index> exact_expressions(const Numbers& numbers) {
  std::vector<ir::Index> expressions;
  expressions.reserve(numbers.size());
  for (const Size number : numbers) expressions.push_back(number.index());
  return expressions;
}

}  // namespace lazuli::lazy
