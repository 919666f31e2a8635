// Slices, updates and gathers in the manner of XLA's client library, and `expand`. The minor dims are the
// last ones, as many as there are starts. A `dim` may be negative and then counts from the end.
#pragma once

#include <concepts>
#include <optional>
#include <vector>

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

// Half-open ranges, which must satisfy 0 <= start <= end <= size.
Handle slice_in_minor_dims(const Handle& x, const Shape& start, const Shape& end,
                           Site site = Site::current());

// In the next four, each start is clamped so that the window fits.
Handle update_slice(const Handle& x, const Handle& update, const Shape& start, Site site = Site::current());
// The leading starts are 0.
Handle update_slice_in_minor_dims(const Handle& x, const Handle& update, const Shape& start,
                                  Site site = Site::current());
// The starts are scalars of any integer dtypes.
Handle dynamic_slice_in_minor_dims(const Handle& x, const Handles& starts, const Shape& sizes,
                                   Site site = Site::current());
Handle dynamic_update_slice_in_minor_dims(const Handle& x, const Handle& update, const Handles& starts,
                                          Site site = Site::current());

// result[p] is x at p with coordinate `dim` replaced by index[p], clamped.
Handle torch_gather(const Handle& x, const Handle& index, int64_t dim, Site site = Site::current());
// Dim `dim` of x is replaced by all the dims of `index`, whose values are clamped.
Handle torch_index_select(const Handle& x, const Handle& index, int64_t dim, Site site = Site::current());

// One dim of x, as an i64 scalar that `expand` takes as a size.
Handle size_of(const Handle& x, int64_t dim, Site site = Site::current());

// An entry of `expand`'s shape: an integer (-1 keeps the input's dim), a dim, or a size-valued scalar, which
// comes from size_of, Builder::size or Builder::size_parameter.
struct SizeEntry {
  template <std::integral Integer>
  SizeEntry(Integer size) : dim(size) {}
  SizeEntry(Dim size) : dim(std::move(size)) {}
  SizeEntry(Handle size) : handle(std::move(size)) {}

  Dim dim;
  std::optional<Handle> handle;
};

// Shapes align at the right. Dims are added on the left, kept, or expanded from the constant 1.
Handle expand(const Handle& x, const std::vector<SizeEntry>& shape, Site site = Site::current());

}  // namespace lazuli::ir
