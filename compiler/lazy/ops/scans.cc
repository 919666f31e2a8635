// Running reductions along one dim, and their inverse, diff.
#include "lazuli/compiler/lazy/functions.h"
#include "lazuli/compiler/lazy/ops/building.h"

namespace lazuli {

using namespace lazy;

namespace {

Handle scan_input(const Inputs& in) { return at_least_1d(widened(ir::convert(in.operands[0], in.dtype))); }

Handle scan_result(const Inputs& in, const Handle& scanned, DType dtype) {
  return ir::reshape(ir::convert(scanned, dtype), in.operands[0].shape());
}

template <Combiner kCombiner>
Handle build_scan(const Inputs& in) {
  return scan_result(in, ir::scan(scan_input(in), in.attributes[0], kCombiner), in.dtype);
}

Handle build_logcumsumexp(const Inputs& in) {
  const auto combine = [](const Handles& sum, const Handles& next) {
    return Handles{log_add_exp(sum[0], next[0])};
  };
  return scan_result(in, ir::scan(Handles{scan_input(in)}, in.attributes[0], combine)[0], in.dtype);
}

// The last of a tie wins, and NaN beats all.
template <Combiner kCombiner>
Handle build_running_position(const Inputs& in) {
  const Handle x = widened(at_least_1d(in.operands[0]));
  const int64_t dim = in.attributes[0];
  const Handle wins = is_nan(x) | ir::eq(x, ir::scan(x, dim, kCombiner));
  const Handle winners = ir::select(wins, positions(in.builder, x.shape(), dim), 0);
  return scan_result(in, ir::scan(winners, dim, Combiner::kMax), kInt64);
}

constexpr Recipe kCumsum{.name = "cumsum", .build = build_scan<Combiner::kAdd>};
constexpr Recipe kCumprod{.name = "cumprod", .build = build_scan<Combiner::kMul>};
constexpr Recipe kCummax{.name = "cummax", .build = build_scan<Combiner::kMax>};
constexpr Recipe kCummin{.name = "cummin", .build = build_scan<Combiner::kMin>};
constexpr Recipe kCummaxPosition{.name = "cummax_position", .build = build_running_position<Combiner::kMax>};
constexpr Recipe kCumminPosition{.name = "cummin_position", .build = build_running_position<Combiner::kMin>};
constexpr Recipe kLogcumsumexp{.name = "logcumsumexp", .build = build_logcumsumexp};

Tensor scanned(const Recipe& recipe, DType dtype, const Tensor& x, int64_t dim) {
  return record(recipe, dtype, x.sym_sizes(),
                {.operands = {x}, .attributes = {wrap_dim(recipe.name, dim, x.dim())}});
}

}  // namespace

Tensor Tensor::cumsum(int64_t dim, std::optional<DType> dtype) const {
  return scanned(kCumsum, dtype.value_or(float_or_int64(scalar_type())), *this, dim);
}

Tensor Tensor::cumprod(int64_t dim, std::optional<DType> dtype) const {
  return scanned(kCumprod, dtype.value_or(float_or_int64(scalar_type())), *this, dim);
}

TensorPair Tensor::cummax(int64_t dim) const {
  return {scanned(kCummax, dtype(), *this, dim), scanned(kCummaxPosition, kInt64, *this, dim)};
}

TensorPair Tensor::cummin(int64_t dim) const {
  return {scanned(kCummin, dtype(), *this, dim), scanned(kCumminPosition, kInt64, *this, dim)};
}

Tensor Tensor::logcumsumexp(int64_t dim) const {
  require_float("logcumsumexp", *this);
  return scanned(kLogcumsumexp, dtype(), *this, dim);
}

Tensor Tensor::diff(int64_t n, int64_t dim, const OptionalTensor& prepend,
                    const OptionalTensor& append) const {
  require_rank("diff", "the input", *this, 1, ir::kMaxRank);
  if (n < 0) fail("diff: the order must not be negative, but is %d", n);
  if (n == 0) return clone();
  std::vector<Tensor> parts = {*this};
  if (is_given(prepend)) parts.insert(parts.begin(), *prepend);
  if (is_given(append)) parts.push_back(*append);
  Tensor x = cat(parts, dim);
  for (int64_t order = 0; order < n && x.sym_size(dim) != 0; ++order) {
    const Tensor later = x.slice(dim, 1);
    const Tensor earlier = x.slice(dim, 0, -1);
    x = x.dtype() == kBool ? later ^ earlier : later - earlier;
  }
  return x;
}

}  // namespace lazuli
