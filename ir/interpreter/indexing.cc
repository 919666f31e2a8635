// Gather and scatter.
#include <algorithm>

#include "lazuli/ir/interpreter/step.h"

namespace lazuli::ir::interpreter {
namespace {

// The part of each coordinate that `along` gives.
Ints coordinates_along(const Step& step, const Ints& p) {
  Ints position;
  for (const int64_t dim : step.node.ints(Attr::kAlong)) position.push_back(dim == -1 ? 0 : p[dim]);
  return position;
}

void run_gather(const Step& step) {
  const Array& x = step.operands[0];
  const Array& result = step.results[0];
  const Ints& dims = step.node.ints(Attr::kDims);
  const Ints& along = step.node.ints(Attr::kAlong);
  for_each_position(result.sizes, [&](const Ints& p, int64_t flat) {
    Ints position = coordinates_along(step, p);
    for (size_t j = 0; j < dims.size(); ++j) {
      const int64_t d = dims[j];
      const int64_t run = along[d] == -1 ? 1 : result.sizes[along[d]];
      position[d] += std::clamp<int64_t>(get_index(step.operands[1 + j], flat), 0, x.sizes[d] - run);
    }
    set_element(result, flat, element_of(x, flat_of(x, position)));
  });
}

void run_scatter(const Step& step) {
  const size_t n = step.results.size();
  const std::span<const Array> updates = std::span(step.operands).subspan(n, n);
  const Array& target = step.results[0];
  const Ints& dims = step.node.ints(Attr::kDims);
  for (size_t i = 0; i < n; ++i) copy_elements(step.operands[i], step.results[i]);
  Combine combine(step);
  for_each_position(updates[0].sizes, [&](const Ints& p, int64_t flat) {
    Ints position = coordinates_along(step, p);
    for (size_t j = 0; j < dims.size(); ++j) {
      // The minimum keeps the sum from overflowing, and changes no verdict.
      position[dims[j]] += std::min(get_index(step.operands[2 * n + j], flat), target.sizes[dims[j]]);
    }
    for (size_t d = 0; d < position.size(); ++d) {
      if (position[d] < 0 || position[d] >= target.sizes[d]) return;
    }
    const int64_t address = flat_of(target, position);
    Scalars values = get_all(step.results, address);
    combine(values, get_all(updates, flat));
    set_all(step.results, address, values);
  });
}

}  // namespace

void run_indexing(const Step& step) {
  if (step.node.op() == Op::kGather) return run_gather(step);
  run_scatter(step);
}

}  // namespace lazuli::ir::interpreter
