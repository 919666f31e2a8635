// Each op as a function from a position in its result to positions in its operands.
#pragma once

#include "lazuli/lowering/plan/stage.h"

namespace lazuli::plan {

// Whether one element can be computed without storing the rest.
bool can_inline(const ir::Node& node);
// Whether it is one integer, or a broadcast of one.
bool repeats_one_integer(ir::Value value);
// Whether it is a reduction too long to unroll.
bool needs_reduction_loop(const ir::Node& node);
// The number of elements that a reduce or dot folds into each result.
Index reduction_length(const ir::Node& node);
// The operands, counted from the first, that the node's stage overwrites a copy of.
int64_t target_count(const ir::Node& node);

// The operands of a pad or concatenation that lie side by side in it.
std::span<const ir::Value> parts_of(const ir::Node& node);
// Whether one of those may be empty while the whole is not. No position is then safe to read it at.
bool has_vanishing_part(const ir::Node& node);

// Builds the expressions of nodes. What reading an operand means is up to the subclass.
class ElementBuilder {
 public:
  explicit ElementBuilder(Exprs& exprs, bool has_fma = true) : exprs_(exprs), has_fma_(has_fma) {}
  virtual ~ElementBuilder() = default;

  // The element of each result, for a node that can be inlined.
  ExprList element(const ir::Node& node, const Shape& position);
  // The step that stores a node of any kind but the control ops and sort, in `buffers`.
  Step store(const ir::Node& node, std::span<const BufferId> buffers);
  // The stage that fills a pad's whole result with its padding.
  Stage fill(const ir::Node& pad, BufferId buffer);
  // The update that writes one part of a pad or concatenation, whose first element goes to `start`.
  Stage place(const ir::Node& node, const ir::Value& part, const Shape& start, BufferId buffer);

 protected:
  virtual ExprRef read(const ir::Value& value, const Shape& position) = 0;

  // The loops around the element being built, outermost first; reductions come after the stage's own.
  std::vector<Loop> loops_;
  size_t stage_loops_ = 0;
  Stage::Kind stage_kind_ = Stage::Kind::kMap;
  Exprs& exprs_;
  const bool has_fma_;

 private:
  Shape open_stage(Stage::Kind kind, const Shape& shape);
  ExprRef view(const ir::Node& node, Shape position);
  ExprRef pad(const ir::Node& node, Shape position);
  ExprRef concatenation(std::span<const ir::Value> parts, int64_t dim, Shape position);
  ExprRef gather(const ir::Node& node, const Shape& position);
  Index clamped_index(const ir::Value& index, const Shape& position, const Index& highest);
  ExprList reduce(const ir::Node& node, const Shape& position);
  ExprList dot(const ir::Node& node, const Shape& position);
  ExprList fold_over(const ir::Node& node, const Fold& fold, const Shape& sizes,
                     const ExprList& initial_values, absl::FunctionRef<ExprList(const Shape&)> values_at);
  Step update(const ir::Node& node, BufferId buffer);
  Stage scatter(const ir::Node& node, std::span<const BufferId> buffers);
  Stage scan(const ir::Node& node, std::span<const BufferId> buffers);
};

}  // namespace lazuli::plan
