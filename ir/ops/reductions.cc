// The ops with a combiner, and the products.
#include <algorithm>

#include "lazuli/ir/format.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/ops/nesting.h"

namespace lazuli::ir {
namespace {

// Adds a node whose custom combiner merges elements of `data`. The combiner's attributes follow `attributes`.
Handles add_with_combiner(Op op, const Handles& data, const Handles& other_operands,
                          std::vector<Attribute> attributes, CombineFunction combine, Site site) {
  if (data.empty()) return {};
  Builder& builder = data[0].builder();
  std::vector<Type> scalars = types_of(concatenated(data, data));
  for (Type& type : scalars) type.shape.clear();
  const auto split_and_combine = [&](const Handles& arguments) {
    const auto middle = arguments.begin() + std::ssize(data);
    return combine(Handles(arguments.begin(), middle), Handles(middle, arguments.end()));
  };
  const Builder::Trace trace = builder.trace(scalars, split_and_combine, site);
  if (const Handles captures = captures_of(builder, {&trace, 1}); !captures.empty()) {
    builder.fail(in_op(op, invalid("a combiner may use no value from outside but constants; it uses %s",
                                   captures[0].type())),
                 site);
  }
  attributes.emplace_back(Combiner::kCustom);
  attributes.emplace_back(Bodies{close_trace(builder, trace, {}, site)});
  return builder.add_multiple(op, concatenated(data, other_operands), std::move(attributes), std::ssize(data),
                              site);
}

// The dims before the last two.
Shape batch_shape(const Handle& x) { return Shape(x.shape().begin(), x.shape().end() - 2); }

Handle with_batch(const Handle& x, Shape batch, Site site) {
  batch.insert(batch.end(), x.shape().end() - 2, x.shape().end());
  return broadcast_to(x, std::move(batch), site);
}

}  // namespace

Handle scatter(const Handle& target, const Handle& updates, const Handles& indices, Ints dims, Ints along,
               Combiner combiner, Site site) {
  return target.builder().add(Op::kScatter, concatenated({target, updates}, indices),
                              {std::move(dims), std::move(along), combiner, Bodies()}, site);
}

Handles scatter(const Handles& targets, const Handles& updates, const Handles& indices, Ints dims, Ints along,
                CombineFunction combine, Site site) {
  return add_with_combiner(Op::kScatter, targets, concatenated(updates, indices),
                           {std::move(dims), std::move(along)}, combine, site);
}

Handle reduce(const Handle& x, Ints dims, Combiner combiner, Site site) {
  return x.builder().add(Op::kReduce, {x}, {sorted(std::move(dims)), combiner, Bodies()}, site);
}

Handles reduce_custom(const Handles& xs, const Handles& initial, Ints dims, CombineFunction combine,
                      Site site) {
  return add_with_combiner(Op::kReduce, xs, initial, {sorted(std::move(dims))}, combine, site);
}

Handles arg_reduce(const Handle& x, int64_t dim, Combiner combiner, DType position_dtype, Site site) {
  Builder& builder = x.builder();
  if (dim < 0 || dim >= x.rank())
    builder.fail(invalid("%s: %s has no dim %d", name_of(combiner), x.type(), dim), site);
  const Handle positions = builder.iota({position_dtype, x.shape()}, dim, site);
  return builder.add_multiple(Op::kReduce, {x, positions}, {Ints{dim}, combiner, Bodies()}, 2, site);
}

Handle argmax(const Handle& x, int64_t dim, DType position_dtype, Site site) {
  return arg_reduce(x, dim, Combiner::kArgMax, position_dtype, site)[1];
}

Handle argmin(const Handle& x, int64_t dim, DType position_dtype, Site site) {
  return arg_reduce(x, dim, Combiner::kArgMin, position_dtype, site)[1];
}

Handle scan(const Handle& x, int64_t dim, Combiner combiner, Site site) {
  return x.builder().add(Op::kScan, {x}, {dim, combiner, Bodies()}, site);
}

Handles scan(const Handles& xs, int64_t dim, CombineFunction combine, Site site) {
  return add_with_combiner(Op::kScan, xs, {}, {dim}, combine, site);
}

Handle dot(const Handle& a, const Handle& b, DotDims dims, Site site) {
  return a.builder().add(Op::kDot, {a, b},
                         {std::move(dims.lhs_batch), std::move(dims.rhs_batch), std::move(dims.lhs_contract),
                          std::move(dims.rhs_contract)},
                         site);
}

Handle matmul(const Handle& a, const Handle& b, Site site) {
  if (a.rank() == 0 || b.rank() == 0) {
    return a.builder().fail(invalid("matmul: %s and %s must each have a dim", a.type(), b.type()), site);
  }
  if (a.rank() == 1 || b.rank() <= 2) {
    return dot(a, b, {{}, {}, {a.rank() - 1}, {std::max<int64_t>(b.rank() - 2, 0)}}, site);
  }
  const absl::StatusOr<Shape> batch = broadcast_shapes(batch_shape(a), batch_shape(b));
  if (!batch.ok())
    return a.builder().fail(invalid("matmul: of %s and %s, %s", a.type(), b.type(), batch.status().message()),
                            site);
  const int64_t batch_rank = std::ssize(*batch);
  const Ints batch_dims = dim_range(0, batch_rank);
  return dot(with_batch(a, *batch, site), with_batch(b, *batch, site),
             {batch_dims, batch_dims, {batch_rank + 1}, {batch_rank}}, site);
}

Handle sort_positions(const Handle& keys, Dim count, Site site) {
  return keys.builder().add(Op::kSort, {keys}, {std::move(count)}, site);
}

}  // namespace lazuli::ir
