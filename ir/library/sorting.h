// Sorting and searching. Every sort is stable. Positions are i32, and torch_gather applies them.
#pragma once

#include <span>

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

enum class FloatOrder : uint8_t {
  kNanLast,  // As NumPy and PyTorch: -0 equals +0, and every NaN is above +inf.
  kTotal,    // IEEE 754's total order: -NaN < -inf < -0 < +0 < +inf < +NaN.
};

struct SortKey {
  Handle values;
  bool descending = false;
  FloatOrder order = FloatOrder::kNanLast;
};

// Unsigned integers, u32 or u64, that rise in the key's order.
Handle ordered_bits(const SortKey& key);

// The positions that sort along `dim` by the first key, then by the second where that ties, and so on.
Handle argsort(std::span<const SortKey> keys, int64_t dim);
// The same by a graph that takes two scalars of each of the xs (a0, b0, a1, b1, ...) and tells whether a
// comes strictly before b. It takes O(n log^2 n) comparisons.
Handle argsort(const Handles& xs, int64_t dim, const Graph& comes_before);
// The first `count` positions of argsort by one key.
Handle first_positions(const SortKey& key, int64_t dim, const Dim& count);
// The last of those alone, in a few passes over the values. `dim` stays, with size 1.
Handle kth_position(const Handle& values, int64_t dim, const Dim& k);

// For each value, how many elements of `sorted` are below it, or with `right` not above it. `sorted` rises
// along its last dim with NaN last; it is a vector, or has the values' leading dims.
Handle searchsorted(const Handle& sorted, const Handle& values, bool right = false);

}  // namespace lazuli::ir
