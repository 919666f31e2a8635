// What the routines of linear algebra share. Matrices are the last two dims. Rows, columns and single
// elements keep their dims of size 1, so that they broadcast.
#pragma once

#include "lazuli/ir/builder.h"

namespace lazuli::ir::matrices {

inline const Dim& row_count(const Handle& x) { return x.shape()[x.rank() - 2]; }
inline const Dim& column_count(const Handle& x) { return x.shape().back(); }
Shape batch_of(const Handle& x);

// Positions are i32.
Handle zero_index(const Handle& x);
Handle index_of(const Handle& x, const Dim& value);
Handle row_numbers(Builder& builder, const Dim& count);
Handle column_numbers(Builder& builder, const Dim& count);

Handle rows(const Handle& x, const Handle& first, int64_t count);
Handle columns(const Handle& x, const Handle& first, int64_t count);
inline Handle row(const Handle& x, const Handle& i) { return rows(x, i, 1); }
inline Handle column(const Handle& x, const Handle& j) { return columns(x, j, 1); }
Handle with_rows(const Handle& x, const Handle& first, const Handle& values);
Handle top_left(const Handle& x, const Dim& height, const Dim& width);
// x with zeros below it and on its right.
Handle padded_to(const Handle& x, const Dim& height, const Dim& width);
// Row i of the result is row order[i] of x.
Handle permute_rows(const Handle& x, const Handle& order);

// f16 and bf16 as f32.
Handle widened(const Handle& x);

using LoopBody = absl::FunctionRef<Handles(const Handle& index, const Handles& state)>;

// Runs `body` for the i32s 0, `stride` and so on, up to but without `end`.
Handles repeat(const Handle& end, int64_t stride, Handles state, LoopBody body);

absl::Status check_matrices(const char* op_name, const Handle& a, bool square);

}  // namespace lazuli::ir::matrices
