// Gather and scatter. Both pair each position of a "spread" array (the result, or the updates) with one of
// the operand. StableHLO packs the indices as vectors; the primitives take one array for each component.
#include <algorithm>

#include "lazuli/compiler/stablehlo/rules/combiners.h"
#include "lazuli/ir/lists.h"

namespace lazuli::stablehlo {
namespace {

using ir::Shape;

// The dimension numbers under names that suit both ops.
struct Numbers {
  Ints window;            // The spread dims that run along the operand.
  Ints collapsed;         // The operand's dims that no spread dim runs along.
  Ints operand_batching;  // The operand's dims that run with the indices' dims `index_batching`.
  Ints index_batching;
  Ints indexed;  // The operand's dim for each component of an index vector.
  int64_t vector_dim = 0;
};

class Addressing {
 public:
  static absl::StatusOr<Addressing> make(const Handle& operand, const Handle& indices, Numbers numbers) {
    if (numbers.vector_dim < 0 || numbers.vector_dim > indices.rank()) {
      return invalid("index_vector_dim is %d, but the indices are %s", numbers.vector_dim, indices.type());
    }
    Addressing addressing(indices, std::move(numbers));
    LAZULI_RETURN_IF_ERROR(addressing.find_runs(operand));
    return addressing;
  }

  // For each dim of the operand, the spread dim that runs along it, or -1.
  const Ints& along() const { return along_; }
  // The primitives need an index, so without any a zero stands in.
  Ints indexed_dims() const { return numbers_.indexed.empty() ? Ints{0} : numbers_.indexed; }

  // The spread shape, given the size of each of its window dims.
  Shape spread_shape(absl::FunctionRef<ir::Dim(int64_t operand_dim)> window_size) const {
    Shape shape(batch_dims_.size() + numbers_.window.size());
    for (size_t i = 0; i < batch_dims_.size(); ++i) shape[batch_dims_[i]] = batch_shape_[i];
    for (size_t d = 0; d < along_.size(); ++d) {
      if (ir::contains(numbers_.window, along_[d])) shape[along_[d]] = window_size(d);
    }
    return shape;
  }

  Handles components(const Shape& spread) const {
    if (numbers_.indexed.empty()) return {indices_.builder().full(0, {kInt32, spread})};
    Handles components;
    for (size_t j = 0; j < numbers_.indexed.size(); ++j) {
      const Handle component = reshape(slice_in_dim(indices_, numbers_.vector_dim, j, 1), batch_shape_);
      components.push_back(broadcast_in_dim(component, spread, batch_dims_));
    }
    return components;
  }

 private:
  Addressing(const Handle& indices, Numbers numbers) : numbers_(std::move(numbers)) {
    Shape shape = indices.shape();
    if (numbers_.vector_dim == indices.rank()) shape.emplace_back(1);
    indices_ = reshape(indices, shape);
    vector_length_ = shape[numbers_.vector_dim];
    batch_shape_ = ir::without_dims(shape, {numbers_.vector_dim});
    batch_dims_ = ir::other_dims(batch_shape_.size() + numbers_.window.size(), numbers_.window);
  }

  absl::Status find_runs(const Handle& operand) {
    const Ints absent = ir::concatenated(numbers_.collapsed, numbers_.operand_batching);
    const Ints windowed = ir::other_dims(operand.rank(), absent);
    if (vector_length_ != std::ssize(numbers_.indexed) || batch_dims_.size() != batch_shape_.size() ||
        windowed.size() != numbers_.window.size() ||
        std::ssize(windowed) + std::ssize(absent) != operand.rank() ||
        numbers_.operand_batching.size() != numbers_.index_batching.size()) {
      return invalid("the dimension numbers do not fit the operand %s and the indices %s", operand.type(),
                     indices_.type());
    }
    along_.assign(operand.rank(), -1);
    for (size_t i = 0; i < windowed.size(); ++i) along_[windowed[i]] = numbers_.window[i];
    for (size_t i = 0; i < numbers_.index_batching.size(); ++i) {
      const int64_t dim = numbers_.index_batching[i];
      if (dim < 0 || dim > std::ssize(batch_dims_) || dim == numbers_.vector_dim) {
        return invalid("%d is no batching dim of the indices %s", dim, indices_.type());
      }
      along_[numbers_.operand_batching[i]] = batch_dims_[dim < numbers_.vector_dim ? dim : dim - 1];
    }
    return absl::OkStatus();
  }

