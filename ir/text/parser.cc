#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "lazuli/ir/inference/inference.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"
#include "lazuli/ir/text.h"
#include "lazuli/ir/text/syntax.h"

namespace lazuli::ir {
namespace text {
namespace {

// One statement as it was written.
struct Statement {
  std::vector<Token> labels;
  Token name;
  Op op{};
  std::vector<std::variant<Value, Numeral>> operands;
  std::map<Attr, Attribute> attributes;
  Parameter parameter;
  Shape constant_shape;
  std::vector<std::pair<Token, Type>> types;
  Bodies bodies;
};

// Replaces -1 in the shape of a reshape or an expand, as the builder does.
absl::Status resolve_shape(Op op, const Value& x, Shape& shape) {
  if (std::ranges::count(shape, Dim(-1)) == 0) return absl::OkStatus();
  Builder builder;
  const Handle input(&builder, x);
  shape = (op == Op::kReshape ? reshape(input, shape) : expand(input, {shape.begin(), shape.end()})).shape();
  return builder.cause();
}

absl::StatusOr<NodePtr> make_node(Statement& statement, Values operands) {
  const Op op = statement.op;
  const bool has_bodies = !statement.bodies.empty();
  statement.attributes[Attr::kBodies] = std::move(statement.bodies);
  std::vector<Attribute> attributes;
  for (const Attr name : info(op).attributes) {
    const auto given = statement.attributes.find(name);
    std::optional<Attribute> value = given != statement.attributes.end()
                                         ? std::move(given->second)
                                         : default_attribute(op, name, operands, attributes, has_bodies);
    if (!value) return in_op(op, invalid("the attribute %s is missing", name_of(name)));
    attributes.push_back(*std::move(value));
  }
  if ((op == Op::kReshape || op == Op::kExpand) && !operands.empty()) {
    LAZULI_RETURN_IF_ERROR(resolve_shape(op, operands[0], std::get<Shape>(attributes[0])));
  }
  LAZULI_ASSIGN_OR_RETURN(NodePtr node, Node::make(op, std::move(operands), std::move(attributes)));
  if (op != Op::kConstant || node->type().shape == statement.constant_shape) return node;
  return Node::make(Op::kExpand, {Value{node}}, {statement.constant_shape});
}

std::string attribute_names(Op op) {
  std::vector<std::string> names;
  for (const Attr name : info(op).attributes) {
    if (is_listed(op, name)) names.emplace_back(name_of(name));
  }
  if (op == Op::kParameter) names.insert(names.end(), {"name", "donated"});
  return names.empty() ? "no attributes" : absl::StrJoin(names, ", ");
}

// Reads one graph or body, up to the end of its return statement.
class Parser {
 public:
  Parser(Tokens& tokens, SymbolMap& symbols, int depth) : tokens_(tokens), symbols_(symbols), depth_(depth) {}

  absl::StatusOr<GraphPtr> take_graph() {
    while (tokens_.peek().text != "return") {
      LAZULI_RETURN_IF_ERROR(tokens_.take_if("symbol") ? take_symbol() : take_statement());
    }
    const Token& keyword = tokens_.take();
    std::vector<Output> outputs;
    for (bool more = tokens_.peek().kind == TokenKind::kLabel; more; more = tokens_.take_if(",")) {
      LAZULI_ASSIGN_OR_RETURN(outputs.emplace_back().value, take_value());
      if (!tokens_.take_if("as")) continue;
      LAZULI_ASSIGN_OR_RETURN(outputs.back().name, tokens_.take_name());
    }
    absl::StatusOr<GraphPtr> graph = Graph::make(std::move(parameters_), std::move(outputs));
    return graph.ok() ? graph : tokens_.error_at(keyword, graph.status());
  }

 private:
  absl::Status take_symbol() {
    const Token& start = tokens_.peek();
    LAZULI_ASSIGN_OR_RETURN(const std::string name, tokens_.take_name());
    Ints bounds = {0, Index::kUnbounded};
    if (tokens_.take_if("in")) {
      bounds.clear();
      LAZULI_RETURN_IF_ERROR(tokens_.take_list([&] {
        LAZULI_ASSIGN_OR_RETURN(bounds.emplace_back(),
                                tokens_.take_if("inf") ? Index::kUnbounded : tokens_.take_integer());
        return absl::OkStatus();
      }));
    }
    const absl::Status status = bounds.size() == 2 ? declare_symbol(symbols_, name, bounds[0], bounds[1])
                                                   : invalid("the bounds of %s must be [low, high]", name);
    return status.ok() ? status : tokens_.error_at(start, status);
  }

