#include "lazuli/ir/library/windows.h"

#include <algorithm>
#include <optional>

#include "lazuli/ir/interpreter/arithmetic.h"
#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/ops/nesting.h"
#include "lazuli/runtime/status.h"

namespace lazuli::ir {
namespace {

bool has_padding(const WindowDim& dim) { return dim.low != 0 || dim.high != 0 || dim.input_dilation != 1; }

// The dims on which a window does something, with their entries.
struct ActiveWindow {
  Ints dims;
  Window window;

  Handle view(const Handle& x, const Operand& filler) const {
    return padded_windows(x, filler, dims, window);
  }
  Ints appended_dims(const Handle& x) const { return dim_range(x.rank(), x.rank() + std::ssize(dims)); }
};

ActiveWindow active_part(const Handle& x, const Window& window) {
  ActiveWindow active;
  if (std::ssize(window) != x.rank()) {
    x.builder().fail(invalid("window: %s has %d dims but the window has %d; they must be equal",
                             x.type().to_string(), x.rank(), window.size()));
    return active;
  }
  for (int64_t dim = 0; dim < x.rank(); ++dim) {
    if (window[dim].size == 1 && window[dim].stride == 1 && !has_padding(window[dim])) continue;
    active.dims.push_back(dim);
    active.window.push_back(window[dim]);
  }
  return active;
}

struct RunningReduction {
  int64_t dim;
  bool backward;

  Handle oriented(const Handle& x) const { return backward ? reverse(x, {dim}) : x; }
};

// Tells whether each window holds exactly the elements up to its own position, or those from it on.
std::optional<RunningReduction> as_running_reduction(const Handle& x, const ActiveWindow& active) {
  if (active.dims.size() != 1) return std::nullopt;
  const WindowDim& only = active.window[0];
  const Dim& length = x.shape()[active.dims[0]];
  if (only.size != length || only.stride != 1 || only.input_dilation != 1 || only.window_dilation != 1) {
    return std::nullopt;
  }
  if (only.low == length - 1 && only.high == 0) return RunningReduction{active.dims[0], false};
  if (only.high == length - 1 && only.low == 0) return RunningReduction{active.dims[0], true};
  return std::nullopt;
}

Handles running_reduction(Handles xs, const Handles& initials, RunningReduction running,
                          const Graph& combiner) {
  for (Handle& x : xs) x = running.oriented(x);
  xs = scan(xs, running.dim, [&](const Handles& accumulated, const Handles& next) {
    return map_elements(combiner, running.backward ? joined(next, accumulated) : joined(accumulated, next));
  });
  for (Handle& x : xs) x = running.oriented(x);
  return map_elements(combiner, joined(initials, xs));
}

Handle flattened(const Handle& x) { return reshape(x, {x.type().element_count()}); }

}  // namespace

Handle padded_windows(const Handle& x, const Operand& filler, const Ints& dims, const Window& window) {
  if (!x.valid() || dims.empty()) return x;
  if (dims.size() != window.size() ||
      std::ranges::any_of(dims, [&](int64_t dim) { return dim < 0 || dim >= x.rank(); })) {
    return x.builder().fail(
        invalid("window: a window of %d dims does not fit %s", window.size(), x.type().to_string()));
  }
  Shape low(x.rank(), 0);
  Shape high(x.rank(), 0);
  Ints interior(x.rank(), 0);
  Shape sizes;
  Ints steps;
  Ints dilations;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (window[i].input_dilation < 1) {
      return x.builder().fail(invalid("window: a dilation of %d is not positive", window[i].input_dilation));
    }
    low[dims[i]] = window[i].low;
    high[dims[i]] = window[i].high;
    interior[dims[i]] = window[i].input_dilation - 1;
    sizes.push_back(window[i].size);
    steps.push_back(window[i].stride);
    dilations.push_back(window[i].window_dilation);
  }
  return windows(pad(x, filler, low, high, interior), dims, sizes, steps, dilations);
}

Handle reduce_window(const Handle& x, const Window& window, Combiner combiner) {
  const ActiveWindow active = active_part(x, window);
  if (const std::optional<RunningReduction> running = as_running_reduction(x, active)) {
    return running->oriented(scan(running->oriented(x), running->dim, combiner));
  }
  return reduce(active.view(x, identity_of(combiner, x.dtype())), active.appended_dims(x), combiner);
}

Handles reduce_window(const Handles& xs, const Handles& initials, const Window& window,
                      const Graph& combiner) {
  const Handle& first = xs.front();
  const ActiveWindow active = active_part(first, window);
  if (const std::optional<RunningReduction> running = as_running_reduction(first, active)) {
    return running_reduction(xs, initials, *running, combiner);
  }
  Handles views;
  for (const Handle& x : xs) views.push_back(active.view(x, 0));
  if (std::ranges::none_of(window, has_padding)) {
    return reduce(views, initials, active.appended_dims(first),
                  [&](const Handles& accumulated, const Handles& next) {
                    return map_elements(combiner, joined(accumulated, next));
                  });
  }
  // One more input tells real elements from padding.
  const Handle real = first.builder().scalar(true, kBool);
  views.push_back(active.view(broadcast_to(real, first.shape()), false));
  const auto skip_padding = [&](const Handles& accumulated, const Handles& next) {
    Handles merged = map_elements(
        combiner, joined({accumulated.begin(), accumulated.end() - 1}, {next.begin(), next.end() - 1}));
    merged.resize(accumulated.size(), accumulated.back());
    for (size_t i = 0; i < xs.size(); ++i) merged[i] = select(next.back(), merged[i], accumulated[i]);
    return merged;
  };
  Handles results = reduce(views, joined(initials, {real}), active.appended_dims(first), skip_padding);
  results.pop_back();
  return results;
}

Handle select_in_windows(const Handle& x, const Window& window, Combiner choice) {
  return select_in_windows(x, window, [&](const Handle& earlier, const Handle& later) {
    return (choice == Combiner::kArgMax ? ge(earlier, later) : le(earlier, later)) | ne(earlier, earlier);
  });
}

Handle select_in_windows(const Handle& x, const Window& window,
                         absl::FunctionRef<Handle(const Handle&, const Handle&)> keeps_first) {
  Builder& builder = x.builder();
  const ActiveWindow active = active_part(x, window);
  const DType position_dtype = x.type().element_count().upper_bound() <= INT32_MAX ? kInt32 : kInt64;
  const Handle positions = flat_positions(builder, {position_dtype, x.shape()});
  const auto choose = [&](const Handles& best, const Handles& next) {
    const Handle keep = lt(next[1], 0) | (ge(best[1], 0) & keeps_first(best[0], next[0]));
    return Handles{select(keep, best[0], next[0]), select(keep, best[1], next[1])};
  };
  const Handles chosen = reduce({active.view(x, 0), active.view(positions, -1)},
                                {builder.scalar(0, x.dtype()), builder.scalar(-1, position_dtype)},
                                active.appended_dims(x), choose);
  return convert(chosen[1], kInt64);
}

Handle scatter_to_selected(const Handle& target, const Handle& positions, const Handle& source,
                           Combiner combiner) {
  return reshape(scatter(flattened(target), source, {positions}, {0}, {-1}, combiner), target.shape());
}

Handle scatter_to_selected(const Handle& target, const Handle& positions, const Handle& source,
                           CombineFunction combine) {
  return reshape(scatter(Handles{flattened(target)}, Handles{source}, {positions}, {0}, {-1}, combine)[0],
                 target.shape());
}

}  // namespace lazuli::ir
