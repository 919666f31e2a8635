// Reading and writing along one dim at positions that a tensor holds.
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/layers.h"
#include "lazuli/compiler/lazy/ops/building.h"
#include "lazuli/ir/interpreter/arithmetic.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/slicing.h"

namespace lazuli {

using namespace lazy;

namespace {

// In every recipe here the operands are x, the index and perhaps a source, and the first attribute is the
// dim.
Handle checked_along(const Inputs& in, bool wraps = false) {
  return checked_index(in.name, in.operands[1], at_least_1d(in.operands[0]).shape()[in.attributes[0]], wraps);
}

Handle build_gather(const Inputs& in) {
  const Handle index = at_least_1d(checked_along(in));
  return ir::reshape(ir::torch_gather(at_least_1d(in.operands[0]), index, in.attributes[0]),
                     in.operands[1].shape());
}

Handle build_index_select(const Inputs& in) {
  const Handle& x = in.operands[0];
  const Handle index = at_least_1d(checked_along(in));
  const Handle rows = ir::torch_index_select(at_least_1d(x), index, in.attributes[0]);
  return x.rank() == 0 ? ir::reshape(rows, {}) : rows;
}

Handle build_take(const Inputs& in) {
  const ir::Dim count = in.operands[0].type().element_count();
  return ir::torch_index_select(ir::reshape(in.operands[0], {count}),
                                checked_index(in.name, in.operands[1], count, /*wraps=*/true), 0);
}

constexpr Recipe kGather = checking("gather", build_gather);
constexpr Recipe kIndexSelect = checking("index_select", build_index_select);
constexpr Recipe kEmbedding = checking("embedding", build_index_select);
constexpr Recipe kTake = checking("take", build_take);

// In the order of kReduceNames.
enum class Merge : uint8_t { kSum, kProd, kMean, kAmax, kAmin, kAssign };
constexpr std::string_view kReduceNames[] = {"sum", "prod", "mean", "amax", "amin"};
constexpr Combiner kCombiners[] = {Combiner::kAdd, Combiner::kMul, Combiner::kAdd,
                                   Combiner::kMax, Combiner::kMin, Combiner::kAssign};

// Integers round down, as in libtorch. The count is positive.
Handle mean_from_sum(const Handle& sum, const Handle& count) {
  const Handle divisor = ir::convert(count, float_or_int64(sum.dtype()));
  if (is_float(sum.dtype())) return sum / divisor;
  const Handle wide = ir::convert(sum, kInt64);
  return ir::convert(wide / divisor - ir::convert(ir::lt(wide % divisor, 0), kInt64), sum.dtype());
}

// Merges `updates` into the first operand. The index broadcasts to them. The attributes are the dim, the
// merge, and whether the old values take part.
Handle merge_at(const Inputs& in, const Handle& index, const Handle& updates) {
  const Handle target = at_least_1d(in.operands[0]);
  const int64_t dim = in.attributes[0];
  const auto merge = static_cast<Merge>(in.attributes[1]);
  const bool include_self = in.attributes[2] != 0;
  Ints along = dim_range(0, target.rank());
  along[dim] = -1;
  const Combiner combiner = kCombiners[static_cast<int>(merge)];
  const Handle spread = ir::broadcast_to(index, updates.shape());
  if (include_self && merge != Merge::kMean) {
    return ir::reshape(ir::scatter(target, updates, {spread}, {dim}, along, combiner),
                       in.operands[0].shape());
  }
  if (!spread.valid()) return spread;

  // Where whole slices share an index, so do their counts.
  ir::Shape count_shape = target.shape();
  for (int64_t d = 0; d < target.rank(); ++d) {
    if (d != dim && index.shape()[d] == 1 && updates.shape()[d] == count_shape[d]) count_shape[d] = 1;
  }
  const DType count_dtype = position_dtype(index.shape()[dim] + 1);
  const Handle counts =
      ir::scatter(in.builder.full(include_self, {count_dtype, count_shape}),
                  in.builder.full(1, {count_dtype, index.shape()}), {index}, {dim}, along, Combiner::kAdd);
  const Handle start =
      include_self ? target : in.builder.full(ir::identity_of(combiner, target.dtype()), target.type());
  Handle merged = ir::scatter(start, updates, {spread}, {dim}, along, combiner);
  if (merge == Merge::kMean) merged = mean_from_sum(merged, ir::maximum(counts, 1));
  return ir::reshape(ir::select(ir::gt(counts, 0), merged, target), in.operands[0].shape());
}

// The index has a position for each update. A source of rank 0 serves them all.
Handle build_element_scatter(const Inputs& in) {
  const ir::Shape shape = at_least_1d(in.operands[1]).shape();
  const Handle& source = in.operands[2];
  const Handle updates = source.rank() == 0 ? ir::broadcast_to(source, shape)
                                            : ir::slice(source, ir::Shape(shape.size(), 0), shape);
  return merge_at(in, at_least_1d(checked_along(in)), updates);
}

// The index has a position for each slice of updates.
template <bool kWraps>
Handle build_slice_scatter(const Inputs& in) {
  const int64_t dim = in.attributes[0];
  ir::Shape shape = at_least_1d(in.operands[0]).shape();
  shape[dim] = in.operands[1].type().element_count();
  ir::Shape index_shape(shape.size(), 1);
  index_shape[dim] = shape[dim];
  return merge_at(in, ir::reshape(checked_along(in, kWraps), index_shape),
                  ir::broadcast_to(ir::convert(in.operands[2], in.dtype), shape));
}

constexpr Recipe kScatter = checking("scatter", build_element_scatter);
constexpr Recipe kScatterAdd = checking("scatter_add", build_element_scatter);
constexpr Recipe kScatterReduce = checking("scatter_reduce", build_element_scatter);
constexpr Recipe kIndexAdd = checking("index_add", build_slice_scatter<false>);
constexpr Recipe kIndexReduce = checking("index_reduce", build_slice_scatter<false>);
constexpr Recipe kIndexCopy = checking("index_copy", build_slice_scatter<false>);
constexpr Recipe kIndexFill = checking("index_fill", build_slice_scatter<true>);

constexpr int64_t kNoDim = -1;

// The index has the rank of `other`, and is no larger in any dim but `free_dim`.
void require_within(const char* op, const Tensor& index, const Tensor& other, int64_t free_dim) {
  const int64_t rank = std::max<int64_t>(index.dim(), 1);
  if (rank != std::max<int64_t>(other.dim(), 1)) {
    fail("%s: the index %s must have the rank of %s", op, type_string(index), type_string(other));
  }
  for (int64_t d = 0; d < rank; ++d) {
    if (d != free_dim && !require_less_equal(op, extent(index, d), extent(other, d))) {
      fail("%s: the index %s is larger than %s in dim %d", op, type_string(index), type_string(other), d);
    }
  }
}

void require_readable(const char* op, const Tensor& x, Size size, const Tensor& index) {
  if (size == 0 && index.sym_numel() != 0) {
    fail("%s: the index %s points into an empty dim of %s", op, type_string(index), type_string(x));
  }
}

void require_index_vector(const char* op, const Tensor& index) {
  require_index(op, index);
  require_rank(op, "the index", index, 0, 1);
}

Tensor record_merge(const Recipe& recipe, const Tensor& x, int64_t dim, const Tensor& index,
                    const Operand& source, Merge merge, bool include_self) {
  return record(
      recipe, x.dtype(), x.sym_sizes(),
      {.operands = {x, index, source}, .attributes = {dim, static_cast<int64_t>(merge), include_self}});
}

Tensor merge_elements(const Recipe& recipe, const Tensor& x, int64_t dim, const Tensor& index, Operand source,
                      Merge merge, bool include_self = true) {
  const char* op = recipe.name;
  dim = wrap_dim(op, dim, x.dim());
  if (source.tensor() != nullptr) require_same_dtype(op, x, *source.tensor());
  if (index.sym_numel() == 0) return x.clone();
  require_index(op, index);
  require_within(op, index, x, dim);
  if (source.tensor() != nullptr) {
    require_within(op, index, *source.tensor(), kNoDim);
  } else {
    source = fitted(op, source.scalar(), x.dtype());
  }
  return record_merge(recipe, x, dim, index, source, merge, include_self);
}

Tensor merge_slices(const Recipe& recipe, const Tensor& x, int64_t dim, const Tensor& index,
                    const Tensor& source, Merge merge, bool include_self = true) {
  const char* op = recipe.name;
  dim = wrap_dim(op, dim, x.dim());
  require_index_vector(op, index);
  require_same_dtype(op, x, source);
  const bool is_one_element =
      x.dim() <= 1 && source.dim() <= 1 && source.sym_numel() == 1 && index.sym_numel() == 1;
  if (!is_one_element) {
    require_shape(op, "the source", source,
                  x.dim() == 0 ? index.sym_sizes().copy() : resized(x.sym_sizes(), dim, index.sym_numel()));
  }
  return record_merge(recipe, x, dim, index, source, merge, include_self);
}

Merge merge_named(const char* op, std::string_view name) {
  return static_cast<Merge>(choose(op, "the reduction", name, kReduceNames));
}

}  // namespace

Tensor Tensor::gather(int64_t dim, const Tensor& index) const {
  dim = wrap_dim("gather", dim, this->dim());
  if (index.sym_numel() == 0) return new_zeros(index.sym_sizes());
  require_index("gather", index);
  require_within("gather", index, *this, dim);
  require_readable("gather", *this, extent(*this, dim), index);
  return record(kGather, dtype(), index.sym_sizes(), {.operands = {*this, index}, .attributes = {dim}});
}

Tensor Tensor::index_select(int64_t dim, const Tensor& index) const {
  dim = wrap_dim("index_select", dim, this->dim());
  require_index_vector("index_select", index);
  require_readable("index_select", *this, extent(*this, dim), index);
  if (this->dim() == 0 && index.sym_numel() != 1) {
    fail("index_select: a tensor of rank 0 takes one index, but got %s", type_string(index));
  }
  return record(kIndexSelect, dtype(), resized(sym_sizes(), dim, index.sym_numel()),
                {.operands = {*this, index}, .attributes = {dim}});
}

Tensor embedding(const Tensor& weight, const Tensor& index, int64_t padding_idx) {
  require_rank("embedding", "the weight", weight, 2);
  require_index("embedding", index);
  require_readable("embedding", weight, weight.sym_size(0), index);
  if (index.dim() == 0) return embedding(weight, index.unsqueeze(0), padding_idx).squeeze(0);
  Sizes shape = index.sym_sizes().copy();
  shape.push_back(weight.sym_size(1));
  const Tensor rows =
      record(kEmbedding, weight.dtype(), shape, {.operands = {weight, index}, .attributes = {0}});
  if (padding_idx < 0 || !carries_gradient(rows)) return rows;
  return where(index.eq(padding_idx).unsqueeze(-1), rows.detach(), rows);
}

Tensor Tensor::take(const Tensor& index) const {
  require_index("take", index);
  require_readable("take", *this, sym_numel(), index);
  return record(kTake, dtype(), index.sym_sizes(), {.operands = {*this, index}});
}

Tensor Tensor::take_along_dim(const Tensor& index, std::optional<int64_t> dim) const {
  if (!dim) return flatten().gather(0, index.flatten());
  require_rank("take_along_dim", "the index", index, this->dim());
  const int64_t along = wrap_dim("take_along_dim", *dim, this->dim());
  Sizes shape = resized(sym_sizes(), along, 1);
  broadcast_into("take_along_dim", shape, index.sym_sizes());
  return expand(resized(shape, along, extent(*this, along))).gather(along, index.expand(shape));
}

Tensor Tensor::scatter(int64_t dim, const Tensor& index, TensorOrScalar source) const {
  return merge_elements(kScatter, *this, dim, index, source, Merge::kAssign);
}

Tensor Tensor::scatter(int64_t dim, const Tensor& index, TensorOrScalar source,
                       std::string_view reduce) const {
  const bool adds = choose("scatter", "the reduction", reduce, {"add", "multiply"}) == 0;
  return merge_elements(kScatter, *this, dim, index, source, adds ? Merge::kSum : Merge::kProd);
}

Tensor Tensor::scatter_add(int64_t dim, const Tensor& index, const Tensor& source) const {
  return merge_elements(kScatterAdd, *this, dim, index, source, Merge::kSum);
}

Tensor Tensor::scatter_reduce(int64_t dim, const Tensor& index, const Tensor& source, std::string_view reduce,
                              bool include_self) const {
  return merge_elements(kScatterReduce, *this, dim, index, source, merge_named("scatter_reduce", reduce),
                        include_self);
}

Tensor Tensor::index_add(int64_t dim, const Tensor& index, const Tensor& source) const {
  return merge_slices(kIndexAdd, *this, dim, index, source, Merge::kSum);
}

Tensor Tensor::index_add(int64_t dim, const Tensor& index, const Tensor& source, Scalar alpha) const {
  return index_add(dim, index, source * fitted("index_add", alpha, math_dtype(source.dtype())));
}

Tensor Tensor::index_reduce(int64_t dim, const Tensor& index, const Tensor& source, std::string_view reduce,
                            bool include_self) const {
  return merge_slices(kIndexReduce, *this, dim, index, source, merge_named("index_reduce", reduce),
                      include_self);
}

Tensor Tensor::index_copy(int64_t dim, const Tensor& index, const Tensor& source) const {
  return merge_slices(kIndexCopy, *this, dim, index, source, Merge::kAssign);
}

Tensor Tensor::index_fill(int64_t dim, const Tensor& index, TensorOrScalar value) const {
  require_index_vector("index_fill", index);
  return record_merge(kIndexFill, *this, wrap_dim("index_fill", dim, this->dim()), index,
                      fill_value("index_fill", value, dtype()), Merge::kAssign, /*include_self=*/true);
}

}  // namespace lazuli
