#include "lazuli/compiler/lazy/gradients/derivative.h"

#include <algorithm>
#include <mutex>

#include "lazuli/compiler/lazy/core/memo.h"
#include "lazuli/compiler/lazy/core/recipes.h"
#include "lazuli/compiler/lazy/gradients/gradient_ir.h"
#include "lazuli/ir/lists.h"
#include "lazuli/runtime/status.h"

namespace lazuli::lazy {
namespace {

// Attributes name a recipe by a number, since its address, and so a graph's cuts, would differ between runs.
class RecipeNumbers {
 public:
  static RecipeNumbers& shared() {
    static auto* const numbers = new RecipeNumbers;
    return *numbers;
  }

  int64_t number_of(const Recipe& recipe) {
    const std::scoped_lock lock(mutex_);
    const int64_t number = ir::position_of(recipes_, &recipe);
    if (number == std::ssize(recipes_)) recipes_.push_back(&recipe);
    return number;
  }

  const Recipe& recipe_of(int64_t number) {
    const std::scoped_lock lock(mutex_);
    return *recipes_[number];
  }

 private:
  std::mutex mutex_;
  std::vector<const Recipe*> recipes_;
};

// A gradient's attributes are these fields, the bits below for each operand and then for each result, and the
// op's own attributes. Its operands are the op's, the result if that is read, the results' gradients, and the
// sums.
enum Field : uint8_t { kRecipeNumber, kResultDType, kOperandCount, kResultCount, kFieldCount };
enum Bit : uint8_t { kIsRead = 1, kHasGradient = 2, kHasSum = 4 };

ir::Handles build_gradients(const Inputs& in) {
  const auto operand_bits = in.attributes.subspan(kFieldCount, in.attributes[kOperandCount]);
  const auto result_bits =
      in.attributes.subspan(kFieldCount + operand_bits.size(), in.attributes[kResultCount]);
  auto next = in.operands.begin() + std::ssize(operand_bits);
  const auto take_if = [&](int64_t bit) { return bit != 0 ? ir::Gradient(*next++) : std::nullopt; };

  const ir::Handles operands(in.operands.begin(), next);
  const Recipe& recipe = RecipeNumbers::shared().recipe_of(in.attributes[kRecipeNumber]);
  const Inputs forward{
      .builder = in.builder,
      .operands = operands,
      .attributes = in.attributes.subspan(kFieldCount + operand_bits.size() + result_bits.size()),
      .sizes = in.sizes,
      .bodies = in.bodies,
      .dtype = static_cast<DType>(in.attributes[kResultDType]),
      .name = recipe.name,
      .example = in.example};
  Flags wanted;
  for (const int64_t bits : operand_bits) wanted.push_back((bits & kHasGradient) != 0);
  GradientIr maker(recipe, forward, wanted);

  const ir::Gradient result = take_if(result_bits[0] & kIsRead);
  ir::Gradients given;
  for (const int64_t bits : result_bits) given.push_back(take_if(bits & kHasGradient));
  ir::Gradients sums;
  for (const int64_t bits : operand_bits) sums.push_back(take_if(bits & kHasSum));
  const ir::Gradients gradients = maker.pull_back(result, given, sums);

  ir::Handles built;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (maker.reads_operand(i) && (operand_bits[i] & kIsRead) == 0)
      in.builder.fail(invalid("%s: its gradient reads operand %d, which was not kept", recipe.name, i));
    if (wanted[i]) built.push_back(gradients[i] ? *gradients[i] : in.builder.full(0, operands[i].type()));
  }
  return built;
}

enum Variety : uint8_t { kPlain, kChecking, kStrided };

constexpr Recipe gradient_recipe(Variety variety, bool has_several) {
  Recipe recipe{.name = "gradient", .checks = variety == kChecking};
  if (has_several) {
    recipe.build_several = build_gradients;
  } else {
    recipe.build = [](const Inputs& in) { return build_gradients(in)[0]; };
  }
  return recipe;
}

constexpr Recipe kGradients[][2] = {{gradient_recipe(kPlain, false), gradient_recipe(kPlain, true)},
                                    {gradient_recipe(kChecking, false), gradient_recipe(kChecking, true)},
                                    {gradient_recipe(kStrided, false), gradient_recipe(kStrided, true)}};

Variety variety_of(const Recipe& recipe) {
  if (&recipe == &kView || &recipe == &kUpdate || is_gradient_of_view(&recipe)) return kStrided;
  return recipe.checks ? kChecking : kPlain;
}

std::span<const int64_t> attributes_of(const OpRecord& op) {
  return std::span(op.numbers).first(op.attribute_count);
}
std::span<const int64_t> sizes_of(const OpRecord& op) {
  return std::span(op.numbers).subspan(op.attribute_count);
}

// Builds the gradient once, on parameters, to see what it uses.
Derivative analyze(const OpRecord& op, const Flags& wanted, const Flags& given) {
  ir::Builder builder;
  ir::Handles operands;
  for (const NodeRef& x : op.operands)
    operands.push_back(builder.parameter({x->dtype, ir::shape_of(x->shape)}));
  ir::Shape sizes;
  for (const Size size : sizes_of(op)) sizes.push_back(size.index());
  GradientIr maker(*op.recipe,
                   {builder, operands, attributes_of(op), sizes, op.bodies, op.dtype, op.recipe->name},
                   wanted);
  ir::Gradients seeds;
  for (const ir::Handle& y : maker.results()) {
    const bool is_given = given.empty() || (seeds.size() < given.size() && given[seeds.size()]);
    seeds.push_back(is_given && is_float(y.dtype()) ? ir::Gradient(builder.parameter(y.type()))
                                                    : std::nullopt);
  }
  // Other sizes may cover or miss other parts of an operand, so for an op that has any, nothing is ruled out.
  const bool is_general = sizes.empty();
  const bool is_single = op.recipe->build != nullptr;
  Derivative derivative{.recipe_number = RecipeNumbers::shared().number_of(*op.recipe)};
  if (is_single && (is_general || !is_float(op.dtype)))
    derivative.is_differentiable = maker.is_differentiable();
  const ir::Gradient result =
      is_single ? ir::Gradient(builder.parameter(maker.results()[0].type())) : std::nullopt;
  const ir::Gradients gradients = maker.pull_back(result, seeds, ir::Gradients(operands.size()));
  derivative.operands.resize(operands.size());
  if (!builder.status().ok()) {
    derivative.refusal = op.recipe->message_of(builder);
    return derivative;
  }
  derivative.reads_result = maker.reads_result();
  for (size_t i = 0; i < operands.size(); ++i) {
    derivative.operands[i].is_read = maker.reads_operand(i);
    if (!wanted[i] || !is_float(operands[i].dtype()) || (is_general && !gradients[i])) continue;
    const auto is_taken = [&](const ir::Gradient& seed) {
      return is_general && seed && seed->value() == gradients[i]->value();
    };
    const auto taken = std::ranges::find_if(seeds, is_taken);
    derivative.operands[i].gradient =
        taken != seeds.end() ? static_cast<int>(taken - seeds.begin()) : Derivative::kComputed;
  }
  return derivative;
}

// The derivatives that this thread has found.
class DerivativeMemory {
 public:
  DerivativePtr find(const OpRecord& op, const Flags& wanted, const Flags& given) {
    make_key(op, wanted, given);
    return memo_.find(key_, op.bodies,
                      [&] { return std::make_shared<const Derivative>(analyze(op, wanted, given)); });
  }

