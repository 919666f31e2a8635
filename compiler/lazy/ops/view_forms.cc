// Further spellings of the basic views: for lists of dims, and in place.
#include "lazuli/compiler/lazy/core/storage.h"
#include "lazuli/compiler/lazy/core/trace.h"
#include "lazuli/compiler/lazy/ops/rules.h"

namespace lazuli {

using namespace lazy;

namespace {

void take_geometry(const char* op, const Tensor& x, const Tensor& view) {
  TensorState& state = TensorState::of(x);
  if (const Trace* trace = Trace::current(); trace != nullptr && !trace->is_local(*state.storage)) {
    fail("%s: inside %s, only a tensor that the function made can change its shape", op, trace->op());
  }
  state.geometry = TensorState::of(view).geometry;
  state.is_whole = TensorState::of(view).is_whole;
  note_new_geometry(state);
}

}  // namespace

const Tensor& Tensor::squeeze_() const {
  take_geometry("squeeze_", *this, squeeze());
  return *this;
}
const Tensor& Tensor::squeeze_(int64_t dim) const {
  take_geometry("squeeze_", *this, squeeze(dim));
  return *this;
}
const Tensor& Tensor::unsqueeze_(int64_t dim) const {
  take_geometry("unsqueeze_", *this, unsqueeze(dim));
  return *this;
}
const Tensor& Tensor::t_() const {
  take_geometry("t_", *this, t());
  return *this;
}

const Tensor& Tensor::transpose_(int64_t dim0, int64_t dim1) const {
  take_geometry("transpose_", *this, transpose(dim0, dim1));
  return *this;
}

Tensor Tensor::squeeze(IntArrayRef dims) const {
  const DimSet set = dim_set("squeeze", dims, dim());
  Tensor result = alias();
  for (int64_t d = dim() - 1; d >= 0; --d) {
    if (contains(set, d)) result = result.squeeze(d);
  }
  return result;
}

Tensor Tensor::movedim(IntArrayRef sources, IntArrayRef destinations) const {
  if (sources.size() != destinations.size()) {
    fail("movedim: there are %d sources but %d destinations", sources.size(), destinations.size());
  }
  const DimSet moved = dim_set("movedim", sources, dim());
  const DimSet taken = dim_set("movedim", destinations, dim());
  if (dim() == 0) return alias();
  Ints order(dim());
  for (size_t i = 0; i < sources.size(); ++i) order[wrap_dim("movedim", destinations[i], dim())] = sources[i];
  // The other dims keep their order.
  for (int64_t source = 0, destination = 0; source < dim(); ++source) {
    if (contains(moved, source)) continue;
    while (contains(taken, destination)) ++destination;
    order[destination++] = source;
  }
  return permute(order);
}

Tensor Tensor::moveaxis(IntArrayRef sources, IntArrayRef destinations) const {
  return movedim(sources, destinations);
}
std::vector<Tensor> Tensor::split(SizeList sizes, int64_t dim) const { return split_with_sizes(sizes, dim); }
Tensor Tensor::swapdims(int64_t dim0, int64_t dim1) const { return transpose(dim0, dim1); }
Tensor Tensor::swapaxes(int64_t dim0, int64_t dim1) const { return transpose(dim0, dim1); }

Tensor Tensor::to(TensorOptions options, bool /*non_blocking*/, bool copy) const {
  const Tensor converted = to(options);
  return copy && converted.is_same(*this) ? clone() : converted;
}

Tensor Tensor::ravel() const { return contiguous().view({sym_numel()}); }

std::vector<Tensor> Tensor::tensor_split(int64_t sections, int64_t dim) const {
  if (sections < 1) fail("tensor_split: the number of sections must be positive, but is %d", sections);
  const int64_t length = size(dim);
  Sizes lengths;
  for (int64_t i = 0; i < sections; ++i)
    lengths.push_back(length / sections + (i < length % sections ? 1 : 0));
  return split_with_sizes(lengths, dim);
}

}  // namespace lazuli
