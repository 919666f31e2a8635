// Symbols, index expressions, shapes and types.
#include "lazuli/ir/inference/inference.h"
#include "lazuli/ir/text/syntax.h"

namespace lazuli::ir::text {
namespace {

// Products multiply out, so short text can stand for a huge expression.
constexpr int64_t kMaxSymbolUses = 256;
constexpr int kMaxExpressionDepth = 32;

struct Function {
  std::string_view name;
  Index (*apply)(const Index&, const Index&);
  bool divides;
};
constexpr Function kFunctions[] = {
    {"floordiv", floor_div, true}, {"mod", mod, true}, {"min", min, false}, {"max", max, false}};

class IndexReader {
 public:
  IndexReader(Tokens& tokens, const SymbolMap& symbols) : tokens_(tokens), symbols_(symbols) {}

  absl::StatusOr<Index> take_sum(int depth) {
    LAZULI_ASSIGN_OR_RETURN(Index sum, take_product(depth));
    while (tokens_.peek().text == "+" || tokens_.peek().text == "-") {
      const Token& sign = tokens_.take();
      LAZULI_ASSIGN_OR_RETURN(const Index term, take_product(depth));
      const double reach = magnitude(sum) + magnitude(term);
      sum += sign.text == "+" ? term : -term;
      LAZULI_RETURN_IF_ERROR(check_limits(sign, sum, reach));
    }
    return sum;
  }

 private:
  absl::StatusOr<Index> take_product(int depth) {
    LAZULI_ASSIGN_OR_RETURN(Index result, take_factor(depth));
    while (tokens_.peek().text == "*") {
      const Token& sign = tokens_.take();
      LAZULI_ASSIGN_OR_RETURN(const Index factor, take_factor(depth));
      const double reach = magnitude(result) * magnitude(factor);
      result *= factor;
      LAZULI_RETURN_IF_ERROR(check_limits(sign, result, reach));
    }
    return result;
  }

  absl::StatusOr<Index> take_factor(int depth) {
    const Token& first = tokens_.peek();
    if (depth > kMaxExpressionDepth) {
      return tokens_.error_at(
          first, invalid("the expression nests deeper than the limit of %d", kMaxExpressionDepth));
    }
    if (first.kind == TokenKind::kNumber) return tokens_.take_integer();
    if (tokens_.take_if("-")) {
      LAZULI_ASSIGN_OR_RETURN(const Index operand, take_factor(depth + 1));
      return -operand;
    }
    if (tokens_.take_if("(")) return take_sum_before(")", depth);
    if (first.kind != TokenKind::kWord && first.kind != TokenKind::kString)
      return tokens_.expected("an integer or a symbol");
    if (tokens_.peek(1).text == "(") return take_call(depth);
    LAZULI_ASSIGN_OR_RETURN(const std::string name, tokens_.take_name());
    if (const auto found = symbols_.find(name); found != symbols_.end()) return found->second;
    return tokens_.error_at(
        first,
        invalid("unknown symbol %s; declare it first, as in 'symbol %s in [1, 64]'", first.text, first.text));
  }

  absl::StatusOr<Index> take_sum_before(std::string_view end, int depth) {
    LAZULI_ASSIGN_OR_RETURN(Index sum, take_sum(depth + 1));
    LAZULI_RETURN_IF_ERROR(tokens_.expect(end));
    return sum;
  }

  absl::StatusOr<Index> take_call(int depth) {
    const Token& name = tokens_.peek();
    const Function* function = std::ranges::find(kFunctions, name.text, &Function::name);
    if (function == std::end(kFunctions)) return tokens_.expected("floordiv, mod, min or max");
    tokens_.take();
    tokens_.take();
    LAZULI_ASSIGN_OR_RETURN(const Index a, take_sum_before(",", depth));
    LAZULI_ASSIGN_OR_RETURN(const Index b, take_sum_before(")", depth));
    if (function->divides && b.upper_bound() < 1)
      return tokens_.error_at(name, invalid("the divisor %s must be positive", b));
    LAZULI_RETURN_IF_ERROR(check_limits(name, a, magnitude(a) + magnitude(b)));
    const Index result = function->apply(a, b);
    LAZULI_RETURN_IF_ERROR(check_limits(name, result, magnitude(result)));
    return result;
  }

  absl::Status check_limits(const Token& place, const Index& index, double reach) const {
    int64_t uses = 0;
    index.for_each_leaf([&](const AtomPtr&) { ++uses; });
    absl::Status status = check_magnitude(reach, "the expression");
    if (uses > kMaxSymbolUses)
      status = invalid("multiplied out, the expression names symbols over %d times", kMaxSymbolUses);
    return status.ok() ? status : tokens_.error_at(place, status);
  }

  Tokens& tokens_;
  const SymbolMap& symbols_;
};

}  // namespace

absl::Status declare_symbol(SymbolMap& symbols, const std::string& name, int64_t low, int64_t high) {
  LAZULI_RETURN_IF_ERROR(check_symbol_bounds(name, low, high));
  if (symbols.try_emplace(name, Index::symbol(name, low, high)).second) return absl::OkStatus();
  return invalid("the symbol %s is declared twice", name);
}

std::string name_text(const std::string& name) { return is_word(name) ? name : quote(name); }

absl::StatusOr<Index> take_index(Tokens& tokens, const SymbolMap& symbols) {
  return IndexReader(tokens, symbols).take_sum(0);
}

std::string index_text(const Index& index) {
  return index.to_string([](const Atom& symbol) { return name_text(symbol.name); });
}

absl::StatusOr<Shape> take_shape(Tokens& tokens, const SymbolMap& symbols) {
  Shape shape;
  LAZULI_RETURN_IF_ERROR(tokens.take_list([&] {
    LAZULI_ASSIGN_OR_RETURN(shape.emplace_back(), take_index(tokens, symbols));
    return absl::OkStatus();
  }));
  return shape;
}

std::string shape_text(const Shape& shape) {
  const auto append = [](std::string* out, const Index& index) { *out += index_text(index); };
  return absl::StrCat("[", absl::StrJoin(shape, ", ", append), "]");
}

absl::StatusOr<DType> take_dtype(Tokens& tokens) {
  const std::optional<DType> dtype = dtype_named(tokens.peek().text);
  if (!dtype) return tokens.expected("a dtype such as f32, i64 or bool");
  tokens.take();
  return *dtype;
}

absl::StatusOr<Type> take_type(Tokens& tokens, const SymbolMap& symbols) {
  Type type;
  LAZULI_ASSIGN_OR_RETURN(type.dtype, take_dtype(tokens));
  if (tokens.peek().text != "[") return type;
  LAZULI_ASSIGN_OR_RETURN(type.shape, take_shape(tokens, symbols));
  return type;
}

std::string type_text(const Type& type) {
  return absl::StrFormat("%s%s", type.dtype, shape_text(type.shape));
}

}  // namespace lazuli::ir::text
