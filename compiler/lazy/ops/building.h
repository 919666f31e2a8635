// Small pieces of IR that many recipes share.
#pragma once

#include "lazuli/compiler/lazy/ops/rules.h"
#include "lazuli/ir/autodiff.h"
#include "lazuli/ir/library/elements.h"
#include "lazuli/ir/lists.h"
#include "lazuli/ir/ops.h"

namespace lazuli::lazy {

using ir::Combiner;
using ir::dim_range;
using ir::Handle;
using ir::Handles;
using ir::position_dtype;
using ir::reduce_keeping;
using ir::widened;
using ir::with_kept_dims;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// x with the shape [1] if it has rank 0.
inline Handle at_least_1d(const Handle& x) { return x.rank() == 0 ? ir::reshape(x, {1}) : x; }
inline Handle is_nan(const Handle& x) { return ir::ne(x, x); }
Handle is_infinite(const Handle& x);
Handle has_sign_bit(const Handle& x);
// x within the bounds, where a gradient stops at a bound and never reaches it.
Handle clamp_to_constants(const Handle& x, const ir::Operand& least, const ir::Operand& most);
// log(exp(a) + exp(b)), without overflow.
Handle log_add_exp(const Handle& a, const Handle& b);

// Each element's position along `dim`.
Handle positions(ir::Builder& builder, const ir::Shape& shape, int64_t dim);
// Those dims of the set that are below `rank`, in rising order.
Ints dim_list(DimSet dims, int64_t rank);
// The product of these dims of x.
ir::Dim count_along(const Handle& x, const Ints& dims);
Handle mean_keeping(const Handle& x, const Ints& dims);

// x, unless some element of `failed` is true: then the evaluation fails with the op's name and `reason`.
Handle fail_if_any(const Inputs& in, const Handle& x, const Handle& failed, const char* reason);

// Checks that the indices lie in [0, size). With `wraps`, those in [-size, 0) count from the end.
Handle checked_index(const char* op, const Handle& index, const ir::Dim& size, bool wraps = false);

// A recipe whose IR may hold a check.
constexpr Recipe checking(const char* name, Handle (*build)(const Inputs&)) {
  return {.name = name, .build = build, .checks = true};
}

// The first operand, checked to lie below the recorded size.
Handle build_range_check(const Inputs& in);

}  // namespace lazuli::lazy
