// Division, minimum and maximum of index expressions, simplified by their ranges.
#include <algorithm>
#include <numeric>

#include "lazuli/ir/index_internal.h"

namespace lazuli::ir {
namespace {

struct Division {
  Index quotient;
  Index remainder;
};

std::optional<Term> term_quotient(const Term& term, const Term& divisor) {
  const auto precedes = [](const AtomPtr& a, const AtomPtr& b) { return compare_atoms(*a, *b) < 0; };
  if (term.coefficient % divisor.coefficient != 0) return std::nullopt;
  if (!std::ranges::includes(term.factors, divisor.factors, precedes)) return std::nullopt;
  Term quotient{term.coefficient / divisor.coefficient, {}};
  std::ranges::set_difference(term.factors, divisor.factors, std::back_inserter(quotient.factors), precedes);
  return quotient;
}

// x = quotient * divisor + remainder, with all that divides evenly in the quotient.
Division long_division(const Index& x, const Index& divisor) {
  if (divisor.is_constant()) {
    const int64_t c = divisor.constant();
    std::vector<Term> even;
    for (const Term& term : x.terms()) {
      if (term.coefficient % c == 0) even.push_back({term.coefficient / c, term.factors});
    }
    const Index quotient =
        Index::sum_of(c > 0 ? floor_quotient(x.constant(), c) : x.constant() / c, std::move(even));
    return {quotient, x - quotient * c};
  }
  // A high power by a sum has a huge quotient, which is better left undivided.
  constexpr int64_t kMaxExtraSteps = 32;
  Division division{0, x};
  for (int64_t steps = 0; steps <= std::ssize(x.terms()) + kMaxExtraSteps; ++steps) {
    std::optional<Term> step;
    for (const Term& term : division.remainder.terms()) {
      step = term_quotient(term, divisor.terms().front());
      if (step) break;
    }
    if (!step) return division;
    const Index part = Index::sum_of(0, {*std::move(step)});
    const std::optional<Index> taken = safe_product(part, divisor);
    if (!taken) break;
    division = {division.quotient + part, division.remainder - *taken};
  }
  return {0, x};
}

bool lies_below(const Index& x, const Index& end) {
  return surely_less_equal(0, x) && surely_less_equal(x + 1, end);
}

// What a term could have in common with a divisor: a number, times the term's symbols.
Index common_factor(const Term& term, const Index& divisor) {
  int64_t content = divisor.constant();
  for (const Term& other : divisor.terms()) content = std::gcd(content, other.coefficient);
  Term factor{std::gcd(term.coefficient, content), {}};
  if (!divisor.is_constant()) {
    std::ranges::copy_if(term.factors, std::back_inserter(factor.factors),
                         [](const AtomPtr& atom) { return atom->kind == Atom::Kind::kSymbol; });
  }
  return Index::sum_of(0, {factor});
}

// For an x of which no term divides evenly.
Index divide_remainder(const Index& x, const Index& divisor) {
  if (divisor.is_constant()) {
    const int64_t low = x.lower_bound();
    const int64_t least = floor_quotient(low, divisor.constant());
    if (low > -Index::kUnbounded && least == floor_quotient(x.upper_bound(), divisor.constant()))
      return least;
  }
  if (lies_below(x, divisor)) return 0;
  if (lies_below(x + divisor, divisor)) return -1;
  for (const Term& term : x.terms()) {
    // (y / c + z) / d = (y + c * z) / (c * d)
    const Atom& atom = *term.factors.front();
    if (term.coefficient == 1 && term.factors.size() == 1 && atom.kind == Atom::Kind::kFloorDiv) {
      return floor_div(atom.first + (x - Index(term.factors.front())) * atom.second, atom.second * divisor);
    }
    // (g * y + r) / (g * c) = y / c for 0 <= r < g
    const Index factor = common_factor(term, divisor);
    if (factor == 1) continue;
    const std::optional<Index> rest = exact_quotient(divisor, factor);
    const Division division = long_division(x, factor);
    if (rest && lies_below(division.remainder, factor)) return floor_div(division.quotient, *rest);
  }
  return make_atom({.kind = Atom::Kind::kFloorDiv, .first = x, .second = divisor});
}

Index extremum(Atom::Kind kind, const Index& a, const Index& b) {
  const bool is_min = kind == Atom::Kind::kMin;
  if (surely_less_equal(a, b)) return is_min ? a : b;
  if (surely_less_equal(b, a)) return is_min ? b : a;
  const bool in_order = a.is_constant() != b.is_constant() ? b.is_constant() : a.to_string() < b.to_string();
  return make_atom({.kind = kind, .first = in_order ? a : b, .second = in_order ? b : a});
}

}  // namespace

std::optional<Index> exact_quotient(const Index& x, const Index& divisor) {
  if (divisor == 0) return std::nullopt;
  if (divisor == -1) return -x;
  const Division division = long_division(x, divisor);
  return division.remainder == 0 ? std::optional(division.quotient) : std::nullopt;
}

Index floor_div(const Index& x, const Index& divisor) {
  // A divisor below 1 comes from an empty shape, where no result is used.
  if (divisor.is_constant() && divisor.constant() <= 1) return divisor == 1 ? x : 0;
  if (x.is_constant() && divisor.is_constant()) return floor_quotient(x.constant(), divisor.constant());
  const Division division = long_division(x, divisor);
  if (division.remainder == 0) return division.quotient;
  if (division.quotient != 0 && lies_below(x, divisor)) return 0;
  return division.quotient + divide_remainder(division.remainder, divisor);
}

Index ceil_div(const Index& x, const Index& divisor) { return floor_div(x + divisor - 1, divisor); }
Index mod(const Index& x, const Index& divisor) { return x - divisor * floor_div(x, divisor); }
Index min(const Index& a, const Index& b) { return extremum(Atom::Kind::kMin, a, b); }
Index max(const Index& a, const Index& b) { return extremum(Atom::Kind::kMax, a, b); }
Index clamp(const Index& x, const Index& low, const Index& high) { return max(min(x, high), low); }

}  // namespace lazuli::ir
