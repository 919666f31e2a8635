#include "lazuli/compiler/lazy/record.h"

#include <absl/container/flat_hash_map.h>

#include "lazuli/compiler/lazy/core/memo.h"
#include "lazuli/compiler/lazy/core/recipes.h"
#include "lazuli/compiler/lazy/core/storage.h"

namespace lazuli::lazy {
namespace {

NodeRef node_for(const Recipe& recipe, DType dtype, SizeList shape, const Arguments& arguments) {
  NodeRef node = Node::pending(recipe, dtype, shape);
  for (const Operand& operand : arguments.operands) {
    const Tensor* tensor = operand.tensor();
    node->operands.push_back(tensor != nullptr ? read(*tensor) : Node::from_scalar(operand.scalar()));
  }
  for (const int64_t attribute : arguments.attributes) node->numbers.push_back(attribute);
  node->attribute_count = arguments.attributes.size();
  for (const Size size : arguments.sizes) node->numbers.push_back(size.constant());
  for (const BodyPtr& body : arguments.bodies) node->bodies.push_back(body);
  node->seal();
  return node;
}

struct ResultType {
  DType dtype;
  Sizes shape;
};
using ResultTypes = std::vector<ResultType>;

ResultTypes run_recipe(const Recipe& recipe, const Arguments& arguments) {
  ir::Builder builder;
  ir::Handles operands;
  for (const Operand& operand : arguments.operands) {
    operands.push_back(builder.parameter({operand.dtype(), ir::shape_of(operand.sizes())}));
  }
  const ir::Shape sizes = ir::shape_of(arguments.sizes);
  const Inputs inputs{builder,          operands, arguments.attributes, sizes,
                      arguments.bodies, kFloat32, recipe.name};
  const ir::Handles results = recipe.build_results(inputs);
  if (!builder.status().ok()) throw Error(recipe.message_of(builder));
  ResultTypes types;
  for (const ir::Handle& result : results) types.push_back({result.dtype(), ir::sizes_of(result.shape())});
  return types;
}

// The types that recipes gave in this thread.
class TypeMemory {
 public:
  const ResultTypes& find(const Recipe& recipe, const Arguments& arguments) {
    key_ = {reinterpret_cast<intptr_t>(&recipe), std::ssize(arguments.operands),
            std::ssize(arguments.attributes)};
    for (const Operand& operand : arguments.operands) {
      key_.push_back(static_cast<int64_t>(operand.dtype()));
      add_to_key(operand.sizes());
    }
    key_.insert(key_.end(), arguments.attributes.begin(), arguments.attributes.end());
    add_to_key(arguments.sizes);
    return memo_.find(key_, {arguments.bodies.data(), arguments.bodies.size()},
                      [&] { return run_recipe(recipe, arguments); });
  }

 private:
  void add_to_key(SizeList sizes) {
    key_.push_back(std::ssize(sizes));
    for (const Size size : sizes) key_.push_back(size.constant());
  }

  std::vector<int64_t> key_;
  Memo<ResultTypes> memo_;
};

struct Bodies {
  std::mutex mutex;
  absl::flat_hash_map<std::string, std::weak_ptr<const Body>> by_key;
  size_t next_sweep = 0;  // The size at which dead entries are dropped.
};

}  // namespace

std::string Recipe::message_of(const ir::Builder& builder) const {
  const std::string message(builder.cause().message());
  const std::string prefix = absl::StrFormat("%s: ", name);
  return message.starts_with(prefix) ? message : prefix + message;
}

Tensor record(const Recipe& recipe, DType dtype, SizeList shape, const Arguments& arguments) {
  NodeRef node = node_for(recipe, dtype, shape, arguments);
  flush_if_due(*node);
  return TensorState::holding(std::move(node));
}

Tensor record(const Recipe& recipe, const Arguments& arguments) {
  const ResultType& type = PerThread<TypeMemory>::get().find(recipe, arguments)[0];
  return record(recipe, type.dtype, type.shape, arguments);
}

std::vector<Tensor> record_several(const Recipe& recipe, const Arguments& arguments) {
  if (recipe.build != nullptr) return {record(recipe, arguments)};
  const ResultTypes& types = PerThread<TypeMemory>::get().find(recipe, arguments);
  const NodeRef op = node_for(recipe, kFloat32, {}, arguments);
  std::vector<Tensor> results;
  for (const ResultType& type : types) {
    results.push_back(TensorState::holding(result_of(op, std::ssize(results), type.dtype, type.shape)));
  }
  if (!results.empty()) flush_if_due(*read(results[0]));
  return results;
}

std::vector<Tensor> evaluated_together(TensorList tensors) {
  static constexpr Recipe kTogether{.name = "together",
                                    .build_several = [](const Inputs& in) { return in.operands; }};
  const NodeRef op = Node::pending(kTogether, kFloat32, {});
  for (const Tensor& tensor : tensors) {
    if (tensor.defined()) op->operands.push_back(read(tensor));
  }
  op->seal();
  std::vector<Tensor> results;
  int64_t next = 0;
  for (const Tensor& x : tensors)
    results.push_back(x.defined() ? TensorState::holding(result_of(op, next++, x.dtype(), x.sym_sizes()))
                                  : x);
  return results;
}

BodyPtr intern(ir::GraphPtr graph) {
  static auto* const bodies = new Bodies;
  std::string key = ir::encode_key(*graph);
  // The key has no names, but a nested graph shares the symbols around it by name.
  key += ir::to_string(graph->symbols());
  const std::scoped_lock lock(bodies->mutex);
  if (bodies->by_key.size() >= bodies->next_sweep) {
    absl::erase_if(bodies->by_key, [](const auto& entry) { return entry.second.expired(); });
    bodies->next_sweep = 2 * bodies->by_key.size() + 1;
  }
  std::weak_ptr<const Body>& known = bodies->by_key[std::move(key)];
  BodyPtr body = known.lock();
  if (body == nullptr) known = body = std::make_shared<const Body>(Body{std::move(graph)});
  return body;
}

}  // namespace lazuli::lazy
