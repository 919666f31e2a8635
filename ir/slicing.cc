#include "lazuli/ir/slicing.h"

#include "lazuli/ir/format.h"
#include "lazuli/ir/guarded.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"

namespace lazuli::ir {
namespace {

absl::StatusOr<int64_t> wrap_dim(const Handle& x, int64_t dim) {
  if (dim < -x.rank() || dim >= x.rank()) return invalid("%s has no dim %d", x.type(), dim);
  return dim < 0 ? dim + x.rank() : dim;
}

// The number of dims before the minor ones.
absl::StatusOr<int64_t> count_leading_dims(const Handle& x, size_t start_count) {
  if (start_count > x.shape().size())
    return invalid("%d starts are more than %s has dims", start_count, x.type());
  return x.rank() - start_count;
}

absl::Status check_same_length(size_t start_count, const Shape& list, std::string_view role) {
  if (start_count == list.size()) return absl::OkStatus();
  return invalid("there are %d starts but %d %s", start_count, list.size(), role);
}

absl::Status check_update(const Handle& x, const Handle& update) {
  bool fits = update.dtype() == x.dtype() && update.rank() == x.rank();
  for (int64_t d = 0; fits && d < x.rank(); ++d)
    fits = is_less_equal(update.shape()[d], x.shape()[d]) != Truth::kNo;
  if (fits) return absl::OkStatus();
  return invalid("the update %s must have the dtype and rank of %s, and be no larger in any dim",
                 update.type(), x.type());
}

absl::StatusOr<Handle> write_clamped(const Handle& x, const Handle& update, Shape start, Site site) {
  if (std::ssize(start) != x.rank())
    return invalid("%s needs one start for each dim, but got %s", x.type(), start);
  LAZULI_RETURN_IF_ERROR(check_update(x, update));
  for (int64_t d = 0; d < x.rank(); ++d) {
    // Comparing a huge constant with a symbol would overflow.
    if (start[d].is_constant()) start[d] = clamp(start[d], 0, kMaxExtent / 2);
    start[d] = clamp(start[d], 0, x.shape()[d] - update.shape()[d]);
  }
  return write_slice(x, update, std::move(start), {}, site);
}

absl::StatusOr<Handles> with_leading_zeros(const Handle& x, const Handles& starts, Site site) {
  LAZULI_ASSIGN_OR_RETURN(const int64_t leading, count_leading_dims(x, starts.size()));
  Handles all(leading, x.builder().scalar(0, kInt64, site));
  for (const Handle& start : starts) {
    if (!is_integer(start.dtype()) || start.rank() != 0) {
      return invalid("start %d must be an integer scalar, but is %s", all.size() - leading, start.type());
    }
    all.push_back(start);
  }
  return all;
}

absl::Status check_index(const Handle& x, const Handle& index, int64_t dim) {
  if (!is_integer(index.dtype())) return invalid("the index must hold integers, but is %s", index.type());
  if (x.shape()[dim] == 0 && index.type().element_count().lower_bound() > 0) {
    return invalid("the index %s has elements, but dim %d of %s is empty", index.type(), dim, x.type());
  }
  return absl::OkStatus();
}

// The size at `position` of an expanded shape. `input` is null for an added dim.
absl::StatusOr<Dim> expanded_dim(const Dim& entry, const Dim* input, int64_t position) {
  if (input != nullptr && input->lower_bound() < 0)
    return invalid("the input dim %s at position %d can be negative", *input, position);
  if (entry == -1) {
    if (input == nullptr) return invalid("position %d is an added dim, so it cannot be -1", position);
    return *input;
  }
  if (entry.lower_bound() < 0) return invalid("the entry %s at position %d can be negative", entry, position);
  return input != nullptr && is_equal(entry, *input) == Truth::kYes ? *input : entry;
}

}  // namespace

Handle slice_in_minor_dims(const Handle& x, const Shape& start, const Shape& end, Site site) {
  return guarded("slice_in_minor_dims", x, site, [&]() -> absl::StatusOr<Handle> {
    LAZULI_RETURN_IF_ERROR(check_same_length(start.size(), end, "ends"));
    LAZULI_ASSIGN_OR_RETURN(const int64_t leading, count_leading_dims(x, start.size()));
    Shape starts(x.rank(), 0);
    Shape shape = x.shape();
    for (size_t i = 0; i < start.size(); ++i) {
      const int64_t d = leading + i;
      if (is_less_equal(0, start[i]) == Truth::kNo || is_less_equal(start[i], end[i]) == Truth::kNo ||
          is_less_equal(end[i], shape[d]) == Truth::kNo) {
        return invalid("the range [%s, %s) in dim %d of %s must satisfy 0 <= start <= end <= size", start[i],
                       end[i], d, x.type());
      }
      starts[d] = start[i];
      shape[d] = end[i] - start[i];
    }
    return slice(x, std::move(starts), std::move(shape), {}, site);
  });
}

Handle update_slice(const Handle& x, const Handle& update, const Shape& start, Site site) {
  return guarded("update_slice", x, site, [&] { return write_clamped(x, update, start, site); });
}

Handle update_slice_in_minor_dims(const Handle& x, const Handle& update, const Shape& start, Site site) {
  return guarded("update_slice_in_minor_dims", x, site, [&]() -> absl::StatusOr<Handle> {
    LAZULI_ASSIGN_OR_RETURN(const int64_t leading, count_leading_dims(x, start.size()));
    Shape all = start;
    all.insert(all.begin(), leading, 0);
    return write_clamped(x, update, std::move(all), site);
  });
}

Handle dynamic_slice_in_minor_dims(const Handle& x, const Handles& starts, const Shape& sizes, Site site) {
  return guarded("dynamic_slice_in_minor_dims", x, site, [&]() -> absl::StatusOr<Handle> {
    LAZULI_RETURN_IF_ERROR(check_same_length(starts.size(), sizes, "sizes"));
    LAZULI_ASSIGN_OR_RETURN(const Handles all, with_leading_zeros(x, starts, site));
    Shape shape(x.shape().begin(), x.shape().end() - sizes.size());
    for (const Dim& size : sizes) {
      const Dim& whole = x.shape()[shape.size()];
      if (is_less_equal(0, size) == Truth::kNo || is_less_equal(size, whole) == Truth::kNo) {
        return invalid("the size %s in dim %d of %s must lie in [0, %s]", size, shape.size(), x.type(),
                       whole);
      }
      shape.push_back(size);
    }
    return dynamic_slice(x, all, std::move(shape), site);
  });
}

Handle dynamic_update_slice_in_minor_dims(const Handle& x, const Handle& update, const Handles& starts,
                                          Site site) {
  return guarded("dynamic_update_slice_in_minor_dims", x, site, [&]() -> absl::StatusOr<Handle> {
    LAZULI_ASSIGN_OR_RETURN(const Handles all, with_leading_zeros(x, starts, site));
    LAZULI_RETURN_IF_ERROR(check_update(x, update));
    return dynamic_update_slice(x, update, all, site);
  });
}

Handle torch_gather(const Handle& x, const Handle& index, int64_t dim, Site site) {
  return guarded("torch_gather", x, site, [&]() -> absl::StatusOr<Handle> {
    LAZULI_ASSIGN_OR_RETURN(dim, wrap_dim(x, dim));
    LAZULI_RETURN_IF_ERROR(check_index(x, index, dim));
    if (index.rank() != x.rank())
      return invalid("the index %s must have the rank of %s", index.type(), x.type());
    for (int64_t d = 0; d < x.rank(); ++d) {
      if (d != dim && is_less_equal(index.shape()[d], x.shape()[d]) == Truth::kNo) {
        return invalid("the index %s is larger than %s in dim %d", index.type(), x.type(), d);
      }
    }
    Ints along = dim_range(0, x.rank());
    along[dim] = -1;
    return gather(x, {index}, {dim}, std::move(along), site);
  });
}

Handle torch_index_select(const Handle& x, const Handle& index, int64_t dim, Site site) {
  return guarded("torch_index_select", x, site, [&]() -> absl::StatusOr<Handle> {
    LAZULI_ASSIGN_OR_RETURN(dim, wrap_dim(x, dim));
    LAZULI_RETURN_IF_ERROR(check_index(x, index, dim));
    Shape shape = x.shape();
    shape.insert(shape.erase(shape.begin() + dim), index.shape().begin(), index.shape().end());
    Ints along = dim_range(0, x.rank());
    along[dim] = -1;
    for (int64_t d = dim + 1; d < x.rank(); ++d) along[d] += index.rank() - 1;
    const Handle spread = broadcast_in_dim(index, std::move(shape), dim_range(dim, dim + index.rank()), site);
    return gather(x, {spread}, {dim}, std::move(along), site);
  });
}

Handle size_of(const Handle& x, int64_t dim, Site site) {
  return guarded("size_of", x, site, [&]() -> absl::StatusOr<Handle> {
    LAZULI_ASSIGN_OR_RETURN(dim, wrap_dim(x, dim));
    return x.builder().size(x.shape()[dim], site);
  });
}

Handle expand(const Handle& x, const std::vector<SizeEntry>& shape, Site site) {
  return guarded("expand", x, site, [&]() -> absl::StatusOr<Handle> {
    const int64_t added = std::ssize(shape) - x.rank();
    if (added < 0) return invalid("the shape has %d entries, fewer than %s has dims", shape.size(), x.type());
    Handles operands = {x};
    Shape dims;
    for (int64_t i = 0; i < std::ssize(shape); ++i) {
      std::optional<Dim> entry = shape[i].dim;
      if (const std::optional<Handle>& size = shape[i].handle) {
        entry = size->valid() ? size_value(size->value()) : std::nullopt;
        if (!entry)
          return invalid("the value %s at position %d is no size; use size_of or a size parameter",
                         size->type(), i);
        operands.push_back(*size);
      }
      LAZULI_ASSIGN_OR_RETURN(Dim dim, expanded_dim(*entry, i < added ? nullptr : &x.shape()[i - added], i));
      dims.push_back(std::move(dim));
    }
    return x.builder().add(Op::kExpand, operands, {std::move(dims)}, site);
  });
}

}  // namespace lazuli::ir
