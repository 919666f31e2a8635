// Local rewrites. Each gives what stands for a node's results, or nothing if it does not apply. The node's
// operands are already simplified. No rule changes a result, unless its comment says so.
#pragma once

#include "lazuli/compiler/passes/rules/match.h"

namespace lazuli::passes {

using Rule = ir::Handles (*)(const Match& match);

// constants.cc

// A literal of equal elements becomes the expand of a scalar.
ir::Handles shrink_uniform_literal(const Match& match);
// Evaluates a node of small constants, if it gives one element or a few integers.
ir::Values evaluate_small_constants(const ir::NodePtr& node);
// The same as a rule, which also folds a size that is known.
ir::Handles fold_constants(const Match& match);
// Only differentiation reads these marks. The lowering relies on their being gone.
ir::Handles drop_gradient_mark(const Match& match);
// Inlines the branch of a case with a constant selector, and drops a check that cannot fail.
ir::Handles resolve_control(const Match& match);

// algebra.cc

// x * 1, a select by a constant, a conversion that changes nothing, and the like.
ir::Handles apply_identities(const Match& match);
// Comparisons, max and min of integers whose ranges settle the answer.
ir::Handles decide_by_range(const Match& match);
// A power with a simple constant exponent or base. It may round differently, and keeps all special values.
ir::Handles expand_power(const Match& match);

// views.cc

// Computes an elementwise op before its operands are expanded or get dims of size 1.
ir::Handles narrow_elementwise(const Match& match);
// Drops views that change nothing, and merges a view with the one below it.
ir::Handles merge_views(const Match& match);
// A pad between elements becomes a write with steps into the padding, which needs no test for each element.
ir::Handles write_interior_pad(const Match& match);

// indexing.cc

// Makes a dynamic slice or update static if its starts are known.
ir::Handles fix_window_starts(const Match& match);
// A gather whose indices are evenly spaced, or one run-time scalar, is a view.
ir::Handles slice_regular_gather(const Match& match);
// Such a scatter is a view-update.
ir::Handles slice_regular_scatter(const Match& match);
// Where one of a scatter's indices only counts along a dim, it runs along that dim, which threads can then
// share.
ir::Handles scatter_along_iota(const Match& match);

// reductions.cc

// A reduction over dims of size 1 is a reshape.
ir::Handles drop_unit_reduction(const Match& match);
// Spells out that sums and products of f16 and bf16 accumulate in f32. The lowering relies on this.
ir::Handles accumulate_in_f32(const Match& match);

}  // namespace lazuli::passes
