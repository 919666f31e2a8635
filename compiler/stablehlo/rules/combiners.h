// Recognises what a region on scalars computes, so that it can become a primitive's known combiner.
#pragma once

#include <optional>
#include <vector>

#include "lazuli/compiler/stablehlo/rule.h"

namespace lazuli::stablehlo {

// The region of an op that merges n values, checked against them.
class Merge {
 public:
  static absl::StatusOr<Merge> make(Call& call, int64_t count, size_t region = 0);

  const ir::Graph& graph() const { return *graph_; }
  // As an ir::CombineFunction.
  Handles operator()(const Handles& accumulated, const Handles& next) const;

  // The xs in the region's dtypes, which may be wider.
  Handles promoted(Handles xs) const;
  // If each result merges its own pair of arguments by one op, or takes the new one: the combiner of each.
  std::optional<std::vector<ir::Combiner>> combiners() const;
  // kArgMax or kArgMin, if the region is the one that JAX writes for it.
  std::optional<ir::Combiner> arg_combiner(ir::Builder& builder) const;

 private:
  explicit Merge(ir::GraphPtr graph) : graph_(std::move(graph)) {}

  ir::GraphPtr graph_;
};

// Whether the two are the same tree of ops on the same parameters.
bool is_same_expression(const ir::Value& a, const ir::Value& b);

}  // namespace lazuli::stablehlo
