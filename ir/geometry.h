// Strided geometry: which addresses of a storage a view has.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <span>

#include "lazuli/ir/size.h"

namespace lazuli::ir {

// The element at position p has the address offset + sum of p[d] * strides[d].
struct Geometry {
  Sizes sizes;
  Sizes strides;
  Size offset;

  // Makes it row-major at the same offset. A size of 0 counts as 1 in the strides.
  void lay_out(std::span<const Size> shape);

  int64_t rank() const { return std::ssize(sizes); }
  Size element_count() const { return product(sizes); }
  // With symbols, these two are true only if they are for all values.
  bool is_empty() const { return element_count() == 0; }
  bool is_contiguous() const;
  // One past the last address of a geometry that is not empty; nothing on overflow.
  std::optional<Size> end_address() const;

  friend bool operator==(const Geometry&, const Geometry&) = default;
};

enum class Overlap : uint8_t {
  kNone,
  kRepeats,  // A dim of several elements has stride 0.
  kPartial,  // Otherwise two elements have one address, or symbols or sheer size leave that open.
};
Overlap overlap_of(const Geometry& geometry);

// No size is negative, and the sizes' product stays within the IR's limit.
absl::Status check_sizes(std::span<const Size> sizes);

// The shape with its -1, if any, replaced so that it has `count` elements.
absl::StatusOr<Sizes> resolve_shape(std::span<const Size> shape, Size count);

// Strides that show the same elements in the resolved `shape`, for all values of the symbols; nothing if that
// takes a copy. Sizes {2, 3, 2} with strides {12, 4, 1} are a run of 6 with stride 4 and a run of 2 with
// stride 1, so they have {4, 1} for {6, 2}, but nothing for {2, 6}.
std::optional<Sizes> view_strides(const Geometry& geometry, std::span<const Size> shape);

// Calls `visit` with each address of a constant geometry, in row-major order.
template <typename Visit>
void for_each_address(const Geometry& geometry, Visit visit) {
  absl::InlinedVector<int64_t, 6> position(geometry.rank());
  int64_t address = geometry.offset.constant();
  for (int64_t left = geometry.element_count().constant(); left > 0; --left) {
    visit(address);
    int64_t d = geometry.rank() - 1;
    for (; d >= 0 && position[d] + 1 == geometry.sizes[d]; --d) {
      address -= position[d] * geometry.strides[d].constant();
      position[d] = 0;
    }
    if (d < 0) return;
    ++position[d];
    address += geometry.strides[d].constant();
  }
}

}  // namespace lazuli::ir
