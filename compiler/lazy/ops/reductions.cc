// Sums, products, extremes and their positions.
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/reducing.h"

namespace lazuli {
namespace lazy {

Tensor record_reduction(const Recipe& recipe, DType dtype, ArrayRef<Operand> operands, DimSet dims,
                        bool keepdim) {
  const SizeList sizes = operands[0].sizes();
  Sizes shape;
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (!contains(dims, d)) {
      shape.push_back(sizes[d]);
    } else if (keepdim) {
      shape.push_back(1);
    }
  }
  return record(recipe, dtype, shape, {.operands = operands, .attributes = {dims, keepdim}});
}

void require_elements(const char* op, const Tensor& x, DimSet dims) {
  const SizeList sizes = x.sym_sizes();
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (contains(dims, d) && !require_less_equal(op, 1, sizes[d])) {
      fail("%s: dim %d of %s is empty, so there is no element to choose", op, d, type_string(x));
    }
  }
}

Handle finish_reduction(const Inputs& in, const Handle& result) {
  const Handle& x = in.operands[0];
  ir::Shape shape;
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (!contains(in.attributes[0], d)) {
      shape.push_back(x.shape()[d]);
    } else if (in.attributes[1] != 0) {
      shape.push_back(1);
    }
  }
  return ir::convert(ir::reshape(result, std::move(shape)), in.dtype);
}

}  // namespace lazy

using namespace lazy;

namespace {

Handle reduce_to_result(const Inputs& in, const Handle& x, Combiner combiner) {
  const Ints dims = reduced_dims(in);
  return finish_reduction(in, dims.empty() ? x : ir::reduce(x, dims, combiner));
}

template <Combiner kCombiner>
Handle build_reduction(const Inputs& in) {
  return reduce_to_result(in, ir::convert(in.operands[0], in.dtype), kCombiner);
}

template <Combiner kCombiner>
Handle build_logical(const Inputs& in) {
  return reduce_to_result(in, ir::convert(in.operands[0], kBool), kCombiner);
}

// A count of bools that fits in i32 is summed in those narrower lanes.
Handle build_sum(const Inputs& in) {
  const Handle& x = in.operands[0];
  const bool counts = x.dtype() == kBool && in.dtype == kInt64;
  const DType dtype = counts ? position_dtype(count_along(x, reduced_dims(in))) : in.dtype;
  return reduce_to_result(in, ir::convert(x, dtype), Combiner::kAdd);
}

Handle build_mean(const Inputs& in) {
  return finish_reduction(in,
                          mean_keeping(ir::convert(in.operands[0], math_dtype(in.dtype)), reduced_dims(in)));
}

// Over all dims, the position is the row-major one.
template <Combiner kCombiner>
Handle build_position(const Inputs& in) {
  const Handle& x = in.operands[0];
  const Ints dims = reduced_dims(in);
  const Handle rows = dims.size() == 1 ? x : ir::reshape(x, {x.type().element_count()});
  const int64_t dim = dims.size() == 1 ? dims[0] : 0;
  return finish_reduction(in, ir::arg_reduce(rows, dim, kCombiner, position_dtype(count_along(x, dims)))[1]);
}

// The gradient goes to the position that comes with the value, and is not split between ties.
template <Combiner kCombiner, Combiner kPosition>
Handle build_chosen_value(const Inputs& in) {
  const Handle& x = in.operands[0];
  const Ints dims = reduced_dims(in);
  if (dims.empty()) return x;
  const auto chosen = [&] {
    return ir::arg_reduce(x, dims[0], kPosition, position_dtype(count_along(x, dims)))[0];
  };
  return finish_reduction(in, ir::with_gradient_of(ir::reduce(x, dims, kCombiner), chosen));
}

constexpr Recipe kSumRecipe{.name = "sum", .build = build_sum};
constexpr Recipe kMeanRecipe{.name = "mean", .build = build_mean};
constexpr Recipe kProd{.name = "prod", .build = build_reduction<Combiner::kMul>};
constexpr Recipe kAmax{.name = "amax", .build = build_reduction<Combiner::kMax>};
constexpr Recipe kAmin{.name = "amin", .build = build_reduction<Combiner::kMin>};
constexpr Recipe kMaxAlong{.name = "max", .build = build_chosen_value<Combiner::kMax, Combiner::kArgMax>};
constexpr Recipe kMinAlong{.name = "min", .build = build_chosen_value<Combiner::kMin, Combiner::kArgMin>};
constexpr Recipe kAny{.name = "any", .build = build_logical<Combiner::kOr>};
constexpr Recipe kAll{.name = "all", .build = build_logical<Combiner::kAnd>};
constexpr Recipe kArgmax{.name = "argmax", .build = build_position<Combiner::kArgMax>};
constexpr Recipe kArgmin{.name = "argmin", .build = build_position<Combiner::kArgMin>};

Tensor extreme(const char* op, const Recipe& recipe, DType dtype, const Tensor& x, IntArrayRef dims,
               bool keepdim) {
  const DimSet set = dims_or_all(op, x, dims);
  require_elements(op, x, set);
  return record_reduction(recipe, dtype, {x}, set, keepdim);
}

IntArrayRef as_list(const std::optional<int64_t>& dim) { return dim ? IntArrayRef(*dim) : IntArrayRef(); }

// As in libtorch, u8 stays u8.
Tensor logical(const Recipe& recipe, const Tensor& x, DimSet dims, bool keepdim) {
  return record_reduction(recipe, x.dtype() == kUInt8 ? kUInt8 : kBool, {x}, dims, keepdim);
}

}  // namespace

