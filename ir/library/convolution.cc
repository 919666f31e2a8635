#include <absl/strings/str_join.h>

#include <algorithm>

#include <utility>
#include "lazuli/ir/library/windows.h"
#include "lazuli/ir/lists.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {
namespace {

// Each is a kernel to compile.
constexpr int64_t kMostPhases = 16;

absl::Status check_layout(const ConvolutionLayout& layout, int64_t rank) {
  if (std::ranges::is_permutation(layout, dim_range(0, rank))) return absl::OkStatus();
  return invalid("convolution: the layout [%s] must name each of %d dims once", absl::StrJoin(layout, ", "),
                 rank);
}

absl::Status check_ranks(const Handle& input, const Handle& kernel, const Convolution& options) {
  const int64_t rank = std::ssize(options.window) + 2;
  if (input.rank() != rank || kernel.rank() != rank) {
    return invalid("convolution: with %d spatial dims, input %s and kernel %s must each have %d dims",
                   rank - 2, input.type().to_string(), kernel.type().to_string(), rank);
  }
  LAZULI_RETURN_IF_ERROR(check_layout(options.input_layout, rank));
  LAZULI_RETURN_IF_ERROR(check_layout(options.kernel_layout, rank));
  return check_layout(options.output_layout, rank);
}

absl::Status check_groups(const Shape& input, const Shape& kernel, const Convolution& options) {
  if (std::min(options.feature_groups, options.batch_groups) != 1) {
    return invalid(
        "convolution: of %d feature groups and %d batch groups, one count must be 1 and neither less",
        options.feature_groups, options.batch_groups);
  }
  if (is_equal(input[1], kernel[1] * options.feature_groups) == Truth::kNo) {
    return invalid("convolution: the input has %s features, but the kernel takes %s in each of %d groups",
                   input[1].to_string(), kernel[1].to_string(), options.feature_groups);
  }
  const int64_t groups = options.feature_groups * options.batch_groups;
  if (is_equal(mod(kernel[0], groups), 0) == Truth::kNo) {
    return invalid("convolution: %s output features do not divide into %d groups", kernel[0].to_string(),
                   groups);
  }
  if (is_equal(mod(input[0], options.batch_groups), 0) == Truth::kNo) {
    return invalid("convolution: a batch of %s does not divide into %d groups", input[0].to_string(), groups);
  }
  return absl::OkStatus();
}

// The view [batch, feature, positions..., window...]. It pads before it transposes, so that storing the
// padded input is a plain copy.
Handle patches_of(const Handle& input, const Convolution& options) {
  Ints order = options.input_layout;
  const Handle patches = padded_windows(input, 0, Ints(order.begin() + 2, order.end()), options.window);
  if (!patches.valid()) return patches;
  for (int64_t dim = input.rank(); dim < patches.rank(); ++dim) order.push_back(dim);
  return transpose(patches, order);
}

// Splits one dim into groups, and moves the dim that counts them to the front.
Handle grouped(const Handle& x, int64_t dim, int64_t groups) {
  Shape shape = x.shape();
  shape[dim] = floor_div(shape[dim], groups);
  shape.insert(shape.begin() + dim, groups);
  Ints order = dim_range(0, x.rank() + 1);
  std::rotate(order.begin(), order.begin() + dim, order.begin() + dim + 1);
  return transpose(reshape(x, shape), order);
}

// From patches [group, batch, feature, positions..., window...] and filters [group, output feature, feature,
// window...] to [group, output feature, batch, positions...]. The dot's dims follow the order in memory of
// the input and of the output, so that its loops run along contiguous data.
Handle contract(const Handle& patches, const Handle& filters, const Convolution& options) {
  const int64_t spatial = std::ssize(options.window);
  Ints roles = dim_range(1, spatial + 2);
  std::ranges::sort(roles, {}, [&](int64_t role) { return options.input_layout[role]; });
  Ints patch_dims;
  Ints filter_dims;
  for (const int64_t role : roles) {
    patch_dims.push_back(role == 1 ? 2 : role + 1 + spatial);
    filter_dims.push_back(role + 1);
  }
  if (options.output_layout[1] != spatial + 1)
    return dot(filters, patches, {{0}, {0}, filter_dims, patch_dims});
  Ints order = dim_range(0, spatial + 3);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return transpose(dot(patches, filters, {{0}, {0}, patch_dims, filter_dims}), order);
}

// Along one dim, the outputs that are a whole number of input dilations apart meet the input at the same taps
// of the kernel, and holes at the others.
struct Phase {
  int64_t first_tap;
  int64_t taps;
  int64_t first_input;
};

bool splits_into_phases(const WindowDim& dim) {
  return dim.stride == 1 && dim.window_dilation == 1 && dim.low.is_constant() && dim.size.is_constant() &&
         dim.input_dilation >= 1 && dim.input_dilation <= dim.size.constant();
}

Phase phase_of(const WindowDim& dim, int64_t number) {
  const int64_t period = dim.input_dilation;
  const int64_t first_tap = mod(dim.low - number, period).constant();
  return {first_tap, ceil_div(dim.size - first_tap, period).constant(),
          (number + first_tap - dim.low.constant()) / period};
}

// Convolves each phase of the dims from `spatial` on, and interleaves the results. Phase 0 starts at the
// input's first element, and each has `counts` outputs.
Handle convolve_phases(const Handle& input, const Handle& kernel, const Convolution& options,
                       const Shape& counts, size_t spatial) {
  if (spatial == counts.size()) {
    Convolution dense = options;
    dense.window.assign(counts.size(), {});
    return convolution(input, kernel, dense);
  }
  const WindowDim& dim = options.window[spatial];
  const int64_t output_dim = options.output_layout[spatial + 2];
  Handles parts;
  for (int64_t number = 0; number < dim.input_dilation; ++number) {
    const Phase phase = phase_of(dim, number);
    const Handle rows =
        slice_in_dim(input, options.input_layout[spatial + 2],
                     phase.first_input - phase_of(dim, 0).first_input, counts[spatial] + phase.taps - 1);
    const Handle taps = slice_in_dim(kernel, options.kernel_layout[spatial + 2], phase.first_tap, phase.taps,
                                     dim.input_dilation);
    const Handle part = convolve_phases(rows, taps, options, counts, spatial + 1);
    if (!part.valid()) return part;
    Shape apart = part.shape();
    apart.insert(apart.begin() + output_dim + 1, 1);
    parts.push_back(reshape(part, apart));
  }
  Shape merged = without_dims(parts.front().shape(), {output_dim + 1});
  merged[output_dim] *= dim.input_dilation;
  return reshape(concatenate(parts, output_dim + 1), merged);
}

// A convolution of a dilated input, as in the gradient of a strided one, that multiplies none of its holes.
// `patches` give the numbers of outputs.
Handle convolve_without_holes(const Handle& input, const Handle& kernel, Convolution options,
                              const Handle& patches) {
  Shape counts;
  Shape low(input.rank(), 0);
  Shape high(input.rank(), 0);
  for (size_t spatial = 0; spatial < options.window.size(); ++spatial) {
    const WindowDim& dim = options.window[spatial];
    const int64_t axis = options.input_layout[spatial + 2];
    counts.push_back(ceil_div(patches.shape()[spatial + 2], dim.input_dilation));
    int64_t reach = INT64_MIN;
    for (int64_t number = 0; number < dim.input_dilation; ++number)
      reach = std::max(reach, phase_of(dim, number).first_input + phase_of(dim, number).taps - 1);
    low[axis] = -phase_of(dim, 0).first_input;
    high[axis] = counts.back() + reach - input.shape()[axis];
  }
  Ints flipped = std::exchange(options.reversed, {});
  for (int64_t& dim : flipped) dim = options.kernel_layout[dim + 2];
  Handle result = convolve_phases(pad(input, 0, low, high), reverse(kernel, flipped), options, counts, 0);
  for (size_t spatial = 0; spatial < counts.size(); ++spatial)
    result = slice_in_dim(result, options.output_layout[spatial + 2], 0, patches.shape()[spatial + 2]);
  return result;
}

bool gains_from_phases(const Handle& patches, const Window& window) {
  int64_t phases = 1;
  for (const WindowDim& dim : window)
    phases = std::min(phases * std::min(dim.input_dilation, kMostPhases + 1), kMostPhases + 1);
  const auto has_elements = [](const Dim& size) { return size.lower_bound() >= 1; };
  return phases > 1 && phases <= kMostPhases && std::ranges::all_of(window, splits_into_phases) &&
         std::ranges::all_of(std::span(patches.shape()).subspan(2), has_elements);
}

}  // namespace

