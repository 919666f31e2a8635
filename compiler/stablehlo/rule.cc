#include "lazuli/compiler/stablehlo/rule.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops/nesting.h"

namespace lazuli::stablehlo {
namespace {

const Rule* rule_named(const std::string& name) {
  static const auto& rules = *[] {
    auto* const table = new absl::flat_hash_map<std::string, const Rule*>;
    for (const Rule* rule : all_rules()) table->emplace(rule->name, rule);
    return table;
  }();
  const auto found = rules.find(name);
  return found == rules.end() ? nullptr : found->second;
}

const Rule* custom_call_rule(const std::string& target) {
  // Exporters wrap the ops that StableHLO lacks in custom calls.
  if (absl::StartsWith(target, "mhlo.")) {
    return rule_named(absl::StrReplaceAll(target, {{"mhlo.", "chlo."}, {"topk", "top_k"}}));
  }
  // The f32 and f64 routines of LAPACK differ in one letter.
  return rule_named("@" + absl::StrReplaceAll(target, {{"lapack_d", "lapack_s"}}));
}

absl::Status check_count(Arity arity, int64_t count, const char* what) {
  if (count == arity.least || (arity.is_open && count > arity.least)) return absl::OkStatus();
  return invalid("the count of its %s must be %s%d, but is %d", what, arity.is_open ? "at least " : "",
                 arity.least, count);
}

// A larger size or stride overflows the expressions of symbolic sizes, which could then not be read back.
Ints within_range(Ints numbers) {
  constexpr int64_t kMaxNumber = int64_t{1} << 48;
  for (const int64_t number : numbers) {
    if (number > kMaxNumber || number < -kMaxNumber)
      refuse(invalid("the size or stride %d is past the limit of 2^48", number));
  }
  return numbers;
}

}  // namespace

std::vector<const Rule*> all_rules() {
  std::vector<const Rule*> rules;
  for (const std::span<const Rule> family :
       {batch_norm_rules(), control_rules(), elementwise_rules(), indexing_rules(), linear_algebra_rules(),
        random_rules(), reduction_rules(), shape_rules(), sorting_rules()}) {
    for (const Rule& rule : family) rules.push_back(&rule);
  }
  return rules;
}

const Rule* find_rule(const Operation& op) {
  absl::string_view name = op.name;
  if (!absl::ConsumePrefix(&name, "stablehlo.") && !absl::ConsumePrefix(&name, "mhlo.")) {
    return absl::StrContains(name, '.') ? rule_named(op.name) : nullptr;
  }
  if (name == "custom_call") return custom_call_rule(op.text("call_target_name"));
  if (name == "composite" && absl::StartsWith(op.text("name"), "chlo.")) {
    if (const Rule* const native = rule_named(op.text("name"))) return native;
  }
  return rule_named(std::string(name));
}

std::string display_name(const Operation& op) {
  const std::string& target = op.text("call_target_name");
  return target.empty() ? op.name : absl::StrCat(op.name, " @", target);
}

Results Call::translate() {
  // A custom call may end with operands that only restate its results' shapes.
  operands_.resize(std::max<int64_t>(size() - std::ssize(integers("indices_of_shape_operands")), 0));
  LAZULI_RETURN_IF_ERROR(check_count(rule_.operands, size(), "operands"));
  LAZULI_RETURN_IF_ERROR(check_count(rule_.regions, std::ssize(op_.regions), "regions"));
  return rule_.translate(*this);
}

Handles Call::range(int64_t first, int64_t count) const {
  return {operands_.begin() + first, operands_.begin() + first + count};
}

Handles Call::alike(int64_t first, int64_t count) const {
  Handles xs = range(first, count);
  for (Handle& x : xs) x = translator_.conform(x, operands_[first].shape());
  return xs;
}

const Ints& Call::integers(const char* name) const {
  // The longest lists, such as `padding`, have two entries for each dim.
  const Ints& found = attribute_or_empty(op_.attributes, name).integers;
  if (std::ssize(found) > 2 * ir::kMaxRank)
    refuse(invalid("the attribute %s holds %d integers, above the limit of %d", name, found.size(),
                   2 * ir::kMaxRank));
  return found;
}

Ints Call::integers(const char* name, int64_t count, std::optional<int64_t> fallback) const {
  const Ints& found = integers(name);
  if (std::ssize(found) == count) return within_range(found);
  if (!found.empty() || !fallback) {
    refuse(invalid("the attribute %s must hold %d integers, but is %s", name, count,
                   has(name) ? ir::list_text(found) : "missing"));
  }
  return Ints(count, *fallback);
}

int64_t Call::integer(const char* name, std::optional<int64_t> fallback) const {
  return integers(name, 1, fallback)[0];
}

absl::StatusOr<int64_t> Call::dim(const char* name, const Handle& x, std::optional<int64_t> fallback) const {
  const int64_t dim = integer(name, fallback);
  if (dim < -x.rank() || dim >= x.rank())
    return invalid("%s is %d, but %s has no such dim", name, dim, x.type());
  return dim < 0 ? dim + x.rank() : dim;
}

const TensorType& Call::result_type(size_t i) const {
  for (const ValueId id : op_.results) {
    const std::vector<TensorType>& tensors = frame_.function.types[id].tensors;
    if (i < tensors.size()) return tensors[i];
    i -= tensors.size();
  }
  refuse(invalid("it declares too few results"));
}

ir::Shape Call::result_shape(size_t i) const {
  const TensorType& type = result_type(i);
  if (ir::contains(type.sizes, kDynamic)) {
    refuse(invalid("its result %s must have static sizes; use the op's dynamic form", type.to_string()));
  }
  return to_shape(type.sizes);
}

ir::Shape Call::sizes_in(const Handle& x, int64_t count) const {
  const std::optional<ir::Shape> sizes = translator_.evaluator().elements(x.value());
  if (!sizes || std::ssize(*sizes) != count)
    refuse(invalid("the operand %s must hold %d integers", x.type(), count));
  if (!std::ranges::all_of(*sizes, SizeEvaluator::is_known)) {
    refuse(
        invalid("the sizes in the operand %s depend on data; they may depend only on constants and on "
                "the arguments' sizes",
                x.type()));
  }
  return *sizes;
}

Ints Call::constants_in(const Handle& x, int64_t count) const {
  Ints constants;
  for (const ir::Index& size : sizes_in(x, count)) {
    if (!size.is_constant()) refuse(invalid("a stride or dilation must be a constant, but is %s", size));
    constants.push_back(size.constant());
  }
  return within_range(constants);
}

Handles Call::run_region(size_t i, const Handles& arguments, const Handles& models) const {
  return translator_.run_region(frame_, op_.regions[i], arguments, models);
}

Results Call::run_function(const char* attribute, const Handles& arguments) const {
  const Function* const function = translator_.module().find(text(attribute));
  if (function == nullptr) return invalid("its %s names no function of the module", attribute);
  return translator_.run_function(*function, arguments);
}

absl::StatusOr<ir::GraphPtr> Call::scalar_function(size_t region) const {
  const bool is_called = op_.regions.empty();
  const Function* const function =
      is_called ? translator_.module().find(text("called_computations")) : &frame_.function;
  if (function == nullptr) return invalid("its called_computations names no function of the module");
  std::vector<ir::Type> scalars;
  for (const ValueId id : (is_called ? function->body : op_.regions[region]).arguments) {
    for (const TensorType& type : function->types[id].tensors) scalars.push_back({type.dtype, {}});
  }
  const ir::Builder::Trace trace = builder().trace(scalars, [&](const Handles& arguments) {
    return is_called ? translator_.run_function(*function, arguments) : run_region(region, arguments);
  });
  if (!captures_of(builder(), {&trace, 1}).empty()) {
    return invalid("a region on scalars may use no value from outside but constants");
  }
  return close_trace(builder(), trace, {}, ir::Site::current());
}

}  // namespace lazuli::stablehlo
