#include "lazuli/ir/format.h"
#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/ops/nesting.h"

namespace lazuli::ir {
namespace {

bool fits_int32(const Index& index) {
  return index.lower_bound() >= INT32_MIN && index.upper_bound() < INT32_MAX;
}

Handle is_outside(const Handle& x, const Index& low, const Index& high, Site site) {
  // Narrow lanes are faster, and most indices are i32 already.
  const bool narrow =
      (x.dtype() == kInt32 || byte_width(x.dtype()) < 4) && fits_int32(low) && fits_int32(high);
  const DType dtype = narrow ? kInt32 : kInt64;
  const Handle value = convert(x, dtype, site);
  // A u64 that turns negative here is above every bound.
  const Index least = is_unsigned(x.dtype()) ? max(low, 0) : low;
  const Handle below = lt(value, x.builder().size_as(least, dtype, site), site);
  return bitwise_or(below, ge(value, x.builder().size_as(high, dtype, site), site), site);
}

}  // namespace

Handles while_loop(const Handles& state, absl::FunctionRef<Handle(const Handles&)> condition,
                   absl::FunctionRef<Handles(const Handles&)> body, Site site) {
  if (state.empty()) return {};
  Builder& builder = state[0].builder();
  const std::vector<Type> types = types_of(state);
  const auto listed_condition = [&](const Handles& now) { return Handles{condition(now)}; };
  Builder::Trace traces[] = {builder.trace(types, listed_condition, site), builder.trace(types, body, site)};
  // Captured values are more state, which the body passes on unchanged.
  const Handles captures = captures_of(builder, traces);
  traces[1].results = concatenated(traces[1].results, captures);
  Bodies bodies;
  for (const Builder::Trace& trace : traces) bodies.push_back(close_trace(builder, trace, captures, site));
  Handles results = builder.add_multiple(Op::kWhile, concatenated(state, captures), {std::move(bodies)},
                                         std::ssize(state), site);
  results.resize(state.size());
  return results;
}

Handles switch_case(const Handle& index, const std::vector<Branch>& branches, Site site) {
  Builder& builder = index.builder();
  std::vector<Builder::Trace> traces;
  for (const Branch& branch : branches)
    traces.push_back(builder.trace({}, [&](const Handles&) { return branch(); }, site));
  const Handles captures = captures_of(builder, traces);
  Bodies bodies;
  for (const Builder::Trace& trace : traces) bodies.push_back(close_trace(builder, trace, captures, site));
  const int64_t result_count = traces.empty() ? 0 : std::ssize(traces[0].results);
  return builder.add_multiple(Op::kCase, concatenated({index}, captures), {std::move(bodies)}, result_count,
                              site);
}

Handles cond(const Handle& condition, const Branch& if_true, const Branch& if_false, Site site) {
  if (condition.type() != Type{kBool, {}}) {
    condition.builder().fail(
        invalid("cond: the condition must be a bool scalar, but is %s", condition.type()), site);
  }
  return switch_case(convert(condition, kInt32, site), {if_false, if_true}, site);
}

Handle check(const Handle& x, const Handle& failed, std::string message, const Handles& details, Site site) {
  Handles operands = {x, failed};
  for (const Handle& detail : details)
    operands.push_back(is_integer(detail.dtype()) ? convert(detail, kInt64, site) : detail);
  return x.builder().add(Op::kCheck, operands, {std::move(message)}, site);
}

Handle check_range(const Handle& x, const Index& low, const Index& high, std::string_view op_name,
                   Site site) {
  Builder& builder = x.builder();
  if (!is_integer(x.dtype()))
    return builder.fail(invalid("%s: indices must be integers, but are %s", op_name, x.type()), site);
  const Index count = x.type().element_count();
  if (count == 0) return x;

  const Handle flat = reshape(x, {count}, site);
  const DType dtype = position_dtype(count);
  const Scalar nowhere = Scalar::highest(dtype);
  const Handle positions = builder.iota({dtype, {count}}, 0, site);
  const Handle first =
      reduce(select(is_outside(flat, low, high, site), positions, nowhere, site), {0}, Combiner::kMin, site);
  // The read below needs an element even when there is none at run time.
  const Handle readable = count.lower_bound() > 0 ? flat : pad(flat, 0, {0}, {1}, {}, site);
  const Handle value = reshape(dynamic_slice(readable, {first}, {1}, site), {}, site);
  return check(x, ne(first, nowhere, site),
               absl::StrFormat("%s: index {0} is out of range [{1}, {2})", op_name),
               {value, builder.size_as(low, kInt64, site), builder.size_as(high, kInt64, site)}, site);
}

}  // namespace lazuli::ir
