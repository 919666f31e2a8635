// JAX writes most slicing, such as x.at[1:-1].set(y) or x[i], as a gather or scatter.
#include <algorithm>

#include "lazuli/compiler/passes/rules/rules.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/literal.h"

namespace lazuli::passes {

using namespace ir;

namespace {

// How one coordinate of a gather's or scatter's operand follows from a position p in the indices: it is the
// index, plus p[along] unless that is -1.
struct Coordinate {
  Affine index;                  // 0 if the dim has no index, or if it is `scalar`.
  std::optional<Handle> scalar;  // A run-time index that is the same at every position.
  int64_t along = -1;
  Dim run = 1;  // The size of dim `along`.

  Ints strides() const {
    Ints sum = index.strides;
    if (along != -1 && run != 1) ++sum[along];
    return sum;
  }
};

std::optional<std::vector<Coordinate>> regular_coordinates(const Match& match) {
  const Node& node = match.node();
  const Ints& dims = node.ints(Attr::kDims);
  const std::span<const Value> indices = node.operands().last(dims.size());
  const Shape& positions = indices[0].shape();
  if (!surely_less_equal(1, product(positions))) return std::nullopt;

  std::vector<Coordinate> coordinates;
  for (const int64_t along : node.ints(Attr::kAlong)) {
    const Affine zero{0, positions, Ints(positions.size(), 0)};
    coordinates.push_back({.index = zero, .along = along, .run = along == -1 ? 1 : positions[along]});
  }
  for (size_t j = 0; j < dims.size(); ++j) {
    Coordinate& coordinate = coordinates[dims[j]];
    const Value source = before_expand(indices[j]);
    if (const Affine* form = match.facts().affine(indices[j])) {
      coordinate.index = *form;
    } else if (source.type().element_count() == 1) {
      coordinate.scalar = reshape(match.handle(source), {});
    } else {
      return std::nullopt;
    }
  }
  return coordinates;
}

bool stays_inside(const Coordinate& coordinate, const Dim& size) {
  const Affine& index = coordinate.index;
  if (index.low() == 0 && index.high() == 0) return true;  // Shape inference has required that the run fits.
  return index.low() >= 0 && surely_less_equal(index.high() + coordinate.run, size);
}

// A strided window of the operand.
struct Window {
  Shape starts;
  Shape shape;
  Ints steps;
  Ints reversed;
  Ints follows;  // For each dim whose size is not 1, the dim of the positions that it runs along.
};

// Nothing if a coordinate depends on two dims of the positions, or two on the same one.
std::optional<Window> as_window(const std::vector<Coordinate>& coordinates, const Shape& positions) {
  Window window;
  for (const Coordinate& coordinate : coordinates) {
    const Ints strides = coordinate.strides();
    const auto moves = [](int64_t stride) { return stride != 0; };
    if (std::ranges::count_if(strides, moves) > 1) return std::nullopt;
    const int64_t dim = std::ranges::find_if(strides, moves) - strides.begin();
    Index start = coordinate.index.base;
    Dim size = 1;
    int64_t step = 1;
    if (dim < std::ssize(strides)) {
      if (contains(window.follows, dim)) return std::nullopt;
      window.follows.push_back(dim);
      size = positions[dim];
      step = strides[dim];
    }
    if (step < 0) {
      window.reversed.push_back(std::ssize(window.shape));
      start += (size - 1) * step;
    }
    window.starts.push_back(start);
    window.shape.push_back(size);
    window.steps.push_back(std::abs(step));
  }
  return window;
}

bool has_scalar(const std::vector<Coordinate>& coordinates) {
  return std::ranges::any_of(coordinates, [](const Coordinate& each) { return each.scalar.has_value(); });
}

// Cuts x down to the run that each run-time scalar selects. The dynamic slice clamps as the gather does.
Handle slice_at_scalars(const Handle& x, const std::vector<Coordinate>& coordinates) {
  if (!has_scalar(coordinates)) return x;
  Handles starts;
  Shape shape = x.shape();
  for (size_t d = 0; d < coordinates.size(); ++d) {
    starts.push_back(coordinates[d].scalar.value_or(x.builder().scalar(0, kInt64)));
    if (coordinates[d].scalar) shape[d] = coordinates[d].run;
  }
  return dynamic_slice(x, starts, shape);
}

// For diagonals and overlapping windows.
Handles strided_view(const Handle& x, const std::vector<Coordinate>& coordinates, const Shape& positions) {
  const Shape row_major = row_major_strides(x.shape());
  Shape strides(positions.size(), 0);
  Index offset = 0;
  for (size_t d = 0; d < coordinates.size(); ++d) {
    offset += row_major[d] * coordinates[d].index.base;
    const Ints steps = coordinates[d].strides();
    for (size_t k = 0; k < steps.size(); ++k) {
      if (steps[k] < 0) return {};
      strides[k] += row_major[d] * steps[k];
    }
  }
  return {as_strided(x, positions, strides, offset)};
}

// The updates of a scatter, laid out as the window that they cover.
Handle arrange_updates(const Handle& updates, const Window& window) {
  Ints order = window.follows;
  for (int64_t d = 0; d < updates.rank(); ++d) {
    if (updates.shape()[d] == 1) order.push_back(d);
  }
  return reverse(reshape(transpose(updates, order), window.shape), window.reversed);
}

Handle combine(const Node& scatter, const Handle& old, const Handle& updates) {
  return scatter.combiner() == Combiner::kAssign ? updates
                                                 : elementwise(op_of(scatter.combiner()), {old, updates});
}

// A dynamic update clamps where a scatter drops, so an index outside the target writes the old values back.
Handles update_at_scalars(const Match& match, const std::vector<Coordinate>& coordinates,
                          const Window& window) {
  const Handle target = match.operand(0);
  Builder& builder = match.builder();
  Handles starts;
  Handle is_inside = builder.scalar(true, kBool);
  for (size_t d = 0; d < coordinates.size(); ++d) {
    if (window.steps[d] != 1) return {};
    const std::optional<Handle>& scalar = coordinates[d].scalar;
    starts.push_back(scalar.value_or(builder.size(window.starts[d])));
    if (!scalar) continue;
    // A longer run could be dropped in part.
    if (coordinates[d].run != 1) return {};
    const Handle index = convert(*scalar, kInt64);
    is_inside = is_inside & ge(index, 0) & lt(index, builder.size(target.shape()[d]));
  }
  const Handle old = dynamic_slice(target, starts, window.shape);
  const Handle combined = combine(match.node(), old, arrange_updates(match.operand(1), window));
  return {dynamic_update_slice(target, select(is_inside, combined, old), starts)};
}

// The dim along which an index is 0, 1, 2 and so on, whatever the other coordinates; or -1.
int64_t counted_dim(const Affine* index) {
  if (index == nullptr || index->base != 0) return -1;
  const Ints& strides = index->strides;
  const auto unit = std::ranges::find(strides, 1);
  const bool others_are_zero = std::ranges::count(strides, 0) + 1 == std::ssize(strides);
  return unit != strides.end() && others_are_zero ? unit - strides.begin() : -1;
}

// The clamped start of a window that can move by `room`, if that is known.
std::optional<Index> known_start(const Match& match, const Value& start, const Index& room) {
  if (room == 0 && !match.facts().can_fail(start)) return 0;
  if (const std::optional<Scalar> constant = uniform_constant(start)) {
    return min(std::clamp<int64_t>(saturated_int(*constant), 0, kMaxExtent), room);
  }
  const std::optional<Dim> size = size_value(start);
  return size ? std::optional(clamp(*size, 0, room)) : std::nullopt;
}

}  // namespace

Handles fix_window_starts(const Match& match) {
  const bool updates = match.op() == Op::kDynamicUpdateSlice;
  if (!updates && match.op() != Op::kDynamicSlice) return {};
  const Handle x = match.operand(0);
  const Shape& window = updates ? match.node().operand(1).shape() : match.type().shape;
  const std::span<const Value> operands = match.node().operands().last(x.rank());
  Shape starts;
  for (int64_t d = 0; d < x.rank(); ++d) {
    const std::optional<Index> start = known_start(match, operands[d], x.shape()[d] - window[d]);
    if (!start) return {};
    starts.push_back(*start);
  }
  return {updates ? write_slice(x, match.operand(1), starts) : slice(x, starts, window)};
}

Handles slice_regular_gather(const Match& match) {
  if (match.op() != Op::kGather) return {};
  std::optional<std::vector<Coordinate>> coordinates = regular_coordinates(match);
  if (!coordinates) return {};
  for (size_t d = 0; d < coordinates->size(); ++d) {
    Coordinate& coordinate = (*coordinates)[d];
    const Dim& size = match.node().operand(0).shape()[d];
    Affine& index = coordinate.index;
    if (const Index room = size - coordinate.run; room.is_constant() && index.low() == index.high()) {
      index.base = std::clamp<int64_t>(index.base, 0, room.constant());
    }
    if (!stays_inside(coordinate, size)) return {};
  }

  const Handle x = slice_at_scalars(match.operand(0), *coordinates);
  const Shape& positions = match.type().shape;
  const std::optional<Window> window = as_window(*coordinates, positions);
  if (!window) return strided_view(x, *coordinates, positions);
  const Handle part = reverse(slice(x, window->starts, window->shape, window->steps), window->reversed);
  return {broadcast_in_dim(reshape(part, without_unit_dims(window->shape)), positions, window->follows)};
}

Handles slice_regular_scatter(const Match& match) {
  if (match.op() != Op::kScatter || match.node().combiner() == Combiner::kCustom) return {};
  const Handle target = match.operand(0);
  const Handle updates = match.operand(1);
  if (updates.shape() != match.node().operands().back().shape()) return {};
  const std::optional<std::vector<Coordinate>> coordinates = regular_coordinates(match);
  if (!coordinates || !surely_less_equal(1, target.type().element_count())) return {};
  if (!std::ranges::equal(*coordinates, target.shape(), stays_inside)) return {};
  const std::optional<Window> window = as_window(*coordinates, updates.shape());
  // Along a dim of the updates that no coordinate follows, they would land on the same element.
  if (!window || window->follows.size() != without_unit_dims(updates.shape()).size()) return {};

  if (has_scalar(*coordinates)) return update_at_scalars(match, *coordinates, *window);
  const Handle old = slice(target, window->starts, window->shape, window->steps);
  const Handle combined = combine(match.node(), old, arrange_updates(updates, *window));
  return {write_slice(target, combined, window->starts, window->steps)};
}

Handles scatter_along_iota(const Match& match) {
  if (match.op() != Op::kScatter || match.node().combiner() == Combiner::kCustom) return {};
  const Node& node = match.node();
  Ints dims = node.ints(Attr::kDims);
  Ints along = node.ints(Attr::kAlong);
  if (dims.size() < 2) return {};
  Handles indices;
  for (const Value& index : node.operands().last(dims.size())) indices.push_back(match.handle(index));
  for (int64_t j = 0; j < std::ssize(dims); ++j) {
    const int64_t counted = counted_dim(match.facts().affine(node.operand(2 + j)));
    if (counted == -1 || along[dims[j]] != -1 || contains(along, counted)) continue;
    if (!surely_less_equal(indices[j].shape()[counted], node.operand(0).shape()[dims[j]])) continue;
    along[dims[j]] = counted;
    dims.erase(dims.begin() + j);
    indices.erase(indices.begin() + j);
    return {scatter(match.operand(0), match.operand(1), indices, dims, along, node.combiner())};
  }
  return {};
}

}  // namespace lazuli::passes
