#include "lazuli/ir/serialize.h"

#include <absl/container/flat_hash_map.h>
#include <xxhash.h>

#include <algorithm>

#include "generated/graph.pb.h"
#include "lazuli/ir/text/syntax.h"

namespace lazuli::ir {
namespace {

// No text starts with this byte, and a transfer that changes line ends breaks the rest.
constexpr std::string_view kMagic = "\x89LAZULI\r\n";
constexpr uint32_t kVersion = 1;
constexpr size_t kChecksumBytes = sizeof(uint64_t);

std::string checksum_of(std::string_view payload) {
  const uint64_t hash = XXH3_64bits(payload.data(), payload.size());
  return {reinterpret_cast<const char*>(&hash), kChecksumBytes};
}

void save_graph(const Graph& graph, proto::Graph& saved);

void save_attribute(const Node& node, Attr name, proto::Node& saved_node) {
  if (name == Attr::kBodies) {
    for (const GraphPtr& body : node.bodies()) save_graph(*body, *saved_node.add_bodies());
    return;
  }
  proto::Attribute& saved = *saved_node.add_attributes();
  saved.set_name(std::string(name_of(name)));
  switch (type_of(name)) {
    case AttrType::kInteger:
      return saved.add_integers(node.integer(name));
    case AttrType::kInts:
      return saved.mutable_integers()->Add(node.ints(name).begin(), node.ints(name).end());
    case AttrType::kIndex:
      return saved.add_indices(text::index_text(node.index(name)));
    case AttrType::kShape:
      for (const Index& index : node.indices(name)) saved.add_indices(text::index_text(index));
      return;
    case AttrType::kDType:
      return saved.set_word(std::string(name_of(std::get<DType>(node.attribute(name)))));
    case AttrType::kCombiner:
      return saved.set_word(std::string(name_of(node.combiner())));
    case AttrType::kString:
      return saved.set_data(node.message());
    case AttrType::kArray:
      saved.set_word(std::string(name_of(node.literal().dtype)));
      saved.mutable_integers()->Add(node.literal().sizes.begin(), node.literal().sizes.end());
      return saved.set_data(node.literal().buffer.data(), node.literal().byte_count());
    case AttrType::kBodies:
      return;
  }
}

void save_graph(const Graph& graph, proto::Graph& saved) {
  absl::flat_hash_map<Value, uint64_t> numbers;
  for (const NodePtr& node : graph.nodes()) {
    proto::Node& saved_node = *saved.add_nodes();
    saved_node.set_op(std::string(info(node->op()).name));
    for (const Value& operand : node->operands()) saved_node.add_operands(numbers.at(operand));
    for (const Attr name : info(node->op()).attributes) save_attribute(*node, name, saved_node);
    for (const Value& result : results_of(node)) numbers.emplace(result, numbers.size());
  }
  for (const Parameter& parameter : graph.parameters()) {
    proto::Parameter& saved_parameter = *saved.add_parameters();
    saved_parameter.set_name(parameter.name);
    saved_parameter.set_donated(parameter.donated);
    saved_parameter.set_next_value(parameter.next_value);
  }
  for (const Output& output : graph.outputs()) {
    proto::Output& saved_output = *saved.add_outputs();
    saved_output.set_value(numbers.at(output.value));
    saved_output.set_name(output.name);
  }
}

absl::StatusOr<Shape> load_indices(const proto::Attribute& saved, const SymbolMap& symbols) {
  Shape shape;
  for (const std::string& source : saved.indices()) {
    LAZULI_ASSIGN_OR_RETURN(text::Tokens tokens, text::Tokens::read(source, saved.name()));
    LAZULI_ASSIGN_OR_RETURN(shape.emplace_back(), text::take_index(tokens, symbols));
    if (tokens.peek().kind != text::TokenKind::kEnd) return tokens.expected("the end of the index");
  }
  return shape;
}

absl::StatusOr<Attribute> load_attribute(const proto::Attribute& saved, Attr name, const SymbolMap& symbols) {
  const Ints integers(saved.integers().begin(), saved.integers().end());
  LAZULI_ASSIGN_OR_RETURN(const Shape indices, load_indices(saved, symbols));
  const std::optional<DType> dtype = dtype_named(saved.word());
  const std::optional<Combiner> combiner = combiner_named(saved.word());
  const AttrType type = type_of(name);
  if (type == AttrType::kInteger && integers.size() == 1) return integers[0];
  if (type == AttrType::kInts) return integers;
  if (type == AttrType::kIndex && indices.size() == 1) return indices[0];
  if (type == AttrType::kShape) return indices;
  if (type == AttrType::kDType && dtype) return *dtype;
  if (type == AttrType::kCombiner && combiner) return *combiner;
  if (type == AttrType::kString) return saved.data();
  if (type == AttrType::kArray && dtype)
    return text::as_attribute(text::array_from_bytes(*dtype, integers, saved.data()));
  return invalid("the attribute %s has no valid value", name_of(name));
}

absl::StatusOr<Value> load_value(uint64_t number, const Values& values) {
  if (number >= values.size()) return invalid("value %d is used before it is defined", number);
  return values[number];
}

absl::StatusOr<GraphPtr> load_graph(const proto::Graph& saved, const SymbolMap& symbols);

absl::StatusOr<Bodies> load_bodies(const proto::Node& saved, const SymbolMap& symbols) {
  Bodies bodies;
  for (const proto::Graph& body : saved.bodies()) {
    LAZULI_ASSIGN_OR_RETURN(bodies.emplace_back(), load_graph(body, symbols));
  }
  return bodies;
}

absl::StatusOr<NodePtr> load_node(const proto::Node& saved, const Values& values, const SymbolMap& symbols) {
  const std::optional<Op> op = op_named(saved.op());
  if (!op) return invalid("unknown op %s", text::quote(saved.op()));
  Values operands;
  for (const uint64_t number : saved.operands()) {
    LAZULI_ASSIGN_OR_RETURN(operands.emplace_back(), load_value(number, values));
  }
  std::vector<Attribute> attributes;
  for (const Attr name : info(*op).attributes) {
    if (name == Attr::kBodies) {
      LAZULI_ASSIGN_OR_RETURN(attributes.emplace_back(), load_bodies(saved, symbols));
      continue;
    }
    const auto found = std::ranges::find(saved.attributes(), name_of(name), &proto::Attribute::name);
    if (found == saved.attributes().end())
      return in_op(*op, invalid("the attribute %s is missing", name_of(name)));
    LAZULI_ASSIGN_OR_RETURN(attributes.emplace_back(), load_attribute(*found, name, symbols));
  }
  if (saved.attributes_size() + text::takes_bodies(*op) != std::ssize(attributes)) {
    return in_op(*op, invalid("it has an attribute that this version of Lazuli does not know"));
  }
  return Node::make(*op, std::move(operands), std::move(attributes));
}

absl::StatusOr<GraphPtr> load_graph(const proto::Graph& saved, const SymbolMap& symbols) {
  Values values;
  for (const proto::Node& saved_node : saved.nodes()) {
    LAZULI_ASSIGN_OR_RETURN(const NodePtr node, load_node(saved_node, values, symbols));
    for (const Value& result : results_of(node)) values.push_back(result);
  }
  std::vector<Parameter> parameters;
  for (const proto::Parameter& parameter : saved.parameters()) {
    LAZULI_ASSIGN_OR_RETURN(const Value value, load_value(parameters.size(), values));
    const int next_value = parameter.donated() ? parameter.next_value() : -1;
    parameters.push_back({value, parameter.name(), parameter.donated(), next_value});
  }
  std::vector<Output> outputs;
  for (const proto::Output& output : saved.outputs()) {
    LAZULI_ASSIGN_OR_RETURN(const Value value, load_value(output.value(), values));
    outputs.push_back({value, output.name()});
  }
  return Graph::make(std::move(parameters), std::move(outputs));
}

absl::StatusOr<GraphPtr> load(const proto::SavedGraph& saved) {
  if (saved.version() != kVersion) {
    return invalid("it has format version %d, and this version of Lazuli reads %d", saved.version(),
                   kVersion);
  }
  SymbolMap symbols;
  for (const proto::Symbol& symbol : saved.symbols()) {
    LAZULI_RETURN_IF_ERROR(text::declare_symbol(symbols, symbol.name(), symbol.low(), symbol.high()));
  }
  return load_graph(saved.graph(), symbols);
}

}  // namespace

absl::StatusOr<std::string> to_bytes(const Graph& graph) {
  proto::SavedGraph saved;
  saved.set_version(kVersion);
  for (const Index& symbol : graph.symbols()) {
    proto::Symbol& saved_symbol = *saved.add_symbols();
    saved_symbol.set_name(symbol.as_atom()->name);
    saved_symbol.set_low(symbol.lower_bound());
    saved_symbol.set_high(symbol.upper_bound());
  }
  save_graph(graph, *saved.mutable_graph());
  if (saved.ByteSizeLong() > INT32_MAX) {
    return invalid("the graph takes %d bytes, above the limit of 2 GiB; pass large constants as arguments",
                   saved.ByteSizeLong());
  }
  const std::string payload = saved.SerializeAsString();
  return std::string(kMagic) + payload + checksum_of(payload);
}

absl::StatusOr<GraphPtr> from_bytes(std::string_view bytes) {
  if (!is_saved_graph(bytes)) return invalid("this is no saved Lazuli graph");
  bytes.remove_prefix(kMagic.size());
  const std::string_view payload = bytes.substr(0, bytes.size() - std::min(bytes.size(), kChecksumBytes));
  proto::SavedGraph saved;
  if (!bytes.ends_with(checksum_of(payload)) || payload.size() > INT32_MAX ||
      !saved.ParseFromArray(payload.data(), payload.size())) {
    return invalid("the saved graph is cut short or corrupt");
  }
  absl::StatusOr<GraphPtr> graph = load(saved);
  return graph.ok() ? graph : invalid("cannot load the saved graph: %s", graph.status().message());
}

bool is_saved_graph(std::string_view bytes) { return bytes.starts_with(kMagic); }

}  // namespace lazuli::ir
