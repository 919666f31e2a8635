// Sorting, selecting by order, and searching.
#include "lazuli/ir/library/sorting.h"

#include <cmath>

#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/reducing.h"
#include "lazuli/ir/slicing.h"

namespace lazuli {

using namespace lazy;

namespace {

// The first elements in sorted order, and their positions. The attributes are the dim and whether the order
// falls; the size is their count.
Handles build_first(const Inputs& in) {
  const Handle& x = in.operands[0];
  if (x.rank() == 0) return {x, in.builder.scalar(0, kInt64)};
  const int64_t dim = in.attributes[0];
  const Handle order =
      ir::first_positions({.values = x, .descending = in.attributes[1] != 0}, dim, in.sizes[0]);
  return {ir::torch_gather(x, order, dim), ir::convert(order, kInt64)};
}

// The attribute is the dim, and the size is k.
Handle build_kth(const Inputs& in) {
  return ir::convert(ir::kth_position(in.operands[0], in.attributes[0], in.sizes[0]), kInt64);
}

// The attributes are the dtype to compare in and the side.
Handle build_searchsorted(const Inputs& in) {
  const auto dtype = static_cast<DType>(in.attributes[0]);
  const Handle counts = ir::searchsorted(ir::convert(in.operands[0], dtype),
                                         ir::convert(in.operands[1], dtype), in.attributes[1] != 0);
  return ir::convert(counts, in.dtype);
}

constexpr Recipe kSort{.name = "sort", .build_several = build_first};
constexpr Recipe kKth{.name = "kthvalue", .build = build_kth};
constexpr Recipe kSearchsorted{.name = "searchsorted", .build = build_searchsorted};

void require_count(const char* op, const Tensor& x, Size count, int64_t dim) {
  if (!require_less_equal(op, 0, count) || !require_less_equal(op, count, extent(x, dim))) {
    fail("%s: k is %s, but dim %d of %s has %s elements", op, count.to_string(), dim, type_string(x),
         extent(x, dim).to_string());
  }
}

TensorPair first_in_order(const char* op, const Tensor& x, Size count, int64_t dim, bool descending) {
  dim = wrap_dim(op, dim, x.dim());
  require_count(op, x, count, dim);
  const std::vector<Tensor> results =
      record_several(kSort, {.operands = {x}, .attributes = {dim, descending}, .sizes = {count}});
  return {results[0], results[1]};
}

TensorPair elements_at(const Tensor& x, int64_t dim, const Tensor& position, bool keepdim) {
  const Tensor value = x.gather(dim, position);
  if (keepdim || x.dim() == 0) return {value, position.clone()};
  return {value.squeeze(dim), position.squeeze(dim).clone()};
}

// Along a dim that stays, with size 1.
Tensor position_of_kth(const char* op, const Tensor& x, Size k, int64_t dim) {
  require_elements(op, x, dim_set(op, dim, x.dim()));
  if (surely_less(k, 1)) fail("%s: k counts from 1, but is %s", op, k.to_string());
  dim = wrap_dim(op, dim, x.dim());
  require_count(op, x, k, dim);
  if (x.dim() == 0) return zeros({}, kInt64);
  Sizes shape = x.sym_sizes().copy();
  shape[dim] = 1;
  return record(kKth, kInt64, shape, {.operands = {x}, .attributes = {dim}, .sizes = {k}});
}

}  // namespace

TensorPair Tensor::sort(int64_t dim, bool descending) const {
  return first_in_order("sort", *this, extent(*this, wrap_dim("sort", dim, this->dim())), dim, descending);
}

TensorPair Tensor::sort(std::optional<bool> /*stable*/, int64_t dim, bool descending) const {
  return sort(dim, descending);
}

Tensor Tensor::argsort(int64_t dim, bool descending) const { return std::get<1>(sort(dim, descending)); }
Tensor Tensor::argsort(bool /*stable*/, int64_t dim, bool descending) const {
  return argsort(dim, descending);
}

TensorPair Tensor::topk(Size k, int64_t dim, bool largest, bool /*sorted*/) const {
  return first_in_order("topk", *this, k, dim, largest);
}

TensorPair Tensor::kthvalue(Size k, int64_t dim, bool keepdim) const {
  return elements_at(*this, dim, position_of_kth("kthvalue", *this, k, dim), keepdim);
}

TensorPair Tensor::median(int64_t dim, bool keepdim) const {
  const Size count = extent(*this, wrap_dim("median", dim, this->dim()));
  const Tensor middle = position_of_kth("median", *this, floor_div(count + 1, 2), dim);
  if (!is_floating_point()) return elements_at(*this, dim, middle, keepdim);
  // A NaN is the median of its row, and argmax finds the first.
  const Tensor has_nan = isnan().any(dim, /*keepdim=*/true);
  return elements_at(*this, dim, lazuli::where(has_nan, argmax(dim, /*keepdim=*/true), middle), keepdim);
}

Tensor Tensor::median() const {
  return sym_numel() == 0 && is_floating_point() ? new_full({}, kNan) : std::get<0>(flatten().median(0));
}

Tensor Tensor::quantile(double q, std::optional<int64_t> dim, bool keepdim) const {
  require_float("quantile", *this);
  require_elements("quantile", *this, kAllDims);
  if (!(q >= 0 && q <= 1)) fail("quantile: q must lie in [0, 1], but is %g", q);
  if (!dim || this->dim() == 0) return flatten().quantile(q, 0).view(Sizes(keepdim ? this->dim() : 0, 1));
  const int64_t count = constant_size("quantile", sym_size(wrap_dim("quantile", *dim, this->dim())));
  const Tensor sorted = std::get<0>(sort(*dim));
  const double place = q * static_cast<double>(count - 1);
  const auto at = [&](double position) { return sorted.narrow(*dim, static_cast<int64_t>(position), 1); };
  const Tensor between = at(place).lerp(at(std::ceil(place)), place - std::floor(place));
  const Tensor result = between.masked_fill(at(-1).isnan(), kNan);
  return keepdim ? result : result.squeeze(*dim);
}

Tensor Tensor::searchsorted(TensorOrScalar values, bool out_int32, bool right,
                            std::optional<std::string_view> side) const {
  require_rank("searchsorted", "the sorted tensor", *this, 1, ir::kMaxRank);
  const SizeList shape = values.sizes();
  const SizeList rows(sym_sizes().data(), dim() - 1);
  if (dim() > 1 && (std::ssize(shape) != dim() || SizeList(shape.data(), rows.size()) != rows)) {
    fail("searchsorted: %s and the values %s must agree in all dims but the last", type_string(*this),
         shape.to_string());
  }
  if (side) {
    const bool says_right = choose("searchsorted", "the side", *side, {"left", "right"}) == 1;
    if (right && !says_right) fail("searchsorted: the side is \"left\", but right is true");
    right = says_right;
  }
  const DType dtype = common_dtype("searchsorted", {*this, values});
  return record(kSearchsorted, out_int32 ? kInt32 : kInt64, shape,
                {.operands = {*this, values}, .attributes = {static_cast<int64_t>(dtype), right}});
}

Tensor Tensor::bucketize(const Tensor& boundaries, bool out_int32, bool right) const {
  require_rank("bucketize", "the boundaries", boundaries, 1);
  return boundaries.searchsorted(*this, out_int32, right);
}

}  // namespace lazuli