 private:
  void make_key(const OpRecord& op, const Flags& wanted, const Flags& given) {
    key_ = {reinterpret_cast<intptr_t>(op.recipe),
            static_cast<int64_t>(op.dtype),
            std::ssize(op.operands),
            op.attribute_count,
            std::ssize(op.numbers),
            std::ssize(given)};
    key_.insert(key_.end(), wanted.begin(), wanted.end());
    key_.insert(key_.end(), given.begin(), given.end());
    key_.insert(key_.end(), op.numbers.begin(), op.numbers.begin() + op.attribute_count);
    distinct_sizes_ = {0, 1};
    for (const int64_t size : sizes_of(op)) add_size(size);
    for (const NodeRef& operand : op.operands) {
      key_.insert(key_.end(), {static_cast<int64_t>(operand->dtype), std::ssize(operand->shape)});
      for (const Size size : operand->shape) add_size(size.constant());
    }
  }

  void add_size(int64_t size) {
    key_.push_back(ir::position_of(distinct_sizes_, size));
    if (key_.back() == std::ssize(distinct_sizes_)) distinct_sizes_.push_back(size);
  }

  std::vector<int64_t> key_;
  std::vector<int64_t> distinct_sizes_;
  Memo<DerivativePtr> memo_;
};

}  // namespace

