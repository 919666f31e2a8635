#include "lazuli/ir/geometry.h"

#include <algorithm>
#include <vector>

#include "lazuli/ir/lists.h"
#include "lazuli/ir/node.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {
namespace {

constexpr int64_t kMaxComparedAddresses = int64_t{1} << 24;

bool has_repeated_address(const Geometry& geometry) {
  const Size count = geometry.element_count();
  const bool is_constant = count.is_constant() && std::ranges::all_of(geometry.strides, &Size::is_constant);
  if (!is_constant || count.constant() > kMaxComparedAddresses) return true;
  std::vector<int64_t> addresses;
  for_each_address(geometry, [&](int64_t address) { addresses.push_back(address); });
  std::ranges::sort(addresses);
  return std::ranges::adjacent_find(addresses) != addresses.end();
}

// The dims that may have several elements, by rising stride as far as that is known.
Geometry moving_dims(const Geometry& geometry) {
  Geometry moving;
  for (int64_t d = geometry.rank() - 1; d >= 0; --d) {
    if (surely_less_equal(geometry.sizes[d], 1)) continue;
    int64_t place = moving.rank();
    while (place > 0 && surely_less_equal(geometry.strides[d], moving.strides[place - 1])) --place;
    moving.sizes.insert(moving.sizes.begin() + place, geometry.sizes[d]);
    moving.strides.insert(moving.strides.begin() + place, geometry.strides[d]);
  }
  return moving;
}

// A symbolic size may be 0, but then no stride addresses anything.
Size stride_factor(Size size) { return size == 0 ? 1 : size; }

}  // namespace

void Geometry::lay_out(std::span<const Size> shape) {
  sizes.clear();
  strides.clear();
  for (const Size size : shape) {
    sizes.push_back(size);
    strides.push_back(0);
  }
  Size stride = 1;
  for (int64_t d = rank() - 1; d >= 0; --d) {
    strides[d] = stride;
    stride *= stride_factor(sizes[d]);
  }
}

bool Geometry::is_contiguous() const {
  Size expected = 1;
  for (int64_t d = rank() - 1; d >= 0; --d) {
    if (sizes[d] != 1 && strides[d] != expected) return is_empty();
    expected *= sizes[d];
  }
  return true;
}

std::optional<Size> Geometry::end_address() const {
  if (surely_less(kMaxExtent, offset)) return std::nullopt;
  Size end = offset + 1;
  for (int64_t d = 0; d < rank(); ++d) {
    const bool is_moving = sizes[d].is_constant() && sizes[d].constant() > 1;
    if (is_moving && surely_less(kMaxExtent / (sizes[d].constant() - 1), strides[d])) return std::nullopt;
    end += (sizes[d] - 1) * strides[d];
    if (surely_less(kMaxExtent, end)) return std::nullopt;
  }
  return end;
}

Overlap overlap_of(const Geometry& geometry) {
  if (geometry.is_contiguous()) return Overlap::kNone;
  Geometry moving = moving_dims(geometry);
  if (contains(moving.strides, 0)) return Overlap::kRepeats;

  // A stride beyond the reach of all smaller ones adds no overlap.
  Size reach = 0;
  int64_t tangled = 0;
  for (int64_t d = 0; d < moving.rank(); ++d) {
    if (!surely_less(reach, moving.strides[d])) tangled = d + 1;
    reach += (moving.sizes[d] - 1) * moving.strides[d];
  }
  if (tangled == 0) return Overlap::kNone;
  moving.sizes.resize(tangled);
  moving.strides.resize(tangled);
  return has_repeated_address(moving) ? Overlap::kPartial : Overlap::kNone;
}

absl::Status check_sizes(std::span<const Size> sizes) {
  if (sizes.size() > kMaxRank)
    return invalid("%d dims are more than the limit of %d", sizes.size(), kMaxRank);
  int64_t count = 1;
  for (const Size size : sizes) {
    if (surely_less(size, 0)) return invalid("the shape %s has a negative size", to_string(sizes));
    if (!size.is_constant()) continue;
    if (__builtin_mul_overflow(count, stride_factor(size).constant(), &count) || count > kMaxExtent) {
      return invalid("the element count of %s overflows", to_string(sizes));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Sizes> resolve_shape(std::span<const Size> shape, Size count) {
  Sizes sizes(shape.begin(), shape.end());
  const auto inferred = std::ranges::find(sizes, -1);
  if (std::ranges::count(sizes, -1) > 1)
    return invalid("the shape %s has more than one -1", to_string(shape));
  if (inferred != sizes.end()) *inferred = 1;
  LAZULI_RETURN_IF_ERROR(check_sizes(sizes));
  if (inferred != sizes.end()) {
    const Size rest = product(sizes);
    if (rest == 0) return invalid("the -1 in %s could be any size, since another is 0", to_string(shape));
    const std::optional<Index> quotient = exact_quotient(count.index(), rest.index());
    *inferred = quotient ? Size(*quotient) : floor_div(count, rest);
  }
  const Size found = product(sizes);
  if (surely_less(found, count) || surely_less(count, found)) {
    return invalid("the shape %s does not have %s elements", to_string(shape), count.to_string());
  }
  return sizes;
}

std::optional<Sizes> view_strides(const Geometry& geometry, std::span<const Size> shape) {
  if (geometry.rank() == 0 || geometry.is_empty()) {
    if (std::ranges::equal(geometry.sizes, shape)) return geometry.strides;
    Geometry row_major;
    row_major.lay_out(shape);
    if (row_major.element_count() != geometry.element_count()) return std::nullopt;
    return row_major.strides;
  }

  Sizes strides(shape.size());
  int64_t next = std::ssize(shape) - 1;
  for (int64_t d = geometry.rank() - 1; d >= 0;) {
    const Size unit = geometry.strides[d];
    Size count = geometry.sizes[d--];
    while (d >= 0 && (geometry.sizes[d] == 1 || geometry.strides[d] == count * unit))
      count *= geometry.sizes[d--];

    // The outermost run has what is left, since the element counts are equal. That is no proof for the
    // expressions: 2 * (n / 2) is n only because the caller has checked it.
    const bool takes_rest = d < 0;
    Size taken = 1;
    while (next >= 0 && (takes_rest || !surely_less_equal(count, taken) || shape[next] == 1)) {
      strides[next] = taken * unit;
      taken *= shape[next--];
    }
    if (!takes_rest && taken != count) return std::nullopt;
  }
  return strides;
}

}  // namespace lazuli::ir
