// Ops that count elements by their values. Where a count is a size of the result, it is evaluated at the
// call.
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/building.h"

namespace lazuli {

using namespace lazy;

namespace {

int64_t evaluated_size(const char* op, const Tensor& size) {
  if (is_tracing()) {
    fail(
        "%s: the result's size depends on the data, which a traced function cannot read; use where() instead",
        op);
  }
  return size.item<int64_t>();
}

// For each element of a flat mask, how many before it are true.
Handle places_of(const Handle& mask) {
  return ir::scan(ir::convert(mask, position_dtype(mask.shape()[0])), 0, Combiner::kAdd) - 1;
}

// The elements of a vector where a mask is true. The others go to a spare place, since dropping them would
// take a branch that mispredicts.
Handle build_compress(const Inputs& in) {
  const Handle& mask = in.operands[1];
  const ir::Dim count = recorded_shape(in)[0];
  const Handle places = places_of(mask);
  const Handle spare = in.builder.size_as(count, places.dtype());
  const Handle filled = ir::scatter(in.builder.full(0, {in.dtype, {count + 1}}), in.operands[0],
                                    {ir::select(mask, places, spare)}, {0}, {-1});
  return ir::slice(filled, {0}, {count});
}

// The operands are three vectors: x, the mask and the source.
Handle build_masked_scatter(const Inputs& in) {
  const Handle& mask = in.operands[1];
  const Handle places = places_of(mask);
  const Handle available = in.builder.size_as(in.operands[2].shape()[0], kInt64);
  const Handle checked = fail_if_any(in, places, ir::ge(ir::convert(places, kInt64), available),
                                     "the source has fewer elements than the mask selects");
  // The padding gives an empty source something to read.
  return ir::select(mask, ir::gather(ir::pad(in.operands[2], 0, {0}, {1}), {checked}, {0}, {-1}),
                    in.operands[0]);
}

// For each element of the result, which input it repeats. The size is the result's.
Handle build_repeat_sources(const Inputs& in) {
  const Handle& repeats = in.operands[0];
  const Handle ends = ir::scan(repeats, 0, Combiner::kAdd);
  const DType dtype = position_dtype(repeats.shape()[0]);
  const Handle steps =
      ir::scatter(in.builder.full(0, {dtype, recorded_shape(in)}),
                  in.builder.full(1, {dtype, repeats.shape()}), {ends}, {0}, {-1}, Combiner::kAdd);
  const Handle wrong_total =
      ir::ne(ir::reduce(repeats, {0}, Combiner::kAdd), in.builder.size_as(in.sizes[0], kInt64));
  const Handle sources = ir::convert(ir::scan(steps, 0, Combiner::kAdd), kInt64);
  return fail_if_any(in, sources, ir::reduce(ir::lt(repeats, 0), {0}, Combiner::kOr) | wrong_total,
                     "the repeats must not be negative, and must add up to the output size");
}

constexpr Recipe kCompress{.name = "compress", .build = build_compress};
constexpr Recipe kMaskedScatter = checking("masked_scatter", build_masked_scatter);
constexpr Recipe kRepeatSources = checking("repeat_interleave", build_repeat_sources);
constexpr Recipe kBins = checking("bincount", build_range_check);

// Takes vectors. Long ones go a piece at a time, since a piece needs a temporary of its own length.
Tensor compressed(const char* op, const Tensor& x, const Tensor& mask) {
  constexpr int64_t kLongestPiece = int64_t{1} << 24;
  if (surely_less(kLongestPiece, x.sym_numel()) && !is_tracing()) {
    std::vector<Tensor> pieces;
    for (int64_t start = 0; start < x.numel(); start += kLongestPiece) {
      const auto piece = [&](const Tensor& whole) { return whole.slice(0, start, start + kLongestPiece); };
      eval({pieces.emplace_back(compressed(op, piece(x), piece(mask)))});
    }
    return cat(pieces);
  }
  const Tensor total = mask.sum();
  // Stored in order, the mask is quick to read again, whatever view it came from.
  if (!is_tracing()) eval({mask, total});
  const Size count = evaluated_size(op, total);
  return record(kCompress, x.dtype(), count, {.operands = {x, mask}, .sizes = {count}});
}

// The count follows from the sizes, so nothing is evaluated.
Tensor triangle_indices(const char* op, int64_t rows, int64_t columns, int64_t offset, bool is_lower) {
  check_shape(op, {rows, columns});
  offset = std::clamp(offset, -rows, columns);
  // Row r has r + lead elements on the left of the cut. Some rows have none, some a part, and the rest all.
  const int64_t lead = offset + is_lower;
  const int64_t empty_rows = std::clamp<int64_t>(-lead, 0, rows);
  const int64_t cut_rows = std::clamp<int64_t>(columns - lead, 0, rows) - empty_rows;
  const int64_t below = cut_rows * (empty_rows + lead) + cut_rows * (cut_rows - 1) / 2 +
                        (rows - empty_rows - cut_rows) * columns;
  const Size count = is_lower ? below : rows * columns - below;
  const Tensor all = ones({rows, columns}, kBool);
  const Tensor mask = (is_lower ? all.tril(offset) : all.triu(offset)).flatten();
  const Tensor places =
      record(kCompress, kInt64, count, {.operands = {arange(rows * columns), mask}, .sizes = {count}});
  const int64_t width = std::max<int64_t>(columns, 1);
  return stack({places.div(width, "trunc"), places.fmod(width)});
}

Handle build_finite_bound(const Inputs& in) {
  const Handle& x = in.operands[0];
  return fail_if_any(in, x, is_nan(x) | is_infinite(x), "the range must be finite");
}

constexpr Recipe kFiniteBound = checking("histc", build_finite_bound);

}  // namespace

Tensor Tensor::masked_select(const Tensor& mask) const {
  require_mask("masked_select", mask);
  const std::vector<Tensor> both = broadcast_tensors({*this, mask});
  return compressed("masked_select", both[0].flatten(), both[1].flatten());
}

std::vector<Tensor> Tensor::nonzero_numpy() const {
  Tensor rest =
      compressed("nonzero", arange(sym_numel(), position_dtype(sym_numel().index())), to(kBool).flatten());
  std::vector<Tensor> coordinates(std::max<int64_t>(dim(), 1));
  for (int64_t d = dim() - 1; d > 0; --d) {
    const int64_t length = std::max<int64_t>(size(d), 1);
    coordinates[d] = rest.fmod(length).to(kInt64);
    rest = rest.div(length, "trunc");
  }
  coordinates[0] = rest.to(kInt64);
  return coordinates;
}

Tensor Tensor::nonzero() const { return stack(nonzero_numpy(), 1).narrow(1, 0, dim()); }
Tensor Tensor::argwhere() const { return nonzero(); }

Tensor Tensor::masked_scatter(const Tensor& mask, const Tensor& source) const {
  require_mask("masked_scatter", mask);
  require_same_dtype("masked_scatter", *this, source);
  const std::vector<Tensor> both = broadcast_tensors({*this, mask});
  const Tensor flat = record(kMaskedScatter, dtype(), both[0].sym_numel(),
                             {.operands = {both[0].flatten(), both[1].flatten(), source.flatten()}});
  return flat.view(both[0].sym_sizes());
}

Tensor Tensor::repeat_interleave(const Tensor& repeats, std::optional<int64_t> dim,
                                 std::optional<Size> output_size) const {
  const char* const op = kRepeatSources.name;
  require_index(op, repeats);
  require_rank(op, "the repeats", repeats, 0, 1);
  const Tensor x = dim && this->dim() > 0 ? *this : flatten();
  const int64_t along = wrap_dim(op, dim.value_or(0), x.dim());
  if (repeats.sym_numel() != 1) require_shape(op, "the repeats", repeats, x.sym_size(along));
  const Tensor counts = repeats.to(kInt64).expand({x.sym_size(along)});
  const Size total = output_size ? *output_size : evaluated_size(op, counts.sum());
  check_shape(op, total);
  return x.index_select(along,
                        record(kRepeatSources, kInt64, total, {.operands = {counts}, .sizes = {total}}));
}

TensorTriple unique_consecutive(const Tensor& x, bool /*return_inverse*/, bool /*return_counts*/) {
  const Tensor flat = x.flatten();
  const Tensor starts = (flat != flat.roll(1)) | (arange(flat.sym_numel()) == 0);
  const Tensor values = compressed("unique_consecutive", flat, starts);
  const Tensor inverse = starts.cumsum(0) - 1;
  return {values, inverse.view_as(x), zeros_like(values, kInt64).index_add(0, inverse, ones_like(inverse))};
}

TensorTriple _unique2(const Tensor& x, bool /*sorted*/, bool /*return_inverse*/, bool /*return_counts*/) {
  const auto [rising, order] = x.flatten().sort();
  const auto [values, runs, counts] = unique_consecutive(rising);
  return {values, runs.scatter(0, order, runs).view_as(x), counts};
}

Tensor tril_indices(int64_t rows, int64_t columns, int64_t offset) {
  return triangle_indices("tril_indices", rows, columns, offset, /*is_lower=*/true);
}

Tensor triu_indices(int64_t rows, int64_t columns, int64_t offset) {
  return triangle_indices("triu_indices", rows, columns, offset, /*is_lower=*/false);
}

Tensor Tensor::bincount(const OptionalTensor& weights, int64_t minlength) const {
  require_rank("bincount", "the input", *this, 1);
  if (!is_integer(dtype())) fail("bincount: it takes integers, but got %s", type_string(*this));
  check_shape("bincount", minlength);
  const int64_t greatest = sym_numel() == 0 ? -1 : evaluated_size("bincount", max());
  const Size length = std::max(minlength, std::min(greatest, ir::kMaxExtent) + 1);
  const Tensor bins = record(kBins, kInt64, sym_sizes(), {.operands = {to(kInt64)}, .sizes = {length}});
  if (!is_given(weights)) return zeros(length, kInt64).index_add(0, bins, ones_like(bins));
  require_shape("bincount", "the weights", *weights, sym_sizes());
  const DType result = weights->dtype() == kFloat32 ? kFloat32 : kFloat64;
  return zeros(length, result).index_add(0, bins, weights->to(result));
}

Tensor Tensor::histc(int64_t bins, Scalar low, Scalar high) const {
  require_float("histc", *this);
  if (bins < 1 || !(low.to_double() <= high.to_double())) {
    fail("histc: %d bins from %s to %s make no histogram", bins, low.to_string(), high.to_string());
  }
  const Tensor x = flatten().to(math_dtype(dtype()));
  const bool spans_data = low.to_double() == high.to_double() && sym_numel() != 0;
  const auto finite = [&](const Tensor& bound) {
    return record(kFiniteBound, x.dtype(), {}, {.operands = {bound}});
  };
  const Tensor first = finite(spans_data ? x.min() : x.new_full({}, low));
  const Tensor last = finite(spans_data ? x.max() : x.new_full({}, high));
  const Tensor place = ((x - first) * bins / (last - first)).to(kInt64).clamp(0, bins - 1);
  const Tensor bin = lazuli::where(first == last, bins / 2, place);
  return zeros(bins, kInt64).index_add(0, bin, ((x >= first) & (x <= last)).to(kInt64)).to(dtype());
}

}  // namespace lazuli
