// Reading images at positions between their pixels. A grid holds x before y, each from -1 to 1.
#include "lazuli/compiler/lazy/compiled.h"
#include "lazuli/compiler/lazy/functional_options.h"
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/spatial.h"

namespace lazuli {

using namespace lazy;

namespace {

// The attributes of the recipe.
struct Sampling {
  bool is_nearest;
  GridPadding outside;
  bool aligns_corners;
};

// A position in pixels, along a dim of `size` of them.
Handle pixel_position(const Handle& unit, const Handle& size, const Sampling& sampling) {
  const Handle span = sampling.aligns_corners ? size - 1 : size;
  Handle from_edge = (unit + 1) * 0.5 * span;
  if (sampling.outside == kReflection) {
    const Handle within_period = ir::abs(from_edge) % ir::maximum(2 * span, 1);
    from_edge = span - ir::abs(within_period - span);
  }
  const Handle position = sampling.aligns_corners ? from_edge : from_edge - 0.5;
  return sampling.outside == kZeros ? position : clamp_to_constants(position, 0, size - 1);
}

// One of the pixels around each position, in the dims that have been looked at so far.
struct Corner {
  Handles indices;
  Handle weight;
  Handle is_inside;
};

Handle build_grid_sample(const Inputs& in) {
  const Sampling sampling{in.attributes[0] != 0, static_cast<GridPadding>(in.attributes[1]),
                          in.attributes[2] != 0};
  const Handle x = widened(in.operands[0]);
  const Handle grid = widened(in.operands[1]);
  const int64_t last = x.rank() - 1;
  ir::Shape plane(grid.shape().begin(), grid.shape().end() - 1);
  plane.insert(plane.begin() + 1, 1);
  ir::Shape shape = plane;
  shape[1] = x.shape()[1];

  std::vector<Corner> corners = {{{}, in.builder.scalar(1, x.dtype()), in.builder.scalar(true, kBool)}};
  for (int64_t dim = 2; dim <= last; ++dim) {
    const Handle size = in.builder.size_as(x.shape()[dim], x.dtype());
    const Handle position =
        pixel_position(ir::reshape(ir::slice_in_dim(grid, last, last - dim, 1), plane), size, sampling);
    const auto moved = [&](Corner corner, const Handle& pixel, const ir::Operand& share) {
      corner.indices.push_back(ir::broadcast_to(ir::convert(pixel, position_dtype(x.shape()[dim])), shape));
      return Corner{corner.indices, corner.weight * share,
                    corner.is_inside & ir::ge(pixel, 0) & ir::lt(pixel, size)};
    };
    const Handle before = ir::floor(position);
    for (const Corner& corner : std::exchange(corners, {})) {
      if (sampling.is_nearest) {
        corners.push_back(moved(corner, ir::round_even(position), 1));
      } else {
        corners.push_back(moved(corner, before, 1 - (position - before)));
        corners.push_back(moved(corner, before + 1, position - before));
      }
    }
  }

  Ints along = {0, 1};
  along.resize(x.rank(), -1);
  Handle sum = in.builder.scalar(0, x.dtype());
  for (const auto& [indices, weight, is_inside] : corners)
    sum = sum + ir::select(is_inside, ir::gather(x, indices, dim_range(2, last + 1), along), 0) * weight;
  return ir::convert(sum, in.dtype);
}

constexpr Recipe kGridSample{.name = "grid_sample", .build = build_grid_sample, .weight = 60};

}  // namespace

Tensor grid_sampler(const Tensor& x, const Tensor& grid, int64_t interpolation, int64_t padding,
                    bool align_corners) {
  const char* op = kGridSample.name;
  require_float(op, x);
  require_same_dtype(op, x, grid);
  require_rank(op, "the input", x, 4, 5);
  if (grid.dim() != x.dim() || grid.sym_size(0) != x.sym_size(0) || grid.sym_size(-1) != x.dim() - 2) {
    fail("%s: the grid %s must have the rank and batch of the input %s, and end in %d coordinates", op,
         type_string(grid), type_string(x), x.dim() - 2);
  }
  if (interpolation < 0 || interpolation > 1) fail("%s: the mode must be bilinear (0) or nearest (1)", op);
  if (padding < 0 || padding > 2) fail("%s: the padding must be zeros (0), border (1) or reflection (2)", op);
  Sizes shape = x.sym_sizes().copy();
  for (int64_t dim = 2; dim < x.dim(); ++dim) {
    if (!require_less_equal(op, 1, shape[dim])) fail("%s: dim %d of %s is empty", op, dim, type_string(x));
    shape[dim] = grid.sym_size(dim - 1);
  }
  return record(kGridSample, x.dtype(), shape,
                {.operands = {x, grid}, .attributes = {interpolation, padding, align_corners}});
}

Tensor affine_grid_generator(const Tensor& theta, SizeList size, bool align_corners) {
  const char* const op = "affine_grid";
  require_float(op, theta);
  const int64_t rank = std::ssize(size) - 2;
  if (rank != 2 && rank != 3) fail("%s: the size %s must have 4 or 5 dims", op, size.to_string());
  require_shape(op, "theta", theta, {size[0], rank, rank + 1});
  check_shape(op, size);
  Tensor maps = theta.to(math_dtype(theta.dtype()));
  while (maps.dim() < rank + 3) maps = maps.unsqueeze(1);
  Tensor grid = maps.select(-1, rank);
  for (int64_t back = 1; back <= rank; ++back) {
    const Size count = size[size.size() - back];
    const Tensor offsets = arange(count, maps.dtype()) * 2 - size_tensor(count - 1);
    const Tensor unit = offsets / size_tensor(align_corners ? max(count - 1, Size(1)) : count);
    grid = grid + along_dim(unit, -back - 1) * maps.select(-1, back - 1);
  }
  return grid.to(theta.dtype());
}

}  // namespace lazuli
