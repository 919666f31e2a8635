// Views and view-updates.
#include <algorithm>

#include "lazuli/ir/interpreter/step.h"
#include "lazuli/ir/lists.h"

namespace lazuli::ir::interpreter {
namespace {

using enum Attr;

// Gets a position of the view and the flat position that it names in operand 0.
using Visit = absl::FunctionRef<void(int64_t flat_in_view, int64_t flat_in_whole)>;

void for_each_strided(const Step& step, const Ints& sizes, Visit visit) {
  const Ints strides = step.list(kStrides);
  const int64_t offset = step.sizes.of(step.node.index(kOffset));
  for_each_position(sizes, [&](const Ints& p, int64_t flat) {
    int64_t address = offset;
    for (size_t d = 0; d < p.size(); ++d) address += p[d] * strides[d];
    visit(flat, address);
  });
}

// For a view whose coordinate d in operand 0 is coordinate(p, d).
void for_each_mapped(const Step& step, const Ints& sizes,
                     absl::FunctionRef<int64_t(const Ints&, int64_t)> coordinate, Visit visit) {
  const Array& whole = step.operands[0];
  Ints position(whole.sizes.size());
  for_each_position(sizes, [&](const Ints& p, int64_t flat) {
    for (int64_t d = 0; d < std::ssize(position); ++d) position[d] = coordinate(p, d);
    visit(flat, flat_of(whole, position));
  });
}

void for_each_sliced(const Step& step, const Ints& sizes, Visit visit) {
  const Ints starts = step.list(kStarts);
  const Ints& steps = step.node.ints(kSteps);
  for_each_mapped(step, sizes, [&](const Ints& p, int64_t d) { return starts[d] + p[d] * steps[d]; }, visit);
}

// The starts are the last operands.
void for_each_in_window(const Step& step, const Ints& sizes, Visit visit) {
  Ints starts;
  for (const Array& start : std::span(step.operands).last(sizes.size())) {
    const int64_t room = step.operands[0].sizes[starts.size()] - sizes[starts.size()];
    starts.push_back(std::clamp<int64_t>(get_index(start, 0), 0, room));
  }
  for_each_mapped(step, sizes, [&](const Ints& p, int64_t d) { return starts[d] + p[d]; }, visit);
}

void for_each_in_windows(const Step& step, const Ints& sizes, Visit visit) {
  const Ints& dims = step.node.ints(kDims);
  const Ints& steps = step.node.ints(kSteps);
  const Ints& dilations = step.node.ints(kDilations);
  const size_t rank = step.operands[0].sizes.size();
  const auto coordinate = [&](const Ints& p, int64_t d) {
    const size_t j = position_of(dims, d);
    return j == dims.size() ? p[d] : p[d] * steps[j] + p[rank + j] * dilations[j];
  };
  for_each_mapped(step, sizes, coordinate, visit);
}

// The elements of operand 0 that the node reads or writes, for a view of these sizes.
void for_each_viewed(const Step& step, const Ints& sizes, Visit visit) {
  const Ints& whole = step.operands[0].sizes;
  const auto expanded = [&](const Ints& p, int64_t d) {
    return whole[d] == 1 ? 0 : p[p.size() - whole.size() + d];
  };
  const auto transposed = [&](const Ints& p, int64_t d) {
    const Ints& dims = step.node.ints(kDims);
    return p[position_of(dims, d)];
  };
  const auto reversed = [&](const Ints& p, int64_t d) {
    return contains(step.node.ints(kDims), d) ? whole[d] - 1 - p[d] : p[d];
  };
  switch (step.node.op()) {
    case Op::kAsStrided:
    case Op::kAsStridedUpdate:
      return for_each_strided(step, sizes, visit);
    case Op::kSlice:
    case Op::kUpdateSlice:
      return for_each_sliced(step, sizes, visit);
    case Op::kDynamicSlice:
    case Op::kDynamicUpdateSlice:
      return for_each_in_window(step, sizes, visit);
    case Op::kExpand:
      return for_each_mapped(step, sizes, expanded, visit);
    case Op::kTranspose:
      return for_each_mapped(step, sizes, transposed, visit);
    case Op::kReverse:
      return for_each_mapped(step, sizes, reversed, visit);
    default:
      return for_each_in_windows(step, sizes, visit);
  }
}

void run_pad(const Step& step) {
  const Array& x = step.operands[0];
  const Array& result = step.results[0];
  const Ints low = step.list(kLow);
  const Ints& interior = step.node.ints(kInterior);
  for_each_position(result.sizes, [&](const Ints&, int64_t flat) {
    set_element(result, flat, element_of(step.operands[1], 0));
  });
  for_each_position(x.sizes, [&](Ints p, int64_t flat) {
    for (size_t d = 0; d < p.size(); ++d) {
      p[d] = low[d] + p[d] * (interior[d] + 1);
      if (p[d] < 0 || p[d] >= result.sizes[d]) return;
    }
    set_element(result, flat_of(result, p), element_of(x, flat));
  });
}

void run_concatenate(const Step& step) {
  const Array& result = step.results[0];
  const int64_t dim = step.node.integer(kDim);
  int64_t start = 0;
  for (const Array& part : step.operands) {
    for_each_position(part.sizes, [&](Ints p, int64_t flat) {
      p[dim] += start;
      set_element(result, flat_of(result, p), element_of(part, flat));
    });
    start += part.sizes[dim];
  }
}

}  // namespace

void run_view(const Step& step) {
  const Array& x = step.operands[0];
  const Array& result = step.results[0];
  if (step.node.op() == Op::kReshape) return copy_elements(x, result);
  if (step.node.op() == Op::kPad) return run_pad(step);
  if (step.node.op() == Op::kConcatenate) return run_concatenate(step);
  for_each_viewed(step, result.sizes,
                  [&](int64_t to, int64_t from) { set_element(result, to, element_of(x, from)); });
}

void run_update(const Step& step) {
  const Array& source = step.operands[1];
  const Array& result = step.results[0];
  copy_elements(step.operands[0], result);
  for_each_viewed(step, source.sizes,
                  [&](int64_t from, int64_t to) { set_element(result, to, element_of(source, from)); });
}

}  // namespace lazuli::ir::interpreter
