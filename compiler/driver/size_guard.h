#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <span>
#include <vector>

#include "lazuli/ir/graph.h"

namespace lazuli::driver {

// Refuses a run in which some value has so many elements that the compiled code's arithmetic on sizes,
// which wraps, could go wrong.
class SizeGuard {
 public:
  // The graph must outlive the guard.
  explicit SizeGuard(const ir::Graph& graph);

  // A quick test that nearly every run passes. The others need check().
  bool surely_fits(std::span<const int64_t> symbols) const {
    return safe_magnitude_ >= 0 && std::ranges::all_of(symbols, [&](int64_t value) {
             return value <= safe_magnitude_ && value >= -safe_magnitude_;
           });
  }
  absl::Status check(std::span<const int64_t> symbols) const;
  // What check() tests, for code that runs without the graph.
  std::vector<ir::Requirement> requirements() const;

 private:
  const ir::Graph& graph_;
  std::vector<const ir::Type*> types_;  // Those that can be too large, one for each shape.
  int64_t safe_magnitude_ = -1;
};

}  // namespace lazuli::driver
