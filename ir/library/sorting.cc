#include "lazuli/ir/library/sorting.h"

#include <algorithm>
#include <bit>

#include "lazuli/ir/library/bits.h"
#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"
#include "lazuli/ir/slicing.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {
namespace {

constexpr int64_t kLongestSortedRow = 32;

// Unsigned integers of x's own width.
Handle rising_bits(const Handle& x, FloatOrder order) {
  const DType bits_dtype = unsigned_dtype(x.dtype());
  const uint64_t sign = sign_bit(x.dtype());
  if (is_signed(x.dtype())) return convert(x, bits_dtype) ^ sign;
  if (!is_float(x.dtype())) return convert(x, bits_dtype);
  const Handle bits = bitcast(x, bits_dtype);
  const Handle total = bits ^ (shift_right_arithmetic(bits, bit_width(bits_dtype) - 1) | sign);
  if (order == FloatOrder::kTotal) return total;
  return select(ne(x, x), Scalar::highest(bits_dtype), select(eq(x, 0), sign, total));
}

bool has_dim(const Handle& x, int64_t dim) { return dim >= 0 && dim < x.rank(); }

Handle missing_dim(const Handle& x, int64_t dim) {
  return x.builder().fail(invalid("sort: %s has no dim %d", x.type().to_string(), dim));
}

Handle swap_with_last(const Handle& x, int64_t dim) {
  Ints order = dim_range(0, x.rank());
  if (x.valid()) std::swap(order[dim], order.back());
  return transpose(x, order);
}

}  // namespace

Handle ordered_bits(const SortKey& key) {
  const Handle rising = rising_bits(key.values, key.order);
  return convert(key.descending ? ~rising : rising, rising.dtype() == kUInt64 ? kUInt64 : kUInt32);
}

Handle first_positions(const SortKey& key, int64_t dim, const Dim& count) {
  if (!has_dim(key.values, dim)) return missing_dim(key.values, dim);
  return swap_with_last(sort_positions(swap_with_last(ordered_bits(key), dim), count), dim);
}

// Halves a range of keys until the k least are those up to its end, or all in it are equal.
Handle kth_position(const Handle& values, int64_t dim, const Dim& k) {
  if (!has_dim(values, dim)) return missing_dim(values, dim);
  if (values.shape()[dim].upper_bound() <= kLongestSortedRow)
    return slice_in_dim(first_positions({values}, dim, k), dim, k - 1, 1);
  const auto fold = [&](const Handle& x, Combiner combiner) { return reduce_keeping(x, {dim}, combiner); };
  const Handle keys = rising_bits(values, FloatOrder::kNanLast);
  // Lanes of one width need no conversion.
  const DType counter = keys.dtype() == kUInt64 ? kInt64 : kInt32;
  const auto count = [&](const Handle& mask) { return fold(convert(mask, counter), Combiner::kAdd); };
  const Handle wanted = values.builder().size_as(k, counter);
  const auto is_open = [&](const Handles& range) {
    return reduce(lt(range[0], range[1]), dim_range(0, values.rank()), Combiner::kOr);
  };
  const auto halve = [&](const Handles& range) {
    const Handle middle = range[0] + shift_right_logical(range[1] - range[0], 1);
    const Handle found = count(le(keys, middle));
    return Handles{select(lt(found, wanted), middle + 1, select(eq(found, wanted), middle, range[0])),
                   select(lt(found, wanted), range[1], middle)};
  };
  const Handle end = while_loop({fold(keys, Combiner::kMin), fold(keys, Combiner::kMax)}, is_open, halve)[1];
  const Handle key = fold(select(le(keys, end), keys, 0), Combiner::kMax);
  const Handle equals_so_far = scan(convert(eq(keys, key), kInt32), dim, Combiner::kAdd);
  const Handle place_among_equals = convert(wanted - count(lt(keys, key)), kInt32);
  return fold(convert(lt(equals_so_far, place_among_equals), kInt32), Combiner::kAdd);
}

