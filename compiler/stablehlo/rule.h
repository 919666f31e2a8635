// The table from ops to their translations, and what a translation sees of its op.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>
#include <string_view>

#include "lazuli/compiler/stablehlo/translator.h"
#include "lazuli/ir/format.h"
#include "lazuli/ir/ops.h"

namespace lazuli::stablehlo {

class Call;
using Results = absl::StatusOr<Handles>;

// How many operand tensors an op takes.
struct Arity {
  constexpr Arity(int exactly) : least(exactly) {}

  int least;
  bool is_open = false;
};

constexpr Arity at_least(int least) {
  Arity arity(least);
  arity.is_open = true;
  return arity;
}

struct Rule {
  // Without "stablehlo.", but with any other dialect. A custom call is "@" and its target.
  std::string_view name;
  Results (*translate)(Call&);
  Arity operands;
  Arity regions = 0;
  ir::Op op{};  // For a translation that serves several primitives.
};

// Each family is a file in rules/.
std::span<const Rule> batch_norm_rules();
std::span<const Rule> control_rules();
std::span<const Rule> elementwise_rules();
std::span<const Rule> indexing_rules();
std::span<const Rule> linear_algebra_rules();
std::span<const Rule> random_rules();
std::span<const Rule> reduction_rules();
std::span<const Rule> shape_rules();
std::span<const Rule> sorting_rules();
std::vector<const Rule*> all_rules();

// Null if the op is not supported. A composite that stands for a CHLO op has that op's rule.
const Rule* find_rule(const Operation& op);
// The op's name, and a custom call's target.
std::string display_name(const Operation& op);

// An op with its operands translated. Asking for an attribute or part that is missing ends the translation.
class Call {
 public:
  Call(Translator& translator, Frame& frame, const Operation& op, const Rule& rule)
      : translator_(translator),
        frame_(frame),
        op_(op),
        rule_(rule),
        operands_(frame.tensors_of(op.operands)) {}

  // Checks the counts that the rule states, and applies it.
  Results translate();

  Translator& translator() const { return translator_; }
  ir::Builder& builder() const { return translator_.builder(); }
  const Operation& op() const { return op_; }
  const Rule& rule() const { return rule_; }

  // The operands' tensors.
  const Handles& operands() const { return operands_; }
  const Handle& operator[](size_t i) const { return operands_[i]; }
  int64_t size() const { return std::ssize(operands_); }
  Handles range(int64_t first, int64_t count) const;
  // The same for operands that must have one shape.
  Handles alike(int64_t first, int64_t count) const;
  const ValueType& type_of(ValueId id) const { return frame_.function.types[id]; }
  const ValueType& operand_type(size_t i) const { return type_of(op_.operands[i]); }

  bool has(const char* name) const { return op_.attributes.contains(name); }
  const std::string& text(const char* name) const { return op_.text(name); }
  // Empty if missing.
  const Ints& integers(const char* name) const;
  // Exactly `count`. With a `fallback`, the attribute may be missing.
  Ints integers(const char* name, int64_t count, std::optional<int64_t> fallback = std::nullopt) const;
  int64_t integer(const char* name, std::optional<int64_t> fallback = std::nullopt) const;
  // An attribute that names a dim of x; a negative one counts from the end.
  absl::StatusOr<int64_t> dim(const char* name, const Handle& x,
                              std::optional<int64_t> fallback = std::nullopt) const;

  // The declared type of a result tensor, and its shape if that has no `?`.
  const TensorType& result_type(size_t i = 0) const;
  ir::Shape result_shape(size_t i = 0) const;
  // The elements of an integer tensor, which must be `count` and follow from constants and sizes.
  ir::Shape sizes_in(const Handle& x, int64_t count) const;
  // The same for elements that must be constants.
  Ints constants_in(const Handle& x, int64_t count) const;

  Handles run_region(size_t i, const Handles& arguments, const Handles& models = {}) const;
  // Runs the function that an attribute names.
  Results run_function(const char* attribute, const Handles& arguments) const;
  // A region that works on scalars, as a graph. An op without regions gives its called computation.
  absl::StatusOr<ir::GraphPtr> scalar_function(size_t region = 0) const;

 private:
  Translator& translator_;
  Frame& frame_;
  const Operation& op_;
  const Rule& rule_;
  Handles operands_;
};

using ir::to_shape;

}  // namespace lazuli::stablehlo
