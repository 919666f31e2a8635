#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace lazuli::ir {

struct Atom;
using AtomPtr = std::shared_ptr<const Atom>;

// A coefficient times a product of atoms.
struct Term {
  int64_t coefficient;
  absl::InlinedVector<AtomPtr, 2> factors;
};

// An integer expression: a dim, a stride or an address. It is a polynomial over atoms, kept in one
// normal form, so that equal polynomials compare equal. A remainder is x - c * (x / c), which lets a
// reshape's arithmetic cancel by itself: with i / 4 and i % 4 as coordinates, 4 * (i / 4) + i % 4 is i.
class Index {
 public:
  // Stands for "no bound" in a range, with either sign.
  static constexpr int64_t kUnbounded = INT64_MAX;

  Index(int64_t constant = 0) : constant_(constant) {}
  explicit Index(AtomPtr atom);

  // A size given at run time, within inclusive bounds; equal bounds give that constant. Its name is its
  // identity.
  static Index symbol(std::string name, int64_t low = 0, int64_t high = kUnbounded);
  // A loop counter or another value of the lowering, within inclusive bounds. `id` is its identity.
  static Index variable(int64_t id, Index low, Index high);

  bool is_constant() const { return terms_ == nullptr; }
  // The constant term: the whole value if is_constant().
  int64_t constant() const { return constant_; }
  std::span<const Term> terms() const {
    return {terms_ ? terms_->data() : nullptr, terms_ ? terms_->size() : 0};
  }
  // The atom, if the expression is exactly one; else null.
  const Atom* as_atom() const;

  // Inclusive bounds over all values of the symbols and variables.
  int64_t lower_bound() const;
  int64_t upper_bound() const;

  // Replaces the symbols and variables for which `replacement` answers, and simplifies.
  Index substitute(absl::FunctionRef<std::optional<Index>(const Atom&)> replacement) const;
  // The value, given those of the symbols and variables; nothing on overflow or a divisor below 1.
  std::optional<int64_t> evaluate(absl::FunctionRef<int64_t(const Atom&)> value_of) const;
  // Calls `visit` for each occurrence of a symbol or variable.
  void for_each_leaf(absl::FunctionRef<void(const AtomPtr&)> visit) const;

  // The same in every process.
  uint64_t hash() const;
  // With + - * as usual, floordiv(a, b), min(a, b) and max(a, b).
  std::string to_string() const;
  std::string to_string(absl::FunctionRef<std::string(const Atom&)> leaf_name) const;

  // Equality of normal forms. Expressions that differ here may still be equal: see is_equal.
  friend bool operator==(const Index& a, const Index& b);
  // These wrap on overflow: check sizes that users give before multiplying them.
  friend Index operator+(const Index& a, const Index& b);
  friend Index operator*(const Index& a, const Index& b);
  friend Index operator-(const Index& a) { return a * -1; }
  friend Index operator-(const Index& a, const Index& b) { return a + -b; }
  Index& operator+=(const Index& other) { return *this = *this + other; }
  Index& operator-=(const Index& other) { return *this = *this - other; }
  Index& operator*=(const Index& other) { return *this = *this * other; }

  template <typename State>
  friend State AbslHashValue(State state, const Index& index) {
    return State::combine(std::move(state), index.hash());
  }

  // Brings any terms into the normal form.
  static Index sum_of(int64_t constant, std::vector<Term> terms);

 private:
  int64_t constant_ = 0;
  std::shared_ptr<const std::vector<Term>> terms_;
};

struct Atom {
  enum class Kind : uint8_t { kSymbol, kVariable, kFloorDiv, kMin, kMax };

  Kind kind;
  std::string name;  // Of a symbol.
  int64_t id = 0;    // Of a variable.
  Index first;       // The operands; for a symbol or variable, its inclusive bounds.
  Index second;
  uint64_t hash = 0;
  int64_t lower_bound = 0;
  int64_t upper_bound = 0;

  bool is_leaf() const { return kind == Kind::kSymbol || kind == Kind::kVariable; }
};

// The divisor must be positive wherever the result is used.
Index floor_div(const Index& x, const Index& divisor);
Index ceil_div(const Index& x, const Index& divisor);
Index mod(const Index& x, const Index& divisor);
Index min(const Index& a, const Index& b);
Index max(const Index& a, const Index& b);
Index clamp(const Index& x, const Index& low, const Index& high);
// x / divisor, if the polynomials divide without remainder.
std::optional<Index> exact_quotient(const Index& x, const Index& divisor);

enum class Truth : uint8_t { kNo, kYes, kUnknown };

Truth is_less_equal(const Index& a, const Index& b);
Truth is_equal(const Index& a, const Index& b);
bool surely_less_equal(const Index& a, const Index& b);

using Dim = Index;
using Shape = absl::InlinedVector<Index, 4>;

inline Shape to_shape(std::span<const int64_t> sizes) { return {sizes.begin(), sizes.end()}; }
Index product(std::span<const Index> factors);
Shape row_major_strides(std::span<const Index> shape);
// As "[2, n]".
std::string to_string(std::span<const Index> list);

}  // namespace lazuli::ir
