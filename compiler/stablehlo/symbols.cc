#include "lazuli/compiler/stablehlo/symbols.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <algorithm>

namespace lazuli::stablehlo {
namespace {

using ir::Atom;
using ir::Index;

constexpr int kMaxStarts = 8;
constexpr char kUnnamedPrefix[] = "size";

// Of an unnamed symbol; else -1.
int64_t number_of(const Atom& atom) {
  absl::string_view name = atom.name;
  int64_t number = -1;
  return absl::ConsumePrefix(&name, kUnnamedPrefix) && absl::SimpleAtoi(name, &number) ? number : -1;
}

// A symbol, and the value that it must take to make an expression 0.
struct Solution {
  ir::AtomPtr symbol;
  Index value;
};

std::optional<Solution> solve_for_unnamed(const Index& zero) {
  std::optional<Solution> best;
  for (const ir::Term& term : zero.terms()) {
    const ir::AtomPtr& atom = term.factors[0];
    if (term.factors.size() != 1 || number_of(*atom) < 0) continue;
    const Index rest = zero - Index(atom) * term.coefficient;
    const std::optional<Index> value = exact_quotient(-rest, term.coefficient);
    bool recurs = false;
    rest.for_each_leaf([&](const ir::AtomPtr& leaf) { recurs = recurs || leaf->name == atom->name; });
    // The earliest symbols stay.
    if (value && !recurs && (!best || number_of(*best->symbol) < number_of(*atom))) best = {atom, *value};
  }
  return best;
}

bool is_identifier(const std::string& name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; });
}

}  // namespace

ir::Dim Symbols::dim(int64_t number) const {
  return ir::substitute_symbols(Index::symbol(absl::StrCat(kUnnamedPrefix, number)), replacements_);
}

bool Symbols::replace(const std::string& name, const Index& value) {
  if (starts_ >= kMaxStarts) return false;
  const ir::SymbolMap news = {{name, value}};
  for (auto& entry : replacements_) entry.second = ir::substitute_symbols(entry.second, news);
  replacements_.try_emplace(name, value);
  has_news_ = true;
  return true;
}

bool Symbols::learn_zero(const Index& difference) {
  const Index zero = ir::substitute_symbols(difference, replacements_);
  if (zero.is_constant()) return zero == 0;
  const std::optional<Solution> solution = solve_for_unnamed(zero);
  return solution && solution->value.upper_bound() >= 0 && replace(solution->symbol->name, solution->value);
}

bool Symbols::learn_not_negative(const Index& slack) {
  const Index current = ir::substitute_symbols(slack, replacements_);
  if (current.lower_bound() >= 0) return true;
  if (current.terms().size() != 1 || current.terms()[0].factors.size() != 1) return false;
  const int64_t coefficient = current.terms()[0].coefficient;
  const Atom& symbol = *current.terms()[0].factors[0];
  if (symbol.kind != Atom::Kind::kSymbol) return false;
  const int64_t limit = floor_div(Index(current.constant()), std::abs(coefficient)).constant();
  const int64_t low = coefficient > 0 ? -limit : symbol.lower_bound;
  const int64_t high = coefficient > 0 ? symbol.upper_bound : limit;
  return low <= high && replace(symbol.name, Index::symbol(symbol.name, low, high));
}

void Symbols::learn_name(const std::string& name, const Index& value) {
  if (!is_identifier(name) || number_of(*Index::symbol(name).as_atom()) >= 0) return;
  const Index variable = ir::substitute_symbols(Index::symbol(name, 1), replacements_);
  Index current = ir::substitute_symbols(value, replacements_);
  Index wanted = variable;
  // JAX finds b from a size 2 * b by a division, after asserting that it is exact.
  if (current.terms().size() == 1 && current.terms()[0].factors.size() == 1 &&
      current.terms()[0].coefficient == 1) {
    if (const ir::AtomPtr atom = current.terms()[0].factors[0]; atom->kind == Atom::Kind::kFloorDiv) {
      wanted = (variable - current.constant()) * atom->second;
      current = atom->first;
    }
  }
  learn_zero(current - wanted);
}

void Symbols::remember(ir::SizeAssertion assertion) {
  // Only the first start has a symbol for each dim.
  if (starts_ > 0) return;
  const auto as_variable = [](const Atom& symbol) -> std::optional<Index> {
    return Index::variable(number_of(symbol), 0, Index::kUnbounded);
  };
  assertion.holds = assertion.holds.substitute(as_variable);
  for (Index& detail : assertion.details) detail = detail.substitute(as_variable);
  assertions_.push_back(std::move(assertion));
}

void Symbols::start_again() {
  has_news_ = false;
  ++starts_;
}

}  // namespace lazuli::stablehlo
