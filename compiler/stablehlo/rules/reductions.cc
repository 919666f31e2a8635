#include <algorithm>

#include "lazuli/compiler/stablehlo/rules/combiners.h"
#include "lazuli/compiler/stablehlo/rules/window.h"
#include "lazuli/ir/interpreter/arithmetic.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/literal.h"

namespace lazuli::stablehlo {
namespace {

using ir::Combiner;

// The inputs, then as many initial values, and the region that merges them.
struct Reduction {
  Handles inputs;
  Handles initials;
  Merge merge;
};

absl::StatusOr<Reduction> reduction_of(Call& call, int64_t operand_count) {
  const int64_t count = operand_count / 2;
  if (operand_count % 2 != 0) return invalid("it takes an initial value for each input");
  for (const Handle& initial : call.range(count, count)) {
    if (initial.rank() != 0) return invalid("an initial value must be a scalar, but is %s", initial.type());
  }
  LAZULI_ASSIGN_OR_RETURN(const Merge merge, Merge::make(call, count));
  return Reduction{merge.promoted(call.alike(0, count)), merge.promoted(call.range(count, count)), merge};
}

bool is_constant(const Handle& x, Scalar value) {
  if (x.value().node->op() != ir::Op::kConstant) return false;
  return ir::element_of(x.value().node->literal()) == value.to(x.dtype());
}

// Reduces each input by itself with its known combiner, and applies its initial value once if that matters.
std::optional<Handles> reduce_separately(const Reduction& reduction,
                                         absl::FunctionRef<Handle(const Handle&, Combiner)> reduce_one) {
  const std::optional<std::vector<Combiner>> combiners = reduction.merge.combiners();
  if (!combiners || ir::contains(*combiners, Combiner::kAssign)) return std::nullopt;
  Handles results;
  for (size_t i = 0; i < combiners->size(); ++i) {
    const Combiner combiner = (*combiners)[i];
    const Handle& initial = reduction.initials[i];
    const Handle reduced = reduce_one(reduction.inputs[i], combiner);
    const bool is_identity = is_constant(initial, identity_of(combiner, initial.dtype()));
    results.push_back(is_identity ? reduced : ir::elementwise(op_of(combiner), {initial, reduced}));
  }
  return results;
}

std::optional<Handles> reduce_to_position(const Reduction& reduction, const Ints& dims) {
  const std::optional<Combiner> combiner = reduction.merge.arg_combiner(reduction.inputs[0].builder());
  if (!combiner || dims.size() != 1) return std::nullopt;
  const Handle& values = reduction.inputs[0];
  const ir::Node& positions = *reduction.inputs[1].value().node;
  const Scalar worst =
      *combiner == Combiner::kArgMax ? Scalar::lowest(values.dtype()) : Scalar::highest(values.dtype());
  if (positions.op() != ir::Op::kIota || positions.integer(ir::Attr::kDim) != dims[0] ||
      positions.type().shape[dims[0]].lower_bound() < 1 || !is_constant(reduction.initials[0], worst) ||
      !is_constant(reduction.initials[1], 0)) {
    return std::nullopt;
  }
  return arg_reduce(values, dims[0], *combiner, positions.type().dtype);
}

Results reduce(Call& call) {
  LAZULI_ASSIGN_OR_RETURN(const Reduction reduction, reduction_of(call, call.size()));
  const Ints& dims = call.integers("dimensions");
  const auto reduce_one = [&](const Handle& x, Combiner combiner) { return ir::reduce(x, dims, combiner); };
  if (std::optional<Handles> results = reduce_separately(reduction, reduce_one)) return *results;
  if (std::optional<Handles> results = reduce_to_position(reduction, dims)) return *results;
  return ir::reduce(reduction.inputs, reduction.initials, dims, reduction.merge);
}

Results reduce_in_windows(Call& call, int64_t operand_count, const ir::Window& window) {
  LAZULI_ASSIGN_OR_RETURN(const Reduction reduction, reduction_of(call, operand_count));
  const auto reduce_one = [&](const Handle& x, Combiner combiner) {
    return ir::reduce_window(x, window, combiner);
  };
  if (std::optional<Handles> results = reduce_separately(reduction, reduce_one)) return *results;
  return ir::reduce_window(reduction.inputs, reduction.initials, window, reduction.merge.graph());
}

ir::Window static_window(Call& call) {
  const int64_t rank = call[0].rank();
  return make_window(to_shape(call.integers("window_dimensions", rank)),
                     call.integers("window_strides", rank, 1),
                     to_shape(call.integers("padding", 2 * rank, 0)),
                     call.integers("base_dilations", rank, 1), call.integers("window_dilations", rank, 1));
}

Results reduce_window(Call& call) { return reduce_in_windows(call, call.size(), static_window(call)); }

Results dynamic_reduce_window(Call& call) {
  const int64_t rank = call[0].rank();
  const int64_t first = call.size() - 5;
  const ir::Window window =
      make_window(call.sizes_in(call[first], rank), call.constants_in(call[first + 1], rank),
                  call.sizes_in(call[first + 4], 2 * rank), call.constants_in(call[first + 2], rank),
                  call.constants_in(call[first + 3], rank));
  return reduce_in_windows(call, first, window);
}

Results select_and_scatter(Call& call) {
  LAZULI_ASSIGN_OR_RETURN(const Merge keeps_first, Merge::make(call, 1, 0));
  LAZULI_ASSIGN_OR_RETURN(const Merge merge, Merge::make(call, 1, 1));
  const ir::WindowSelection selection(call[0], static_window(call), [&](const Handle& a, const Handle& b) {
    return keeps_first({a}, {b})[0];
  });
  const Handle target = broadcast_to(merge.promoted({call[2]})[0], call[0].shape());
  const Handle source = call.translator().conform(merge.promoted({call[1]})[0], selection.shape());
  if (const auto combiners = merge.combiners())
    return Handles{selection.scatter(target, source, combiners->front())};
  return Handles{selection.scatter(target, source, merge)};
}

constexpr Rule kReductionsRules[] = {
    {"reduce", reduce, at_least(2), 1},
    {"reduce_window", reduce_window, at_least(2), 1},
    {"@stablehlo.dynamic_reduce_window", dynamic_reduce_window, at_least(7)},
    {"select_and_scatter", select_and_scatter, 3, 2},
};

}  // namespace

std::span<const Rule> reduction_rules() { return kReductionsRules; }

}  // namespace lazuli::stablehlo
