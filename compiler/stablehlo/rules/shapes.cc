// Constants and views, with sizes from attributes or, in the dynamic forms, from operands.
#include <algorithm>

#include "lazuli/compiler/stablehlo/rule.h"

namespace lazuli::stablehlo {
namespace {

using ir::Shape;

// From the operand that follows the static form's own, if there is one.
Shape output_shape(Call& call, int64_t operand) {
  if (call.size() == operand) return call.result_shape();
  return call.sizes_in(call[operand], std::ssize(call.result_type().sizes));
}

Results constant(Call& call) {
  const std::optional<Array>& literal = attribute_or_empty(call.op().attributes, "value").literal;
  if (!literal) return invalid("its value must be a dense tensor");
  return Handles{broadcast_to(call.builder().constant(*literal), call.result_shape())};
}

Results iota(Call& call) {
  const ir::Type type{call.result_type().dtype, output_shape(call, 0)};
  return Handles{call.builder().iota(type, call.integer("iota_dimension"))};
}

Results get_dimension_size(Call& call) {
  LAZULI_ASSIGN_OR_RETURN(const int64_t dim, call.dim("dimension", call[0]));
  const ir::Dim& size = call[0].shape()[dim];
  if (size.is_constant()) return Handles{call.builder().scalar(size.constant(), kInt32)};
  return Handles{convert(call.builder().size(size), kInt32)};
}

Results set_dimension_size(Call& call) {
  LAZULI_ASSIGN_OR_RETURN(const int64_t dim, call.dim("dimension", call[0]));
  return Handles{slice_in_dim(call[0], dim, 0, call.sizes_in(call[1], 1)[0])};
}

Results broadcast(Call& call) {
  const Shape shape = concatenated(to_shape(call.integers("broadcast_sizes")), call[0].shape());
  return Handles{broadcast_to(call[0], shape)};
}

Results broadcast_in_dim(Call& call) {
  const Shape shape = output_shape(call, 1);
  const Ints dims = call.integers("broadcast_dimensions", call[0].rank());
  Shape kept = call[0].shape();
  for (size_t d = 0; d < dims.size(); ++d) {
    if (kept[d] != 1 && dims[d] >= 0 && dims[d] < std::ssize(shape)) kept[d] = shape[dims[d]];
  }
  return Handles{ir::broadcast_in_dim(call.translator().conform(call[0], kept), shape, dims)};
}

Results reshape(Call& call) { return Handles{ir::reshape(call[0], output_shape(call, 1))}; }
Results transpose(Call& call) { return Handles{ir::transpose(call[0], call.integers("permutation"))}; }
Results reverse(Call& call) { return Handles{ir::reverse(call[0], call.integers("dimensions"))}; }
Results concatenate(Call& call) {
  return Handles{ir::concatenate(call.operands(), call.integer("dimension"))};
}

Results pad(Call& call) {
  const int64_t rank = call[0].rank();
  return Handles{ir::pad(call[0], call[1], to_shape(call.integers("edge_padding_low", rank)),
                         to_shape(call.integers("edge_padding_high", rank)),
                         call.integers("interior_padding", rank))};
}

Results dynamic_pad(Call& call) {
  const int64_t rank = call[0].rank();
  return Handles{ir::pad(call[0], call[1], call.sizes_in(call[2], rank), call.sizes_in(call[3], rank),
                         call.constants_in(call[4], rank))};
}

Results strided_slice(const Handle& x, const Shape& starts, Shape lengths, const Ints& strides) {
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (strides[d] < 1) return invalid("the strides %s must be positive", ir::list_text(strides));
    lengths[d] = ceil_div(lengths[d], strides[d]);
  }
  return Handles{ir::slice(x, starts, lengths, strides)};
}

Shape differences(Shape limits, const Shape& starts) {
  for (size_t d = 0; d < limits.size(); ++d) limits[d] -= starts[d];
  return limits;
}

Results slice(Call& call) {
  const int64_t rank = call[0].rank();
  const Shape starts = to_shape(call.integers("start_indices", rank));
  return strided_slice(call[0], starts, differences(to_shape(call.integers("limit_indices", rank)), starts),
                       call.integers("strides", rank));
}

// The starts may depend on data, as long as the lengths do not.
Results real_dynamic_slice(Call& call) {
  const int64_t rank = call[0].rank();
  const std::optional<Shape> starts = call.translator().evaluator().elements(call[1].value());
  const std::optional<Shape> limits = call.translator().evaluator().elements(call[2].value());
  if (!starts || !limits || call[1].shape() != Shape{rank} || call[2].shape() != Shape{rank}) {
    return invalid("the starts %s and limits %s must each hold %d integers", call[1].type(), call[2].type(),
                   rank);
  }
  const Shape lengths = differences(*limits, *starts);
  const Ints strides = call.constants_in(call[3], rank);
  if (!std::ranges::all_of(lengths, SizeEvaluator::is_known))
    return invalid("the slice's size depends on data");
  if (std::ranges::all_of(*starts, SizeEvaluator::is_known))
    return strided_slice(call[0], *starts, lengths, strides);
  Handles scalars;
  for (int64_t d = 0; d < rank; ++d) scalars.push_back(ir::reshape(slice_in_dim(call[1], 0, d, 1), {}));
  return strided_slice(ir::dynamic_slice(call[0], scalars, lengths), Shape(rank, 0), lengths, strides);
}

Results dynamic_slice(Call& call) {
  return Handles{
      ir::dynamic_slice(call[0], call.range(1, call.size() - 1), to_shape(call.integers("slice_sizes")))};
}

Results dynamic_update_slice(Call& call) {
  return Handles{ir::dynamic_update_slice(call[0], call[1], call.range(2, call.size() - 2))};
}

constexpr Rule kShapesRules[] = {
    {"constant", constant, 0},
    {"chlo.constant", constant, 0},
    {"iota", iota, 0},
    {"dynamic_iota", iota, 1},
    {"get_dimension_size", get_dimension_size, 1},
    {"set_dimension_size", set_dimension_size, 2},
    {"broadcast", broadcast, 1},
    {"broadcast_in_dim", broadcast_in_dim, 1},
    {"dynamic_broadcast_in_dim", broadcast_in_dim, 2},
    {"reshape", reshape, 1},
    {"dynamic_reshape", reshape, 2},
    {"transpose", transpose, 1},
    {"reverse", reverse, 1},
    {"concatenate", concatenate, at_least(1)},
    {"pad", pad, 2},
    {"dynamic_pad", dynamic_pad, 5},
    {"slice", slice, 1},
    {"real_dynamic_slice", real_dynamic_slice, 4},
    {"dynamic_slice", dynamic_slice, at_least(1)},
    {"dynamic_update_slice", dynamic_update_slice, at_least(2)},
};

}  // namespace

std::span<const Rule> shape_rules() { return kShapesRules; }

}  // namespace lazuli::stablehlo
