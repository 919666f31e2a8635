// What the routines of linear algebra share. Matrices are the last two dims. Rows, columns and single
// elements keep their dims of size 1, so that they broadcast.
//
// A loop's shapes are fixed, so a step selects the part that it works on by comparing positions with its
// counter. The compiled code skips the rest.
#pragma once

#include "lazuli/ir/builder.h"

namespace lazuli::ir::matrices {

// The handle of a failure counts as a matrix of one element, so that routines need not test for it.
Dim row_count(const Handle& x);
Dim column_count(const Handle& x);
Shape batch_of(const Handle& x);

// Positions are i64, which holds any symbolic size.
Handle zero_index(const Handle& x);
Handle index_of(const Handle& x, const Dim& value);
Handle row_numbers(Builder& builder, const Dim& count);
Handle column_numbers(Builder& builder, const Dim& count);

Handle is_row_from(const Handle& x, const Handle& first);
Handle is_column_from(const Handle& x, const Handle& first);
Handle is_on_diagonal(const Handle& x);
// With the diagonal.
Handle is_in_lower_triangle(const Handle& x);

Handle rows(const Handle& x, const Handle& first, const Dim& count);
Handle columns(const Handle& x, const Handle& first, const Dim& count);
inline Handle row(const Handle& x, const Handle& i) { return rows(x, i, 1); }
inline Handle column(const Handle& x, const Handle& j) { return columns(x, j, 1); }
Handle with_rows(const Handle& x, const Handle& first, const Handle& values);
Handle top_left(const Handle& x, const Dim& height, const Dim& width);
// x with zeros below it and on its right.
Handle padded_to(const Handle& x, const Dim& height, const Dim& width);
// Row i of the result is row order[i] of x.
Handle permute_rows(const Handle& x, const Handle& order);

Handle as_column(const Handle& vector);
Handle as_vector(const Handle& column);
// A column, with one value for each row.
Handle reduce_rows(const Handle& x, Combiner combiner);
Handle largest_magnitude(const Handle& x);
// A matrix for each of those of x, with its dtype.
Handle zeros_beside(const Handle& x, const Dim& height, const Dim& width);

// left * right, with only the rows of `right` for which the column `is_term` holds.
Handle masked_product(const Handle& left, const Handle& right, const Handle& is_term);

// A large matrix goes a block of rows at a time, so that most of the work is in products. Blocks have one
// shape, so that the code does not grow with the matrix.
inline constexpr int64_t kBlock = 32;
inline bool is_blocked(const Dim& size) { return size.upper_bound() > 2 * kBlock; }
inline Dim whole_blocks(const Dim& size) { return kBlock * max(ceil_div(size, kBlock), 1); }
// How many of `size` rows lie in the block from `start`.
Handle rows_in_block(const Handle& start, const Dim& size);

using LoopBody = absl::FunctionRef<Handles(const Handle& index, const Handles& state)>;

// Runs `body` for the positions 0, `stride` and so on, up to but without `end`.
Handles repeat(const Handle& end, int64_t stride, Handles state, LoopBody body);

// The same for each position below `count`. If that is the constant 0, the body may read rows that do not
// exist.
Handles repeat(const Dim& count, Handles state, LoopBody body);

absl::Status check_matrices(const char* op_name, const Handle& a, bool square);

}  // namespace lazuli::ir::matrices