OpRecord::OpRecord(const Node& node)
    : recipe(node.recipe),
      dtype(node.dtype),
      numbers(node.numbers),
      attribute_count(node.attribute_count),
      bodies(node.bodies),
      operands(node.operands) {}

DerivativePtr derivative_of(const OpRecord& op, const Flags& wanted, const Flags& given) {
  return PerThread<DerivativeMemory>::get().find(op, wanted, given);
}

void keep_needed_values(OpRecord& op, const Derivative& derivative, Node& node) {
  for (size_t i = 0; i < op.operands.size(); ++i) {
    NodeRef& operand = op.operands[i];
    if (!derivative.operands[i].is_read && !operand->is_host_scalar())
      operand = zeros_of(operand->dtype, operand->shape);
  }
  // What an op refuses may be asked again for fewer gradients.
  const bool may_read_result = !derivative.refusal.empty() && op.recipe->build != nullptr;
  if (derivative.reads_result || may_read_result) op.result = NodeRef(node);
}

void record_gradients(const OpRecord& op, const Derivative& derivative, const FewNodes& result_gradients,
                      FewNodes& sums) {
  Ints computed;
  for (int64_t i = 0; i < std::ssize(op.operands); ++i) {
    if (derivative.operands[i].gradient == Derivative::kComputed) computed.push_back(i);
  }
  if (computed.empty()) return;
  const bool has_several = computed.size() > 1;
  const Node& first = *op.operands[computed[0]];
  NodeRef node = Node::pending(kGradients[variety_of(*op.recipe)][has_several ? 1 : 0], first.dtype,
                               has_several ? SizeList() : SizeList(first.shape));
  node->numbers = {derivative.recipe_number, static_cast<int64_t>(op.dtype), std::ssize(op.operands),
                   std::ssize(result_gradients)};
  node->operands = op.operands;
  for (size_t i = 0; i < op.operands.size(); ++i) {
    const Derivative::Operand& operand = derivative.operands[i];
    const bool is_computed = operand.gradient == Derivative::kComputed;
    node->numbers.push_back((operand.is_read ? kIsRead : 0) | (is_computed ? kHasGradient : 0) |
                            (is_computed && sums[i] ? kHasSum : 0));
  }
  if (derivative.reads_result) node->operands.push_back(op.result);
  for (const NodeRef& gradient : result_gradients) {
    node->numbers.push_back((derivative.reads_result ? kIsRead : 0) | (gradient ? kHasGradient : 0));
    if (gradient) node->operands.push_back(gradient);
  }
  for (const int64_t i : computed) {
    if (sums[i]) node->operands.push_back(std::move(sums[i]));
  }
  node->attribute_count = node->numbers.size() + op.attribute_count;
  node->numbers.insert(node->numbers.end(), op.numbers.begin(), op.numbers.end());
  node->bodies = op.bodies;
  node->seal();

  for (int64_t k = 0; k < std::ssize(computed); ++k) {
    const Node& operand = *op.operands[computed[k]];
    sums[computed[k]] = has_several ? result_of(node, k, operand.dtype, operand.shape) : node;
  }
}

bool is_gradient_of_view(const Recipe* recipe) {
  return recipe == &kGradients[kStrided][0] || recipe == &kGradients[kStrided][1];
}

}  // namespace lazuli::lazy
