#include "lazuli/compiler/lazy/core/generalize.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>

#include "lazuli/ir/binding.h"

namespace lazuli::lazy {
namespace {

// One number in each sample.
using Column = Ints;

struct Changing {
  int32_t first_slot = 0;
  Role role = Role::kReadOffset;  // The weightiest of its numbers.
  std::optional<ir::Index> expression;
};
// Rising, so that a column comes after those that it may be made of.
using Columns = std::map<Column, Changing>;

// The search for a relation takes time in the square of the columns that it looks at.
constexpr int64_t kMaxCandidates = 64;

bool is_modest(const Column& column) {
  return std::ranges::all_of(column, [](int64_t value) { return value >= 0 && value <= ir::kMaxExtent; });
}

// Offsets often keep their distance only until one wraps around, which then costs a compile. So two are
// related only where that may let a write happen in place, and only until the first guess fails.
bool may_explain(Role base, Role role, size_t sample_count) {
  if (base == Role::kExtent) return true;
  return std::max(base, role) == Role::kOther && sample_count == 2;
}

// Explains a column by smaller ones.
class RelationFinder {
 public:
  explicit RelationFinder(const Columns& columns) : columns_(columns) {}

  // The likelier relations come first, since two samples often fit several.
  std::optional<ir::Index> find(const Column& column, Role role) const {
    if (!is_modest(column)) return std::nullopt;
    if (auto shifted = find_affine(column, role, Fit::kShift)) return shifted;
    if (auto product = find_pair(column, role, /*is_product=*/true)) return product;
    if (auto sum = find_pair(column, role, /*is_product=*/false)) return sum;
    return find_affine(column, role, role == Role::kExtent ? Fit::kMultiple : Fit::kAny);
  }

  void add(const Columns::value_type& known) {
    if (std::ssize(known_) < kMaxCandidates && is_modest(known.first)) known_.push_back(&known);
  }

 private:
  enum class Fit : uint8_t { kShift, kMultiple, kAny };

  std::optional<ir::Index> find_affine(const Column& column, Role role, Fit fit) const {
    for (const auto* known : known_) {
      const auto& [base, changing] = *known;
      if (!may_explain(changing.role, role, column.size())) continue;
      const size_t other =
          std::ranges::find_if(base, [&](int64_t value) { return value != base[0]; }) - base.begin();
      const int64_t slope = (column[other] - column[0]) / (base[other] - base[0]);
      if (slope < 1 || base[0] > ir::kMaxExtent / slope) continue;
      bool fits = fit == Fit::kAny || (fit == Fit::kShift ? slope == 1 : column[0] == slope * base[0]);
      for (size_t i = 1; i < column.size(); ++i) {
        const int64_t change = column[i] - column[0];
        fits &= change % slope == 0 && change / slope == base[i] - base[0];
      }
      ir::Index expression = (*changing.expression - base[0]) * slope + column[0];
      if (fits && expression.lower_bound() >= 0) return expression;
    }
    return std::nullopt;
  }

  std::optional<ir::Index> find_pair(const Column& column, Role role, bool is_product) const {
    for (const auto* known : known_) {
      const auto& [part, changing] = *known;
      if (!may_explain(changing.role, role, column.size())) continue;
      Column rest;
      for (size_t i = 0; i < column.size(); ++i) {
        if (is_product && (part[i] == 0 || column[i] % part[i] != 0)) break;
        rest.push_back(is_product ? column[i] / part[i] : column[i] - part[i]);
      }
      const auto other = columns_.find(rest);
      if (other == columns_.end() || !other->second.expression) continue;
      if (!may_explain(other->second.role, role, column.size())) continue;
      return is_product ? *changing.expression * *other->second.expression
                        : *changing.expression + *other->second.expression;
    }
    return std::nullopt;
  }

  const Columns& columns_;
  std::vector<const Columns::value_type*> known_;
};

int64_t lower_bound_of(const Column& column, Role role) {
  const int64_t least = std::ranges::min(column);
  if (least < 0) return -ir::kMaxExtent;
  return role == Role::kExtent && least > 0 ? 1 : 0;
}

}  // namespace

Generalization::Generalization(std::span<const Numbers> samples, const Roles& roles)
    : expressions_(samples[0].begin(), samples[0].end()), first_equal_(roles.size(), kConstant) {
  Columns columns;
  std::vector<const Changing*> changing_at(roles.size());
  for (int32_t slot = 0; slot < std::ssize(roles); ++slot) {
    Column column;
    for (const Numbers& sample : samples) column.push_back(sample[slot]);
    if (std::ranges::count(column, column[0]) == std::ssize(column)) continue;
    Changing& changing = columns.try_emplace(column, Changing{.first_slot = slot}).first->second;
    changing.role = std::max(changing.role, roles[slot]);
    has_symbolic_extent_ |= roles[slot] == Role::kExtent;
    changing_at[slot] = &changing;
  }

  RelationFinder finder(columns);
  std::map<std::string, const Changing*> by_name;
  for (auto& entry : columns) {
    auto& [column, changing] = entry;
    changing.expression = finder.find(column, changing.role);
    if (!changing.expression) {
      const std::string name = absl::StrCat("s", by_name.size());
      changing.expression = ir::Index::symbol(name, lower_bound_of(column, changing.role));
      by_name[name] = &changing;
    }
    finder.add(entry);
  }

  for (const auto& [name, changing] : by_name) {
    symbols_.push_back(*changing->expression);
    symbol_slots_.push_back(changing->first_slot);
  }
  for (size_t slot = 0; slot < roles.size(); ++slot) {
    if (changing_at[slot] == nullptr) continue;
    expressions_[slot] = *changing_at[slot]->expression;
    first_equal_[slot] = changing_at[slot]->first_slot;
  }
}

bool Generalization::bind(const Numbers& numbers, Ints& values) const {
  values.clear();
  for (const int32_t slot : symbol_slots_) values.push_back(numbers[slot]);
  for (int32_t slot = 0; slot < std::ssize(numbers); ++slot) {
    const int32_t first = first_equal_[slot];
    if (first == slot) {
      if (evaluate(expressions_[slot], values) != numbers[slot]) return false;
    } else if (numbers[slot] != (first == kConstant ? expressions_[slot].constant() : numbers[first])) {
      return false;
    }
  }
  return true;
}

std::optional<int64_t> Generalization::evaluate(const ir::Index& index, const Ints& values) const {
  return index.evaluate(
      [&](const ir::Atom& symbol) { return values[ir::symbol_position(symbols_, symbol)]; });
}

}  // namespace lazuli::lazy
