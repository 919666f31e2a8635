// Reads and writes of a strided view, as the plainest nodes that express it, so that fusion sees the dims.
//
// Over f32[20], sizes [3, 2] with strides [1, 5] at offset 6 are a box of the frame [4, 5]: reshape to that,
// slice [2, 3] from [1, 1], and transpose. What is no box, such as a diagonal, stays an as_strided node.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "lazuli/ir/builder.h"

namespace lazuli::ir {

// As Geometry, over the symbols of a graph.
struct StridedView {
  Shape sizes;
  Shape strides;
  Index offset;
};

// The value that an expression has in the call at hand, if there is one. A box that fits that call is used
// even if it is not proven to fit all; the nodes' requirements then say which calls it serves.
using Example = absl::FunctionRef<std::optional<int64_t>(const Index&)>;

inline std::optional<int64_t> no_example(const Index&) { return std::nullopt; }

// As as_strided(x, ...).
Handle read_strided(const Handle& x, const StridedView& view, Example example = no_example);
// As as_strided_update(target, source, ...). The source has the view's sizes.
Handle write_strided(const Handle& target, const Handle& source, const StridedView& view,
                     Example example = no_example);
// The same for the part of the view that begins at `start`, an i64 scalar, in `dim`. The source gives its
// length. The part must lie within the view, which must not overlap itself.
Handle write_strided_at(const Handle& target, const Handle& source, const StridedView& view, int64_t dim,
                        const Handle& start);

}  // namespace lazuli::ir
