// The normal form of index expressions, and their ring operations.
#include "lazuli/ir/index.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <compare>
#include <utility>

#include "lazuli/ir/index_internal.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lazuli::ir {
namespace {

uint64_t mix(uint64_t seed, uint64_t value) { return XXH3_64bits_withSeed(&value, sizeof value, seed); }

int64_t wrapping_add(int64_t a, int64_t b) { return static_cast<uint64_t>(a) + static_cast<uint64_t>(b); }
int64_t wrapping_mul(int64_t a, int64_t b) { return static_cast<uint64_t>(a) * static_cast<uint64_t>(b); }

bool atom_precedes(const AtomPtr& a, const AtomPtr& b) { return compare_atoms(*a, *b) < 0; }

// Higher degrees come first, so that the first term leads in polynomial division.
std::strong_ordering compare_monomials(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return b.factors.size() <=> a.factors.size();
  for (size_t i = 0; i < a.factors.size(); ++i) {
    if (const auto order = compare_atoms(*a.factors[i], *b.factors[i]); order != 0) return order;
  }
  return std::strong_ordering::equal;
}

std::strong_ordering compare_polynomials(const Index& a, const Index& b) {
  const auto compare_terms = [](const Term& x, const Term& y) {
    const auto order = compare_monomials(x, y);
    return order != 0 ? order : x.coefficient <=> y.coefficient;
  };
  const auto order = std::lexicographical_compare_three_way(
      a.terms().begin(), a.terms().end(), b.terms().begin(), b.terms().end(), compare_terms);
  return order != 0 ? order : a.constant() <=> b.constant();
}

Index rebuild(Atom::Kind kind, const Index& first, const Index& second) {
  if (kind == Atom::Kind::kFloorDiv) return floor_div(first, second);
  return kind == Atom::Kind::kMin ? min(first, second) : max(first, second);
}

std::string atom_text(const Atom& atom, absl::FunctionRef<std::string(const Atom&)> leaf_name) {
  if (atom.is_leaf()) return leaf_name(atom);
  const char* function = atom.kind == Atom::Kind::kFloorDiv ? "floordiv"
                         : atom.kind == Atom::Kind::kMin    ? "min"
                                                            : "max";
  const std::string first = atom.first.to_string(leaf_name);
  return absl::StrCat(function, "(", first, ", ", atom.second.to_string(leaf_name), ")");
}

std::optional<int64_t> evaluate_atom(const Atom& atom, absl::FunctionRef<int64_t(const Atom&)> value_of) {
  if (atom.is_leaf()) return value_of(atom);
  const std::optional<int64_t> first = atom.first.evaluate(value_of);
  const std::optional<int64_t> second = atom.second.evaluate(value_of);
  if (!first || !second) return std::nullopt;
  if (atom.kind == Atom::Kind::kMin) return std::min(*first, *second);
  if (atom.kind == Atom::Kind::kMax) return std::max(*first, *second);
  if (*second < 1) return std::nullopt;
  return floor_quotient(*first, *second);
}

}  // namespace

std::strong_ordering compare_atoms(const Atom& a, const Atom& b) {
  if (a.hash == b.hash) return std::strong_ordering::equal;
  if (a.kind != b.kind) return a.kind <=> b.kind;
  if (a.id != b.id) return a.id <=> b.id;
  if (a.name != b.name) return a.name <=> b.name;
  // By structure, so that expressions over renamed variables keep their order.
  if (a.first != b.first) return compare_polynomials(a.first, b.first);
  return compare_polynomials(a.second, b.second);
}

Index make_atom(Atom atom) {
  atom.hash = XXH3_64bits_withSeed(atom.name.data(), atom.name.size(), static_cast<uint64_t>(atom.kind));
  atom.hash = mix(mix(mix(atom.hash, atom.id), atom.first.hash()), atom.second.hash());
  set_bounds(atom);
  return Index(std::make_shared<const Atom>(std::move(atom)));
}

Index::Index(AtomPtr atom) : terms_(std::make_shared<std::vector<Term>>(1, Term{1, {std::move(atom)}})) {}

Index Index::symbol(std::string name, int64_t low, int64_t high) {
  if (low == high) return low;
  return make_atom({.kind = Atom::Kind::kSymbol, .name = std::move(name), .first = low, .second = high});
}

Index Index::variable(int64_t id, Index low, Index high) {
  return make_atom(
      {.kind = Atom::Kind::kVariable, .id = id, .first = std::move(low), .second = std::move(high)});
}

Index Index::sum_of(int64_t constant, std::vector<Term> terms) {
  std::ranges::sort(terms, [](const Term& a, const Term& b) { return compare_monomials(a, b) < 0; });
  Index result(constant);
  size_t kept = 0;
  for (Term& term : terms) {
    if (term.factors.empty()) {
      result.constant_ = wrapping_add(result.constant_, term.coefficient);
    } else if (kept > 0 && compare_monomials(terms[kept - 1], term) == 0) {
      terms[kept - 1].coefficient = wrapping_add(terms[kept - 1].coefficient, term.coefficient);
    } else if (&terms[kept++] != &term) {
      terms[kept - 1] = std::move(term);
    }
  }
  terms.resize(kept);
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  if (!terms.empty()) result.terms_ = std::make_shared<const std::vector<Term>>(std::move(terms));
  return result;
}

const Atom* Index::as_atom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms().front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

bool operator==(const Index& a, const Index& b) {
  if (a.constant_ != b.constant_) return false;
  return a.terms_ == b.terms_ || std::ranges::equal(a.terms(), b.terms(), [](const Term& x, const Term& y) {
           return x.coefficient == y.coefficient && compare_monomials(x, y) == 0;
         });
}