  absl::StatusOr<Value> take_value() {
    if (tokens_.peek().kind != TokenKind::kLabel) return tokens_.expected("a value such as %x");
    const Token& label = tokens_.take();
    if (const auto found = values_.find(label.text); found != values_.end()) return found->second;
    return tokens_.error_at(
        label, invalid("%s is not defined%s", label.text,
                       depth_ > 1 ? "; a body sees only its own values, so pass it in as an operand" : ""));
  }

  absl::Status take_statement() {
    Statement statement;
    LAZULI_RETURN_IF_ERROR(take_head(statement));
    for (bool more = true; more; more = tokens_.take_if(","))
      LAZULI_RETURN_IF_ERROR(take_argument(statement));
    for (bool more = tokens_.take_if(":"); more; more = tokens_.take_if(",")) {
      const Token& start = tokens_.peek();
      LAZULI_ASSIGN_OR_RETURN(const Type type, take_type(tokens_, symbols_));
      statement.types.emplace_back(start, type);
    }
    while (takes_bodies(statement.op) && tokens_.peek().text == "{") {
      LAZULI_ASSIGN_OR_RETURN(statement.bodies.emplace_back(), take_body());
    }
    LAZULI_ASSIGN_OR_RETURN(Values operands, operands_of(statement));
    const absl::StatusOr<NodePtr> node = make_node(statement, std::move(operands));
    if (!node.ok()) return tokens_.error_at(statement.name, node.status());
    return define(statement, *node);
  }

  // The labels and the op.
  absl::Status take_head(Statement& statement) {
    for (bool more = true; more; more = tokens_.take_if(",")) {
      if (tokens_.peek().kind != TokenKind::kLabel)
        return tokens_.expected("a statement such as '%y = exp %x' or 'return %y'");
      statement.labels.push_back(tokens_.take());
    }
    LAZULI_RETURN_IF_ERROR(tokens_.expect("="));
    if (tokens_.peek().kind != TokenKind::kWord) return tokens_.expected("the name of an op");
    statement.name = tokens_.take();
    const std::optional<Op> op = op_named(statement.name.text);
    if (!op) return tokens_.error_at(statement.name, invalid("unknown op '%s'", statement.name.text));
    statement.op = *op;
    if (*op == Op::kParameter) {
      statement.attributes[Attr::kNumber] = std::ssize(parameters_);
      const std::string_view word = statement.labels[0].text.substr(1);
      if (is_word(word)) statement.parameter.name = word;
    }
    return absl::OkStatus();
  }

  absl::Status take_argument(Statement& statement) {
    const OpInfo& row = info(statement.op);
    const Token& first = tokens_.peek();
    if (first.kind == TokenKind::kLabel) {
      LAZULI_ASSIGN_OR_RETURN(statement.operands.emplace_back(), take_value());
      return absl::OkStatus();
    }
    if (statement.op == Op::kParameter && (first.text == "name" || first.text == "donated")) {
      return take_parameter_option(statement.parameter);
    }
    const bool is_named = first.kind == TokenKind::kWord && tokens_.peek(1).text == "=";
    if (!is_named && row.kind == OpKind::kElementwise && row.attributes.empty()) {
      const absl::StatusOr<Numeral> numeral = take_numeral(tokens_);
      if (!numeral.ok()) return tokens_.expected("a value such as %x, or a number");
      statement.operands.emplace_back(*numeral);
      return absl::OkStatus();
    }
    const auto name = std::ranges::find_if(row.attributes, [&](Attr candidate) {
      return is_listed(row.op, candidate) && !statement.attributes.contains(candidate) &&
             (!is_named || name_of(candidate) == first.text);
    });
    if (name == row.attributes.end()) {
      return tokens_.error_at(
          first, invalid("unexpected or repeated attribute; %s takes %s", row.name, attribute_names(row.op)));
    }
    if (is_named) {
      tokens_.take();
      tokens_.take();
    }
    if (*name == Attr::kDType && declares_type(row.op)) {
      LAZULI_ASSIGN_OR_RETURN(const Type type, take_type(tokens_, symbols_));
      statement.attributes.insert({{Attr::kDType, type.dtype}, {Attr::kShape, type.shape}});
      return absl::OkStatus();
    }
    LAZULI_ASSIGN_OR_RETURN(statement.attributes[*name], take_attribute(*name, statement));
    return absl::OkStatus();
  }

  absl::Status take_parameter_option(Parameter& parameter) {
    if (tokens_.take().text == "name") {
      LAZULI_RETURN_IF_ERROR(tokens_.expect("="));
      LAZULI_ASSIGN_OR_RETURN(parameter.name, tokens_.take_name());
      return absl::OkStatus();
    }
    parameter.donated = true;
    if (!tokens_.take_if("=")) return absl::OkStatus();
    const Token& start = tokens_.peek();
    LAZULI_ASSIGN_OR_RETURN(const int64_t output, tokens_.take_integer());
    if (output < 0 || output > INT32_MAX)
      return tokens_.error_at(start, invalid("there is no output %d", output));
    parameter.next_value = output;
    return absl::OkStatus();
  }

