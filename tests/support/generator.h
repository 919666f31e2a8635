// The inside of random_graph: a pool of values, to which random ops add.
#pragma once

#include <limits>
#include <random>
#include <vector>

#include "lazuli/ir/ops.h"
#include "lazuli/tests/support/random_graph.h"

namespace lazuli::test {

// Unlike the standard distributions, this draws the same with every library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  int64_t between(int64_t low, int64_t high) { return low + engine_() % (high - low + 1); }
  int64_t below(int64_t count) { return between(0, count - 1); }
  bool one_in(int64_t count) { return below(count) == 0; }
  template <typename T>
  T one_of(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }
  // Some `count` of the numbers below `limit`, in any order.
  Ints distinct(int64_t count, int64_t limit);

 private:
  std::mt19937_64 engine_;
};

Array random_array(Dice& dice, DType dtype, const Ints& sizes, const Domain& domain);

inline constexpr double kWild = std::numeric_limits<double>::infinity();

struct Item {
  Item(ir::Handle value, double reach = kWild);

  const ir::Shape& shape() const { return handle.shape(); }
  int64_t rank() const { return handle.rank(); }
  DType dtype() const { return handle.dtype(); }

  ir::Handle handle;
  // Unless it is kWild, the elements are floats that hold integers of at most this magnitude.
  double bound;
};
using Items = std::vector<Item>;

class Generator {
 public:
  explicit Generator(uint64_t seed);
  RandomGraph generate();

 private:
  // The pool, in generator.cc.
  int64_t largest(const ir::Index& index) const;
  // The most elements, with an empty dim counted as 1: it must not let the others grow without limit.
  int64_t volume(const ir::Shape& shape) const;
  ir::Dim random_dim(int64_t most);
  ir::Shape random_shape(int64_t rank, int64_t most_elements);
  DType random_dtype(ir::Op accepted_by = ir::Op::kEq);
  Item new_parameter(const ir::Type& type, const Domain& domain);
  Item new_source(const ir::Type& type);
  Item value_of(const ir::Type& type);
  Item any_item();
  // Integers that lie mostly in [0, size).
  ir::Handle index_into(const ir::Dim& size, const ir::Shape& shape);
  Item converted(const Item& x, DType dtype);
  // Integers in [-3, 3], without a negative zero.
  Item tamed(const Item& x);
  // x, tamed if a sum of `terms` elements could round.
  Item summable(const Item& x, double terms);
  bool is_usable(const Items& items) const;
  Items apply_random_op(const Item& x);
  void grow(int64_t op_count);
  ir::Handles choose_outputs();
  std::vector<ir::SymbolMap> choose_runs();

  // The ops, in generator_*.cc. Each gives nothing if x does not suit it.
  Items unary(const Item& x);
  Items binary(const Item& x);
  Items ternary(const Item& x);
  Items masked(const Item& x);
  Items conversion(const Item& x);
  Items math_function(const Item& x);
  Items strided(const Item& x);
  Items sliced(const Item& x);
  Items windowed(const Item& x);
  Items expanded(const Item& x);
  Items reordered(const Item& x);
  Items reshaped(const Item& x);
  Items padded(const Item& x);
  Items concatenated(const Item& x);
  Items sliding(const Item& x);
  Items indexed(const Item& x);
  Items reduced(const Item& x);
  Items scanned(const Item& x);
  Items contracted(const Item& x);
  Items sorted(const Item& x);
  Items looped(const Item& x);
  Items branched(const Item& x);
  Items checked(const Item& x);

  ir::Handle position_mask(const ir::Shape& shape);
  Item updated(const Item& x, const ir::Shape& shape, absl::FunctionRef<ir::Handle(const ir::Handle&)> write);
  Items scattered(const Item& x, const ir::Handles& indices, const Ints& dims, const Ints& along);
  ir::Combiner random_combiner(DType dtype);
  Item combinable(const Item& x, ir::Combiner combiner, double terms);
  ir::Handles custom_inputs(const Item& x);
  ir::Handles next_values(const Items& state);

  Dice dice_;
  ir::Builder builder_;
  int64_t most_elements_;
  std::vector<ir::Dim> symbols_;
  ir::SymbolMap tested_ranges_;  // For each symbol, one whose upper bound is the largest size tried.
  Items pool_;
  ir::Handles parameters_;
  std::vector<Domain> domains_;
  ir::Handles final_values_;  // Outputs that no op may read.
  bool may_fail_ = false;
  int depth_ = 0;
};

}  // namespace lazuli::test
