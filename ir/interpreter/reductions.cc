// Reduce, scan, dot and sort.
#include <algorithm>
#include <numeric>

#include "lazuli/ir/interpreter/arithmetic.h"
#include "lazuli/ir/interpreter/step.h"
#include "lazuli/ir/lists.h"

namespace lazuli::ir::interpreter {
namespace {

using enum Attr;

// Floats accumulate in double under the known combiners.
Scalars widened(const Step& step, Scalars values) {
  if (is_elementwise(step.node.combiner()) && is_float(values[0].dtype())) values[0] = values[0].to(kFloat64);
  return values;
}

Scalars initial_values(const Step& step) {
  const size_t n = step.results.size();
  if (step.node.combiner() == Combiner::kCustom) return get_all(std::span(step.operands).last(n), 0);
  // The second value is the position of an argmax or argmin.
  Scalars values(n, 0);
  values[0] = identity_of(step.node.combiner(), step.results[0].dtype);
  return widened(step, values);
}

void run_reduce(const Step& step) {
  const std::span<const Array> inputs = std::span(step.operands).first(step.results.size());
  const Ints& dims = step.node.ints(kDims);
  const std::vector<int64_t> reduced = offsets_along(inputs[0], dims);
  Combine combine(step);
  int64_t flat = 0;
  for (const int64_t base : offsets_along(inputs[0], other_dims(inputs[0].sizes.size(), dims))) {
    Scalars values = initial_values(step);
    for (const int64_t offset : reduced) combine(values, get_all(inputs, base + offset));
    set_all(step.results, flat++, values);
  }
}

void run_scan(const Step& step) {
  const Array& x = step.operands[0];
  const Ints dims = {step.node.integer(kDim)};
  const std::vector<int64_t> line = offsets_along(x, dims);
  Combine combine(step);
  for (const int64_t base : offsets_along(x, other_dims(x.sizes.size(), dims))) {
    Scalars values = widened(step, get_all(step.operands, base));
    for (size_t i = 0; i < line.size(); ++i) {
      if (i > 0) combine(values, get_all(step.operands, base + line[i]));
      set_all(step.results, base + line[i], values);
    }
  }
}

// One operand of a dot, with its dims in three groups.
struct Factor {
  Factor(const Array& x, const Ints& batch_dims, const Ints& contracted_dims)
      : array(x),
        batch(offsets_along(x, batch_dims)),
        contracted(offsets_along(x, contracted_dims)),
        free(offsets_along(x, other_dims(x.sizes.size(), concatenated(batch_dims, contracted_dims)))) {}

  // One batch as a matrix, with a row for each free position.
  template <typename Number>
  std::vector<Number> matrix(size_t batch_number) const {
    std::vector<Number> numbers;
    for (const int64_t row : free) {
      for (const int64_t column : contracted) {
        const Scalar value = element_of(array, batch[batch_number] + row + column);
        numbers.push_back(std::is_floating_point_v<Number> ? Number(value.to_double())
                                                           : Number(value.bits()));
      }
    }
    return numbers;
  }

  const Array& array;
  std::vector<int64_t> batch;
  std::vector<int64_t> contracted;
  std::vector<int64_t> free;
};

// Number is double for floats. For the rest it is uint64_t, which wraps as they do.
template <typename Number>
void run_dot(const Step& step) {
  const Factor a(step.operands[0], step.node.ints(kLhsBatch), step.node.ints(kLhsContract));
  const Factor b(step.operands[1], step.node.ints(kRhsBatch), step.node.ints(kRhsContract));
  const size_t depth = a.contracted.size();
  int64_t flat = 0;
  for (size_t batch = 0; batch < a.batch.size(); ++batch) {
    const std::vector<Number> rows = a.matrix<Number>(batch);
    const std::vector<Number> columns = b.matrix<Number>(batch);
    for (size_t i = 0; i < a.free.size(); ++i) {
      const Number* row = rows.data() + i * depth;
      for (size_t j = 0; j < b.free.size(); ++j) {
        set_element(step.results[0], flat++,
                    std::inner_product(row, row + depth, columns.data() + j * depth, Number{0}));
      }
    }
  }
}

void run_sort(const Step& step) {
  const Array& keys = step.operands[0];
  const Array& result = step.results[0];
  const int64_t length = keys.sizes.back();
  const int64_t count = result.sizes.back();
  std::vector<std::pair<uint64_t, int64_t>> line(length);
  for (int64_t row = 0; row * count < result.element_count(); ++row) {
    for (int64_t i = 0; i < length; ++i) line[i] = {element_of(keys, row * length + i).bits(), i};
    std::ranges::sort(line);
    for (int64_t i = 0; i < count; ++i) set_element(result, row * count + i, line[i].second);
  }
}

}  // namespace

void run_reduction(const Step& step) {
  switch (step.node.op()) {
    case Op::kReduce:
      return run_reduce(step);
    case Op::kScan:
      return run_scan(step);
    case Op::kDot:
      return is_float(step.results[0].dtype) ? run_dot<double>(step) : run_dot<uint64_t>(step);
    default:
      return run_sort(step);
  }
}

}  // namespace lazuli::ir::interpreter