  absl::StatusOr<Attribute> take_attribute(Attr name, Statement& statement) {
    switch (type_of(name)) {
      case AttrType::kInteger:
        return as_attribute(tokens_.take_integer());
      case AttrType::kInts:
        return as_attribute(tokens_.take_integers());
      case AttrType::kIndex:
        return as_attribute(take_index(tokens_, symbols_));
      case AttrType::kShape:
        return as_attribute(take_shape(tokens_, symbols_));
      case AttrType::kDType:
        return as_attribute(take_dtype(tokens_));
      case AttrType::kCombiner:
        if (!combiner_named(tokens_.peek().text))
          return tokens_.expected("a combiner such as add, max or argmax");
        return *combiner_named(tokens_.take().text);
      case AttrType::kString:
        return as_attribute(tokens_.take_string());
      case AttrType::kArray: {
        LAZULI_ASSIGN_OR_RETURN(const Literal literal, take_literal(tokens_));
        statement.constant_shape = literal.shape;
        return literal.elements;
      }
      case AttrType::kBodies:
        break;
    }
    std::abort();
  }

  absl::StatusOr<GraphPtr> take_body() {
    const Token& brace = tokens_.take();
    if (depth_ >= kMaxNesting)
      return tokens_.error_at(brace, invalid("bodies nest deeper than the limit of %d", kMaxNesting));
    LAZULI_ASSIGN_OR_RETURN(GraphPtr body, Parser(tokens_, symbols_, depth_ + 1).take_graph());
    LAZULI_RETURN_IF_ERROR(tokens_.expect("}"));
    return body;
  }

  // A number becomes a constant with the dtype of the other data.
  absl::StatusOr<Values> operands_of(const Statement& statement) const {
    std::optional<DType> dtype;
    for (size_t i = statement.op == Op::kSelect ? 1 : 0; i < statement.operands.size(); ++i) {
      if (const auto* value = std::get_if<Value>(&statement.operands[i])) dtype = value->dtype();
    }
    Values values;
    for (const auto& operand : statement.operands) {
      const auto* numeral = std::get_if<Numeral>(&operand);
      if (numeral == nullptr) {
        values.push_back(std::get<Value>(operand));
        continue;
      }
      if (!dtype)
        return tokens_.error_at(numeral->token,
                                invalid("no other operand gives this number a dtype; use a constant"));
      LAZULI_ASSIGN_OR_RETURN(Array literal, scalar_literal(tokens_, *numeral, *dtype));
      LAZULI_ASSIGN_OR_RETURN(values.emplace_back().node,
                              Node::make(Op::kConstant, {}, {std::move(literal)}));
    }
    return values;
  }

  absl::Status define(Statement& statement, const NodePtr& node) {
    const Values results = results_of(node);
    if (statement.labels.size() != results.size() ||
        (!statement.types.empty() && statement.types.size() != results.size())) {
      return tokens_.error_at(
          statement.labels[0],
          invalid("the result count is %d here; give as many labels, and as many types or none",
                  results.size()));
    }
    for (size_t i = 0; i < statement.types.size(); ++i) {
      const auto& [place, type] = statement.types[i];
      if (!surely_equal(type, results[i].type()))
        return tokens_.error_at(place, invalid("the result is %s, not %s", results[i].type(), type));
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const Token& label = statement.labels[i];
      if (!values_.emplace(label.text, results[i]).second)
        return tokens_.error_at(label, invalid("%s is defined twice", label.text));
    }
    if (statement.op == Op::kParameter) {
      statement.parameter.value = results[0];
      parameters_.push_back(std::move(statement.parameter));
    }
    return absl::OkStatus();
  }

  Tokens& tokens_;
  SymbolMap& symbols_;
  int depth_;
  absl::flat_hash_map<std::string_view, Value> values_;
  std::vector<Parameter> parameters_;
};

}  // namespace
}  // namespace text

absl::StatusOr<GraphPtr> parse(std::string_view text, std::string_view file_name) {
  LAZULI_ASSIGN_OR_RETURN(text::Tokens tokens, text::Tokens::read(text, file_name));
  SymbolMap symbols;
  LAZULI_ASSIGN_OR_RETURN(GraphPtr graph, text::Parser(tokens, symbols, 1).take_graph());
  if (tokens.peek().kind != text::TokenKind::kEnd)
    return tokens.expected("nothing after the return statement");
  return graph;
}

}  // namespace lazuli::ir