Tensor Tensor::sum(std::optional<DType> dtype) const { return sum({}, false, dtype); }

Tensor Tensor::sum(DimList dims, bool keepdim, std::optional<DType> dtype) const {
  return record_reduction(kSumRecipe, dtype.value_or(float_or_int64(scalar_type())), {*this},
                          dims_or_all("sum", *this, dims), keepdim);
}

Tensor Tensor::mean(std::optional<DType> dtype) const { return mean({}, false, dtype); }

Tensor Tensor::mean(DimList dims, bool keepdim, std::optional<DType> dtype) const {
  const DType result = dtype.value_or(scalar_type());
  if (!is_float(result))
    fail("mean: the mean of %s would be %s; pass a float dtype", type_string(*this), name_of(result));
  return record_reduction(kMeanRecipe, result, {*this}, dims_or_all("mean", *this, dims), keepdim);
}

Tensor Tensor::nansum(DimList dims, bool keepdim) const { return masked_fill(isnan(), 0).sum(dims, keepdim); }

Tensor Tensor::nanmean(DimList dims, bool keepdim) const {
  require_float("nanmean", *this);
  return nansum(dims, keepdim) / eq(*this).sum(dims, keepdim);
}

Tensor Tensor::prod(std::optional<DType> dtype) const {
  return record_reduction(kProd, dtype.value_or(float_or_int64(scalar_type())), {*this}, kAllDims, false);
}

Tensor Tensor::prod(int64_t dim, bool keepdim, std::optional<DType> dtype) const {
  return record_reduction(kProd, dtype.value_or(float_or_int64(scalar_type())), {*this},
                          dims_or_all("prod", *this, dim), keepdim);
}

Tensor Tensor::amax(DimList dims, bool keepdim) const {
  return extreme("amax", kAmax, dtype(), *this, dims, keepdim);
}
Tensor Tensor::amin(DimList dims, bool keepdim) const {
  return extreme("amin", kAmin, dtype(), *this, dims, keepdim);
}
Tensor Tensor::max() const { return extreme("max", kAmax, dtype(), *this, {}, false); }
Tensor Tensor::min() const { return extreme("min", kAmin, dtype(), *this, {}, false); }

TensorPair Tensor::aminmax(std::optional<int64_t> dim, bool keepdim) const {
  return {amin(as_list(dim), keepdim), amax(as_list(dim), keepdim)};
}

// The values and the positions are two ops, so that the one that nobody reads costs nothing.
TensorPair Tensor::max(int64_t dim, bool keepdim) const {
  return {extreme("max", kMaxAlong, dtype(), *this, dim, keepdim), argmax(dim, keepdim)};
}

TensorPair Tensor::min(int64_t dim, bool keepdim) const {
  return {extreme("min", kMinAlong, dtype(), *this, dim, keepdim), argmin(dim, keepdim)};
}

Tensor Tensor::argmax(std::optional<int64_t> dim, bool keepdim) const {
  return extreme("argmax", kArgmax, kInt64, *this, as_list(dim), keepdim);
}

Tensor Tensor::argmin(std::optional<int64_t> dim, bool keepdim) const {
  return extreme("argmin", kArgmin, kInt64, *this, as_list(dim), keepdim);
}

Tensor Tensor::any() const { return logical(kAny, *this, kAllDims, false); }
Tensor Tensor::all() const { return logical(kAll, *this, kAllDims, false); }
Tensor Tensor::any(DimList dims, bool keepdim) const {
  return logical(kAny, *this, dim_set("any", dims, dim()), keepdim);
}
Tensor Tensor::all(DimList dims, bool keepdim) const {
  return logical(kAll, *this, dim_set("all", dims, dim()), keepdim);
}

Tensor Tensor::sum_to_size(SizeList shape) const {
  if (!broadcasts_to(shape, sym_sizes())) {
    fail("sum_to_size: the shape %s does not broadcast to %s", shape.to_string(), type_string(*this));
  }
  const int64_t added = dim() - std::ssize(shape);
  DimSet dims = 0;
  for (int64_t d = 0; d < dim(); ++d) {
    if (d < added || shape[d - added] == 1) dims |= dim_bit(d);
  }
  return record_reduction(kSumRecipe, float_or_int64(dtype()), {*this}, dims, /*keepdim=*/false).view(shape);
}

Tensor Tensor::count_nonzero(DimList dims) const { return to(kBool).sum(dims); }

}  // namespace lazuli