Handle convolution(const Handle& input, const Handle& kernel, const Convolution& options) {
  Builder& builder = input.builder();
  const int64_t rank = std::ssize(options.window) + 2;
  Convolution full = options;
  for (ConvolutionLayout* layout : {&full.input_layout, &full.kernel_layout, &full.output_layout}) {
    if (layout->empty()) *layout = dim_range(0, rank);
  }
  if (const absl::Status status = check_ranks(input, kernel, full); !status.ok()) return builder.fail(status);

  Ints reversed = full.reversed;
  for (int64_t& dim : reversed) dim += 2;
  const Handle image = transpose(input, full.input_layout);
  const Handle filters = reverse(transpose(kernel, full.kernel_layout), reversed);
  if (!image.valid() || !filters.valid()) return filters;
  if (const absl::Status status = check_groups(image.shape(), filters.shape(), full); !status.ok()) {
    return builder.fail(status);
  }

  for (int64_t dim = 2; dim < rank; ++dim) full.window[dim - 2].size = filters.shape()[dim];
  const Handle patches = patches_of(input, full);
  if (!patches.valid()) return patches;
  if (gains_from_phases(patches, full.window)) return convolve_without_holes(input, kernel, full, patches);
  const int64_t groups = full.feature_groups * full.batch_groups;
  const Handle products =
      contract(grouped(patches, full.batch_groups > 1 ? 0 : 1, groups), grouped(filters, 0, groups), full);
  if (!products.valid()) return products;

  Shape merged = without_dims(products.shape(), {0});
  merged[0] = filters.shape()[0];
  Ints order(rank);
  for (int64_t role = 0; role < rank; ++role) order[full.output_layout[role]] = role < 2 ? 1 - role : role;
  return transpose(reshape(products, merged), order);
}

}  // namespace lazuli::ir
