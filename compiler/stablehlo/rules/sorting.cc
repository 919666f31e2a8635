#include "lazuli/ir/library/sorting.h"

#include "lazuli/compiler/stablehlo/rules/combiners.h"
#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/slicing.h"

namespace lazuli::stablehlo {
namespace {

using ir::Op;
using ir::SortKey;
using ir::Value;

// Finds the keys of a comparator of the form `k0(a) < k0(b) or (k0(a) == k0(b) and k1(a) < k1(b))` and so
// on, for any elementwise functions k. Sorting by keys is much faster than running the comparator.
class KeyFinder {
 public:
  KeyFinder(const ir::Graph& comparator, const Handles& xs) : comparator_(comparator), xs_(xs) {
    for (size_t i = 0; i < comparator.parameters().size(); ++i) {
      sides_[i % 2].emplace_back(&xs[0].builder(), comparator.parameters()[i].value);
    }
  }

  std::optional<std::vector<SortKey>> keys() const {
    std::vector<SortKey> keys;
    for (const ir::Node* rest = comparator_.outputs()[0].value.node.get();;) {
      const ir::Node& comparison = rest->op() == Op::kOr ? *rest->operand(0).node : *rest;
      const std::optional<SortKey> key = key_of(comparison);
      if (!key) return std::nullopt;
      keys.push_back(*key);
      if (rest == &comparison) return keys;
      const ir::Node& on_tie = *rest->operand(1).node;
      if (on_tie.op() != Op::kAnd || !tests_for_tie(*on_tie.operand(0).node, comparison)) return std::nullopt;
      rest = on_tie.operand(1).node.get();
    }
  }

 private:
  static bool tests_for_tie(const ir::Node& test, const ir::Node& comparison) {
    return test.op() == Op::kEq && is_same_expression(test.operand(0), comparison.operand(0)) &&
           is_same_expression(test.operand(1), comparison.operand(1));
  }

  // An expression of the comparator, with `values` in the place of both a and b.
  Handle evaluate(const Value& expression, const Handles& values) const {
    const absl::StatusOr<ir::GraphPtr> function =
        ir::Graph::make({comparator_.parameters().begin(), comparator_.parameters().end()}, {{expression}});
    if (!function.ok()) refuse(function.status());
    Handles doubled;
    for (const Handle& value : values) doubled.insert(doubled.end(), 2, value);
    return map_elements(**function, doubled)[0];
  }

  std::optional<SortKey> key_of(const ir::Node& comparison) const {
    if (comparison.op() != Op::kLt && comparison.op() != Op::kGt) return std::nullopt;
    const Value& left = comparison.operand(0);
    for (const int left_side : {0, 1}) {
      if (is_same_expression(evaluate(left, sides_[left_side]).value(), left) &&
          is_same_expression(evaluate(left, sides_[1 - left_side]).value(), comparison.operand(1))) {
        return SortKey{evaluate(left, xs_), (comparison.op() == Op::kGt) == (left_side == 0)};
      }
    }
    return std::nullopt;
  }

  const ir::Graph& comparator_;
  const Handles& xs_;
  Handles sides_[2];  // The comparator's parameters for a, and those for b.
};

Handles permuted(Handles xs, const Handle& positions, int64_t dim) {
  for (Handle& x : xs) x = torch_gather(x, positions, dim);
  return xs;
}

// The first `count` of each of the xs, in the order of the op's comparator.
Results sort_by_comparator(Call& call, const Handles& xs, int64_t dim, const ir::Dim& count) {
  LAZULI_ASSIGN_OR_RETURN(const ir::GraphPtr comparator, call.scalar_function());
  if (comparator->parameters().size() != 2 * xs.size() || comparator->outputs().size() != 1 ||
      comparator->outputs()[0].value.type() != ir::Type{kBool, {}}) {
    return invalid("its comparator must map %d scalars to one bool", 2 * xs.size());
  }
  const std::optional<std::vector<SortKey>> keys = KeyFinder(*comparator, xs).keys();
  if (keys && keys->size() == 1) return permuted(xs, first_positions(keys->front(), dim, count), dim);
  return permuted(xs, slice_in_dim(keys ? argsort(*keys, dim) : argsort(xs, dim, *comparator), dim, 0, count),
                  dim);
}

Results sort(Call& call) {
  LAZULI_ASSIGN_OR_RETURN(const int64_t dim, call.dim("dimension", call[0], -1));
  return sort_by_comparator(call, call.alike(0, call.size()), dim, call[0].shape()[dim]);
}

Results top_k(Call& call) {
  const int64_t dim = call[0].rank() - 1;
  const ir::Dim count = call.size() == 2 ? call.sizes_in(call[1], 1)[0] : call.integer("k");
  const SortKey key{call[0], call.integer("largest", 1) != 0, ir::FloatOrder::kTotal};
  const Handle positions = first_positions(key, dim, count);
  return Handles{torch_gather(call[0], positions, dim), positions};
}

// The exact answer meets any recall target.
Results approximate_top_k(Call& call) {
  LAZULI_ASSIGN_OR_RETURN(const int64_t dim, call.dim("reduction_dim", call[0]));
  const Ints& declared = call.result_type().sizes;
  const bool is_static = dim < std::ssize(declared) && declared[dim] != kDynamic;
  const ir::Dim count = call.size() == 5 ? call.sizes_in(call[4], 1)[0]
                        : is_static      ? declared[dim]
                                         : call.integer("top_k");
  return sort_by_comparator(call, call.alike(0, 2), dim, count);
}

constexpr Rule kSortingRules[] = {
    {"sort", sort, at_least(1), 1},
    {"chlo.top_k", top_k, 1},
    {"@stablehlo.dynamic_top_k", top_k, 2},
    {"@ApproxTopK", approximate_top_k, 4},
    {"@stablehlo.dynamic_approx_top_k", approximate_top_k, 5},
};

}  // namespace

std::span<const Rule> sorting_rules() { return kSortingRules; }

}  // namespace lazuli::stablehlo