Handle argsort(std::span<const SortKey> keys, int64_t dim) {
  const Handle& last = keys.back().values;
  if (!has_dim(last, dim)) return missing_dim(last, dim);
  const Dim length = last.shape()[dim];
  Handle positions = first_positions(keys.back(), dim, length);
  for (int64_t i = std::ssize(keys) - 2; i >= 0; --i) {
    SortKey permuted = keys[i];
    permuted.values = torch_gather(permuted.values, positions, dim);
    positions = torch_gather(positions, first_positions(permuted, dim, length), dim);
  }
  return positions;
}

// A bitonic network in which every exchange points the same way, so that the length need not be a power of
// two. Each trip of the loop is one layer: sorted runs of `run` elements are being merged, and partners
// differ in the bit `distance`.
Handle argsort(const Handles& xs, int64_t dim, const Graph& comes_before) {
  Builder& builder = xs.front().builder();
  if (!has_dim(xs.front(), dim)) return missing_dim(xs.front(), dim);
  const Handle place = builder.iota({kInt32, xs.front().shape()}, dim);
  const Handle length = builder.size(xs.front().shape()[dim]);
  const auto before = [&](const Handle& a, const Handle& b) {
    Handles pairs;
    for (const Handle& x : xs) pairs.insert(pairs.end(), {torch_gather(x, a, dim), torch_gather(x, b, dim)});
    return map_elements(comes_before, pairs).front();
  };
  const auto layer = [&](const Handles& state) {
    const Handle& order = state[0];
    const Handle& run = state[1];
    const Handle& distance = state[2];
    const Handle mirrored = place ^ convert(select(eq(distance, run), run * 2 - 1, distance), kInt32);
    const Handle partner = select(lt(mirrored, convert(length, kInt32)), mirrored, place);
    const Handle first = torch_gather(order, minimum(place, partner), dim);
    const Handle second = torch_gather(order, maximum(place, partner), dim);
    const Handle inverted = before(second, first);
    const Handle exchange = select(eq(inverted, before(first, second)), lt(second, first), inverted);
    const Handle merged = eq(distance, 1);
    return Handles{select(eq(exchange, lt(place, partner)), second, first), select(merged, run * 2, run),
                   select(merged, run * 2, distance / 2)};
  };
  const Handle one = builder.scalar(1, kInt64);
  return while_loop({place, one, one}, [&](const Handles& state) { return lt(state[1], length); }, layer)[0];
}

// A binary search without branches: it decides the count's bits from the highest down.
Handle searchsorted(const Handle& sorted, const Handle& values, bool right) {
  Builder& builder = sorted.builder();
  const bool is_batched =
      sorted.rank() > 1 && sorted.rank() == values.rank() &&
      std::equal(sorted.shape().begin(), sorted.shape().end() - 1, values.shape().begin());
  if ((sorted.rank() != 1 && !is_batched) || sorted.dtype() != values.dtype()) {
    return builder.fail(
        invalid("searchsorted: the sequence %s must be a vector or share the leading dims of the values %s, "
                "and have their dtype",
                sorted.type().to_string(), values.type().to_string()));
  }
  const int64_t dim = sorted.rank() - 1;
  Ints along = dim_range(0, dim);
  along.push_back(-1);
  const Handle length = convert(builder.size(sorted.shape()[dim]), kInt32);
  const Handle wanted = ordered_bits({values});
  const uint64_t longest = std::min<int64_t>(sorted.shape()[dim].upper_bound(), INT32_MAX);
  Handle count = builder.full(0, {kInt32, values.shape()});
  for (uint64_t step = std::bit_floor(longest); step > 0; step /= 2) {
    const Handle candidate = count + step;
    const Handle found = ordered_bits({gather(sorted, {candidate - 1}, {dim}, along)});
    count = select(le(candidate, length) & (right ? le(found, wanted) : lt(found, wanted)), candidate, count);
  }
  return count;
}

}  // namespace lazuli::ir