  Numbers numbers_;
  Handle indices_;  // With the vector dim made explicit.
  ir::Dim vector_length_;
  Shape batch_shape_;  // The indices' shape without the vector dim.
  Ints batch_dims_;    // Where those dims are in the spread array.
  Ints along_;
};

Results gather(Call& call) {
  const Handle& operand = call[0];
  LAZULI_ASSIGN_OR_RETURN(
      const Addressing addressing,
      Addressing::make(operand, call[1],
                       {call.integers("offset_dims"), call.integers("collapsed_slice_dims"),
                        call.integers("operand_batching_dims"), call.integers("start_indices_batching_dims"),
                        call.integers("start_index_map"), call.integer("index_vector_dim", 0)}));
  const Shape sizes = call.size() == 3 ? call.sizes_in(call[2], operand.rank())
                                       : to_shape(call.integers("slice_sizes", operand.rank()));
  const Shape shape = addressing.spread_shape([&](int64_t dim) { return sizes[dim]; });
  if (operand.rank() == 0) return Handles{broadcast_to(operand, shape)};
  return Handles{
      ir::gather(operand, addressing.components(shape), addressing.indexed_dims(), addressing.along())};
}

Results scatter(Call& call) {
  if (call.size() % 2 == 0) return invalid("it takes n inputs, the indices and n updates");
  const int64_t count = call.size() / 2;
  LAZULI_ASSIGN_OR_RETURN(const Merge merge, Merge::make(call, count));
  LAZULI_ASSIGN_OR_RETURN(
      const Addressing addressing,
      Addressing::make(call[0], call[count],
                       {call.integers("update_window_dims"), call.integers("inserted_window_dims"),
                        call.integers("input_batching_dims"), call.integers("scatter_indices_batching_dims"),
                        call.integers("scatter_dims_to_operand_dims"), call.integer("index_vector_dim", 0)}));
  const Shape& given = call[count + 1].shape();
  const Shape shape = addressing.spread_shape([&](int64_t dim) {
    return addressing.along()[dim] < std::ssize(given) ? given[addressing.along()[dim]] : 1;
  });
  Handles targets = merge.promoted(call.alike(0, count));
  Handles updates = merge.promoted(call.range(count + 1, count));
  for (Handle& update : updates) update = call.translator().conform(update, shape);

  // A scalar target is a vector of one element, which the stand-in index addresses.
  const bool is_scalar = call[0].rank() == 0;
  for (Handle& target : targets) target = is_scalar ? reshape(target, {1}) : target;
  const Ints along = is_scalar ? Ints{-1} : addressing.along();
  const Handles indices = addressing.components(shape);
  if (const auto combiners = merge.combiners()) {
    for (int64_t i = 0; i < count; ++i) {
      targets[i] =
          ir::scatter(targets[i], updates[i], indices, addressing.indexed_dims(), along, (*combiners)[i]);
    }
  } else {
    targets = ir::scatter(targets, updates, indices, addressing.indexed_dims(), along, merge);
  }
  for (Handle& target : targets) target = reshape(target, call[0].shape());
  return targets;
}

constexpr Rule kIndexingRules[] = {
    {"gather", gather, 2},
    {"dynamic_gather", gather, 3},
    {"scatter", scatter, at_least(3), 1},
};

}  // namespace

std::span<const Rule> indexing_rules() { return kIndexingRules; }

}  // namespace lazuli::stablehlo
