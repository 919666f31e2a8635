#include "lazuli/ir/library/windows.h"

#include <algorithm>
#include <optional>

#include "lazuli/ir/interpreter/arithmetic.h"
#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/lists.h"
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
    return map_elements(combiner,
                        running.backward ? concatenated(next, accumulated) : concatenated(accumulated, next));
  });
  for (Handle& x : xs) x = running.oriented(x);
  return map_elements(combiner, concatenated(initials, xs));
}

// The row-major position of each element within the dims from `first` up to `end`.
Handle places_within(const Handle& x, int64_t first, int64_t end) {
  const Shape span(x.shape().begin() + first, x.shape().begin() + end);
  const DType dtype = position_dtype(product(span));
  return broadcast_in_dim(flat_positions(x.builder(), {dtype, span}), x.shape(), dim_range(first, end));
}

// The place of the element that each window selects, or -1.
Handle select_places(const Handle& x, const Handle& places, const ActiveWindow& active,
                     WindowSelection::Test keeps_first) {
  const auto choose = [&](const Handles& best, const Handles& next) {
    const Handle keep = lt(next[1], 0) | (ge(best[1], 0) & keeps_first(best[0], next[0]));
    return Handles{select(keep, best[0], next[0]), select(keep, best[1], next[1])};
  };
  return reduce({active.view(x, 0), active.view(places, -1)},
                {x.builder().scalar(0, x.dtype()), x.builder().scalar(-1, places.dtype())},
                active.appended_dims(x), choose)[1];
}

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
                    return map_elements(combiner, concatenated(accumulated, next));
                  });
  }
  // One more input tells real elements from padding.
  const Handle real = first.builder().scalar(true, kBool);
  views.push_back(active.view(broadcast_to(real, first.shape()), false));
  const auto skip_padding = [&](const Handles& accumulated, const Handles& next) {
    Handles merged = map_elements(combiner, concatenated(Handles{accumulated.begin(), accumulated.end() - 1},
                                                         {next.begin(), next.end() - 1}));
    merged.resize(accumulated.size(), accumulated.back());
    for (size_t i = 0; i < xs.size(); ++i) merged[i] = select(next.back(), merged[i], accumulated[i]);
    return merged;
  };
  Handles results = reduce(views, concatenated(initials, {real}), active.appended_dims(first), skip_padding);
  results.pop_back();
  return results;
}

Handle select_in_windows(const Handle& x, const Window& window, Combiner choice) {
  const auto keeps_first = [&](const Handle& earlier, const Handle& later) {
    return (choice == Combiner::kArgMax ? ge(earlier, later) : le(earlier, later)) | ne(earlier, earlier);
  };
  return convert(select_places(x, places_within(x, 0, x.rank()), active_part(x, window), keeps_first),
                 kInt64);
}

WindowSelection::WindowSelection(const Handle& x, Window window, Test keeps_first)
    : window_(std::move(window)) {
  const ActiveWindow active = active_part(x, window_);
  if (!active.dims.empty()) {
    first_dim_ = active.dims.front();
    end_dim_ = active.dims.back() + 1;
  }
  places_ = places_within(x, first_dim_, end_dim_);
  positions_ = select_places(x, places_, active, keeps_first);
}

Handle WindowSelection::scatter(const Handle& target, const Handle& source, Combiner combiner) const {
  if (!positions_.valid()) return positions_;
  if (windows_are_disjoint()) {
    return scatter(target, source, [&](const Handles& old, const Handles& next) {
      return combiner == Combiner::kAssign ? next : Handles{elementwise(op_of(combiner), {old[0], next[0]})};
    });
  }
  return reshape(
      ir::scatter(flatten_span(target), source, {positions_}, {first_dim_}, dims_along(), combiner),
      target.shape());
}

Handle WindowSelection::scatter(const Handle& target, const Handle& source, CombineFunction combine) const {
  if (!positions_.valid()) return positions_;
  if (windows_are_disjoint()) {
    const Handle is_selected = eq(spread_over_windows(positions_, -1), places_);
    return select(is_selected, combine({target}, {spread_over_windows(source, 0)})[0], target);
  }
  const Handles merged = ir::scatter(Handles{flatten_span(target)}, Handles{source}, {positions_},
                                     {first_dim_}, dims_along(), combine);
  return reshape(merged[0], target.shape());
}

// Whether each window lies within its own stride. A stride longer than x is not worth spreading over.
bool WindowSelection::windows_are_disjoint() const {
  for (int64_t d = first_dim_; d < end_dim_; ++d) {
    const WindowDim& dim = window_[d];
    if (dim.input_dilation != 1 || dim.window_dilation != 1 || !surely_less_equal(dim.size, dim.stride) ||
        dim.stride > std::max<int64_t>(places_.shape()[d].upper_bound(), 1)) {
      return false;
    }
  }
  return true;
}

// A view of the shape of x, in which each window's value fills its stride.
Handle WindowSelection::spread_over_windows(const Handle& per_window, const Operand& filler) const {
  Shape repeated;
  Ints counting_dims;
  Shape covered;
  Shape low;
  Shape high;
  for (int64_t d = 0; d < places_.rank(); ++d) {
    counting_dims.push_back(std::ssize(repeated));
    repeated.push_back(shape()[d]);
    if (window_[d].stride > 1) repeated.emplace_back(window_[d].stride);
    covered.push_back(shape()[d] * window_[d].stride);
    low.push_back(-window_[d].low);
    high.push_back(places_.shape()[d] - low[d] - covered[d]);
  }
  return pad(reshape(broadcast_in_dim(per_window, repeated, counting_dims), covered), filler, low, high);
}

Handle WindowSelection::flatten_span(const Handle& x) const {
  if (!x.valid()) return x;
  Shape flat = places_.shape();
  flat[first_dim_] = product(Shape(flat.begin() + first_dim_, flat.begin() + end_dim_));
  flat.erase(flat.begin() + first_dim_ + 1, flat.begin() + end_dim_);
  return reshape(x, flat);
}

// Naming the dims outside the span tells the planner that their updates never meet.
Ints WindowSelection::dims_along() const {
  Ints along = dim_range(0, places_.rank());
  along[first_dim_] = -1;
  along.erase(along.begin() + first_dim_ + 1, along.begin() + end_dim_);
  return along;
}

}  // namespace lazuli::ir
