// Pooling to a given size. The recipes' attributes are the sizes of the result's last dims.
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/spatial.h"
#include "lazuli/ir/slicing.h"

namespace lazuli {

using namespace lazy;

namespace {

// Splits a dim into `count` windows that cover it as evenly as they can. They may overlap.
class AdaptiveWindows {
 public:
  AdaptiveWindows(const Handle& x, int64_t dim, int64_t count) : dim_(dim), shape_(x.shape()) {
    const ir::Dim size = std::exchange(shape_[dim], count);
    const std::optional<ir::Dim> even_length = exact_quotient(size, count);
    shape_.insert(shape_.begin() + dim + 1, even_length.value_or(floor_div(size, count) + 2));
    if (even_length) return;
    ir::Builder& builder = x.builder();
    const ir::Type type{kInt64, {count, shape_[dim + 1]}};
    const Handle scaled = builder.iota(type, 0) * builder.size(size);
    const Handle ends = (scaled + builder.size(size + count - 1)) / count;
    const Handle positions = scaled / count + builder.iota(type, 1);
    is_real_ = ir::lt(positions, ends);
    positions_ = ir::minimum(positions, ends - 1);
  }

  // x with the dims (window, element) in place of the dim. Short windows repeat their last element.
  Handle split(const Handle& x) const {
    return positions_.valid() ? ir::torch_index_select(x, positions_, dim_) : ir::reshape(x, shape_);
  }

  Handle mean(const Handle& x) const {
    if (!is_real_.valid()) return sum(split(x)) / x.builder().size_as(shape_[dim_ + 1], x.dtype());
    const Handle sums =
        sum(ir::select(ir::broadcast_in_dim(is_real_, shape_, {dim_, dim_ + 1}), split(x), 0));
    const Handle lengths = ir::reduce(ir::convert(is_real_, x.dtype()), {1}, Combiner::kAdd);
    return sums / ir::broadcast_in_dim(lengths, sums.shape(), {dim_});
  }

 private:
  Handle sum(const Handle& windows) const { return ir::reduce(windows, {dim_ + 1}, Combiner::kAdd); }

  int64_t dim_;
  ir::Shape shape_;  // Once split.
  // These two are invalid if the windows tile the dim.
  Handle positions_;
  Handle is_real_;
};

int64_t first_pooled_dim(const Inputs& in) { return in.operands[0].rank() - std::ssize(in.attributes); }

Handle build_adaptive_means(const Inputs& in) {
  Handle means = widened(in.operands[0]);
  for (int64_t dim = first_pooled_dim(in); const int64_t count : in.attributes) {
    if (means.valid()) means = AdaptiveWindows(means, dim++, count).mean(means);
  }
  return ir::convert(means, in.dtype);
}

// Within one channel. The last dim goes first, so that the first of a tie in row-major order wins.
Handle build_adaptive_max_positions(const Inputs& in) {
  Handle values = in.operands[0];
  const int64_t first = first_pooled_dim(in);
  const ir::Shape plane(values.shape().begin() + first, values.shape().end());
  Handle positions = ir::broadcast_to(ir::flat_positions(in.builder, {kInt64, plane}), values.shape());
  for (int64_t dim = values.rank() - 1; dim >= first && values.valid(); --dim) {
    const AdaptiveWindows windows(values, dim, in.attributes[dim - first]);
    const Handle candidates = windows.split(values);
    const Handles best = ir::arg_reduce(candidates, dim + 1, Combiner::kArgMax);
    const Handle place = with_kept_dims(best[1], candidates, {dim + 1});
    values = best[0];
    positions = ir::reshape(ir::torch_gather(windows.split(positions), place, dim + 1), values.shape());
  }
  return positions;
}

constexpr Recipe kAdaptiveMeans{.name = "adaptive_avg_pool", .build = build_adaptive_means};
constexpr Recipe kAdaptiveMaxPositions{.name = "adaptive_max_pool", .build = build_adaptive_max_positions};

Ints adaptive_sizes(const Spatial& spatial, const Tensor& x, IntArrayRef output_size) {
  require_images(spatial, x);
  require_float(spatial.op, x);
  return per_dim(spatial.op, "the output size", output_size, spatial.rank, 1);
}

Tensor pooled_to(const Recipe& recipe, DType dtype, const Tensor& x, const Ints& sizes) {
  for (int64_t dim = -std::ssize(sizes); dim < 0; ++dim) {
    if (!require_less_equal(recipe.name, 1, x.sym_size(dim)))
      fail("%s: dim %d of %s is empty", recipe.name, dim, type_string(x));
  }
  Sizes shape = x.sym_sizes().copy();
  std::ranges::copy(sizes, shape.end() - std::ssize(sizes));
  check_shape(recipe.name, shape);
  return record(recipe, dtype, shape, {.operands = {x}, .attributes = sizes});
}

}  // namespace

Tensor AdaptiveAvgPool::operator()(const Tensor& x, IntArrayRef output_size) const {
  const Ints sizes = adaptive_sizes(*this, x, output_size);
  if (std::ranges::count(sizes, 1) == rank) return x.mean(dim_range(-rank, 0), /*keepdim=*/true);
  return pooled_to(kAdaptiveMeans, x.dtype(), x, sizes);
}

TensorPair AdaptiveMaxPool::operator()(const Tensor& x, IntArrayRef output_size) const {
  const Tensor positions = pooled_to(kAdaptiveMaxPositions, kInt64, x, adaptive_sizes(*this, x, output_size));
  return {x.flatten(-rank).gather(-1, positions.flatten(-rank)).view(positions.sym_sizes()), positions};
}

}  // namespace lazuli
