#include "lazuli/ir/encoder.h"

#include <absl/container/flat_hash_map.h>
#include <xxhash.h>

namespace lazuli::ir {

// Seven bits a byte, so that the usual small numbers take one.
void Encoder::add_integer(int64_t value) {
  auto rest = static_cast<uint64_t>(value);
  for (; rest >= 0x80; rest >>= 7) bytes_.push_back(static_cast<char>(rest | 0x80));
  bytes_.push_back(static_cast<char>(rest));
}

void Encoder::add_bytes(std::string_view bytes) {
  add_integer(std::ssize(bytes));
  bytes_.append(bytes);
}

void Encoder::add_ints(const Ints& list) {
  add_integer(std::ssize(list));
  for (const int64_t value : list) add_integer(value);
}

void Encoder::add_index(const Index& index) {
  add_integer(index.constant());
  add_integer(std::ssize(index.terms()));
  for (const Term& term : index.terms()) {
    add_integer(term.coefficient);
    add_integer(std::ssize(term.factors));
    for (const AtomPtr& atom : term.factors) {
      add_integer(static_cast<int>(atom->kind));
      add_bytes(atom->name);
      add_index(atom->first);
      add_index(atom->second);
    }
  }
}

void Encoder::add_literal(const Array& literal) {
  add_integer(static_cast<int>(literal.dtype));
  add_ints(literal.sizes);
  const std::string_view data(reinterpret_cast<const char*>(literal.buffer.data()), literal.byte_count());
  if (detail_ == Detail::kFull) {
    add_bytes(data);
  } else {
    add_integer(XXH3_64bits(data.data(), data.size()));
  }
}

void Encoder::add_attribute(const Node& node, Attr name) {
  switch (type_of(name)) {
    case AttrType::kInteger:
      return add_integer(node.integer(name));
    case AttrType::kInts:
      return add_ints(node.ints(name));
    case AttrType::kIndex:
      return add_index(node.index(name));
    case AttrType::kShape:
      add_integer(std::ssize(node.indices(name)));
      for (const Index& index : node.indices(name)) add_index(index);
      return;
    case AttrType::kDType:
      return add_integer(static_cast<int>(std::get<DType>(node.attribute(name))));
    case AttrType::kCombiner:
      return add_integer(static_cast<int>(node.combiner()));
    case AttrType::kString:
      return add_bytes(node.message());
    case AttrType::kArray:
      return add_literal(node.literal());
    case AttrType::kBodies:
      add_integer(std::ssize(node.bodies()));
      for (const GraphPtr& body : node.bodies()) {
        if (detail_ == Detail::kFull) {
          add_graph(*body);
        } else {
          add_integer(body->hash());
        }
      }
      return;
  }
}

void Encoder::add_operation(const Node& node) {
  add_integer(static_cast<int>(node.op()));
  for (const Attr name : info(node.op()).attributes) add_attribute(node, name);
}

void Encoder::add_graph(const Graph& graph) {
  absl::flat_hash_map<const Node*, int64_t> numbers;
  numbers.reserve(graph.nodes().size());
  const auto add_value = [&](const Value& value) {
    add_integer(numbers.at(value.node.get()));
    add_integer(value.result);
  };
  add_integer(std::ssize(graph.nodes()));
  for (const NodePtr& node : graph.nodes()) {
    if (detail_ == Detail::kFull) {
      add_operation(*node);
    } else {
      add_integer(node->hash());
    }
    add_integer(std::ssize(node->operands()));
    for (const Value& operand : node->operands()) add_value(operand);
    numbers.emplace(node.get(), std::ssize(numbers));
  }
  for (const Parameter& parameter : graph.parameters()) {
    add_integer(parameter.donated ? parameter.next_value + 2 : 0);
  }
  add_integer(std::ssize(graph.outputs()));
  for (const Output& output : graph.outputs()) add_value(output.value);
}

uint64_t Encoder::hash() const { return XXH3_64bits(bytes_.data(), bytes_.size()); }

}  // namespace lazuli::ir
