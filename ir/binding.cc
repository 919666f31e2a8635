#include "lazuli/ir/binding.h"

#include <algorithm>

#include "lazuli/ir/format.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/literal.h"
#include "lazuli/runtime/check.h"
#include "lazuli/runtime/scalar.h"

namespace lazuli::ir {
namespace {

// An expression of a parameter, and what an argument has in its place.
struct Equation {
  const Index* pattern;
  Index value;
  int64_t argument;
};
using Equations = absl::InlinedVector<Equation, 8>;

Type type_of(const Array& array) { return {array.dtype, to_shape(array.sizes)}; }
Type type_of(const Value& value) { return value.type(); }

std::optional<Dim> size_value(const Array& array) { return saturated_int(element_of(array)); }

bool has_data(const Array& array) { return array.buffer && array.buffer.size() >= array.byte_count(); }
bool has_data(const Value&) { return true; }

std::string argument_name(const Graph& graph, int64_t i) {
  const std::string& name = graph.parameters()[i].name;
  return name.empty() ? absl::StrCat("argument ", i) : absl::StrCat("argument ", i, " (", name, ")");
}

absl::Status mismatch(const Graph& graph, int64_t i, const Type& found, const std::string& detail = "") {
  return invalid("%s is %s, but the graph takes %s%s", argument_name(graph, i), found,
                 graph.parameters()[i].value.type(), detail);
}

// Checks all that needs no symbol, and lists the rest.
template <typename Argument>
absl::StatusOr<Equations> equations_of(const Graph& graph, std::span<const Argument> arguments) {
  if (arguments.size() != graph.parameters().size()) {
    return invalid("the graph takes %d arguments, but got %d", graph.parameters().size(), arguments.size());
  }
  Equations equations;
  for (int64_t i = 0; i < std::ssize(arguments); ++i) {
    const Node& parameter = *graph.parameters()[i].value.node;
    const Type& wanted = parameter.type();
    const Type found = type_of(arguments[i]);
    if (found.dtype != wanted.dtype || found.rank() != wanted.rank()) return mismatch(graph, i, found);
    for (int64_t d = 0; d < wanted.rank(); ++d) {
      if (!wanted.shape[d].is_constant()) {
        equations.push_back({&wanted.shape[d], found.shape[d], i});
      } else if (wanted.shape[d] != found.shape[d]) {
        return mismatch(graph, i, found);
      }
    }
    if (!has_data(arguments[i]))
      return invalid("%s has no buffer that holds %s", argument_name(graph, i), found);
    for (const Index& size : parameter.indices(Attr::kSize)) {
      const std::optional<Dim> value = size_value(arguments[i]);
      if (!value)
        return invalid("%s gives the size %s, so it must be a size or a constant", argument_name(graph, i),
                       size);
      equations.push_back({&size, *value, i});
    }
  }
  return equations;
}

// Solves an equation of the form k * symbol + c = value, if just one of its symbols is unknown.
bool solve(const Equation& equation, SymbolMap& known) {
  const Index& pattern = *equation.pattern;
  if (const Atom* atom = pattern.as_atom(); atom != nullptr && atom->is_leaf()) {
    return known.try_emplace(atom->name, equation.value).second;
  }
  AtomPtr unknown;
  bool several = false;
  pattern.for_each_leaf([&](const AtomPtr& symbol) {
    if (known.contains(symbol->name)) return;
    several |= unknown && unknown->name != symbol->name;
    unknown = symbol;
  });
  if (!unknown || several) return false;
  const Index rest = substitute_symbols(pattern, {{unknown->name, 0}});
  const Index factor = substitute_symbols(pattern, {{unknown->name, 1}}) - rest;
  const Index divisor = substitute_symbols(factor, known);
  if (pattern != factor * Index(unknown) + rest || divisor == 0) return false;
  // A quotient that is not exact is kept too: the check that follows then names the argument.
  const Index dividend = equation.value - substitute_symbols(rest, known);
  known.emplace(unknown->name, exact_quotient(dividend, divisor).value_or(unknown->lower_bound));
  return true;
}

SymbolMap solve_all(const Equations& equations) {
  SymbolMap known;
  for (bool progress = true; progress;) {
    progress = false;
    for (const Equation& equation : equations) progress |= solve(equation, known);
  }
  return known;
}

std::string bounds_text(const Atom& symbol) {
  if (symbol.upper_bound == Index::kUnbounded) return absl::StrCat("at least ", symbol.lower_bound);
  return absl::StrCat("in [", symbol.lower_bound, ", ", symbol.upper_bound, "]");
}

// As " (n = 3, m = 4)", for the symbols of `index`.
std::string values_text(const Index& index, const Graph& graph, std::span<const int64_t> symbols) {
  std::vector<std::string> parts;
  index.for_each_leaf([&](const AtomPtr& symbol) {
    std::string part = absl::StrCat(symbol->name, " = ", *evaluate(Index(symbol), graph, symbols));
    if (!contains(parts, part)) parts.push_back(std::move(part));
  });
  return parts.empty() ? "" : absl::StrCat(" (", absl::StrJoin(parts, ", "), ")");
}

absl::Status check_equations(const Graph& graph, const Equations& equations, std::span<const Array> arguments,
                             std::span<const int64_t> symbols) {
  for (const auto& [pattern, value, i] : equations) {
    std::string detail;
    pattern->for_each_leaf([&](const AtomPtr& symbol) {
      const int64_t size = *evaluate(Index(symbol), graph, symbols);
      if (size >= symbol->lower_bound && size <= symbol->upper_bound) return;
      detail = absl::StrFormat(", where %s must be %s and not %d", symbol->name, bounds_text(*symbol), size);
    });
    if (detail.empty() && evaluate(*pattern, graph, symbols) != value.constant()) {
      detail = absl::StrFormat(", where %s cannot be %s%s", *pattern, value,
                               values_text(*pattern, graph, symbols));
    }
    if (!detail.empty()) return mismatch(graph, i, type_of(arguments[i]), detail);
  }
  return check_symbols(graph, symbols);
}

// The first of the graph's assertions that the arguments break, or else `error`.
absl::Status in_own_words(const Graph& graph, std::span<const Array> arguments, const absl::Status& error) {
  Ints dims;
  for (const Array& argument : arguments)
    dims.insert(dims.end(), argument.sizes.begin(), argument.sizes.end());
  const auto dim_of = [&](const Atom& variable) { return dims[variable.id]; };
  for (const SizeAssertion& assertion : graph.assertions()) {
    if (assertion.holds.evaluate(dim_of) != 0) continue;
    Ints details;
    for (const Index& detail : assertion.details) details.push_back(detail.evaluate(dim_of).value_or(0));
    return invalid("%s", check_error(assertion.message, details).message());
  }
  return error;
}

absl::Status check_symbol_count(const Graph& graph, std::span<const int64_t> symbols) {
  if (symbols.size() == graph.symbols().size()) return absl::OkStatus();
  return invalid("the graph has the symbols %s, but got %d values", to_string(graph.symbols()),
                 symbols.size());
}

}  // namespace

Index substitute_symbols(const Index& index, const SymbolMap& symbols) {
  return index.substitute([&](const Atom& symbol) -> std::optional<Index> {
    const auto found = symbols.find(symbol.name);
    if (found == symbols.end()) return std::nullopt;
    return found->second;
  });
}

int64_t symbol_position(std::span<const Index> symbols, const Atom& symbol) {
  const auto name = [](const Index& known) -> const std::string& { return known.as_atom()->name; };
  return std::ranges::lower_bound(symbols, symbol.name, {}, name) - symbols.begin();
}

std::optional<int64_t> evaluate(const Index& index, const Graph& graph, std::span<const int64_t> symbols) {
  if (index.is_constant()) return index.constant();
  return index.evaluate(
      [&](const Atom& symbol) { return symbols[symbol_position(graph.symbols(), symbol)]; });
}

absl::Status check_symbols(const Graph& graph, std::span<const int64_t> symbols) {
  LAZULI_RETURN_IF_ERROR(check_symbol_count(graph, symbols));
  for (size_t i = 0; i < symbols.size(); ++i) {
    const Atom& symbol = *graph.symbols()[i].as_atom();
    if (symbols[i] < symbol.lower_bound || symbols[i] > symbol.upper_bound) {
      return invalid("the size %s must be %s, but is %d", symbol.name, bounds_text(symbol), symbols[i]);
    }
  }
  for (const auto& [slack, message] : graph.requirements()) {
    if (evaluate(slack, graph, symbols).value_or(-1) < 0)
      return invalid("%s%s", message, values_text(slack, graph, symbols));
  }
  return absl::OkStatus();
}

absl::Status check_arguments(const Graph& graph, std::span<const Array> arguments,
                             std::span<const int64_t> symbols) {
  LAZULI_RETURN_IF_ERROR(check_symbol_count(graph, symbols));
  LAZULI_ASSIGN_OR_RETURN(const Equations equations, equations_of(graph, arguments));
  return check_equations(graph, equations, arguments, symbols);
}

absl::StatusOr<Ints> bind_symbols(const Graph& graph, std::span<const Array> arguments) {
  LAZULI_ASSIGN_OR_RETURN(const Equations equations, equations_of(graph, arguments));
  const SymbolMap known = solve_all(equations);
  Ints symbols;
  for (const Index& symbol : graph.symbols()) {
    const auto found = known.find(symbol.as_atom()->name);
    if (found == known.end()) {
      return invalid(
          "the arguments do not give the size %s; make it a dim of a parameter, or add a size parameter",
          symbol);
    }
    symbols.push_back(found->second.constant());
  }
  const absl::Status fit = check_equations(graph, equations, arguments, symbols);
  if (!fit.ok()) return in_own_words(graph, arguments, fit);
  return symbols;
}

absl::StatusOr<SymbolMap> match_symbols(const Graph& graph, std::span<const Value> arguments) {
  LAZULI_ASSIGN_OR_RETURN(const Equations equations, equations_of(graph, arguments));
  SymbolMap known = solve_all(equations);
  for (const auto& [pattern, value, i] : equations) {
    std::string detail;
    pattern->for_each_leaf([&](const AtomPtr& symbol) {
      const Index size = substitute_symbols(Index(symbol), known);
      // A dim that might be negative is already a requirement of the node that made it.
      const int64_t least = size.is_constant() ? size.constant() : std::max<int64_t>(size.lower_bound(), 0);
      if (least >= symbol->lower_bound && size.upper_bound() <= symbol->upper_bound) return;
      detail = absl::StrFormat(", where %s must be %s, which %s %s", symbol->name, bounds_text(*symbol), size,
                               size.is_constant() ? "is not" : "need not be");
    });
    if (detail.empty() && is_equal(substitute_symbols(*pattern, known), value) != Truth::kYes) {
      detail = absl::StrFormat(", where %s does not match %s", *pattern, value);
    }
    if (!detail.empty()) return mismatch(graph, i, arguments[i].type(), detail);
  }
  return known;
}

}  // namespace lazuli::ir