Index operator+(const Index& a, const Index& b) {
  const int64_t constant = wrapping_add(a.constant_, b.constant_);
  if (a.is_constant() || b.is_constant()) {
    Index sum = a.is_constant() ? b : a;
    sum.constant_ = constant;
    return sum;
  }
  std::vector<Term> terms;
  terms.reserve(a.terms().size() + b.terms().size());
  terms.insert(terms.end(), a.terms().begin(), a.terms().end());
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return Index::sum_of(constant, std::move(terms));
}

Index operator*(const Index& a, const Index& b) {
  const int64_t constant = wrapping_mul(a.constant_, b.constant_);
  if (a.is_constant() && b.is_constant()) return constant;
  if (a == 1) return b;
  if (b == 1) return a;
  std::vector<Term> terms;
  for (const Term& x : a.terms()) {
    if (b.constant_ != 0) terms.push_back({wrapping_mul(x.coefficient, b.constant_), x.factors});
    for (const Term& y : b.terms()) {
      Term& term = terms.emplace_back(Term{wrapping_mul(x.coefficient, y.coefficient), {}});
      std::ranges::merge(x.factors, y.factors, std::back_inserter(term.factors), atom_precedes);
    }
  }
  if (a.constant_ != 0) {
    for (const Term& y : b.terms()) terms.push_back({wrapping_mul(y.coefficient, a.constant_), y.factors});
  }
  return Index::sum_of(constant, std::move(terms));
}

Index Index::substitute(absl::FunctionRef<std::optional<Index>(const Atom&)> replacement) const {
  const auto replace = [&](const Atom& atom) -> std::optional<Index> {
    if (atom.is_leaf()) return replacement(atom);
    const Index first = atom.first.substitute(replacement);
    const Index second = atom.second.substitute(replacement);
    if (first == atom.first && second == atom.second) return std::nullopt;
    return rebuild(atom.kind, first, second);
  };
  std::vector<Term> all;
  int64_t constant = constant_;
  bool changed = false;
  for (const Term& term : terms()) {
    Term kept{term.coefficient, {}};
    std::optional<Index> replaced;
    for (const AtomPtr& factor : term.factors) {
      if (std::optional<Index> value = replace(*factor)) {
        replaced = replaced ? *replaced * *value : *std::move(value);
      } else {
        kept.factors.push_back(factor);
      }
    }
    if (!replaced) {
      all.push_back(std::move(kept));
      continue;
    }
    changed = true;
    const Index value = *replaced * (kept.factors.empty() ? Index(kept.coefficient) : sum_of(0, {kept}));
    constant = wrapping_add(constant, value.constant_);
    all.insert(all.end(), value.terms().begin(), value.terms().end());
  }
  return changed ? sum_of(constant, std::move(all)) : *this;
}

std::optional<int64_t> Index::evaluate(absl::FunctionRef<int64_t(const Atom&)> value_of) const {
  int64_t sum = constant_;
  for (const Term& term : terms()) {
    int64_t value = term.coefficient;
    for (const AtomPtr& factor : term.factors) {
      const std::optional<int64_t> operand = evaluate_atom(*factor, value_of);
      if (!operand || __builtin_mul_overflow(value, *operand, &value)) return std::nullopt;
    }
    if (__builtin_add_overflow(sum, value, &sum)) return std::nullopt;
  }
  return sum;
}

void Index::for_each_leaf(absl::FunctionRef<void(const AtomPtr&)> visit) const {
  for (const Term& term : terms()) {
    for (const AtomPtr& factor : term.factors) {
      if (factor->is_leaf()) {
        visit(factor);
      } else {
        factor->first.for_each_leaf(visit);
        factor->second.for_each_leaf(visit);
      }
    }
  }
}

uint64_t Index::hash() const {
  uint64_t hash = mix(0, constant_);
  for (const Term& term : terms()) {
    hash = mix(hash, term.coefficient);
    for (const AtomPtr& factor : term.factors) hash = mix(hash, factor->hash);
  }
  return hash;
}

std::string Index::to_string() const {
  return to_string([](const Atom& leaf) {
    return leaf.kind == Atom::Kind::kSymbol ? leaf.name : absl::StrCat("i", leaf.id);
  });
}

std::string Index::to_string(absl::FunctionRef<std::string(const Atom&)> leaf_name) const {
  std::string text;
  const auto append = [&](int64_t coefficient, const std::string& monomial) {
    if (coefficient < 0) text += text.empty() ? "-" : " - ";
    if (coefficient > 0 && !text.empty()) text += " + ";
    const uint64_t magnitude = coefficient < 0 ? -static_cast<uint64_t>(coefficient) : coefficient;
    if (magnitude != 1 || monomial.empty()) absl::StrAppend(&text, magnitude, monomial.empty() ? "" : "*");
    text += monomial;
  };
  for (const Term& term : terms()) {
    append(term.coefficient, absl::StrJoin(term.factors, "*", [&](std::string* out, const AtomPtr& atom) {
             *out += atom_text(*atom, leaf_name);
           }));
  }
  if (constant_ != 0 || text.empty()) append(constant_, "");
  return text;
}

Index product(std::span<const Index> factors) {
  Index result = 1;
  for (const Index& factor : factors) result *= factor;
  return result;
}

Shape row_major_strides(std::span<const Index> shape) {
  Shape strides(shape.size(), 1);
  for (int64_t d = std::ssize(shape) - 2; d >= 0; --d) strides[d] = strides[d + 1] * shape[d + 1];
  return strides;
}

std::string to_string(std::span<const Index> list) {
  const auto format = [](std::string* out, const Index& index) { *out += index.to_string(); };
  return absl::StrCat("[", absl::StrJoin(list, ", ", format), "]");
}

}  // namespace lazuli::ir
