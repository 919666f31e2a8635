// Ranges of index expressions, and comparisons between them.
#include <algorithm>
#include <cstdlib>

#include "lazuli/ir/index_internal.h"

namespace lazuli::ir {
namespace {

constexpr int64_t kInfinity = Index::kUnbounded;

struct Interval {
  int64_t low;
  int64_t high;
};

int64_t saturate(__int128 value) {
  return static_cast<int64_t>(std::clamp<__int128>(value, -kInfinity, kInfinity));
}

Interval operator*(const Interval& a, const Interval& b) {
  const auto times = [](__int128 x, __int128 y) { return saturate(x * y); };
  const auto [low, high] =
      std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

Interval operator+(const Interval& a, const Interval& b) {
  return {a.low == -kInfinity || b.low == -kInfinity ? -kInfinity : saturate(__int128{a.low} + b.low),
          a.high == kInfinity || b.high == kInfinity ? kInfinity : saturate(__int128{a.high} + b.high)};
}

// Takes the atoms as independent.
Interval plain_interval(const Index& x) {
  Interval sum{x.constant(), x.constant()};
  for (const Term& term : x.terms()) {
    Interval value{term.coefficient, term.coefficient};
    for (const AtomPtr& factor : term.factors)
      value = value * Interval{factor->lower_bound, factor->upper_bound};
    sum = sum + value;
  }
  return sum;
}

// Also sees that c * (y / c) is y less a remainder, which cancels against y.
Interval interval(const Index& x) {
  const Interval plain = plain_interval(x);
  for (const Term& term : x.terms()) {
    const Atom& atom = *term.factors.front();
    if (term.factors.size() != 1 || atom.kind != Atom::Kind::kFloorDiv || !atom.second.is_constant())
      continue;
    const int64_t divisor = atom.second.constant();
    if (term.coefficient % divisor != 0) continue;
    const int64_t multiple = term.coefficient / divisor;
    const Interval relaxed = interval(x - Index::sum_of(0, {term}) + atom.first * multiple) +
                             Interval{1 - divisor, 0} * Interval{multiple, multiple};
    return {std::max(plain.low, relaxed.low), std::min(plain.high, relaxed.high)};
  }
  return plain;
}

int64_t largest_coefficient(const Index& x) {
  int64_t largest = saturate(x.constant() < 0 ? -__int128{x.constant()} : x.constant());
  for (const Term& term : x.terms())
    largest = std::max(largest, std::abs(std::max(term.coefficient, -kInfinity)));
  return largest;
}

// Proves x >= 0 by replacing one atom after another with its worst case.
class Prover {
 public:
  bool is_nonnegative(const Index& x) {
    const Interval range = plain_interval(x);
    if (range.low >= 0) return true;
    if (range.high < 0 || --budget_ < 0) return false;
    // The last atom in order goes first: the bounds of an atom mention only earlier ones.
    const Atom* last = x.terms().front().factors.back().get();
    for (const Term& term : x.terms()) {
      if (compare_atoms(*term.factors.back(), *last) > 0) last = term.factors.back().get();
    }
    if (eliminate(x, *last)) return true;
    if (last->kind == Atom::Kind::kVariable) return false;
    return std::ranges::any_of(x.terms(), [&](const Term& term) {
      const Atom& other = *term.factors.back();
      return other.is_leaf() == last->is_leaf() && other.hash != last->hash && eliminate(x, other);
    });
  }

 private:
  bool eliminate(const Index& x, const Atom& atom) {
    std::vector<Term> with;
    std::vector<Term> without;
    for (Term term : x.terms()) {
      const auto found =
          std::ranges::find_if(term.factors, [&](const AtomPtr& a) { return a->hash == atom.hash; });
      const bool has_atom = found != term.factors.end();
      if (has_atom) term.factors.erase(found);
      (has_atom ? with : without).push_back(std::move(term));
    }
    const Index slope = Index::sum_of(0, std::move(with));
    const Index rest = Index::sum_of(x.constant(), std::move(without));
    const bool rising = is_nonnegative(slope);
    if (!rising && !is_nonnegative(-slope)) return false;

    const auto holds_at = [&](const Index& value) { return holds(slope, value, rest); };
    if (atom.is_leaf()) return holds_at(rising ? atom.first : atom.second);
    if (atom.kind == Atom::Kind::kFloorDiv) {
      const Index& divisor = atom.second;
      const Index worst_multiple = rising ? atom.first - divisor + 1 : atom.first;
      if (const std::optional<Index> multiple = exact_quotient(slope, divisor)) {
        if (holds(*multiple, worst_multiple, rest)) return true;
      } else if (const std::optional<Index> scaled = safe_product(rest, divisor)) {
        if (holds(slope, worst_multiple, *scaled + divisor - 1)) return true;
      }
      return holds_at(rising ? atom.lower_bound : atom.upper_bound);
    }
    if (rising == (atom.kind == Atom::Kind::kMin)) return holds_at(atom.first) && holds_at(atom.second);
    return holds_at(atom.first) || holds_at(atom.second);
  }

  bool holds(const Index& slope, const Index& value, const Index& rest) {
    const std::optional<Index> term = safe_product(slope, value);
    return term && is_nonnegative(*term + rest);
  }

  int budget_ = 48;
};

}  // namespace

std::optional<Index> safe_product(const Index& a, const Index& b) {
  if (__int128{largest_coefficient(a)} * largest_coefficient(b) > (int64_t{1} << 58)) return std::nullopt;
  return a * b;
}

void set_bounds(Atom& atom) {
  const Interval a = interval(atom.first);
  const Interval b = interval(atom.second);
  Interval range{a.low, b.high};
  if (atom.kind == Atom::Kind::kMin) range = {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (atom.kind == Atom::Kind::kMax) range = {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (atom.kind == Atom::Kind::kFloorDiv) {
    const int64_t least = std::max<int64_t>(b.low, 1);
    const int64_t most = std::max<int64_t>(b.high, 1);
    range = {a.low == -kInfinity ? a.low : floor_quotient(a.low, a.low < 0 ? least : most),
             a.high == kInfinity ? a.high : floor_quotient(a.high, a.high < 0 ? most : least)};
  }
  atom.lower_bound = range.low;
  atom.upper_bound = range.high;
}

int64_t Index::lower_bound() const { return is_constant() ? constant_ : interval(*this).low; }
int64_t Index::upper_bound() const { return is_constant() ? constant_ : interval(*this).high; }

bool surely_less_equal(const Index& a, const Index& b) {
  if (a.is_constant() && b.is_constant()) return a.constant() <= b.constant();
  if (b == kInfinity) return true;
  return Prover().is_nonnegative(b - a);
}

Truth is_less_equal(const Index& a, const Index& b) {
  if (surely_less_equal(a, b)) return Truth::kYes;
  return surely_less_equal(b + 1, a) ? Truth::kNo : Truth::kUnknown;
}

Truth is_equal(const Index& a, const Index& b) {
  if (a == b) return Truth::kYes;
  const Truth below = is_less_equal(a, b);
  const Truth above = is_less_equal(b, a);
  if (below == Truth::kNo || above == Truth::kNo) return Truth::kNo;
  return below == Truth::kYes && above == Truth::kYes ? Truth::kYes : Truth::kUnknown;
}

}  // namespace lazuli::ir
