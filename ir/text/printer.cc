#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "lazuli/ir/text.h"
#include "lazuli/ir/text/syntax.h"

namespace lazuli::ir {
namespace text {
namespace {

std::string attribute_text(const Node& node, Attr name) {
  switch (type_of(name)) {
    case AttrType::kInteger:
      return absl::StrCat(node.integer(name));
    case AttrType::kInts:
      return list_text(node.ints(name));
    case AttrType::kIndex:
      return index_text(node.index(name));
    case AttrType::kShape:
      return shape_text(node.indices(name));
    case AttrType::kDType:
      return declares_type(node.op()) ? type_text(node.type()) : std::string(name_of(node.type().dtype));
    case AttrType::kCombiner:
      return std::string(name_of(node.combiner()));
    case AttrType::kString:
      return quote(node.message());
    case AttrType::kArray:
      return literal_text(node.literal());
    case AttrType::kBodies:
      break;
  }
  std::abort();
}

std::span<const GraphPtr> bodies_of(const Node& node) {
  return takes_bodies(node.op()) ? std::span(node.bodies()) : std::span<const GraphPtr>();
}

bool has_default(const Node& node, size_t position) {
  const std::optional<Attribute> usual =
      default_attribute(node.op(), info(node.op()).attributes[position], node.operands(),
                        node.attributes().first(position), !bodies_of(node).empty());
  const auto is_own = [&]<typename T>(const T& value) {
    if constexpr (std::equality_comparable<T>) {
      return value == std::get<T>(node.attributes()[position]);
    } else {
      return false;
    }
  };
  return usual && std::visit(is_own, *usual);
}

// An op's only attribute and a type go without their names.
void add_attributes(const Node& node, std::vector<std::string>& arguments) {
  const std::span<const Attr> names = info(node.op()).attributes;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!is_listed(node.op(), names[i]) || has_default(node, i)) continue;
    const std::string value = attribute_text(node, names[i]);
    const bool is_plain = names.size() == 1 || names[i] == Attr::kDType;
    arguments.push_back(is_plain ? value : absl::StrFormat("%s=%s", name_of(names[i]), value));
  }
}

std::string symbol_text(const Atom& symbol) {
  const std::string start = absl::StrCat("symbol ", name_text(symbol.name));
  if (symbol.upper_bound != Index::kUnbounded)
    return absl::StrCat(start, " in [", symbol.lower_bound, ", ", symbol.upper_bound, "]");
  return symbol.lower_bound == 0 ? start : absl::StrCat(start, " in [", symbol.lower_bound, ", inf]");
}

// Prints one graph or body.
class Printer {
 public:
  Printer(std::string& out, int64_t& next_number, std::string indent)
      : out_(out), next_number_(next_number), indent_(std::move(indent)) {}

  void print(const Graph& graph) {
    for (const Parameter& parameter : graph.parameters()) print_parameter(parameter);
    for (const NodePtr& node : graph.nodes().subspan(graph.parameters().size())) print_node(node);
    std::vector<std::string> results;
    for (const Output& output : graph.outputs()) {
      results.push_back(labels_.at(output.value));
      if (!output.name.empty()) absl::StrAppend(&results.back(), " as ", name_text(output.name));
    }
    absl::StrAppend(&out_, indent_, results.empty() ? "return" : "return ", absl::StrJoin(results, ", "),
                    "\n");
  }

 private:
  const std::string& add_label(const Value& value, const std::string& word = "") {
    return labels_[value] = word.empty() ? absl::StrCat("%", next_number_++) : absl::StrCat("%", word);
  }

  void print_parameter(const Parameter& parameter) {
    const bool is_label = is_word(parameter.name) && words_.insert(parameter.name).second;
    std::vector<std::string> arguments;
    add_attributes(*parameter.value.node, arguments);
    if (!is_label && !parameter.name.empty()) arguments.push_back("name=" + quote(parameter.name));
    if (parameter.donated) {
      arguments.push_back(parameter.next_value < 0 ? "donated"
                                                   : absl::StrCat("donated=", parameter.next_value));
    }
    absl::StrAppend(&out_, indent_, add_label(parameter.value, is_label ? parameter.name : ""),
                    " = parameter ", absl::StrJoin(arguments, ", "), "\n");
  }

  void print_node(const NodePtr& node) {
    std::vector<std::string> labels;
    std::vector<std::string> types;
    for (const Value& result : results_of(node)) {
      labels.push_back(add_label(result));
      types.push_back(type_text(result.type()));
    }
    std::vector<std::string> arguments;
    for (const Value& operand : node->operands()) arguments.push_back(labels_.at(operand));
    add_attributes(*node, arguments);
    absl::StrAppendFormat(&out_, "%s%s = %s %s", indent_, absl::StrJoin(labels, ", "), info(node->op()).name,
                          absl::StrJoin(arguments, ", "));
    if (!node->operands().empty()) absl::StrAppend(&out_, " : ", absl::StrJoin(types, ", "));
    for (const GraphPtr& body : bodies_of(*node)) {
      out_ += " {\n";
      Printer(out_, next_number_, indent_ + "  ").print(*body);
      absl::StrAppend(&out_, indent_, "}");
    }
    out_ += "\n";
  }

  std::string& out_;
  int64_t& next_number_;
  std::string indent_;
  absl::flat_hash_map<Value, std::string> labels_;
  absl::flat_hash_set<std::string> words_;
};

}  // namespace
}  // namespace text

std::string print(const Graph& graph) {
  std::string out;
  for (const Index& symbol : graph.symbols())
    absl::StrAppend(&out, text::symbol_text(*symbol.as_atom()), "\n");
  int64_t next_number = 0;
  text::Printer(out, next_number, "").print(graph);
  return out;
}

}  // namespace lazuli::ir
